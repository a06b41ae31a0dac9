//! Reads the containers that a job has under `services`.

use serde_json::{Value, json};

use super::expression::Scope;
use crate::model::{
    formats::{fields, items},
    pattern::{Pattern, pattern},
    services::{Login, Preset, Server, Service},
    text,
};

static POSTGRES: Pattern = pattern(r"(^|/)(postgres(ql)?|postgis|pgvector|timescaledb)(:|@|$)");
static REDIS: Pattern = pattern(r"(^|/)(redis|valkey)(:|@|$)");
/// Such as `5532:5432`, or `6379/tcp` for a port of CI's choice.
static PORTS: Pattern = pattern(r"(?:(\d+):)?(\d+)(?:/tcp)?$");
static REDIS_PASSWORD: Pattern = pattern(r#"--requirepass[ =]+["']?([^\s"']+)"#);

const MAX_CONTAINERS: usize = 20;

/// Also lets the `scope` tell their ports, as `job.services` does.
pub fn of_job(job: &Value, path: &str, scope: &mut Scope) -> Vec<Service> {
    let mut services: Vec<Service> = Vec::new();
    for (id, container) in fields(&job["services"]).take(MAX_CONTAINERS) {
        let image = if container.is_string() { container } else { &container["image"] };
        let image = scope.text(image).unwrap_or_else(|_| image.as_str().unwrap_or(id).to_owned());
        // That is how a row of a matrix does without it.
        if image.is_empty() {
            continue;
        }
        let presets = [(Preset::Postgres, &POSTGRES), (Preset::Redis, &REDIS)];
        let preset = presets.iter().find(|(_, name)| name.is_match(&image)).map(|(preset, _)| *preset);
        // One server cannot stand for two that the tests tell apart.
        let mut service = match preset.filter(|_| services.iter().all(|other| other.preset() != preset)) {
            Some(preset) => {
                Service { logins: vec![login(preset, container, scope)], ..Service::of_preset(preset) }
            }
            None => Service::new(
                &text::one_line(&format!("{id} ({image})"), 80),
                Server::Image(text::one_line(&image, 80)),
            ),
        };
        service.found_in = Some(path.to_owned());
        service.hosts.insert(id.to_owned());
        let mappings: Vec<_> =
            items(&container["ports"]).iter().filter_map(|mapping| scope.text(mapping).ok()).collect();
        for mapping in mappings {
            let Some(found) = PORTS.captures(&mapping) else { continue };
            let outer = found.get(1).map_or(&found[2], |outer| outer.as_str());
            service.ports.extend(outer.parse::<u16>());
            scope.job["services"][id]["ports"][&found[2]] = json!(outer);
        }
        if service.ports.is_empty() {
            service.ports.extend(preset.map(Preset::usual_port));
        }
        services.push(service);
    }
    services
}

fn login(preset: Preset, container: &Value, scope: &Scope) -> Login {
    let variable =
        |names: &[&str]| names.iter().find_map(|name| scope.text(container["env"].get(name)?).ok());
    match preset {
        Preset::Postgres => {
            let user = variable(&["POSTGRES_USER", "POSTGRESQL_USERNAME"]).unwrap_or("postgres".to_owned());
            let is_open = variable(&["POSTGRES_HOST_AUTH_METHOD"]).as_deref() == Some("trust");
            Login {
                password: variable(&["POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD"])
                    .filter(|_| !is_open)
                    .unwrap_or_default(),
                database: variable(&["POSTGRES_DB", "POSTGRESQL_DATABASE"]).unwrap_or(user.clone()),
                user,
            }
        }
        Preset::Redis => {
            let arguments = text::joined(
                ["options", "command"].map(|key| scope.text(&container[key]).unwrap_or_default()),
                " ",
            );
            let in_arguments = REDIS_PASSWORD.captures(&arguments).map(|found| found[1].to_owned());
            Login {
                password: variable(&["REDIS_PASSWORD"]).or(in_arguments).unwrap_or_default(),
                ..Login::default()
            }
        }
    }
}
