//! Which addresses lead to a service of ours, and which stay.

use super::{variables::*, *};

fn after(service: &Service, file: &str) -> String {
    env_file_with(file, &pointed(&of_env_file(file), service, 20009))
}

#[test]
fn every_way_to_name_a_local_postgres_leads_to_ours() {
    let mut service = Service::of_preset(Preset::Postgres);
    service.hosts.insert("db".to_owned());
    for (old, new) in [
        ("A=postgres://u:p@localhost:5433/app", "A=postgres://u:p@127.0.0.1:20009/app"),
        (
            "A=postgresql+asyncpg://u:p%40@[::1]/app?ssl=off",
            "A=postgresql+asyncpg://u:p%40@127.0.0.1:20009/app?ssl=off",
        ),
        ("A=postgres:///app?host=/var/run/postgresql&port=5432", "A=postgres://127.0.0.1:20009/app"),
        ("A=jdbc:postgresql://db/app # CI's", "A=jdbc:postgresql://127.0.0.1:20009/app # CI's"),
        ("A='host=localhost user=u port=5432'", "A='host=127.0.0.1 user=u port=20009'"),
        (
            "\u{feff}export DB_HOST = \"localhost\"\r\n\r\nDB_PORT=5432\r\n",
            "\u{feff}export DB_HOST = \"127.0.0.1\"\r\n\r\nDB_PORT=20009\r\n",
        ),
        ("H=localhost\nA=postgres://${H}/app", "H=localhost\nA=postgres://127.0.0.1:20009/app"),
        ("DB_CONNECTION=pgsql\nDB_PORT=6543", "DB_CONNECTION=pgsql\nDB_PORT=20009"),
        ("DB_HOST=localhost\nDB_PORT=5532", "DB_HOST=127.0.0.1\nDB_PORT=20009"),
        ("A='dbname=app port=5532 host=localhost'", "A='host=127.0.0.1 port=20009 dbname=app'"),
    ] {
        assert_eq!(after(&service, old), new);
    }
}

#[test]
fn other_servers_and_other_machines_stay() {
    let file = "A=postgres://u@db.example.com:5432/app\nDB_HOST=db.example.com\nDB_PORT=5432\nB=http://localhost:3000\n\
                C=redis://localhost\nPORT=80\nAPP_HOST=localhost\n# D=postgres://localhost/app";
    let service = Service::of_preset(Preset::Postgres);
    assert_eq!(after(&service, file), file);
    assert_eq!(logins(&of_env_file(file), &service), []);
}

#[test]
fn logins_are_read_from_urls_and_from_groups() {
    let file = "A=postgres://app:p%40ss@localhost/dev\nPOSTGRES_SERVER=localhost\nPOSTGRES_USER=ci\nPOSTGRES_DB=test";
    let found = logins(&of_env_file(file), &Service::of_preset(Preset::Postgres));
    let parts: Vec<_> = found.iter().map(|login| [&*login.user, &login.password, &login.database]).collect();
    assert_eq!(parts, [["app", "p@ss", "dev"], ["ci", "", "test"]]);
}

#[test]
fn a_redis_keeps_its_password_only_if_all_agree_on_it() {
    let mut service = Service::of_preset(Preset::Redis);
    let file = "A=redis://:secret@localhost/2";
    service.logins = logins(&of_env_file(file), &service);
    assert_eq!(after(&service, file), "A=redis://:secret@127.0.0.1:20009/2");
    service.logins.push(Login::default());
    assert_eq!(after(&service, file), "A=redis://127.0.0.1:20009/2");
}

#[test]
fn a_host_alone_does_not_tell_the_port() {
    let service = Service::of_preset(Preset::Redis);
    assert!(!give_port(&of_env_file("REDIS_HOST=localhost"), &service));
    assert!(give_port(&of_env_file("CACHE=localhost:6379"), &service));
}

#[test]
fn a_written_list_takes_the_place_of_what_was_found_and_keeps_its_logins() {
    let found = [Preset::Postgres, Preset::Redis]
        .map(|preset| Service { logins: vec![Login::default()], ..Service::of_preset(preset) });
    assert_eq!(choose(None, &found), found);
    assert_eq!(choose(Some(&[]), &found), []);
    assert_eq!(choose(Some(&[Service::of_preset(Preset::Redis)]), &found), found[1..]);
}

#[test]
fn a_database_of_no_known_kind_calls_for_no_server() {
    let calls = |file| call_for(&of_env_file(file), &Service::of_preset(Preset::Postgres));
    assert!(!calls("DB_HOST=localhost\nDB_PORT=5532"));
    assert!(calls("DB_HOST=localhost\nDB_PORT=5432"));
    assert!(calls("DSN='dbname=app port=5532'"));
}
