//! `services` as a user writes them.

use super::{file::ServiceFile, yaml::NameOr};
use crate::model::{
    Result,
    pattern::{Pattern, pattern},
    refuse,
    services::{MAX_SERVICES, OwnServer, Preset, Server, Service},
};

/// It is also the name of a folder.
static NAME: Pattern = pattern(r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$");
static VARIABLE: Pattern = pattern(r"^[A-Za-z_][A-Za-z0-9_]*$");

pub fn written(entries: Vec<NameOr<Preset, ServiceFile>>) -> Result<Vec<Service>> {
    if entries.len() > MAX_SERVICES {
        refuse!(BadConfig, "`services` has {} entries, and the limit is {MAX_SERVICES}", entries.len());
    }
    let mut services: Vec<Service> = Vec::new();
    for entry in entries {
        let service = match entry {
            NameOr::Name(preset) => Service::of_preset(preset),
            NameOr::Mapping(file) => own(file.merged())?,
        };
        if services.iter().any(|other| other.name == service.name) {
            refuse!(BadConfig, "two of `services` are named {:?}", service.name);
        }
        services.push(service);
    }
    Ok(services)
}

fn own(file: ServiceFile) -> Result<Service> {
    let (Some(name), Some(run)) = (file.name, file.run.filter(|run| !run.trim().is_empty())) else {
        refuse!(
            BadConfig,
            "each of `services` is `postgres`, `redis`, or has a `name` and a command to `run`"
        );
    };
    if !NAME.is_match(&name) {
        refuse!(
            BadConfig,
            "the name of a service is up to 40 letters, digits, `-` and `_`, and {name:?} is not"
        );
    }
    let env = file.env.unwrap_or_default();
    if let Some(odd) = env.keys().find(|variable| !VARIABLE.is_match(variable)) {
        refuse!(BadConfig, "the `env` of the service {name:?} has {odd:?}, which is no name of a variable");
    }
    let env = env.into_iter().map(|(variable, value)| (variable, value.0)).collect();
    Ok(Service::new(&name, Server::Own(OwnServer { run, env, ready: file.ready })))
}
