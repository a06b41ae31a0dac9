//! Finds the addresses of servers on this machine in variables, and points them at one of our own.

use std::{collections::BTreeMap, ops::Range};

use percent_encoding::percent_decode_str;
use regex::Captures;

use super::{Login, Preset, Service};
use crate::model::{
    paths::name_of,
    pattern::{Pattern, pattern},
};

pub type Variables = BTreeMap<String, String>;

pub const LOOPBACK: &str = "127.0.0.1";
/// With no host, a client takes the local socket.
const THIS_MACHINE: [&str; 6] = ["", "localhost", LOOPBACK, "0.0.0.0", "[::1]", "::1"];

/// The ports of SQL Server, Oracle, MySQL and MongoDB.
const OTHER_DATABASES: [u16; 4] = [1433, 1521, 3306, 27017];

static URL: Pattern = pattern(
    r#"(?xi) \b (?<scheme> (?:postgres(?:ql)?|postgis|pgsql|(?<redis>redis|valkey)) (?:\+\w+)? :// )
    (?<login> (?<user>[^:@/\s]*) (?: :(?<password>[^/\s]*) )? @ )?
    (?<host> \[[^\]]*\] | [^:/?\s"',;]* ) (?: :\d* )?
    (?<rest> (?: /(?<database>[^?\s"',;]*) )? (?: \?[^\s"']* )? )"#,
);
static ADDRESS_IN_QUERY: Pattern = pattern(r"([?&])(host=(/|%2F|localhost)[^&]*|port=\d+)&?");
static HOST_AND_PORT: Pattern = pattern(r"(?<host>\[::1\]|[\w.-]+):(?<port>\d+)\b");
/// As in `host=localhost port=5432` and `Host=localhost;Port=5432`.
static KEYED_ADDRESS: Pattern =
    pattern(r"(?i)\b(?<start>(?:host|server)=)(?<host>[\w.-]+)(?<middle>.*?\bport=)(?<port>\d+)");
static ADDRESS_NAME: Pattern = pattern(r"(?i)^(.*?)(HOST|HOSTNAME|SERVER|PORT)$");
static DATABASE_PREFIX: Pattern = pattern(r"(?i)^(TEST_|APP_)?(DB|DATABASE)_$");
/// Only libpq has this key, as in `host=localhost dbname=app`.
static LIBPQ_DATABASE: Pattern = pattern(r"\bdbname=");
static POSTGRES_WORD: Pattern = pattern(r"(?i)postg|(^|_)pg(sql)?(_|$)");
static REDIS_WORD: Pattern = pattern(r"(?i)redis|valkey");
static ASSIGNMENT: Pattern = pattern(
    r#"(?m)^\x{feff}?[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\r\n]*?)(?:[ \t]+#[^\n]*)?[ \t]*\r?$)"#,
);
static REFERENCE: Pattern = pattern(r"\$\{(\w+)\}");

/// Variables such as `DB_HOST` and `DB_PORT`, whose names start alike.
struct Group<'a> {
    variables: &'a Variables,
    prefix: &'a str,
}

impl<'a> Group<'a> {
    fn all(variables: &'a Variables) -> impl Iterator<Item = Self> {
        let prefixes =
            variables.keys().filter_map(|name| Some(ADDRESS_NAME.captures(name)?.get(1)?.as_str()));
        prefixes
            .filter(|prefix| prefix.ends_with('_') || *prefix == "PG")
            .map(move |prefix| Self { variables, prefix })
    }

    fn find(&self, endings: &[&str]) -> Option<(&'a String, &'a String)> {
        endings.iter().find_map(|ending| self.variables.get_key_value(&format!("{}{ending}", self.prefix)))
    }

    fn value(&self, endings: &[&str]) -> &'a str {
        self.find(endings).map_or("", |(_, value)| value)
    }

    fn host(&self) -> Option<(&'a String, &'a String)> {
        self.find(&["HOST", "HOSTNAME", "SERVER"])
    }

    fn port(&self) -> Option<u16> {
        self.value(&["PORT"]).parse().ok()
    }

    fn preset(&self) -> Option<Preset> {
        let words = [self.prefix, self.engine()];
        let is = |preset: Preset, word: &Pattern| {
            self.port() == Some(preset.usual_port()) || words.iter().any(|text| word.is_match(text))
        };
        let kinds = [(Preset::Postgres, &POSTGRES_WORD), (Preset::Redis, &REDIS_WORD)];
        kinds.into_iter().find(|(preset, word)| is(*preset, word)).map(|(preset, _)| preset)
    }

    fn login(&self) -> Login {
        // Laravel writes `null` for none.
        let password = Some(self.value(&["PASSWORD", "PASS"])).filter(|password| *password != "null");
        Login {
            user: self.value(&["USER", "USERNAME"]).to_owned(),
            password: password.unwrap_or_default().to_owned(),
            database: self.value(&["DB", "DATABASE", "NAME"]).to_owned(),
        }
    }

    fn names(&self, service: &Service) -> bool {
        let host = self.host().map_or("", |(_, host)| host);
        let is_its_kind = self.preset().is_some() && self.preset() == service.preset();
        let is_its_port = self.port().is_some_and(|port| service.ports.contains(&port));
        let is_likely = service.preset() == Some(Preset::Postgres) && self.is_any_database();
        service.hosts.contains(host) || is_local(host) && (is_its_kind || is_its_port || is_likely)
    }

    /// Such as `DB_HOST` and `DB_PORT`, with nothing to say which kind of database they are for.
    fn is_any_database(&self) -> bool {
        let is_of_other_kind = self.port().is_some_and(|port| OTHER_DATABASES.contains(&port));
        DATABASE_PREFIX.is_match(self.prefix)
            && self.engine().is_empty()
            && self.preset().is_none()
            && !is_of_other_kind
    }

    fn engine(&self) -> &'a str {
        self.value(&["CONNECTION", "ENGINE", "DRIVER", "DIALECT", "TYPE"])
    }
}

fn is_local(host: &str) -> bool {
    THIS_MACHINE.contains(&host) || host.starts_with('/')
}

fn reaches(host: &str, service: &Service) -> bool {
    is_local(host) || service.hosts.contains(host)
}

fn url_names(url: &Captures, service: &Service) -> bool {
    let preset = if url.name("redis").is_some() { Preset::Redis } else { Preset::Postgres };
    service.preset() == Some(preset) && reaches(&url["host"], service)
}

fn login_of(url: &Captures) -> Login {
    let part = |name| {
        percent_decode_str(url.name(name).map_or("", |part| part.as_str())).decode_utf8_lossy().into_owned()
    };
    Login { user: part("user"), password: part("password"), database: part("database") }
}

/// The login of a URL that names the service.
pub fn login_in(url: &str, service: &Service) -> Option<Login> {
    URL.captures(url).filter(|url| url_names(url, service)).map(|url| login_of(&url))
}

/// Whether it is a URL of Postgres or Redis, on any machine.
pub fn is_url_of_a_preset(value: &str) -> bool {
    URL.is_match(value)
}

/// The login of libpq's own form of an address, if that names the service.
fn keyed_login(text: &str, service: &Service) -> Option<Login> {
    let value = |key: &str| {
        text.split(' ')
            .find_map(|pair| pair.strip_prefix(key))
            .unwrap_or_default()
            .trim_matches('\'')
            .to_owned()
    };
    let names = service.preset() == Some(Preset::Postgres)
        && LIBPQ_DATABASE.is_match(text)
        && reaches(&value("host="), service);
    names.then(|| Login { user: value("user="), password: value("password="), database: value("dbname=") })
}

/// Whether they leave no doubt that the project uses such a server on this machine.
pub fn call_for(variables: &Variables, service: &Service) -> bool {
    let vague = Group::all(variables).filter(|group| group.names(service) && group.is_any_database());
    logins(variables, service).len() > vague.count()
}

/// One login for each time that the variables name the service.
pub fn logins(variables: &Variables, service: &Service) -> Vec<Login> {
    let urls =
        variables.values().flat_map(|value| URL.captures_iter(value)).filter(|url| url_names(url, service));
    let groups = Group::all(variables).filter(|group| group.names(service));
    let mut logins: Vec<_> =
        urls.map(|url| login_of(&url)).chain(groups.map(|group| group.login())).collect();
    logins.extend(variables.values().filter_map(|value| keyed_login(value, service)));
    // Redis has one password for all, and numbered databases.
    if service.preset() == Some(Preset::Redis) {
        logins.iter_mut().for_each(|login| (login.user, login.database) = Default::default());
    }
    logins
}

/// The variables that must change, or be added, so that all which name the service lead to `port`.
pub fn pointed(variables: &Variables, service: &Service, port: u16) -> Variables {
    // Redis refuses a password if it has none.
    let drops_password = service.preset() == Some(Preset::Redis) && service.password_of("").is_none();
    let mut changed = Variables::new();
    for (name, value) in variables {
        let new = pointed_text(value, service, port, drops_password);
        if new != *value {
            changed.insert(name.clone(), new);
        }
    }
    for group in Group::all(variables).filter(|group| group.names(service)) {
        changed.extend(group.host().map(|(name, _)| (name.clone(), LOOPBACK.to_owned())));
        changed.insert(format!("{}PORT", group.prefix), port.to_string());
        let password = group
            .find(&["PASSWORD", "PASS"])
            .filter(|_| drops_password && !group.login().password.is_empty());
        changed.extend(password.map(|(name, _)| (name.clone(), String::new())));
    }
    changed
}

/// Whether whoever reads these variables is told the service's port.
pub fn give_port(variables: &Variables, service: &Service) -> bool {
    let changed = pointed(variables, service, u16::MAX);
    changed.iter().any(|(name, value)| variables.contains_key(name) && value.contains(&u16::MAX.to_string()))
}

fn pointed_text(text: &str, service: &Service, port: u16, drops_password: bool) -> String {
    let is_its_address = |found: &Captures| {
        let is_its_port =
            |port| service.ports.contains(&port) || service.preset().map(Preset::usual_port) == Some(port);
        reaches(&found["host"], service) && found["port"].parse().is_ok_and(is_its_port)
    };

    if keyed_login(text, service).is_some() && !URL.is_match(text) {
        let others = text.split(' ').filter(|pair| !pair.starts_with("host=") && !pair.starts_with("port="));
        return format!("host={LOOPBACK} port={port} {}", others.collect::<Vec<_>>().join(" "));
    }
    let text = URL.replace_all(text, |url: &Captures| {
        if !url_names(url, service) {
            return url[0].to_owned();
        }
        let login = url.name("login").filter(|_| !drops_password).map_or("", |login| login.as_str());
        let rest = ADDRESS_IN_QUERY.replace_all(&url["rest"], "$1");
        let rest = ADDRESS_IN_QUERY.replace_all(&rest, "$1");
        format!("{}{login}{LOOPBACK}:{port}{}", &url["scheme"], rest.trim_end_matches(['?', '&']))
    });
    let text = HOST_AND_PORT.replace_all(&text, |found: &Captures| {
        if is_its_address(found) { format!("{LOOPBACK}:{port}") } else { found[0].to_owned() }
    });
    let text = KEYED_ADDRESS.replace_all(&text, |found: &Captures| {
        if is_its_address(found) {
            format!("{}{LOOPBACK}{}{port}", &found["start"], &found["middle"])
        } else {
            found[0].to_owned()
        }
    });
    text.into_owned()
}

/// Such as `.env`, `.env.test` and `dev.env`.
pub fn is_env_file(path: &str) -> bool {
    let name = name_of(path);
    let is_sample = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    (name.ends_with(".env") || name.starts_with(".env.") || name == ".envrc") && !is_sample
}

/// Each assignment of a `.env` file: its name, its value, and where that is written.
fn assignments(text: &str) -> Vec<(&str, String, Range<usize>)> {
    let mut found: Vec<(&str, String, Range<usize>)> = Vec::new();
    for line in ASSIGNMENT.captures_iter(text) {
        let (Some(name), Some(value)) = (line.get(1), line.iter().skip(2).flatten().next()) else { continue };
        let earlier = |reference: &Captures| {
            let known = found.iter().rfind(|(name, ..)| **name == reference[1]);
            known.map_or(reference[0].to_owned(), |(_, value, _)| value.clone())
        };
        let filled = REFERENCE.replace_all(value.as_str(), earlier).into_owned();
        found.push((name.as_str(), filled, value.range()));
    }
    found
}

pub fn of_env_file(text: &str) -> Variables {
    assignments(text).into_iter().map(|(name, value, _)| (name.to_owned(), value)).collect()
}

/// The text of a `.env` file with these values in the place of its own. It keeps its lines.
pub fn env_file_with(text: &str, changed: &Variables) -> String {
    let mut new = text.to_owned();
    for (name, _, place) in assignments(text).into_iter().rev() {
        if let Some(value) = changed.get(name) {
            new.replace_range(place, value);
        }
    }
    new
}
