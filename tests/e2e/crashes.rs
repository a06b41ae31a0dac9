//! The crash matrix: the daemon is killed at each fail point, and nothing is lost, repeated or left behind.

use std::{collections::BTreeSet, fs};

use serde_json::json;

use crate::{
    sandbox::{Fields, NO_BAD_FILE, Running, Sandbox, eventually, eventually_shows, project},
    supervision::scripted,
    workflow::github::{GitHub, URL, check_run, reply, rollup},
};

/// Declares a test for each scenario at each of its points.
macro_rules! matrix {
    ($($scenario:ident: $($name:ident)+;)+) => {
        const POINTS: &[&str] = &[$($(stringify!($name)),+),+];
        $(mod $scenario {$(
            #[test]
            fn $name() {
                let crash = super::Crash::at(stringify!($name));
                super::$scenario(&crash);
                crash.leaves_nothing_behind();
            }
        )+})+
    };
}

matrix! {
    a_launch_starts_its_agent_once: launch_recorded worktree_added worktree_filled start_prepared start_opened exit_seen;
    a_launch_from_a_spare_works: spare_moved;
    a_spare_that_is_given_up_goes_whole: worktree_deleted;
    a_plan_ends_as_one_tested_pull_request: plan_recorded plan_branched worktree_added worktree_filled start_prepared
        start_opened exit_seen pin_committing pin_committed repair_prepared train_merged test_prepared test_started
        test_finished train_moving train_moved finish_pushing finish_pushed finish_created;
    a_job_lands_once_on_a_checked_out_branch: pin_committing pin_committed test_started train_moving train_moved;
    a_merged_jobs_worktree_goes: clear_recorded worktree_deleted;
    a_merge_happens_once: pin_committed merge_recorded merge_moved;
    a_sync_keeps_the_work: sync_recorded pin_committed sync_applied;
    one_pull_request_is_opened: pr_pushing pr_pushed pr_created;
    a_tested_pull_request_is_opened_once: train_moved proposal_pushing proposal_pushed proposal_created;
    a_failed_check_gets_one_round: round_recorded repair_prepared;
    a_ready_pull_request_merges: pr_merged;
    a_queued_message_is_heard_once: message_pasted message_recorded message_submitted;
    an_agent_falls_asleep_and_does_not_fail: sleep_recorded;
    a_hook_counts_once: hook_received hook_recorded;
    a_kill_is_seen_through: kill_recorded exit_seen;
    a_cancelled_plan_keeps_its_work: cancel_recorded shelve_saved;
    work_comes_back_from_the_trash: cleanup_saved cleanup_recorded worktree_deleted cleanup_removed restore_recorded
        worktree_added restore_filled;
}

#[test]
fn the_matrix_has_every_fail_point() {
    let call = regex::Regex::new(r#"failpoint\("(\w+)\.(\w+)"\)"#).unwrap();
    let sources = glob::glob(project("src/**/*.rs").to_str().unwrap()).unwrap();
    let code: String = sources.map(|path| fs::read_to_string(path.unwrap()).unwrap()).collect();
    let points: BTreeSet<_> =
        call.captures_iter(&code).map(|found| format!("{}_{}", &found[1], &found[2])).collect();
    assert_eq!(points, POINTS.iter().map(ToString::to_string).collect());
}

struct Crash {
    follower: Running,
    sb: Sandbox,
    point: String,
}

impl std::ops::Deref for Crash {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sb
    }
}

impl Crash {
    /// Keeps `events --follow` running, which starts a new daemon whenever the old one dies.
    fn at(point: &str) -> Self {
        let sb = Sandbox::new();
        Self { follower: sb.spawn(["events", "--follow", "--json"]), sb, point: point.replace('_', ".") }
    }

    /// Tells the daemon to die when it next comes to the fail point.
    fn arm(&self) {
        self.write(self.state.join("fail-at"), &self.point);
    }

    /// Waits until the daemon has died at the fail point, and the next one answers.
    fn strikes(&self) {
        eventually("the daemon dies", || !self.exists(self.state.join("fail-at")));
        // A child that it was just starting may keep its socket open for a moment longer.
        eventually("the next daemon answers", || self.mission(["daemon", "status"]).code == 0);
    }

    /// Runs a command that the crash may cut short, so its status says nothing.
    fn during<const N: usize>(&self, command: [&str; N]) {
        self.arm();
        drop(self.mission(command));
        self.strikes();
    }

    fn leaves_nothing_behind(&self) {
        eventually("every job goes", || {
            self.mission(["cleanup", "--all"]).code == 0 && self.jobs().is_empty()
        });
        let in_state = |process: fs::DirEntry| {
            fs::read_link(process.path().join("cwd")).is_ok_and(|dir| dir.starts_with(&self.state))
        };
        eventually("no pane, worktree or test is left", || {
            self.tmux_sessions().is_empty()
                && self.worktree_count() == 1
                && !fs::read_dir("/proc").unwrap().flatten().any(in_state)
        });
        let journal = self.mission(["events", "--json"]).ok();
        assert!(eventually_shows(&journal, || self.follower.stdout()).starts_with(&journal));
    }
}

fn a_launch_starts_its_agent_once(sb: &Crash) {
    let starts = sb.counter();
    sb.during(["launch", "api", &format!("{starts}; cp README.md copy")]);
    assert_eq!(sb.await_state("api", "completed")["branch"], "mc/api");
    assert_eq!((starts.count(), sb.read(sb.worktree("api").join("copy"))), (1, "hello\n".into()));
    assert_eq!(sb.tmux_sessions(), ["mc-api"]);
}

fn a_launch_from_a_spare_works(sb: &Crash) {
    crate::spares::stock(sb, 1);
    a_launch_starts_its_agent_once(sb);
    sb.user_config("agent: shell");
}

fn a_spare_that_is_given_up_goes_whole(sb: &Crash) {
    crate::spares::stock(sb, 1);
    sb.user_config("agent: shell");
    sb.during(["cleanup", "--all"]);
}

fn a_plan_ends_as_one_tested_pull_request(sb: &Crash) {
    let referee = sb.referee(NO_BAD_FILE, "");
    let starts = sb.counter();
    let github = GitHub::new(sb);
    let jobs = json!([
        {"name": "first", "prompt": format!("{starts}; if [ -e bad ]; then mv bad first; else echo work > bad; fi")},
        {"name": "second", "prompt": format!("{starts}; cp first second"), "dependsOn": "first"},
    ]);
    sb.during(["plan", "run", &sb.plan_file(json!({"repair": 1, "jobs": jobs}))]);
    let plan = sb.await_plan("completed");
    let branch = plan.text("integrationBranch");
    assert_eq!((sb.git(["show", &format!("{branch}:second")]), starts.count()), ("work".into(), 3));
    assert_eq!(sb.git(["rev-list", "--count", "--first-parent", &format!("main..{branch}")]), "2");
    assert_eq!((github.creations().len(), plan.text("prUrl")), (1, URL));
    assert_eq!(github.tip(branch), sb.git(["rev-parse", branch]));
    referee.approves(sb, branch);
}

fn a_job_lands_once_on_a_checked_out_branch(sb: &Crash) {
    let referee = sb.referee("true", "");
    sb.write("README.md", "my draft\n");
    sb.during(["launch", "api", "echo work > api", "--land"]);
    sb.await_state("api", "merged");
    assert_eq!((sb.read("api"), sb.git(["status", "--porcelain"])), ("work\n".into(), " M README.md".into()));
    assert_eq!(sb.git(["rev-list", "--count", "--merges", "main"]), "1");
    referee.approves(sb, "main");
}

fn a_merged_jobs_worktree_goes(sb: &Crash) {
    sb.referee("true", "autoCleanup: true");
    let worktree = sb.adds_file("api").text("worktree").to_owned();
    sb.during(["land", "api"]);
    eventually("its worktree goes", || !sb.git(["worktree", "list"]).contains("mc/api"));
    assert!(!sb.exists(worktree));
    sb.mission(["diff", "api"]).says("+api");
}

fn a_merge_happens_once(sb: &Crash) {
    sb.adds_file("api");
    sb.during(["merge", "api"]);
    let again = sb.mission(["merge", "api"]);
    assert!(again.code == 0 || again.text().contains("NOTHING_TO_MERGE"), "{}", again.text());
    assert_eq!((sb.job("api").text("state"), sb.read("api")), ("merged", "api\n".into()));
    assert_eq!(sb.git(["rev-list", "--count", "main"]), "2");
}

fn a_sync_keeps_the_work(sb: &Crash) {
    sb.completed("api", "echo mine > README.md; git commit -qam mine; echo draft > draft");
    sb.commit("README.md", "theirs\n");
    sb.during(["sync", "api"]);
    sb.mission(["sync", "api"]).refused("MERGE_CONFLICT");
    assert_eq!(
        sb.sh_in(sb.worktree("api"), "git branch --show-current; cat README.md draft"),
        "mc/api\nmine\ndraft"
    );
}

fn one_pull_request_is_opened(sb: &Crash) {
    let github = GitHub::new(sb);
    sb.adds_file("api");
    sb.during(["pr", "api"]);
    assert_eq!(sb.json(["pr", "api"])["url"], URL);
    assert_eq!((github.creations().len(), github.tip("mc/api")), (1, sb.git(["rev-parse", "mc/api"])));
}

fn a_tested_pull_request_is_opened_once(sb: &Crash) {
    sb.referee("true", "");
    let github = GitHub::new(sb);
    sb.adds_file("api");
    sb.during(["land", "api", "--pr"]);
    sb.await_job("api", "proposed", true);
    assert_eq!(github.creations().len(), 1);
    assert!(sb.files(&github.tip("mc/api")).contains("api"));
}

fn followed<'a>(sb: &'a Crash, settings: &str) -> GitHub<'a> {
    sb.referee("true", settings);
    let github = GitHub::new(sb);
    github.set_facts(json!({"isDraft": true}));
    sb.mission(["launch", "api", "echo line >> api", "--follow"]).ok();
    sb.await_job("api", "proposed", true);
    sb.arm();
    github
}

fn a_failed_check_gets_one_round(sb: &Crash) {
    let github = followed(sb, "pr: {interval: 1s}");
    let red = github.tip("mc/api");
    github.set_facts(json!({"headRefOid": red, "statusCheckRollup": rollup(json!([check_run("FAILURE")]))}));
    sb.strikes();
    eventually("the fix is pushed", || github.tip("mc/api") != red);
    assert_eq!(sb.await_job("api", "proposed", true)["pullRequest"]["rounds"], 1);
    assert_eq!(sb.git(["show", &format!("{}:api", github.tip("mc/api"))]), "line\nline");
}

fn a_ready_pull_request_merges(sb: &Crash) {
    let github = followed(sb, "pr: {interval: 1s, merge: true}");
    let head = github.tip("mc/api");
    let merged = reply(json!({"state": "MERGED", "headRefOid": head}));
    github.before(
        "graphql",
        &format!("! grep -q mergePullRequest || {{ echo '{merged}' > reply; echo >> ~/merges; }}"),
    );
    github.set_facts(json!({"headRefOid": head}));
    sb.strikes();
    sb.await_state("api", "merged");
    assert_eq!(sb.read(sb.home.join("merges")), "\n");
}

fn a_queued_message_is_heard_once(sb: &Crash) {
    scripted::install(sb);
    let gate = sb.gate();
    sb.launch("api", &format!("$ {gate}"));
    gate.reached();
    sb.mission(["send", "api", "--queue", "$ mission report completed done"]).ok();
    sb.arm();
    gate.open();
    sb.strikes();
    sb.await_state("api", "completed");
    assert_eq!(scripted::record(sb, "api", "heard")[1..], ["$ mission report completed done"]);
}

/// If the daemon took the hook in twice, the job would show two faults.
fn a_hook_counts_once(sb: &Crash) {
    scripted::install(sb);
    let puppet = scripted::Puppet::launch(sb, "api");
    puppet.hooks(["Start", "Prompt"]);
    sb.arm();
    puppet.hook_call(json!({"hook_event_name": "Fail", "error": "overloaded"})).run().ok();
    sb.strikes();
    assert_eq!(puppet.becomes("parked")["attempts"][0]["faults"], 1);
    sb.mission(["kill", "api"]).ok();
}

fn a_kill_is_seen_through(sb: &Crash) {
    let gate = sb.gate();
    sb.launch("api", &format!("trap 'exit 0' TERM; touch draft; {gate}"));
    gate.reached();
    sb.during(["kill", "api"]);
    eventually("its pane goes", || sb.tmux_sessions().is_empty());
    assert_eq!(sb.job("api")["state"], "stopped");
    assert!(sb.exists(sb.worktree("api").join("draft")));
}

fn a_cancelled_plan_keeps_its_work(sb: &Crash) {
    let gate = sb.gate();
    let jobs = json!([{"name": "done", "prompt": "touch done"}, {"name": "busy", "prompt": gate.to_string(), "dependsOn": "done"}]);
    let plan = sb.run_plan(json!({"name": "doomed", "testCommand": "true", "jobs": jobs}));
    gate.reached();
    sb.during(["plan", "cancel"]);
    eventually("its branch goes", || sb.git(["branch", "--list", plan.text("integrationBranch")]).is_empty());
    let trash = sb.json(["trash"]);
    let [saved] = trash.list("entries") else { panic!("{trash:#}") };
    assert!(sb.files(saved.text("ref")).contains("done"));
    assert_eq!(sb.plan()["state"], "canceled");
}

fn work_comes_back_from_the_trash(sb: &Crash) {
    sb.completed("api", "touch kept; git add kept; git commit -qm kept; echo draft > draft");
    sb.arm();
    eventually("it is cleaned up", || {
        sb.mission(["cleanup", "--all", "--delete-branch"]).code == 0 && sb.jobs().is_empty()
    });
    eventually("it is restored", || sb.mission(["restore", "api"]).code == 0);
    sb.strikes();
    assert_eq!(
        sb.sh_in(sb.worktree("api"), "git log -1 --format=%s; git status --porcelain; cat draft"),
        "kept\n?? draft\ndraft"
    );
    assert_eq!(sb.git(["branch", "--list", "mc/*", "--format=%(refname:short)"]), "mc/api");
}

fn an_agent_falls_asleep_and_does_not_fail(sb: &Crash) {
    scripted::install(sb);
    sb.config("sleepAfter: 1s");
    sb.arm();
    sb.launch("api", "$ true");
    sb.strikes();
    assert_eq!(sb.await_job("api", "asleep", true)["state"], "running");
    sb.mission(["kill", "api"]).ok();
}
