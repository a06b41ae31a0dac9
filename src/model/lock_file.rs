//! Reads which versions a lock file pins, to judge one that was made anew in a merge.

use std::collections::BTreeSet;

use crate::model::pattern::{Pattern, pattern};

/// Each finds a package's name and its version.
static FORMATS: [Pattern; 7] = [
    // Cargo, uv and Poetry.
    pattern(r#"(?m)^name = "([^"]+)"\s+version = "([^"]+)""#),
    // npm.
    pattern(r#"node_modules/((?:@[^/"]+/)?[^/"]+)": \{\s+(?:"name": "[^"]*",\s+)?"version": "([^"]+)""#),
    // Yarn.
    pattern(r#"(?m)^"?(@?[^@\s"]+)@.*:\s+version:? "?([^\s"]+)"#),
    // pnpm and Bun.
    pattern(r#"(?m)(?:^  '?/?|": \[")(@?[^@\s'"]+)@(\d[^\s:('"_]*)"#),
    // Bundler.
    pattern(r"(?m)^    ([\w.-]+) \((\d[^)]*)\)"),
    // Composer.
    pattern(r#"(?m)^ {12}"name": "([^"]+)",\s+"version": "([^"]+)""#),
    // Mix.
    pattern(r#"\{:hex, :(\w+), "([^"]+)""#),
];

fn pins(text: &str) -> BTreeSet<(&str, &str)> {
    let found = FORMATS.iter().flat_map(|format| format.captures_iter(text));
    found.map(|pin| pin.extract().1).map(|[name, version]| (name, version)).collect()
}

/// Why `merged` is no merge of the two sides: it drops a side's change of version, or has a version that neither has.
pub fn fault_of_merge([base, ours, theirs]: [&str; 3], merged: &str) -> Option<String> {
    let [base, ours, theirs, merged] = [base, ours, theirs, merged].map(pins);
    let either = &ours | &theirs;
    if let Some((name, version)) = merged.difference(&either).next() {
        return Some(format!("Making it anew would lock {name} {version}, which neither side has."));
    }
    // The other side may have removed the need for a package.
    let is_locked = |name: &str| merged.iter().any(|(other, _)| *other == name);
    let (name, version) = either.difference(&base).find(|pin| !merged.contains(pin) && is_locked(pin.0))?;
    Some(format!("Making it anew would drop the change to {name} {version}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_pins() {
        for text in [
            "[[package]]\r\nname = \"pad\"\r\nversion = \"1.2.3\"\r\n",
            "\"node_modules/a/node_modules/pad\": {\n      \"version\": \"1.2.3\",",
            "pad@^1.0.0, pad@^1.2.0:\n  version \"1.2.3\"\n",
            "\"pad@npm:^1.0.0\":\n  version: 1.2.3\n",
            "packages:\n\n  pad@1.2.3:\n    resolution: {}\n",
            "    \"pad\": [\"pad@1.2.3\", \"\", {}],\n",
            "  specs:\n    pad (1.2.3)\n      other (>= 1)\n",
        ] {
            assert_eq!(Vec::from_iter(pins(text)), [("pad", "1.2.3")], "{text}");
        }
    }

    #[test]
    fn a_merge_keeps_each_sides_versions_and_adds_none() {
        let lock = |pins: &str| {
            pins.split(' ').map(|pin| format!("    {} ({})\n", &pin[..1], &pin[1..])).collect::<String>()
        };
        let [base, ours, theirs] = ["a2 b1", "a2 b1 c1", "a1 b1"].map(lock);
        let fault = |merged| fault_of_merge([&base, &ours, &theirs], &lock(merged)).unwrap_or_default();
        assert_eq!(fault("a1 b1 c1"), "");
        assert!(fault("a2 b1 c1").contains("drop the change to a 1"));
        assert!(fault("a1 b2 c1").contains("lock b 2"));
    }
}
