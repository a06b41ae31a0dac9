//! Random edits, renames, deletions, reverts and flaws in a project with no config. Each verdict of the train's
//! warm slot is compared with that of the project's whole CI, in a fresh clone.

use std::collections::{BTreeMap, BTreeSet};

use crate::sandbox::{Fields, Sandbox};

/// A project whose modules lie in `src/`, beside an index that lists those which it needs.
pub struct Language {
    /// CI's first step, which is no check.
    pub install: &'static str,
    pub checks: &'static [&'static str],
    pub index: &'static str,
    pub extension: &'static str,
    pub index_head: &'static str,
    /// The index's line for the module `NAME`.
    pub mention: &'static str,
    /// A module whose tests pass if `VALUE` is even. So a good one and a bad one have the same size.
    pub module: &'static str,
    /// Lines to add to a module. Each fails a check other than the tests.
    pub flaws: &'static [&'static str],
}

#[derive(Clone, Default)]
struct Sources {
    modules: BTreeMap<String, Module>,
    listed: BTreeSet<String>,
}

#[derive(Clone, Default)]
struct Module {
    value: u8,
    flaw: &'static str,
}

impl Sources {
    fn change(&mut self, random: &mut fastrand::Rng, new_name: String, earlier: &[Self]) {
        let chosen = random.choice(self.modules.keys().cloned().collect::<Vec<_>>());
        let updates_index = random.bool();
        match (random.u8(0..5), chosen) {
            (0, Some(name)) => drop(self.modules.insert(name, Module { value: random.u8(0..10), flaw: "" })),
            (1, Some(name)) => {
                let value = self.modules.remove(&name).unwrap();
                self.modules.insert(new_name.clone(), value);
                if updates_index {
                    self.listed.remove(&name);
                    self.listed.insert(new_name);
                }
            }
            (2, Some(name)) => {
                self.modules.remove(&name);
                self.listed.retain(|listed| !updates_index || *listed != name);
            }
            // It may be a tree that was rejected.
            (3, _) => *self = random.choice(earlier).unwrap().clone(),
            _ => self.add(new_name, Module::default()),
        }
    }

    fn add(&mut self, name: String, module: Module) {
        self.modules.insert(name.clone(), module);
        self.listed.insert(name);
    }

    /// A script that makes `src/` hold these.
    fn script(&self, language: &Language) -> String {
        let mentions: Vec<_> =
            self.listed.iter().map(|name| language.mention.replace("NAME", name)).collect();
        let index = format!("{}{}", language.index_head, mentions.join("\n"));
        let mut lines = vec![format!("rm -rf src; mkdir src; echo '{index}' > {}", language.index)];
        for (name, module) in &self.modules {
            let text = language.module.replace("VALUE", &module.value.to_string()).replace("NAME", name);
            lines.push(format!("echo '{text}{}' > src/{name}.{}", module.flaw, language.extension));
        }
        lines.join("\n")
    }
}

/// The checks that fail in a fresh clone of the branch.
fn red_checks(sb: &Sandbox, language: &Language, branch: &str) -> Vec<&'static str> {
    sb.sh(&format!(
        "rm -rf ../clone; git clone -q -b {branch} . ../clone; cd ../clone; {}",
        language.install
    ));
    let run = |check| sb.call("sh").args(["-ec", check]).dir(sb.root.join("clone")).env("CI", "true").run();
    language.checks.iter().copied().filter(|check| run(check).code != 0).collect()
}

/// `MISSION_SEED` chooses another sequence.
pub fn verdicts_equal_a_fresh_clones(sb: &Sandbox, language: &Language, seed: u64, steps: usize) {
    let seed = std::env::var("MISSION_SEED").map_or(seed, |chosen| chosen.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let mut landed = Sources::default();
    for name in ["a", "b", "c"] {
        landed.add(name.to_owned(), Module::default());
    }
    sb.sh(&landed.script(language));
    sb.commit_workflow(&[&[language.install], language.checks].concat());
    // Each check is turned red once for certain, at a random step.
    let flawed = language.flaws.iter().map(|flaw| Module { value: 0, flaw });
    let mut planted: Vec<_> = flawed.chain([Module { value: 1, flaw: "" }]).map(Some).collect();
    planted.resize(steps, None);
    random.shuffle(&mut planted);
    let mut earlier = vec![landed.clone()];
    let mut seen_red = BTreeSet::new();
    for (step, planted) in planted.into_iter().enumerate() {
        let name = format!("m{step:02}");
        let mut sources = landed.clone();
        match planted {
            Some(module) => sources.add(name.clone(), module),
            None => sources.change(&mut random, name.clone(), &earlier),
        }
        // The note makes each tree new, so that no remembered verdict stands in for a run.
        let job = sb.judged(&name, &format!("{}\necho {step} > note", sources.script(language)));

        let red = red_checks(sb, language, job.text("branch"));
        let expected = if red.is_empty() { "merged" } else { "failed" };
        assert_eq!(job["state"], expected, "seed {seed}, step {step}, {red:?}: {:#}", job["checkpoint"]);
        earlier.push(sources.clone());
        if red.is_empty() {
            landed = sources;
        }
        seen_red.extend(red);
    }
    assert_eq!(seen_red, language.checks.iter().copied().collect(), "seed {seed}");
    assert!(sb.exists("note"), "seed {seed} landed nothing");
}

#[test]
fn with_make() {
    let makefile = "test: $(patsubst src/%.sh,out/%,$(wildcard src/*.sh))
\tfor name in $$(cat src/index); do sh out/$$name || exit 1; done
out/%: src/%.sh
\tmkdir -p out && cp $< $@
";
    let language = Language {
        install: "true",
        checks: &["make test"],
        index_head: "",
        flaws: &[],
        index: "src/index",
        extension: "sh",
        mention: "NAME",
        module: "exit $((VALUE % 2))",
    };
    let sb = Sandbox::new();
    sb.commit_files(&[(".gitignore", "out/\n"), ("Makefile", makefile)]);
    verdicts_equal_a_fresh_clones(&sb, &language, 1, 12);
}
