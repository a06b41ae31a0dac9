//! Projects of several files, and jobs that are judged by their verdict.

use std::path::Path;

use serde_json::{Value, json};

use super::{Fields, Sandbox};

impl Sandbox {
    /// Writes the files, and commits all that git does not ignore. Scripts become executable.
    pub fn commit_files(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            if text.starts_with("#!") {
                self.executable(path, text);
            } else {
                self.write(path, text);
            }
        }
        self.sh("git add -A; git commit -qm project");
    }

    /// Commits all files, with a workflow for pull requests that has one step for each command.
    pub fn commit_workflow(&self, commands: &[&str]) {
        let steps: Vec<_> = commands.iter().map(|run| json!({"run": run})).collect();
        let workflow =
            json!({"on": "pull_request", "jobs": {"ci": {"runs-on": "ubuntu-latest", "steps": steps}}});
        self.commit_files(&[(".github/workflows/ci.yml", &workflow.to_string())]);
    }

    /// Puts a folder first on `PATH` for every later command.
    pub fn prepend_path(&mut self, folder: impl AsRef<Path>) {
        let path = format!("{}:{}", folder.as_ref().display(), self.env["PATH"].display());
        self.set_env("PATH", path);
    }

    /// What a virtualenv's `activate` does.
    pub fn activate(&mut self, virtualenv: impl AsRef<Path>) {
        let virtualenv = self.repo.join(virtualenv);
        self.prepend_path(virtualenv.join("bin"));
        self.set_env("VIRTUAL_ENV", virtualenv);
    }

    /// Runs a job, queues it, and gives it once the train has decided.
    #[track_caller]
    pub fn judged(&self, name: &str, script: &str) -> Value {
        self.launch(name, script);
        let waited = self.mission(["wait", name]);
        let has_failed_its_trial = || self.job(name)["trial"]["result"] == "failed";
        assert!(
            waited.code == 0 || has_failed_its_trial(),
            "{}\n{}",
            waited.text(),
            self.mission(["capture", name]).text()
        );
        let _ = self.mission(["land", name, "--wait"]);
        self.job(name)
    }

    /// Expects the job's work to merge, and gives the log of its tests.
    #[track_caller]
    pub fn lands(&self, name: &str, script: &str) -> String {
        let job = self.judged(name, script);
        assert_eq!(job["state"], "merged", "{:#}", job["checkpoint"]);
        self.mission(["train", "log", name]).ok()
    }

    /// Expects the job to be blamed for red tests, and gives their log.
    #[track_caller]
    pub fn is_ejected(&self, name: &str, script: &str) -> String {
        let job = self.judged(name, script);
        let log = self.mission(["train", "log", name]).text();
        assert_eq!(job["checkpoint"]["failureKind"], "test_failure", "{name} is {}\n{log}", job["state"]);
        log
    }

    /// Expects the train to hold the job and blame nobody, and gives the reason.
    #[track_caller]
    pub fn is_held(&self, name: &str, script: &str, kind: &str) -> String {
        let job = self.judged(name, script);
        assert_eq!(job["state"], "ready_to_merge", "{:#}", job["checkpoint"]);
        assert_eq!(job["checkpoint"]["failureKind"], kind, "{:#}", job["checkpoint"]);
        job["checkpoint"].text("message").to_owned()
    }

    /// The check of this name that `doctor` makes with these flags.
    #[track_caller]
    pub fn check(&self, name: &str, flags: &[&str]) -> Value {
        let report = self.mission(["--json", "doctor"].iter().chain(flags)).json();
        let found = report.list("checks").iter().find(|check| check["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {report:#}")).clone()
    }

    /// Each of the checkout's untracked files, ignored or not, with its size, age and mode.
    pub fn untracked_state(&self) -> String {
        self.sh("git ls-files -z --others | xargs -0r stat -c '%N %s %y %a'")
    }
}
