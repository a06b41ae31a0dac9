//! Which services a gate is given, and which of its checks need them.

use super::collect::Collector;
use crate::model::{
    Check, CheckKind, Gate,
    gate::check::CheckKey,
    pattern::{Pattern, pattern},
    services::{
        Service, choose,
        variables::{self, Variables},
    },
};

/// What a variable holds that may lead to one of a job's containers.
static LOCAL_ADDRESS: Pattern = pattern(r"localhost|127\.0\.0\.1");

/// Takes in the containers of one job of CI, and the variables of its steps. Returns the services that stand for them.
pub fn take_in<'a>(
    collector: &mut Collector,
    containers: &mut [Service],
    of_steps: impl Iterator<Item = &'a mut Variables>,
) -> Vec<Service> {
    if containers.is_empty() {
        return Vec::new();
    }
    let mut given = choose(collector.written_services, containers);
    given.retain(|service| containers.iter().any(|container| service.stands_for(container)));
    for own in of_steps {
        // A step may use a database that an earlier one makes.
        for container in containers.iter_mut().filter(|container| container.preset().is_some()) {
            container.absorb(&Service { logins: variables::logins(own, container), ..container.clone() });
        }
        let pointed: Variables =
            given.iter().flat_map(|service| variables::pointed(own, service, u16::MAX)).collect();
        // Any other server on this machine would be the user's own.
        own.retain(|name, value| {
            pointed.contains_key(name) || !LOCAL_ADDRESS.is_match(value) && !name.ends_with("PORT")
        });
    }
    collector.gate.ci_services.extend_from_slice(containers);
    given
}

/// The check of this key needs those of the services that were detected. The user answers for their own.
pub fn note_need(gate: &mut Gate, key: Option<CheckKey>, services: &[Service]) {
    let detected = services.iter().filter(|service| service.found_in.is_some());
    if let Some(check) = gate.checks.iter_mut().find(|check| Some(check.key) == key) {
        check.services.extend(detected.map(|service| service.name.clone()));
    }
}

/// Settles the gate's services once its checks are known. `in_files` are those that copied `.env` files name, and `lack`
/// says why one cannot be given.
pub fn settle(
    gate: &mut Gate,
    written: Option<&[Service]>,
    in_files: &[Service],
    lack: impl Fn(&Service) -> Option<String>,
) {
    gate.services = choose(written, &[&gate.ci_services, in_files].concat());
    if written.is_some() {
        return;
    }
    let is_test = |check: &&mut Check| check.kind == CheckKind::Test;
    // CI's own tests could not be read, so those that stand in for them may need all that it has.
    let has_ci_tests =
        gate.checks.iter().any(|check| check.kind == CheckKind::Test && check.source.starts_with(".github"));
    let for_all = in_files.iter().chain(gate.ci_services.iter().filter(|_| !has_ci_tests));
    for check in gate.checks.iter_mut().filter(is_test) {
        check.services.extend(for_all.clone().map(|service| service.name.clone()));
    }
    for service in &gate.services {
        let Some(lack) = lack(service) else { continue };
        for check in gate.checks.iter_mut().filter(|check| check.services.contains(&service.name)) {
            check.missing_service.get_or_insert_with(|| lack.clone());
        }
    }
}
