//! Only the guilty are blamed. `model::train` tests the search itself, and `peers` each runner's report.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, first_and_repair};

/// A project whose unittest suite has these tests. `once()` is true the first time only.
fn with_tests(settings: &str, tests: &str) -> Sandbox {
    let sb = Sandbox::new();
    let helpers = "import os, unittest
def once():
    mark = os.path.expanduser('~/once')
    return not os.path.exists(mark) and not os.mkdir(mark)
class App(unittest.TestCase):
    def test_sound(self):
        self.assertFalse(os.path.exists('bad'))
";
    sb.write(".gitignore", "__pycache__\n");
    sb.write(
        ".mission.yaml",
        format!("testCommand: python3 -m unittest\nworktreeSetup: {{commands: []}}\n{settings}"),
    );
    sb.commit_files(&[("test_app.py", &format!("{helpers}{tests}"))]);
    sb
}

const FAILS_ONCE: &str = "    def test_sometimes(self):\n        self.assertFalse(once())\n";

#[test]
fn a_flaky_test_blames_nobody_and_is_listed() {
    for settings in ["", "train: {retries: 1}"] {
        let sb = with_tests(settings, FAILS_ONCE);

        sb.lands("good", "printf '    def test_other(self):\\n        pass\\n' >> test_app.py");

        assert_eq!(sb.json(["train"])["flakyTests"][0]["name"], "test_app.App.test_sometimes");
        sb.mission(["train"]).says("test_app.App.test_sometimes (1 time");
        sb.mission(["summary"]).says("Flaky tests (1)\n  test_app.App.test_sometimes");
    }
}

#[test]
fn a_flaky_test_that_the_job_adds_is_its_failure() {
    for settings in ["", "train: {retries: 1}"] {
        let sb = with_tests(settings, "");

        sb.is_ejected("adds", &format!("printf '{FAILS_ONCE}' >> test_app.py"));

        let checkpoint = &sb.job("adds")["checkpoint"];
        assert!(checkpoint.text("message").contains("flaky"), "{checkpoint}");
        assert_eq!(checkpoint["failedTests"], json!(["test_app.App.test_sometimes"]));
    }
}

#[test]
fn a_failure_that_shows_only_in_whole_runs_is_still_found() {
    let pollutes = "    def test_a(self):\n        App.is_dirty = os.path.exists('dirt')\n";
    let suffers = "    def test_b(self):\n        self.assertFalse(getattr(App, 'is_dirty', False))\n";
    let sb = with_tests("", &format!("{pollutes}{suffers}"));
    let names = ["a", "dirt", "b"];
    names.iter().for_each(|name| drop(sb.adds_file(name)));

    sb.land(&names, 3);

    assert_eq!(sb.await_failure("dirt", "test_failure")["failedTests"], json!(["test_app.App.test_b"]));
    assert_eq!([&sb.job("a")["state"], &sb.job("b")["state"]], ["merged"; 2]);
}

#[test]
fn a_kill_or_a_timeout_that_does_not_repeat_blames_nobody() {
    for trouble in ["kill -9 $$", "sleep 600"] {
        let sb = Sandbox::new();
        sb.config(&format!("testCommand: if mkdir ~/once; then {trouble}; fi\ntestTimeout: 3s\n"));

        sb.lands("good", "touch good");
    }
}

#[test]
fn a_job_whose_tests_are_always_killed_is_ejected() {
    let sb = Sandbox::new();
    sb.config("testCommand: if [ -e hungry ]; then kill -9 $$; fi\n");

    sb.is_ejected("hungry", "touch hungry");

    assert_eq!(sb.verdicts(), ["killed", "passed", "killed"]);
}

#[test]
fn an_old_green_convicts_nobody_during_an_outage() {
    let sb = Sandbox::new();
    sb.config("testCommand: test ! -e ~/down\nrepair: 2\n");
    sb.lands("first", "touch first");
    let outage = sb.write(sb.home.join("down"), "");

    let why = sb.is_held("second", "touch second", "base_red");

    assert!(why.contains("the cause may lie outside the repository"), "{why}");
    std::fs::remove_file(outage).unwrap();
    sb.land(&["second"], 0);
    assert_eq!(sb.job("second")["repairs"], 0);
}

#[test]
fn a_repair_that_changes_nothing_is_tested_again() {
    let sb = Sandbox::new();
    sb.config("testCommand: test ! -e good || test -e ~/mended\nrepair: 1\n");

    sb.lands("good", &first_and_repair("touch good", "touch ~/mended"));
}

#[test]
fn only_the_failing_check_is_run_in_the_search() {
    let sb = Sandbox::new();
    let slow = sb.counter();
    sb.config(&format!("checks: [{{name: slow, run: {slow}}}, {{name: lint, run: test ! -e bad}}]\n"));
    let names = ["a", "b", "c", "bad", "d"];
    names.iter().for_each(|name| drop(sb.adds_file(name)));

    sb.land(&names, 3);

    sb.await_failure("bad", "test_failure");
    assert_eq!(slow.count(), 2);
}

#[test]
fn any_check_can_name_its_tests_in_junit() {
    let sb = Sandbox::new();
    let report = "<testsuite><testcase classname='Sums' name='adds'><failure>got $SECRET_TOKEN</failure></testcase></testsuite>";
    sb.stand_in("check", &format!("test ! -e bad || {{ echo \"{report}\" > \"$MISSION_JUNIT\"; exit 1; }}"));
    sb.config("testCommand: SECRET_TOKEN=ab12cd34ef56 check\n");

    sb.is_ejected("bad", "touch bad");

    let checkpoint = &sb.job("bad")["checkpoint"];
    assert_eq!(checkpoint["failedTests"], json!(["Sums.adds"]));
    assert!(checkpoint.text("logTail").starts_with("FAILED Sums.adds\n    got "), "{checkpoint}");
    assert_eq!(sb.sh("grep -rl 'got ab12cd34ef56' $MISSION_HOME || true"), "");
}

#[test]
fn a_run_that_finds_no_tests_is_red_where_the_target_has_some() {
    let sb = Sandbox::new();
    sb.stand_in("check", r#"echo "<testsuite>$(cat cases 2>/dev/null)</testsuite>" > "$MISSION_JUNIT""#);
    sb.config("testCommand: check\n");
    sb.lands("none-yet", "touch a");
    sb.commit("cases", "<testcase name='adds'/>");

    sb.is_ejected("hides", "mv cases elsewhere");

    assert!(sb.job("hides")["checkpoint"].text("message").contains("ran no tests"));
}

#[test]
fn a_red_target_has_its_test_and_its_commit_named_and_one_command_mends_it() {
    let sb = with_tests("", "");
    sb.commit("before", "");
    let broken = sb.commit("bad", "");
    ["after", "later"].iter().for_each(|name| drop(sb.commit(name, "")));

    let why = sb.is_held("good", "touch good", "base_red");

    assert!(why.contains("test_app.App.test_sound") && why.contains(&broken[..10]), "{why}");
    sb.stand_in("mender", "git rm -q bad");
    sb.user_config("{agent: mender, agents: {mender: {command: [mender]}}}");
    let action = sb.job("good")["checkpoint"]["actions"][0].clone();
    assert_eq!(action["kind"], "mend");
    sb.sh(action.text("command"));
    sb.await_state("good", "merged");
}

#[test]
fn jobs_that_arrive_in_one_burst_share_a_run() {
    let sb = Sandbox::new();
    let (gate, finished) = (sb.gate(), sb.counter());
    sb.config(&format!("testCommand: {gate} && {finished}\n"));
    let names = ["a", "b", "c"];
    names.iter().for_each(|name| drop(sb.adds_file(name)));
    sb.stop_clock();

    names.iter().for_each(|name| drop(sb.mission(["land", name]).ok()));

    sb.await_state("c", "merging");
    gate.open();
    sb.await_state("c", "merged");
    assert_eq!(finished.count(), 1);
}

#[test]
fn a_short_outage_does_not_make_a_jobs_new_test_its_failure() {
    let down =
        "    def setUp(self):\n        self.assertFalse(os.path.exists(os.path.expanduser('~/down')))\n";
    let ends = "def tearDownModule():\n    os.system('rm -f ~/down')\nclass More(App):\n    pass\n";
    let sb = with_tests("", &format!("{down}{ends}"));
    sb.write(sb.home.join("down"), "");

    sb.lands("adds", "printf '    def test_new(self):\\n        pass\\n' >> test_app.py");
}

#[test]
fn code_that_ends_the_runner_early_is_red() {
    let sb = with_tests("", "");

    sb.is_ejected("exits", "echo 'os._exit(0)' >> test_app.py");

    assert!(sb.job("exits")["checkpoint"].text("message").contains("ran no tests"));
}
