//! GitHub's part: a bare repository as origin, and a stand-in `gh` that records its calls.
//! The tests in peers/github run the real program.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const URL: &str = "https://github.example/acme/app/pull/7";

const GH: &str = r#"
printf '%s\0' "$@" > call.$$ && mv call.$$ "calls/$(date +%s%N)"
[ -e "before-$2" ] && . "./before-$2"
case "$1 $2" in
  'pr list') if [ -e open ]; then echo "[{\"url\":\"$url\",\"isCrossRepository\":false}]"; else echo '[]'; fi ;;
  'api graphql') cat reply ;;
  'pr create')
    if [ -e open ]; then echo "a pull request for this branch already exists: $url" >&2; exit 1; fi
    touch open; echo "$url" ;;
  *) echo "unknown command $*" >&2; exit 1 ;;
esac"#;

pub struct GitHub<'a> {
    sb: &'a Sandbox,
    dir: PathBuf,
    pub origin: PathBuf,
}

impl<'a> GitHub<'a> {
    pub fn new(sb: &'a Sandbox) -> Self {
        let github = Self { sb, dir: sb.root.join("gh"), origin: sb.root.join("origin.git") };
        fs::create_dir_all(github.dir.join("calls")).unwrap();
        sb.sh("git init -q --bare ../origin.git; git remote add origin \"$PWD/../origin.git\"; git push -qu origin main");
        sb.stand_in("gh", &format!("url={URL}; cd {} || exit{GH}", github.dir.display()));
        github.set_facts(json!({}));
        github
    }

    /// Someone else pushes a file to origin's main.
    pub fn push_file(&self, file: &str) {
        let script = format!(
            "git clone -q origin.git other; cd other; echo new > {file}; git add -A; git commit -qm upstream; git push -q"
        );
        self.sb.sh_in(&self.sb.root, &script);
    }

    pub fn tip(&self, branch: &str) -> String {
        self.sb.git_in(&self.origin, ["rev-parse", branch])
    }

    /// From now on a poll gives `reply(changes)`.
    pub fn set_facts(&self, changes: Value) {
        self.replace("reply", &reply(changes).to_string());
    }

    /// A script for `gh pr VERB` to run first. A poll's verb is `graphql`.
    pub fn before(&self, verb: &str, script: &str) {
        self.replace(&format!("before-{verb}"), script);
    }

    /// By renaming, as the daemon may run `gh` at any moment.
    fn replace(&self, file: &str, text: &str) {
        fs::rename(self.sb.write(self.dir.join("next"), text), self.dir.join(file)).unwrap();
    }

    /// The arguments of each call so far, oldest first.
    pub fn calls(&self) -> Vec<Vec<String>> {
        let mut files: Vec<_> =
            fs::read_dir(self.dir.join("calls")).unwrap().map(|file| file.unwrap().path()).collect();
        files.sort();
        files.iter().map(|file| self.sb.read(file).split_terminator('\0').map(Into::into).collect()).collect()
    }

    pub fn creations(&self) -> Vec<Vec<String>> {
        self.calls().into_iter().filter(|call| call[1] == "create").collect()
    }
}

/// The answer to a poll, for a pull request that is ready to merge but for these changes.
pub fn reply(changes: Value) -> Value {
    let mut facts = json!({
        "state": "OPEN",
        "headRefOid": "a".repeat(40),
        "baseRefName": "main",
        "isDraft": false,
        "mergeable": "MERGEABLE",
        "mergeStateStatus": "CLEAN",
        "reviewDecision": "APPROVED",
        "updatedAt": "",
        "statusCheckRollup": rollup(json!([check_run("SUCCESS"), {"context": "ci/lint", "state": "SUCCESS"}])),
    });
    facts.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let none = json!({"pageInfo": {"hasNextPage": false}, "nodes": []});
    let discussion = json!({"reviews": none, "comments": none, "reviewThreads": none});
    json!({"data": {"repository": {"n7": facts, "pullRequest": discussion}}})
}

pub fn rollup(checks: Value) -> Value {
    json!({"id": "", "contexts": {"pageInfo": {"hasNextPage": false}, "nodes": checks}})
}

pub fn check_run(conclusion: impl Into<Value>) -> Value {
    json!({"name": "test", "conclusion": conclusion.into()})
}

#[track_caller]
pub fn flag<'a>(call: &'a [String], name: &str) -> &'a str {
    &call[call.iter().position(|word| word == name).expect(name) + 1]
}
