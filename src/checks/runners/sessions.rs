//! The runners of Python, Ruby and PHP projects, and of git hooks.

use std::rc::Rc;

use serde_json::Value;

use super::{Body, Expansion, Task, block};
use crate::{
    checks::words::Arguments,
    model::{
        formats::{self, dotted, strings},
        paths,
        pattern::{Pattern, pattern},
        text,
    },
    toolchain::tree::Tree,
};

static PLACEHOLDER: Pattern = pattern(r"\{[^{}]*\}");

struct Files<'a> {
    tree: &'a Tree,
    dir: &'a str,
}

pub fn expand(tree: &Tree, program: &str, words: &[String], dir: &str) -> Option<Expansion> {
    let files = Files { tree, dir };
    let arguments = Arguments::read(words, "-e -s -t --session --sessions --python --hook-stage -c");
    Some(match (program, &arguments.operands[..]) {
        ("tox", [] | ["run" | "r" | "run-parallel" | "p" | "auto"]) => files.tox(&arguments.values("-e")),
        ("nox", more) => {
            files.nox([arguments.values("-s -e -t --session --sessions"), more.to_vec()].concat())
        }
        ("hatch", ["run", name, ..]) => files.hatch(name, words),
        ("pdm", ["run", name, ..]) => {
            files.script_or_command(&files.manifest("tool.pdm.scripts"), name, words)
        }
        ("poe", [name, ..]) => files.script(&files.manifest("tool.poe.tasks"), name, "python", "poe"),
        ("composer", ["run" | "run-script", name, ..] | [name, ..]) => {
            files.script(&files.value("composer.json")["scripts"], name, "php", "composer run")
        }
        ("rake", []) => Ok(vec![files.foreign("ruby", "test", files.definition("Rakefile", "default"))]),
        ("rake", names) => Ok(names.iter().map(|name| files.defined("ruby", "Rakefile", name)).collect()),
        ("invoke" | "inv", [name, ..]) => Ok(vec![files.defined("python", "tasks.py", name)]),
        ("pre-commit" | "prek", ["run", ..]) => files.hooks(".pre-commit-config.yaml", None),
        ("lefthook", ["run", hook, ..]) => files.hooks("lefthook.yml", Some(hook)),
        _ => return None,
    })
}

impl Files<'_> {
    fn text(&self, file: &str) -> String {
        self.tree.text(&paths::join(self.dir, file)).as_deref().unwrap_or_default().to_owned()
    }

    fn value(&self, file: &str) -> Rc<Value> {
        self.tree.value(&paths::join(self.dir, file))
    }

    fn manifest(&self, key: &str) -> Value {
        dotted(&self.value("pyproject.toml"), key).cloned().unwrap_or_default()
    }

    fn foreign(&self, ecosystem: &'static str, name: &str, code: String) -> Task {
        Task::new(name, self.dir, Some(ecosystem), Body::Foreign(code))
    }

    fn defined(&self, ecosystem: &'static str, file: &str, name: &str) -> Task {
        self.foreign(ecosystem, name, self.definition(file, name))
    }

    /// The code of the function or task that has this name. Empty if a library defines it.
    fn definition(&self, file: &str, name: &str) -> String {
        let is_head = |line: &str| {
            let mut words =
                line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
            matches!(words.next(), Some("def" | "task")) && words.next() == Some(&name.replace('-', "_"))
        };
        block(&self.text(file), is_head).map(|(_, lines)| lines.join("\n")).unwrap_or_default()
    }

    /// An environment that is named after a Python runs the tests.
    fn tox(&self, lists: &[&str]) -> Expansion {
        static IS_PYTHON: Pattern = pattern(r"^(py(py)?[\d.]*t?|[\d.]+)(-|$)");
        let ini = self.text("tox.ini") + &self.text("setup.cfg");
        let has_own_file = !self.text("tox.toml").is_empty();
        let toml = if has_own_file { self.value("tox.toml") } else { self.manifest("tool.tox").into() };
        let ini = ini + toml["legacy_tox_ini"].as_str().unwrap_or_default();
        let sections = formats::tree("tox.ini", &ini).unwrap_or_default();
        let mut names: Vec<_> = lists.iter().flat_map(|list| list.split(',')).collect();
        if names.is_empty() {
            names.push("py");
        }
        // Without `-e`, it runs each environment of its list.
        let listed = format!("{} {} {}", sections["tox"], toml["env_list"], toml["envlist"]);
        let others: Vec<_> =
            listed.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|_| lists.is_empty()).collect();
        let environment = |name| format!("{}\n{}", sections[format!("testenv:{name}")], toml["env"][name]);
        let base = format!("{}\n{}", sections["testenv"], toml["env_run_base"]);
        let task = |name| {
            let own = others.iter().copied().chain([name]).map(environment);
            let code = text::joined(own.chain([base.clone()]), "\n");
            self.foreign("python", if IS_PYTHON.is_match(name) { "test" } else { name }, code)
        };
        Ok(names.into_iter().map(task).collect())
    }

    fn nox(&self, sessions: Vec<&str>) -> Expansion {
        if sessions.is_empty() {
            return Ok(vec![self.foreign("python", "test", self.text("noxfile.py"))]);
        }
        let task = |session: &&str| {
            let function = session.split(['-', '(']).next().unwrap_or_default();
            let code = self.definition("noxfile.py", session) + &self.definition("noxfile.py", function);
            self.foreign("python", session, code)
        };
        Ok(sessions.iter().map(task).collect())
    }

    fn hatch(&self, word: &str, words: &[String]) -> Expansion {
        let (environment, name) = word.split_once(':').unwrap_or(("default", word));
        let in_own_file = self.value("hatch.toml");
        let environments =
            in_own_file.get("envs").cloned().unwrap_or_else(|| self.manifest("tool.hatch.envs"));
        let scripts = [environment, "default"].map(|own| &environments[own]["scripts"]);
        let defining = scripts.into_iter().find(|scripts| scripts.get(name).is_some());
        let words: Vec<_> =
            words.iter().map(|other| if other == word { name.to_owned() } else { other.clone() }).collect();
        self.script_or_command(defining.unwrap_or_default(), name, &words)
    }

    /// A name that is no script is a program of the project's environment.
    fn script_or_command(&self, scripts: &Value, name: &str, words: &[String]) -> Expansion {
        let (name, code) = match scripts.get(name) {
            Some(_) => (name, self.commands(scripts, name, 0)),
            None => ("", vec![text::shell_line(words.iter().skip_while(|word| *word != name))]),
        };
        Ok(vec![Task::new(name, self.dir, Some("python"), Body::Shell(code))])
    }

    fn script(&self, scripts: &Value, name: &str, ecosystem: &'static str, runner: &str) -> Expansion {
        scripts.get(name).ok_or(format!("script for `{runner} {name}`"))?;
        Ok(vec![Task::new(name, self.dir, Some(ecosystem), Body::Shell(self.commands(scripts, name, 0)))])
    }

    /// A script is a command, a list of them, or a table with either. A command may be another script's name.
    fn commands(&self, scripts: &Value, name: &str, depth: usize) -> Vec<String> {
        let script = &scripts[name];
        let bodies = ["cmd", "shell", "composite", "sequence", "ref"].map(|key| &script[key]);
        let listed = [script].into_iter().chain(bodies);
        let entries = listed.clone().filter_map(Value::as_array).flatten();
        let tables = entries.flat_map(|entry| [&entry["cmd"], &entry["shell"], &entry["ref"]]);
        let spelled_out = |command: &str| {
            let command = command.trim_start_matches(['@', '-', ' ']);
            let first = command.split(' ').next().unwrap_or_default();
            if first != name && depth < 4 && scripts.get(first).is_some() {
                return self.commands(scripts, first, depth + 1);
            }
            vec![PLACEHOLDER.replace_all(command, "").replace('\\', "/")]
        };
        listed.chain(tables).flat_map(strings).take(16).flat_map(spelled_out).collect()
    }

    /// Hooks count as a linter, whichever tools they run.
    fn hooks(&self, file: &str, hook: Option<&str>) -> Expansion {
        let settings = self.value(file);
        let code = hook.map_or(&*settings, |hook| &settings[hook]).to_string();
        Ok(vec![Task::new("lint", self.dir, None, Body::Foreign(code))])
    }
}
