//! The servers of which each job and each test run gets its own, and the addresses that they stand for.

#[cfg(test)]
mod tests;
pub mod variables;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{text, words};

pub const PORTS_IN_A_BLOCK: u16 = 10;
/// They take the upper half of a block of ports.
pub const MAX_SERVICES: usize = 5;

const WITHOUT_SERVICES: &str = "set `services: []` to test without one of mission's";

words! {
    /// The servers that mission knows how to run.
    pub enum Preset { Postgres, Redis }
}

impl Preset {
    pub fn usual_port(self) -> u16 {
        match self {
            Self::Postgres => 5432,
            Self::Redis => 6379,
        }
    }

    /// The variable that holds its URL.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Postgres => "DATABASE_URL",
            Self::Redis => "REDIS_URL",
        }
    }

    pub fn how_to_install(self) -> String {
        let (package, formula) = match self {
            Self::Postgres => ("postgresql", "postgresql"),
            Self::Redis => ("redis-server", "redis"),
        };
        format!("install it with `apt install {package}` or `brew install {formula}`")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Server {
    Preset(Preset),
    Own(OwnServer),
    /// A container of CI's, which mission cannot run.
    Image(String),
}

/// Each text may hold `{port}` and `{dir}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnServer {
    pub run: String,
    pub env: BTreeMap<String, String>,
    pub ready: Option<String>,
}

/// An empty part is not given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub user: String,
    pub password: String,
    pub database: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    pub server: Server,
    /// The file that calls for it. `None` if it is in the user's `services`.
    pub found_in: Option<String>,
    /// The logins that must work.
    pub logins: Vec<Login>,
    /// The names by which CI's steps reach it, beside this machine's own.
    pub hosts: BTreeSet<String>,
    /// The ports on which CI has it.
    pub ports: BTreeSet<u16>,
}

impl Service {
    pub fn new(name: &str, server: Server) -> Self {
        Self {
            name: name.to_owned(),
            server,
            found_in: None,
            logins: Vec::new(),
            hosts: BTreeSet::new(),
            ports: BTreeSet::new(),
        }
    }

    pub fn of_preset(preset: Preset) -> Self {
        Self::new(preset.into(), Server::Preset(preset))
    }

    pub fn preset(&self) -> Option<Preset> {
        if let Server::Preset(preset) = self.server { Some(preset) } else { None }
    }

    pub fn stands_for(&self, other: &Self) -> bool {
        self.name == other.name || other.hosts.contains(&self.name) && self.preset().is_none()
    }

    /// It now also serves whoever looks for `other`.
    pub fn absorb(&mut self, other: &Self) {
        for login in &other.logins {
            if !self.logins.contains(login) {
                self.logins.push(login.clone());
            }
        }
        self.hosts.extend(other.hosts.iter().cloned());
        self.ports.extend(&other.ports);
    }

    /// The password that every login of this user has. Without one, the user needs none.
    pub fn password_of(&self, user: &str) -> Option<&str> {
        let mut passwords =
            self.logins.iter().filter(|login| login.user == user).map(|login| login.password.as_str());
        let first = passwords.next().filter(|password| !password.is_empty())?;
        passwords.all(|other| other == first).then_some(first)
    }

    /// Why nobody gets it, and the ways on. `None` unless it is a container, or a preset whose server is missing.
    pub fn lack(&self, is_installed: impl Fn(Preset) -> bool) -> Option<String> {
        let name = &self.name;
        match &self.server {
            Server::Own(_) => None,
            Server::Preset(preset) if is_installed(*preset) => None,
            Server::Preset(preset) if self.found_in.is_none() => {
                Some(format!("the server for {name} is not installed; {}", preset.how_to_install()))
            }
            Server::Preset(preset) => Some(format!(
                "the server for {name} is not installed; {}, or {WITHOUT_SERVICES}",
                preset.how_to_install()
            )),
            Server::Image(image) => Some(format!(
                "mission cannot run CI's container {image}; install its server and list it under `services`, or {WITHOUT_SERVICES}"
            )),
        }
    }
}

/// The services to give. Those that are `written` in the config take the place of those that were `found`.
pub fn choose(written: Option<&[Service]>, found: &[Service]) -> Vec<Service> {
    let mut chosen = written.unwrap_or_default().to_vec();
    for one in found {
        match chosen.iter_mut().find(|known| known.stands_for(one)) {
            Some(known) => known.absorb(one),
            None if written.is_none() => chosen.push(one.clone()),
            None => {}
        }
    }
    chosen.sort_by_key(|service| matches!(service.server, Server::Image(_)));
    chosen
}

/// Each of the services that mission runs, with its port in the block that starts at `first_port`.
pub fn with_ports(services: &[Service], first_port: u16) -> impl Iterator<Item = (&Service, u16)> {
    let runnable = services.iter().filter(|service| !matches!(service.server, Server::Image(_)));
    runnable.zip((first_port..first_port + PORTS_IN_A_BLOCK).rev())
}

/// Such as "postgres on port 20009 (DATABASE_URL)".
pub fn describe(service: &Service, port: u16) -> String {
    let variables: Vec<&str> = match &service.server {
        Server::Preset(preset) => vec![preset.variable()],
        Server::Own(own) => own.env.keys().map(String::as_str).collect(),
        Server::Image(_) => Vec::new(),
    };
    let place = format!("{} on port {port}", service.name);
    if variables.is_empty() { place } else { format!("{place} ({})", text::joined(variables, ", ")) }
}
