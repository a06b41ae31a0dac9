//! The scripts of a package.json, in one package or across a workspace.

use glob::Pattern;

use super::{Body, Expansion, Task};
use crate::{
    checks::words::Arguments,
    model::{formats::fields, paths, text},
    toolchain::Projects,
};

const FOLDER_FLAGS: &str = "--prefix --dir -C --cwd";
const MEMBER_FLAGS: &str = "--workspace --filter -F --scope";
const VALUED_FLAGS: &str = "--prefix --dir -C --cwd --workspace --filter -F --scope --concurrency --workspace-concurrency \
    --loglevel --reporter --exclude --include --from --cache-dir --max-parallel --projects -n --names -c --prefix-colors";
const NODE: Option<&str> = Some("node");

/// The packages that a command is for.
struct Packages<'a> {
    projects: &'a Projects<'a>,
    dirs: Vec<String>,
    /// A package that lacks the script is passed over.
    are_many: bool,
}

pub fn expand(projects: &Projects, program: &str, words: &[String], dir: &str) -> Option<Expansion> {
    let valued = if program == "npm" { format!("{VALUED_FLAGS} -w") } else { VALUED_FLAGS.to_owned() };
    let arguments = Arguments::read(words, &valued);
    let dir = paths::resolve(dir, arguments.value(FOLDER_FLAGS).unwrap_or_default())?;
    let has_manifest = |dir: &&str| projects.sources.tree.has_file(&paths::join(dir, "package.json"));
    let dir = paths::upwards(&dir).find(has_manifest).unwrap_or(&dir);
    let own = Packages { projects, dirs: vec![dir.to_owned()], are_many: false };
    let filters = arguments.values(&format!("{MEMBER_FLAGS} -w"));
    Some(match (program, &arguments.operands[..]) {
        ("turbo" | "lerna", ["run", names @ ..]) | ("turbo", names) => own.members(&filters).run_each(names),
        ("nx", ["run-many", rest @ ..]) => {
            let listed = arguments.values("-t --target --targets").into_iter().chain(rest.iter().copied());
            own.members(&[]).run_targets(listed.flat_map(|list| list.split(',')))
        }
        ("npm-run-all" | "npm-run-all2" | "run-s" | "run-p", names) => own.run_each(names),
        ("concurrently" | "conc", commands) => {
            let spelled_out = |command: &&str| match command.split_once(':') {
                Some(("npm" | "pnpm" | "yarn" | "bun", name)) => format!("run-p {}", text::shell_word(name)),
                _ => (*command).to_owned(),
            };
            own.run_code(commands.iter().map(spelled_out).collect())
        }
        ("yarn", ["workspace", member, rest @ ..]) => own.members(&[member]).run(program, rest, words)?,
        ("yarn", ["workspaces", "foreach", rest @ ..] | ["workspaces", rest @ ..]) => {
            own.members(&[]).run(program, rest, words)?
        }
        ("npm" | "pnpm" | "yarn" | "bun", operands) => {
            let is_for_members = !filters.is_empty()
                || arguments.has("--workspaces --ws -ws")
                || program == "pnpm" && arguments.has("-r --recursive");
            let mut packages = if is_for_members { own.members(&filters) } else { own };
            packages.are_many |= arguments.has("--if-present");
            packages.run(program, operands, words)?
        }
        ("node", [name, ..]) if arguments.has("--run") => own.run_each(&[name]),
        _ => return None,
    })
}

impl Packages<'_> {
    /// The workspace's members that the filters name, by package or folder. All, if that cannot be told.
    fn members(self, filters: &[&str]) -> Self {
        let root = self.projects.around(&self.dirs[0], "node").map(|project| project.installer());
        let all = root.iter().flat_map(|root| self.projects.members_of(root));
        let is_named = |dir: &str, filter: &&str| {
            let manifest = self.projects.sources.tree.value(&paths::join(dir, "package.json"));
            let pattern = Pattern::new(filter.trim_start_matches("./").trim_matches(['.', '{', '}']))
                .unwrap_or_default();
            let name = manifest["name"].as_str().unwrap_or_default();
            let folder = paths::within(&self.dirs[0], dir).unwrap_or(dir);
            [name, paths::name_of(name), folder].iter().any(|known| pattern.matches(known))
        };
        let dirs: Vec<_> = all.map(|member| member.dir.clone()).collect();
        let named: Vec<_> =
            dirs.iter().filter(|dir| filters.iter().any(|filter| is_named(dir, filter))).cloned().collect();
        let dirs = if named.is_empty() { dirs } else { named };
        if dirs.is_empty() { self } else { Self { dirs, are_many: true, ..self } }
    }

    /// `operands` follow the package manager. What names no script is the program of a dependency.
    fn run(&self, manager: &str, operands: &[&str], words: &[String]) -> Option<Expansion> {
        let (verb, name) = match *operands {
            [verb @ ("run" | "run-script" | "exec"), name, ..] => (verb, name),
            ["t" | "it" | "cit" | "install-test" | "install-ci-test", ..] => ("run", "test"),
            [name, ..] => ("", name),
            [] => return None,
        };
        // What follows the name goes to the script. npm keeps the flags that come before `--`.
        let following = words.iter().skip_while(|word| *word != name).skip(1);
        let passed_on =
            following.skip_while(|word| manager == "npm" && *word != "--").filter(|word| *word != "--");
        let passed_on = text::shell_line(passed_on);
        let tasks = if verb == "exec" { Vec::new() } else { self.scripts(name, &passed_on) };
        let is_script_only =
            manager == "npm" || name == "test" || verb == "run" && (manager == "pnpm" || !name.contains('.'));
        let needs_script = is_script_only && verb != "exec";
        Some(match () {
            () if !tasks.is_empty() || self.are_many && needs_script => Ok(tasks),
            () if needs_script => Err(format!("script `{name}`")),
            () if manager == "bun" && name.contains('.') => {
                self.run_code(vec![format!("node {}", text::shell_word(name))])
            }
            () => self.run_code(vec![format!("{} {passed_on}", text::shell_word(name))]),
        })
    }

    fn run_each(&self, names: &[&str]) -> Expansion {
        Ok(names.iter().flat_map(|name| self.scripts(name, "")).collect())
    }

    /// nx may define a target elsewhere than in a script. Then only its name tells what it does.
    fn run_targets<'a>(&self, names: impl Iterator<Item = &'a str>) -> Expansion {
        let tasks = names.flat_map(|name| match self.scripts(name, "") {
            none if none.is_empty() => {
                self.dirs.iter().map(|dir| Task::new(name, dir, NODE, Body::Foreign(String::new()))).collect()
            }
            scripts => scripts,
        });
        Ok(tasks.collect())
    }

    fn run_code(&self, scripts: Vec<String>) -> Expansion {
        Ok(self.dirs.iter().map(|dir| Task::new("", dir, NODE, Body::Shell(scripts.clone()))).collect())
    }

    /// The scripts that a name or a glob stands for, each with those that run before and after it.
    fn scripts(&self, name: &str, arguments: &str) -> Vec<Task> {
        let pattern = Pattern::new(&name.replace("**", "*")).unwrap_or_default();
        // pnpm also takes a regular expression between slashes.
        let regex = name.strip_prefix('/').and_then(|rest| regex::Regex::new(rest.strip_suffix('/')?).ok());
        let is_named =
            |own: &str| regex.as_ref().map_or_else(|| pattern.matches(own), |regex| regex.is_match(own));
        let mut tasks = Vec::new();
        for dir in &self.dirs {
            let manifest = self.projects.sources.tree.value(&paths::join(dir, "package.json"));
            let scripts = &manifest["scripts"];
            for (name, code) in fields(scripts).filter(|(name, _)| is_named(name)) {
                let Some(code) = code.as_str().filter(|code| !code.contains("no test specified")) else {
                    continue;
                };
                let around =
                    ["pre", "post"].iter().filter_map(|when| scripts[format!("{when}{name}")].as_str());
                let body = around.map(str::to_owned).chain([format!("{code} {arguments}")]);
                tasks.push(Task::new(name, dir, NODE, Body::Shell(body.collect())));
            }
        }
        tasks
    }
}
