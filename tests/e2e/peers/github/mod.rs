//! The real `gh`, talking to tests/peers/mock_github.py. The project's remote refuses pushes to main.

mod following;
mod intake;
mod merging;
mod opening;
mod random;

use std::{fs, ops::Deref, path::PathBuf};

use serde_json::{Value, json};

use crate::sandbox::{NO_BAD_FILE, Running, Sandbox, eventually, eventually_shows, peers, project};

/// It adds what it is told to `~/told`, and runs the script `~/work`.
const AGENT: &str = r#"cat "${MISSION_FEEDBACK:-$1}" >> ~/told; . ~/work"#;

const SCHEMA: &str = "github-schema/lib/node_modules/@octokit/graphql-schema/schema.json";

pub struct Hub {
    sb: Sandbox,
    dir: PathBuf,
    _mock: Running,
}

impl Deref for Hub {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sb
    }
}

/// No test passes with a query that GitHub's schema forbids.
impl Drop for Hub {
    fn drop(&mut self) {
        let is_mistaken = |request: &Value| request["mistakes"].get(0).is_some();
        let mistaken: Vec<_> = self.requests().into_iter().filter(is_mistaken).collect();
        assert!(mistaken.is_empty() || std::thread::panicking(), "{mistaken:#?}");
    }
}

impl Hub {
    pub fn new(settings: &str) -> Self {
        Self::testing(NO_BAD_FILE, settings)
    }

    pub fn testing(test: &str, settings: &str) -> Self {
        let mut sb = Sandbox::new();
        let dir = sb.root.join("github");
        sb.use_program("gh", peers().join("bin/gh"));
        let config = format!("version: '1'\nhttp_unix_socket: {}/socket\n", dir.display());
        sb.write(sb.home.join(".config/gh/config.yml"), config);
        for (key, value) in [
            ("GH_HOST", "ghe.test"),
            ("GH_ENTERPRISE_TOKEN", "dummy"),
            ("GH_TELEMETRY", "0"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
        ] {
            sb.set_env(key, value);
        }
        // git's ssh reaches the bare repositories in that folder, and nothing else.
        sb.stand_in("ssh", &format!(r#"[ "$1" = git@ghe.test ] && cd {} && exec sh -c "$2""#, dir.display()));
        sb.stand_in("worker", AGENT);
        sb.user_config("{agent: worker, agents: {worker: {command: [worker, '{promptFile}']}}}");
        sb.referee(test, settings);
        sb.sh(
            "git config --global ssh.variant simple; git config --global uploadpack.allowAnySHA1InWant true
            git clone -q --bare . ../github/acme/app.git
            git remote add origin git@ghe.test:acme/app.git; git fetch -q origin",
        );
        let protect =
            "#!/bin/sh\nif grep -q ' refs/heads/main$'; then echo 'main is protected'; exit 1; fi\n";
        sb.executable(dir.join("acme/app.git/hooks/pre-receive"), protect);
        sb.write(dir.join("script.json"), "{}");
        let mock = sb
            .call(peers().join("venv/bin/python"))
            .args(["-B"])
            .args([project("tests/peers/mock_github.py"), dir.clone(), peers().join(SCHEMA)])
            .spawn();
        eventually_shows("ready\n", || mock.stdout() + &mock.stderr());
        Self { sb, dir, _mock: mock }
    }

    pub fn agent_does(&self, script: &str) {
        self.write(self.home.join("work"), script);
    }

    pub fn told(&self) -> String {
        self.read(self.home.join("told"))
    }

    /// Sets what the mock answers from now on. tests/peers/mock_github.py describes the format.
    pub fn script(&self, script: Value) {
        fs::rename(self.write(self.dir.join("next"), script.to_string()), self.dir.join("script.json"))
            .unwrap();
    }

    /// git in the project's repository on the forge.
    pub fn upstream<const N: usize>(&self, args: [&str; N]) -> String {
        self.git_in(self.dir.join("acme/app.git"), args)
    }

    pub fn fork(&self, owner: &str) {
        self.sh_in(&self.dir, &format!("git clone -q --bare acme/app.git {owner}/app.git"));
    }

    /// Someone else commits a file to a branch of `owner`'s repository, which starts from main if it is new.
    pub fn others_commit(&self, owner: &str, branch: &str, file: &str) {
        self.sh_in(&self.dir, &commit_script(owner, branch, file));
    }

    /// Has the mock run this script just after the next poll, so that mission acts on what is no longer so.
    pub fn after_poll(&self, script: &str) {
        fs::rename(self.write(self.dir.join("next"), script), self.dir.join("after-poll")).unwrap();
    }

    /// The inputs with which mission has asked for this change.
    pub fn changes(&self, mutation: &str) -> Vec<Value> {
        let is_it = |request: &Value| {
            request["query"].as_str().is_some_and(|query| query.contains(&format!(" {mutation}(")))
        };
        self.requests()
            .into_iter()
            .filter(is_it)
            .map(|mut request| request["variables"]["input"].take())
            .collect()
    }

    /// How each pull request stood when it merged.
    pub fn merges(&self) -> Vec<Value> {
        self.log("merges.log")
    }

    /// The pull request with this number, as it was when it was created.
    pub fn pull(&self, number: u32) -> Value {
        serde_json::from_str(&self.read(self.dir.join(format!("pull-{number}.json")))).unwrap()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.log("requests.log")
    }

    fn log(&self, file: &str) -> Vec<Value> {
        let log = self.read_or_empty(self.dir.join(file));
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn await_polls(&self, count: usize) {
        let polls = || self.requests().iter().filter(|request| request["operation"] == "MissionPoll").count();
        let before = polls();
        eventually("it polls again", || polls() >= before + count);
    }
}

/// An unresolved thread on `file`, with one comment.
pub fn thread(line: u32, author: &str, can_push: bool, text: &str) -> Value {
    let comment = json!({
        "id": format!("comment-{line}"), "body": text, "url": format!("https://ghe.test/comment-{line}"),
        "author": {"__typename": "User", "login": author},
        "pullRequestReview": {"state": "COMMENTED", "authorCanPushToRepository": can_push},
    });
    json!({"id": format!("thread-{line}"), "isResolved": false, "path": "file", "line": line, "comments": [comment]})
}

pub fn review(author: &str, state: &str, text: &str) -> Value {
    json!({
        "id": format!("review-{author}-{state}"), "state": state, "body": text, "url": "https://ghe.test/review",
        "author": {"__typename": "User", "login": author, "id": author}, "authorCanPushToRepository": true,
    })
}

/// To run in the mock's folder.
fn commit_script(owner: &str, branch: &str, file: &str) -> String {
    format!(
        "rm -rf clone; git clone -q {owner}/app.git clone; cd clone; git switch -q {branch} || git switch -qc {branch}
        echo theirs > {file}; git add -A; git commit -qm 'Write {file}'
        git -C ../{owner}/app.git fetch -q \"$PWD\" {branch}:{branch}"
    )
}
