//! Installing away from the checkout, and upgrading. These tests share one target folder and the
//! debug profile, and so take turns.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsStr,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::sandbox::{Fields, Gate, MISSION, Sandbox, eventually, project, quote};

/// The last release.
const RELEASE: &str = "0115902";
const FIRST_RELEASE: &str = "2bdd086";

struct Installer {
    sb: Sandbox,
    target: PathBuf,
    /// A git repository with the project's files as they are now.
    source: PathBuf,
    _turn: fs::File,
}

/// Starts the target folder as a copy of the tests' own, so that cargo builds little but our crate.
fn borrow_built_dependencies(target: &Path) {
    let folder = target.join("debug");
    if folder.exists() {
        return;
    }
    fs::create_dir(&folder).unwrap();
    let built = [".fingerprint", "build", "deps"].map(|part| Path::new(MISSION).with_file_name(part));
    assert!(Command::new("cp").arg("-a").args(built).arg(folder).status().unwrap().success());
}

impl Installer {
    fn new() -> Self {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("install");
        fs::create_dir_all(&target).unwrap();
        let turn = fs::File::create(target.join("turn")).unwrap();
        turn.lock().unwrap();
        borrow_built_dependencies(&target);

        let sb = Sandbox::new();
        fs::remove_file(sb.bin.join("mission")).unwrap();
        let source = sb.root.join("source");
        let copy = "git -c safe.directory='*' ls-files -zco --exclude-standard | tar --null -T - -c";
        sb.sh_in(project(""), &format!("mkdir {0} && {copy} | tar -x -C {0}", quote(&source)));
        sb.sh_in(&source, "git init -q && git add -A && git commit -qm source");
        Self { sb, target, source, _turn: turn }
    }

    fn cargo(&self, args: &[&str]) {
        self.build(env!("CARGO"), args);
    }

    /// Runs it with the developer's toolchain and registry cache, and no deadline. Returns its output.
    fn build(&self, program: impl AsRef<OsStr>, args: &[&str]) -> String {
        let output = Command::new(program)
            .args(args)
            .current_dir(&self.source)
            .env("CARGO_TARGET_DIR", &self.target)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn install(&self, from: &[&str]) {
        let sb = &self.sb;
        self.cargo(
            &[&["install", "--debug", "--locked", "--root", sb.root.to_str().unwrap()], from].concat(),
        );
        self.works_without_its_source();
    }

    /// Installs an earlier commit of ours.
    fn install_release(&self, release: &str) {
        let sb = &self.sb;
        let source = quote(&self.source);
        let unpack = format!("git -c safe.directory='*' archive {release} | tar -xm -C {source}");
        sb.sh_in(project(""), &format!("rm -rf {source}; mkdir {source}; {unpack}"));
        // With a version of its own, cargo keeps its build apart from those of the other tests.
        sb.sh_in(&self.source, r#"sed -i '/^name = "mission"$/{n;s/".*"/"0.0.0"/}' Cargo.toml Cargo.lock"#);
        self.cargo(&["install", "--debug", "--locked", "--path", ".", "--root", sb.root.to_str().unwrap()]);
    }

    fn works_without_its_source(&self) {
        let sb = &self.sb;
        fs::remove_dir_all(&self.source).unwrap();
        sb.write(sb.home.join(".tmux.conf"), "run-shell 'mission tmux-init'\n");
        let terminal = sb.attach("work");
        terminal.shows("[work]");
        self.works();
    }

    fn works(&self) {
        let sb = &self.sb;
        assert!(sb.tmux(["list-keys", "-T", "mission"]).contains("tmux key dashboard"));
        let jobs = json!([
            {"name": "a", "prompt": "echo a > a.txt && mission report completed done"},
            {"name": "b", "prompt": "cp a.txt b.txt", "dependsOn": ["a"]},
        ]);
        let plan = sb.plan_file(json!({"name": "p", "testCommand": "test -f a.txt", "jobs": jobs}));
        let reply = sb.json(["plan", "run", &plan, "--wait"]);
        assert_eq!(sb.git(["show", &format!("{}:b.txt", reply["plan"].text("integrationBranch"))]), "a");
    }
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_packaged_crate_installs_and_runs_a_plan() {
    let installer = Installer::new();
    installer.cargo(&["package", "--locked", "--no-verify"]);
    let name = format!("mission-{}", mission::VERSION);
    let archive = installer.target.join(format!("package/{name}.crate"));
    installer.sb.sh_in(&installer.source, &format!("tar -xzf {}", quote(archive)));
    installer.install(&["--path", &name]);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_archive_has_a_static_binary_that_runs_a_plan_and_completions_and_man_pages() {
    let installer = Installer::new();
    let sb = &installer.sb;
    let archive = installer.build(installer.source.join("scripts/package"), &["dev"]);
    sb.sh_in(&sb.root, &format!("tar -xzf {} --strip-components=1", quote(archive.trim())));

    assert_eq!(sb.sh("ldd ../bin/mission 2>&1 | xargs"), "statically linked");
    let share = sb.root.join("share");
    assert!(sb.read(share.join("man/man1/mission.1")).contains(r"mission\-land(1)"));
    assert!(sb.read(share.join("man/man1/mission-plan-run.1")).contains(r"\-\-wait"));
    let fish = "source fish/vendor_completions.d/mission.fish; complete -C \"mission summ\"";
    assert!(sb.sh_in(&share, &format!("fish --no-config -c '{fish}'")).starts_with("summary"));
    assert!(sb.read(share.join("bash-completion/completions/mission")).contains("MISSION_COMPLETE"));
    assert!(sb.read(share.join("zsh/site-functions/_mission")).starts_with("#compdef mission"));
    installer.works_without_its_source();
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn it_installs_from_a_git_url_and_runs_a_plan() {
    let installer = Installer::new();
    installer.install(&["--git", &format!("file://{}", installer.source.display())]);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_tpm_clone_builds_itself_and_runs_a_plan() {
    let installer = Installer::new();
    let sb = &installer.sb;
    let plugin = sb.home.join(".tmux/plugins/mission");
    sb.git([Path::new("clone"), &installer.source, &plugin]);
    symlink(&installer.target, plugin.join("target")).unwrap();
    let binary = plugin.join("target/debug/mission");
    sb.sh(&format!("rm -f {}", quote(&binary)));

    // The real cargo, as the developer has it, without --release. Its lock tells when it has ended.
    let own = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].into_iter();
    let own: String = own.filter_map(|key| Some(format!("{key}={} ", quote(env::var(key).ok()?)))).collect();
    let started = sb.counter();
    let building = sb.root.join("building");
    let words = r#"for word; do shift; [ "$word" = --release ] || set -- "$@" "$word"; done"#;
    let lock = format!("exec 9>{} && flock 9 && {started}", building.display());
    sb.stand_in("cargo", &format!("{words}\n{lock}\n{own}{} \"$@\" 9>&-", quote(env!("CARGO"))));

    sb.write(sb.home.join(".tmux.conf"), format!("run-shell {}\n", quote(plugin.join("mission.tmux"))));
    let terminal = sb.attach("work");
    terminal.shows("mission: building in the background");
    started.reaches(1);
    fs::File::open(building).unwrap().lock().unwrap();
    assert!(binary.exists(), "{}", sb.read(plugin.join("build.log")));
    crate::sandbox::eventually_shows("-T mission", || sb.tmux(["list-keys", "-T", "prefix"]));
    sb.use_program("mission", binary);
    installer.works();
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_plan_that_the_last_release_started_completes_across_the_upgrade() {
    let installer = Installer::new();
    let sb = &installer.sb;
    installer.install_release(RELEASE);
    let [first, rest] = [sb.gate(), sb.gate()];
    let jobs = json!([
        {"name": "a", "prompt": format!("{first}; touch a")},
        {"name": "b", "prompt": format!("{rest}; touch b; mission report completed done")},
        {"name": "c", "prompt": format!("{rest}; cp a c"), "dependsOn": ["a"]},
    ]);
    sb.run_plan(json!({"testCommand": "test -e a", "finish": "merge", "jobs": jobs}));
    sb.completed("saved", "touch saved");
    sb.mission(["cleanup", "saved"]).ok();
    first.reached();
    rest.reached();

    sb.sh(&format!("cp {MISSION} ../bin/next; mv ../bin/next ../bin/mission"));

    // The old daemon now starts a guard and, for `c`, a runner from the new file. Both hand over to the old one.
    first.open();
    rest.arrivals.reaches(2);
    sb.mission(["jobs"]).says("the daemon is version 0.0.0");
    sb.mission(["daemon", "stop"]).ok();
    // The new daemon adopts the old runners.
    rest.open();
    sb.await_plan("completed");

    assert_eq!(sb.git(["diff", "--name-only", "main@{1}"]), "a\nb\nc");
    assert_eq!(sb.job("a")["attempts"][0]["cause"], "launch");
    assert!(sb.exists(format!("{}/saved", sb.json(["restore", "saved"])["job"].text("worktree"))));
    assert!(sb.exists(sb.state.join("mission.format-2.db")));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn jobs_and_plans_of_each_release_open_in_every_state_and_go_on() {
    for release in [RELEASE, FIRST_RELEASE] {
        let installer = Installer::new();
        let sb = &installer.sb;
        installer.install_release(release);
        let [agents, tests] = [sb.gate(), sb.gate()];
        sb.config(&format!("testCommand: |\n  if [ -e slow ]; then {tests}; fi; test ! -e bad\n"));
        fill_with_every_state(sb, &agents, &tests);
        let states = || {
            sb.jobs()
                .iter()
                .map(|job| (job.text("name").to_owned(), job.text("state").to_owned()))
                .collect::<BTreeMap<_, _>>()
        };
        let plan_states = || {
            ["live", "paused", "pending", "completed", "canceled"]
                .map(|name| sb.json(["plan", "status", name])["plan"]["state"].take())
        };
        let before = (states(), plan_states());
        assert_eq!(before.0.values().collect::<BTreeSet<_>>().len(), 12, "{before:?}");

        sb.mission(["daemon", "stop"]).ok();
        sb.sh(&format!("cp {MISSION} ../bin/next; mv ../bin/next ../bin/mission"));

        // The new daemon tests all that is queued in one batch.
        sb.await_state("behind", "merging");
        let mut expected = before.clone();
        expected.0.insert("behind".to_owned(), "merging".to_owned());
        assert_eq!((states(), plan_states()), expected);
        agents.open();
        tests.open();
        sb.sh_in(sb.worktree("red"), "git mv bad mended");
        sb.mission(["land", "red", "finished", "reopened", "--wait"]).ok();
        // The first release has recorded no concern, and only one that was printed is waived.
        sb.mission(["land", "held", "--wait"]).says(".mission.yaml");
        sb.mission(["status", "held"]).says("gate_changed");
        sb.mission(["land", "held", "--accept", "--wait"]).ok();
        sb.mission(["plan", "approve", "pending"]).ok();
        for name in ["running", "slow", "behind", "first", "second", "third", "unapproved"] {
            sb.await_state(name, "merged");
        }
        assert!(
            ["running", "mended", "finished", "more", "held"]
                .iter()
                .all(|file| sb.files("main").contains(*file))
        );
    }
}

/// It uses only what the first release had.
fn fill_with_every_state(sb: &Sandbox, agents: &Gate, tests: &Gate) {
    let job = |name: &str, before: &str| json!({"name": name, "prompt": format!("{before}\ntouch {name}")});
    let plan = |name: &str, mode: &str, jobs: Value, state: &str| {
        sb.run_plan(json!({"name": name, "mode": mode, "finish": "branch", "maxParallel": 1, "jobs": jobs}));
        eventually(state, || sb.json(["plan", "status", name])["plan"]["state"] == state);
    };
    plan("completed", "autopilot", json!([job("planned", "")]), "completed");
    plan("paused", "autopilot", json!([job("crashed", "exit 1")]), "paused");
    plan("pending", "copilot", json!([job("unapproved", "")]), "pending");
    plan("canceled", "copilot", json!([job("dropped", "")]), "pending");
    sb.mission(["plan", "cancel", "canceled"]).ok();
    let third = json!({"name": "third", "prompt": "touch third", "dependsOn": ["first"]});
    plan(
        "live",
        "autopilot",
        json!([job("first", &agents.to_string()), job("second", ""), third]),
        "running",
    );
    sb.completed("conflict", "echo mine > reopened");
    sb.adds_file("reopened");
    sb.land(&["reopened"], 0);
    sb.sh_in(sb.worktree("reopened"), "touch more; git add -A; git commit -qm more");
    sb.completed("red", "touch bad");
    sb.completed("held", "touch held; echo '# note' >> .mission.yaml");
    sb.land(&["conflict", "red", "held"], 3);
    sb.adds_file("finished");
    sb.mission(["launch", "running", &format!("{agents}; touch running"), "--land"]).ok();
    sb.launch("killed", &agents.to_string());
    sb.mission(["kill", "killed"]).ok();
    sb.adds_file("slow");
    sb.adds_file("behind");
    sb.mission(["land", "slow"]).ok();
    tests.reached();
    sb.mission(["land", "behind"]).ok();
}
