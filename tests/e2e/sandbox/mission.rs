//! The `mission` command, and the steps that most tests take with it.

use std::{
    io::{self, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
    time::Duration,
};

use serde_json::Value;

use super::{Args, Call, Output, Running, Sandbox, Signal, eventually, is_alive, signal, wait::watch};

impl Sandbox {
    /// For a command that needs another folder, variables or input.
    pub fn mission_call(&self, args: impl Args) -> Call {
        self.call("mission").args(args)
    }

    #[track_caller]
    pub fn mission(&self, args: impl Args) -> Output {
        self.mission_call(args).run()
    }

    /// Runs it in the background.
    pub fn spawn(&self, args: impl Args) -> Running {
        self.mission_call(args).spawn()
    }

    /// Runs it with `--json`, and expects success.
    #[track_caller]
    pub fn json(&self, args: impl Args) -> Value {
        self.mission_call(["--json"]).args(args).run().exits(0).json()
    }

    /// Launches the default agent, which is `shell`, and gives the job.
    #[track_caller]
    pub fn launch(&self, name: &str, prompt: &str) -> Value {
        self.json(["launch", name, prompt])["job"].take()
    }

    /// Launches a job, and waits until it has completed.
    #[track_caller]
    pub fn completed(&self, name: &str, prompt: &str) -> Value {
        self.launch(name, prompt);
        self.await_state(name, "completed")
    }

    #[track_caller]
    pub fn job(&self, name: &str) -> Value {
        self.json(["status", name])["job"].take()
    }

    #[track_caller]
    pub fn jobs(&self) -> Vec<Value> {
        self.json(["jobs"]).list("jobs").to_vec()
    }

    #[track_caller]
    pub fn worktree(&self, name: &str) -> PathBuf {
        self.job(name).text("worktree").into()
    }

    /// Waits until a field of the job has this value, and gives the job.
    #[track_caller]
    pub fn await_job(&self, name: &str, field: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        watch(&format!("{field} of {name} to be {value}"), || self.job(name), |job| job[field] == value)
    }

    #[track_caller]
    pub fn await_state(&self, name: &str, state: &str) -> Value {
        self.await_job(name, "state", state)
    }

    /// Waits until the job's pane shows these words, and gives the capture.
    #[track_caller]
    pub fn await_output(&self, name: &str, words: &str) -> String {
        super::eventually_shows(words, || self.mission(["capture", name]).text())
    }

    /// Writes a plan file outside the repository, and gives its path.
    pub fn plan_file(&self, yaml: impl ToString) -> String {
        self.write(self.root.join("plan.yaml"), yaml.to_string()).to_str().unwrap().to_owned()
    }

    /// Starts a plan, given as YAML or `json!`, and gives it.
    #[track_caller]
    pub fn run_plan(&self, yaml: impl ToString) -> Value {
        self.json(["plan", "run", &self.plan_file(yaml)])["plan"].take()
    }

    #[track_caller]
    pub fn plan(&self) -> Value {
        self.json(["plan", "status"])["plan"].take()
    }

    #[track_caller]
    pub fn await_plan(&self, state: &str) -> Value {
        watch(&format!("the plan to be {state}"), || self.plan(), |plan| plan["state"] == state)
    }

    /// Returns once the running daemon has done all that it can without an agent, a test run or more time.
    #[track_caller]
    pub fn await_rest(&self) {
        self.move_clock(Duration::ZERO);
    }

    /// Moves the daemon's clock on, and returns once it has done what that calls for.
    #[track_caller]
    pub fn move_clock(&self, span: Duration) {
        self.control_clock(&span.as_millis().to_string());
    }

    /// From now on only `move_clock` changes the daemon's time of day.
    #[track_caller]
    pub fn stop_clock(&self) {
        self.control_clock("stop");
    }

    /// Moves only the time of day, as a laptop's sleep does.
    #[track_caller]
    pub fn suspend_machine(&self, span: Duration) {
        self.control_clock(&format!("suspend {}", span.as_secs()));
    }

    /// What the daemon takes for the machine's free memory, of 8 GiB.
    pub fn set_free_memory(&self, mebibytes: u64) {
        let next = self.write(self.state.join("test-memory.next"), mebibytes.to_string());
        std::fs::rename(next, self.state.join("test-memory")).unwrap();
    }

    #[track_caller]
    fn control_clock(&self, line: &str) {
        let mut control = UnixStream::connect(self.state.join("test.sock")).unwrap();
        control.set_read_timeout(Some(super::DEADLINE)).unwrap();
        writeln!(control, "{line}").unwrap();
        assert_eq!(io::read_to_string(control).unwrap(), "at rest\n");
    }

    /// Moves the clock on, a second at a time, until this call has ended.
    #[track_caller]
    pub fn outwait(&self, mut call: Running) -> Output {
        eventually("the call ends", || {
            self.move_clock(Duration::from_secs(1));
            !call.is_running()
        });
        call.finish()
    }

    /// The daemon's socket.
    pub fn socket(&self) -> PathBuf {
        self.state.join("mission.sock")
    }

    #[track_caller]
    pub fn daemon_pid(&self) -> u32 {
        self.json(["daemon", "status"])["pid"].as_u64().expect("a pid") as u32
    }

    /// Sends the daemon SIGKILL, and waits until it is gone. It stays down until a command starts another.
    #[track_caller]
    pub fn kill_daemon(&self) {
        let pid = self.daemon_pid();
        // Stopped, it cannot start another watchdog.
        signal(pid, Signal::STOP);
        super::processes::children_with(pid, "__revive")
            .into_iter()
            .for_each(|watchdog| signal(watchdog, Signal::KILL));
        signal(pid, Signal::KILL);
        eventually("the daemon dies", || !is_alive(pid));
    }
}

/// Fields of a reply that must be there.
pub trait Fields {
    fn text(&self, field: &str) -> &str;
    fn list(&self, field: &str) -> &[Value];
}

impl Fields for Value {
    #[track_caller]
    fn text(&self, field: &str) -> &str {
        let Some(text) = self[field].as_str() else { panic!("no text {field} in {self:#}") };
        text
    }

    #[track_caller]
    fn list(&self, field: &str) -> &[Value] {
        let Some(list) = self[field].as_array() else { panic!("no list {field} in {self:#}") };
        list
    }
}
