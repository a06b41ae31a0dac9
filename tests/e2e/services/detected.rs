//! The services that CI and a copied `.env` call for, with no config.

use std::{io::ErrorKind, net::TcpListener};

use serde_json::{Value, json};

use super::{SQL, data_folders};
use crate::sandbox::{Fields, Sandbox};

/// Holds the port of the user's own server, which nothing may call.
struct UsersServer(TcpListener);

impl UsersServer {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.0.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

fn commit_ci(sb: &Sandbox, container: &Value, env: &Value, steps: &[&str], test: &str) {
    let steps: Vec<_> = steps.iter().chain(&["make test"]).map(|run| json!({"run": run})).collect();
    let job = json!({"runs-on": "ubuntu-latest", "services": {"db": container}, "env": env, "steps": steps});
    sb.commit_files(&[
        (".github/workflows/ci.yml", &json!({"on": "pull_request", "jobs": {"ci": job}}).to_string()),
        ("Makefile", "test:\n\tpython3 -m unittest\n"),
        ("test_app.py", &PYTHON_TEST.replace("COMMAND", &json!(test).to_string())),
    ]);
}

const PYTHON_TEST: &str = "import os, unittest
class App(unittest.TestCase):
    def test_it(self):
        self.assertEqual(os.system(COMMAND), 0)
";

#[test]
fn cis_postgres_takes_the_migrations_and_the_users_own_is_never_called() {
    let (mut sb, users) = (Sandbox::new(), UsersServer::new());
    let port = users.port();
    sb.set_env("DATABASE_URL", format!("postgres://me@localhost:{port}/development"));
    let login = json!({"POSTGRES_USER": "app", "POSTGRES_PASSWORD": "p@ss", "POSTGRES_DB": "app_test"});
    sb.write("schema.sql", "create table people (name text);\n");
    commit_ci(
        &sb,
        &json!({"image": "postgres:16", "env": login, "ports": [format!("{port}:5432")]}),
        &json!({"DATABASE_URL": format!("postgres://app:p%40ss@localhost:{port}/app_test"), "PGPASSWORD": "p@ss"}),
        &[
            &format!("createdb -h localhost -p {port} -U app app_test"),
            r#"psql "$DATABASE_URL" -f schema.sql"#,
        ],
        &format!("test $({SQL} 'select current_user || count(name) from people') = app0"),
    );

    sb.lands(
        "good",
        &format!("echo 'alter table people add age int;' >> schema.sql; {SQL} \"$(cat schema.sql)\""),
    );
    sb.is_ejected("bad", "echo 'alter table people drop name;' >> schema.sql");

    sb.mission(["launch", "told", "true"])
        .says(".github/workflows/ci.yml calls for; `services: []` turns that off");
    users.assert_untouched();
}

#[test]
fn a_port_that_the_tests_have_in_their_code_leads_to_ours() {
    let (sb, users) = (Sandbox::new(), UsersServer::new());
    let port = users.port();
    let container = json!({"image": "redis:7", "ports": [format!("{port}:6379")]});
    let unheeded = json!({"REDIS_URL": format!("redis://localhost:{port}")});
    commit_ci(&sb, &container, &unheeded, &[], &format!("test $(redis-cli -p {port} incr runs) = 1"));

    sb.lands("a", "touch a");
    sb.lands("b", "touch b");

    users.assert_untouched();
}

#[test]
fn an_agent_gets_our_address_for_the_one_in_a_tracked_env_file() {
    let (sb, users) = (Sandbox::new(), UsersServer::new());
    let port = users.port();
    sb.write("backend/ci.env", format!("CACHE=redis://localhost:{port}/1\n"));
    sb.git(["add", "backend"]);
    commit_ci(&sb, &json!({"image": "redis:7", "ports": [format!("{port}:6379")]}), &json!({}), &[], "true");

    sb.completed("a", r#"test "$(redis-cli -u "$CACHE" ping)" = PONG"#);

    users.assert_untouched();
}

#[test]
fn a_copied_env_file_is_pointed_at_ours_and_is_no_work_of_the_jobs() {
    let (sb, users) = (Sandbox::new(), UsersServer::new());
    let file =
        format!("\u{feff}# Mine\r\nSTORE=\"postgres://me:hunter2pw@localhost:{}/dev\"\r\n", users.port());
    sb.write(".env", &file);
    let query = r#"psql "$(grep -o 'postgres:[^"]*' .env)" -c 'create table mine ()'"#;
    sb.commit_files(&[
        (".gitignore", ".env\n"),
        (".worktreeinclude", ".env\n"),
        (".mission.yaml", &json!({"testCommand": query}).to_string()),
    ]);

    sb.lands("a", &format!("{query} && touch a"));
    sb.lands("b", &format!("{query} && touch b"));
    sb.mission(["cleanup", "--all"]).ok();

    assert_eq!(sb.sh("grep -rl hunter2pw $MISSION_HOME || true"), "");
    assert_eq!(sb.read(".env"), file);
    users.assert_untouched();
}

#[test]
fn a_check_that_needs_what_we_cannot_give_is_not_run_until_services_are_off() {
    let sb = Sandbox::new();
    let runs = sb.counter();
    commit_ci(&sb, &json!({"image": "mysql:8", "ports": ["3306:3306"]}), &json!({}), &[], &runs.to_string());

    assert_eq!(sb.json(["test", "--list"]).list("checks").len(), 1);
    for said in [sb.mission(["test", "--list"]), sb.mission(["launch", "a", "touch a"])] {
        said.says("install its server").says("`services: []`");
    }
    sb.await_state("a", "completed");
    sb.mission(["land", "a", "--wait"]).exits(1).says("`services: []`");
    assert_eq!(runs.count(), 0);

    sb.config("services: []");
    sb.land(&["a"], 0);
    assert_eq!(runs.count(), 1);
}

#[test]
fn with_an_empty_list_the_users_variables_stay() {
    let (mut sb, users) = (Sandbox::new(), UsersServer::new());
    let url = format!("redis://localhost:{}", users.port());
    sb.set_env("REDIS_URL", &url);
    commit_ci(&sb, &json!("redis"), &json!({}), &[], "true");
    sb.config("services: []");

    sb.completed("a", &format!("test $REDIS_URL = {url}"));

    assert_eq!(data_folders(&sb), "");
}
