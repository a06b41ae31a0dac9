//! The services that a config lists.

use serde_json::json;

use super::{SQL, data_folders};
use crate::sandbox::{Fields, Sandbox, Signal, eventually, is_alive, signal};

const REDIS: &str = r#"redis-cli -u "$REDIS_URL""#;

#[test]
fn each_job_and_each_test_run_starts_from_empty_servers_of_its_own() {
    let sb = Sandbox::new();
    let claim = format!("{SQL} 'create table mine ()' && test $({REDIS} incr visits) = 1");
    sb.config(&json!({"services": ["postgres", "redis"], "testCommand": claim}).to_string());
    let gate = sb.gate();
    for name in ["a", "b"] {
        let script = format!("{claim} && psql -c 'table mine' && {gate} && touch {name}");
        sb.mission(["launch", name, &script]).exits(0).says("it has its own postgres on port");
    }
    gate.arrivals.reaches(2);
    gate.open();

    for name in ["a", "b"] {
        sb.await_state(name, "completed");
        sb.land(&[name], 0);
    }

    sb.mission(["cleanup", "--all"]).ok();
    eventually("the data goes", || data_folders(&sb).is_empty());
}

#[test]
fn a_jobs_servers_outlive_the_daemon_stop_at_kill_and_come_back_with_their_data() {
    let sb = Sandbox::new();
    sb.config("services: [postgres, redis]");
    let (gate, hold) = (sb.gate(), sb.gate());
    let visit = format!(
        "{SQL} 'create table if not exists visits (); insert into visits default values'
         {SQL} 'select pg_backend_pid()' >/dev/null
         head -n1 \"$({SQL} 'show data_directory')/postmaster.pid\" > $HOME/server
         {gate}
         echo \"$({SQL} 'select count(*) from visits') $({REDIS} incr visits)\" > $HOME/visits
         {hold}"
    );
    sb.launch("a", &visit);
    gate.reached();

    sb.kill_daemon();
    gate.open();
    hold.reached();
    assert_eq!(sb.read(sb.home.join("visits")), "1 1\n");

    sb.mission(["kill", "a"]).ok();
    assert!(!is_alive(sb.read_pid(sb.home.join("server"))));

    sb.mission(["resume", "a"]).ok();
    hold.arrivals.reaches(2);
    assert_eq!(sb.read(sb.home.join("visits")), "2 2\n");

    // They go even when the pane's own processes get no time to stop them.
    let pane = sb.tmux(["list-panes", "-a", "-F", "#{pane_pid}"]);
    signal(pane.parse().unwrap(), Signal::KILL);
    eventually("the server stops", || !is_alive(sb.read_pid(sb.home.join("server"))));
}

#[test]
fn a_service_of_ones_own_is_ready_before_anything_uses_it() {
    let sb = Sandbox::new();
    let cache = json!({
        "name": "cache",
        "run": "redis-server --port {port} --dir {dir}",
        "env": {"CACHE_PORT": "{port}"},
    });
    let filler = json!({
        "name": "filler",
        "run": "redis-cli -p $CACHE_PORT set word filled && touch {dir}/done && exec sleep 1000",
        "ready": "test -e {dir}/done",
    });
    let read = "test $(redis-cli -p $CACHE_PORT get word) = filled";
    let config =
        json!({"services": [cache, filler], "worktreeSetup": {"commands": read}, "testCommand": read});
    sb.config(&config.to_string());

    sb.lands("a", &format!("{read} && touch a"));
}

#[test]
fn a_service_that_will_not_start_blames_no_job() {
    let sb = Sandbox::new();
    let run = "test ! -e $HOME/broken || { echo no licence; exit 1; }; exec redis-server --port {port}";
    sb.config(
        &json!({"services": [{"name": "db", "run": run}], "testCommand": "true", "repair": 1}).to_string(),
    );
    sb.adds_file("a");
    sb.write(sb.home.join("broken"), "");

    sb.launch("b", "true");
    let failed = sb.await_state("b", "failed");
    assert!(
        failed.to_string().contains("infrastructure") && failed.to_string().contains("no licence"),
        "{failed:#}"
    );

    sb.mission(["land", "a"]).ok();
    assert!(sb.await_failure("a", "infrastructure").text("message").contains("no licence"));
    assert_eq!(sb.job("a")["state"], "ready_to_merge");

    sb.sh("rm ~/broken");
    sb.land(&["a"], 0);
}

#[test]
fn a_bad_list_is_refused_with_its_cause() {
    let sb = Sandbox::new();
    for (list, cause) in [
        ("[mysql]", "postgres"),
        ("[redis, redis]", "two of `services`"),
        ("[{name: db}]", "`run`"),
        ("[{name: ../db, run: x}]", "letters"),
        ("[{name: db, run: x, env: {'a b': c}}]", "no name of a variable"),
    ] {
        sb.config(&format!("services: {list}"));
        assert!(sb.mission(["launch", "a", "true"]).refused("BAD_CONFIG").contains(cause), "{list}");
    }
}
