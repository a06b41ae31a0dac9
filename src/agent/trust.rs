//! Reads Gemini's list of trusted folders, so that trust in a checkout can pass to its worktrees.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use crate::model::env::Env;

pub(super) fn gemini_folder(env: &Env) -> Option<PathBuf> {
    Some(Path::new(env.get("GEMINI_CLI_HOME").or(env.get("HOME"))?).join(".gemini"))
}

/// A list that is missing or unreadable trusts nothing: Gemini then asks for itself. Blocks.
pub fn is_trusted(env: &Env, checkout: &Path) -> bool {
    verdict(env, checkout).is_some_and(|level| matches!(&*level, "TRUST_FOLDER" | "TRUST_PARENT"))
}

/// As in Gemini, the longest entry that covers the folder decides.
fn verdict(env: &Env, checkout: &Path) -> Option<String> {
    let list = match env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") {
        Some(list) => list.into(),
        None => gemini_folder(env)?.join("trustedFolders.json"),
    };
    let text = fs::read_to_string(list).ok()?;
    let entries: BTreeMap<PathBuf, String> =
        jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default()).ok()?;
    let checkout = checkout.canonicalize().ok()?;
    let covers = |(path, level): &(PathBuf, String)| {
        let folder = if level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        folder.canonicalize().is_ok_and(|folder| checkout.starts_with(folder))
    };
    entries.into_iter().filter(covers).max_by_key(|(path, _)| path.as_os_str().len()).map(|(_, level)| level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_entry_that_covers_the_checkout_decides() {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().to_str().unwrap();
        let env = Env::inherit([("HOME".to_owned(), root.to_owned())]);
        for folder in [".gemini", "code/app", "code/ap", "code/other"] {
            fs::create_dir_all(home.path().join(folder)).unwrap();
        }
        let checkout = home.path().join("code/app");
        assert!(!is_trusted(&env, &checkout));
        for (list, trusted) in [
            (r#"{"~/code/app": "TRUST_FOLDER"}"#, true),
            ("\u{feff}{\r\n// mine\r\n\"~/code\": \"TRUST_FOLDER\"}", true),
            (r#"{"~/code/other": "TRUST_PARENT"}"#, true),
            (r#"{"~/code/ap": "TRUST_FOLDER"}"#, false),
            (r#"{"~/code": "TRUST_FOLDER", "~/code/app": "DO_NOT_TRUST"}"#, false),
            ("{", false),
        ] {
            fs::write(home.path().join(".gemini/trustedFolders.json"), list.replace('~', root)).unwrap();
            assert_eq!(is_trusted(&env, &checkout), trusted, "{list}");
        }
    }
}
