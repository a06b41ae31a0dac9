//! A lead agent in a sandbox, and the steps that most workflow tests take with it.

use std::{ops::Deref, path::PathBuf};

use serde_json::{Value, json};

use super::bridge::{Answer, Bridge};
use crate::sandbox::{Fields, Sandbox, eventually_shows};

/// The prompt of an agent that runs until it is stopped.
pub const FOREVER: &str = "exec tail -f /dev/null";

pub struct Lead {
    bridge: Bridge,
    pub sb: Sandbox,
}

impl Deref for Lead {
    type Target = Bridge;

    fn deref(&self) -> &Bridge {
        &self.bridge
    }
}

impl Lead {
    pub fn new() -> Self {
        Self::within(Sandbox::new())
    }

    /// The repository's tests fail if there is a file named `broken`.
    pub fn within(sb: Sandbox) -> Self {
        sb.config("testCommand: test ! -e broken\n");
        Self { bridge: Bridge::spawn(sb.command("mission")).initialize("tests"), sb }
    }

    #[track_caller]
    pub fn launch(&self, name: &str, prompt: &str) -> Value {
        self.ok("mc_launch", json!({"name": name, "prompt": prompt})).json["job"].take()
    }

    #[track_caller]
    pub fn completed(&self, name: &str, prompt: &str) -> Value {
        self.launch(name, prompt);
        self.reaches(name, "completed")
    }

    /// A completed job that has committed one file.
    #[track_caller]
    pub fn committed(&self, name: &str, file: &str, text: &str) -> Value {
        self.completed(
            name,
            &format!("printf '{text}' > {file} && git add -A && git commit -qm 'Work of {name}'"),
        )
    }

    /// Launches a job, and gives the bridge that its agent would get: same folder, same environment.
    #[track_caller]
    pub fn worker(&self, name: &str) -> Bridge {
        self.launch(name, &self.worker_prompt(name));
        self.bridge_of(name)
    }

    pub fn worker_prompt(&self, name: &str) -> String {
        format!("env -0 > {}/{name}.env; echo ready; {FOREVER}", self.sb.root.display())
    }

    #[track_caller]
    pub fn bridge_of(&self, name: &str) -> Bridge {
        self.shows(name, "ready");
        let variables = self.sb.read(self.sb.root.join(format!("{name}.env")));
        let mut mission = self.sb.command("mission");
        mission.env_clear().envs(variables.split('\0').filter_map(|pair| pair.split_once('=')));
        mission.current_dir(self.worktree(name));
        Bridge::spawn(mission).initialize("tests")
    }

    /// Calls a tool that takes only a job's name.
    #[track_caller]
    pub fn on(&self, tool: &str, name: &str) -> Answer {
        self.ok(tool, json!({"name": name}))
    }

    /// Calls a tool with no arguments.
    #[track_caller]
    pub fn ask(&self, tool: &str) -> Answer {
        self.ok(tool, json!({}))
    }

    #[track_caller]
    pub fn job(&self, name: &str) -> Value {
        self.on("mc_status", name).json["job"].take()
    }

    #[track_caller]
    pub fn worktree(&self, name: &str) -> PathBuf {
        self.job(name).text("worktree").into()
    }

    /// Waits until the job is in this very state.
    #[track_caller]
    pub fn reaches(&self, name: &str, state: &str) -> Value {
        eventually_shows(&format!("\nStatus: {state}\n"), || self.on("mc_status", name).text);
        self.job(name)
    }

    #[track_caller]
    pub fn shows(&self, name: &str, words: &str) -> String {
        eventually_shows(words, || self.on("mc_capture", name).text)
    }

    /// Starts a plan, and gives it once it has ended or needs a decision.
    #[track_caller]
    pub fn run_plan(&self, mut plan: Value, state: &str) -> Value {
        plan["wait"] = true.into();
        self.ok("mc_plan", plan).says(&format!("\nStatus: {state}")).json["plan"].take()
    }

    /// Waits until the plan has ended or needs a decision, and expects this state.
    #[track_caller]
    pub fn plan_rests(&self, state: &str) -> Value {
        self.ok("mc_plan_status", json!({"wait": true})).says(&format!("\nStatus: {state}")).json["plan"]
            .take()
    }

    #[track_caller]
    pub fn plan_reaches(&self, state: &str) {
        eventually_shows(&format!("\nStatus: {state}\n"), || self.ask("mc_plan_status").text);
    }

    /// The files at a commit, but for those that every sandbox has.
    #[track_caller]
    pub fn files(&self, commit: &str) -> Vec<String> {
        let listed = self.sb.git(["ls-tree", "-r", "--name-only", commit]);
        listed.lines().filter(|file| ![".mission.yaml", "README.md"].contains(file)).map(Into::into).collect()
    }

    /// Branches, worktrees, `git status` and tmux sessions.
    pub fn footprint(&self) -> String {
        let git =
            self.sb.sh("git branch; git worktree list --porcelain | grep ^worktree; git status -s --ignored");
        format!("{git}\n{:?}", self.sb.tmux_sessions())
    }

    #[track_caller]
    pub fn clean_all(&self) -> Answer {
        self.ok("mc_cleanup", json!({"all": true, "deleteBranch": true}))
    }
}

/// A plan's job that writes a file of its own name.
pub fn writer(name: &str) -> Value {
    json!({"name": name, "prompt": format!("echo {name} > {name}")})
}
