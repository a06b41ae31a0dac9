//! Random edits, renames, deletions and reverts in a project with a build step. Each verdict of the
//! train's warm slot is compared with that of a fresh clone.

use std::collections::BTreeMap;

use crate::sandbox::{Fields, Sandbox};

/// A project whose modules lie in `src/`, beside an index that lists those which it needs.
pub struct Language {
    pub tests: &'static str,
    pub index: &'static str,
    pub extension: &'static str,
    /// The index's line for the module `NAME`.
    pub mention: &'static str,
    /// A module whose tests pass if `VALUE` is even. So a good one and a bad one have the same size.
    pub module: &'static str,
}

#[derive(Clone, Default)]
struct Sources {
    modules: BTreeMap<String, u8>,
    listed: Vec<String>,
}

impl Sources {
    fn change(&mut self, random: &mut fastrand::Rng, new_name: String, earlier: &[Self]) {
        let chosen = random.choice(self.modules.keys().cloned().collect::<Vec<_>>());
        let updates_index = random.bool();
        match (random.u8(0..5), chosen) {
            (0, Some(name)) => drop(self.modules.insert(name, random.u8(0..10))),
            (1, Some(name)) => {
                let value = self.modules.remove(&name).unwrap();
                self.modules.insert(new_name.clone(), value);
                if updates_index {
                    self.listed.retain(|listed| *listed != name);
                    self.listed.push(new_name);
                }
            }
            (2, Some(name)) => {
                self.modules.remove(&name);
                self.listed.retain(|listed| !updates_index || *listed != name);
            }
            // It may be a tree that was rejected.
            (3, _) => *self = random.choice(earlier).unwrap().clone(),
            _ => {
                self.modules.insert(new_name.clone(), 0);
                self.listed.push(new_name);
            }
        }
    }

    /// A script that makes `src/` hold these.
    fn script(&self, language: &Language) -> String {
        let index: Vec<_> = self.listed.iter().map(|name| language.mention.replace("NAME", name)).collect();
        let mut lines =
            vec![format!("rm -rf src; mkdir src; echo '{}' > {}", index.join("\n"), language.index)];
        for (name, value) in &self.modules {
            let text = language.module.replace("VALUE", &value.to_string());
            lines.push(format!("echo '{text}' > src/{name}.{}", language.extension));
        }
        lines.join("\n")
    }
}

/// `MISSION_SEED` chooses another sequence.
pub fn verdicts_equal_a_fresh_clones(sb: &Sandbox, language: &Language, seed: u64, steps: usize) {
    let seed = std::env::var("MISSION_SEED").map_or(seed, |chosen| chosen.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let names = ["a", "b", "c"].map(String::from);
    let mut landed =
        Sources { modules: names.iter().map(|name| (name.clone(), 0)).collect(), listed: names.into() };
    sb.sh(&format!("{}\ngit add -A; git commit -qm sources", landed.script(language)));
    let mut earlier = vec![landed.clone()];
    let mut verdicts = Vec::new();
    for step in 0..steps {
        let name = format!("m{step}");
        let mut sources = landed.clone();
        sources.change(&mut random, name.clone(), &earlier);
        // The note makes each tree new, so that no remembered verdict stands in for a run.
        let job = sb.judged(&name, &format!("{}\necho {step} > note", sources.script(language)));

        let clone =
            format!("rm -rf ../clone; git clone -q -b {} . ../clone; cd ../clone", job.text("branch"));
        let is_green = sb.run("sh", ["-ec", &format!("{clone}; {}", language.tests)]).code == 0;
        let expected = if is_green { "merged" } else { "failed" };
        assert_eq!(job["state"], expected, "seed {seed}, step {step}: {:#}", job["checkpoint"]);
        verdicts.push(is_green);
        earlier.push(sources.clone());
        if is_green {
            landed = sources;
        }
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false), "seed {seed} gave only {verdicts:?}");
}

#[test]
fn with_make() {
    let makefile = "test: $(patsubst src/%.sh,out/%,$(wildcard src/*.sh))
\tfor name in $$(cat src/index); do sh out/$$name || exit 1; done
out/%: src/%.sh
\tmkdir -p out && cp $< $@
";
    let language = Language {
        tests: "make test",
        index: "src/index",
        extension: "sh",
        mention: "NAME",
        module: "exit $((VALUE % 2))",
    };
    for seed in [1, 2] {
        let sb = Sandbox::new();
        sb.commit_files(&[(".gitignore", "out/\n"), ("Makefile", makefile)]);
        verdicts_equal_a_fresh_clones(&sb, &language, seed, 25);
    }
}
