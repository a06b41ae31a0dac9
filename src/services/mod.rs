//! Runs the services of one job or test run, and points its variables and its copied `.env` files at them.
//!
//! This runs in the runner and in the guard, and all of it blocks.

pub mod env_files;
mod instance;
pub mod keeper;
mod postgres;
mod redis;
mod start;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use self::instance::Instance;
pub use self::keeper::await_stopped;
use crate::{
    isolation::Site,
    model::{
        Context, Env, Reason, Result,
        services::{
            Preset, Service,
            variables::{self, Variables},
            with_ports,
        },
    },
    system::home::own_dir,
};

const PLAN_FILE: &str = "services.json";

/// What the daemon tells its helper about services.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ServicePlan {
    pub services: Vec<Service>,
    pub first_port: u16,
    /// The copied `.env` files, from the worktree's root.
    pub env_files: Vec<String>,
    /// Where empty databases are kept, to be copied.
    pub templates: PathBuf,
    /// A job's data lasts from one run to the next.
    pub keeps_data: bool,
}

impl ServicePlan {
    /// For whoever enters the worktree later.
    pub fn save(&self, site: &Site) -> Result<()> {
        if self.services.is_empty() {
            return Ok(());
        }
        let save = || {
            own_dir(&site.private)
                .and_then(|()| fs::write(site.private.join(PLAN_FILE), serde_json::to_vec(self)?))
        };
        save().or_fail(Reason::Storage, site.private.display())
    }

    /// Most jobs have none.
    pub fn saved(site: &Site) -> Self {
        fs::read(site.private.join(PLAN_FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }
}

/// The preset's server, if it is installed.
pub fn find_server(preset: Preset, env: &Env) -> Option<PathBuf> {
    match preset {
        Preset::Postgres => postgres::find(env),
        Preset::Redis => redis::find(env),
    }
}

/// Why the service cannot be given with this environment, and the ways on.
pub fn lack(service: &Service, env: &Env) -> Option<String> {
    service.lack(|preset| find_server(preset, env).is_some())
}

/// The servers on this machine that these `.env` files name. Their logins may be secret, so they are read only when needed.
pub fn named_in(root: &Path, files: &[String]) -> Vec<Service> {
    let mut found = Vec::new();
    for file in files {
        let variables = env_files::read(&root.join(file));
        let presets = Preset::VARIANTS
            .iter()
            .map(|preset| Service { found_in: Some(file.clone()), ..Service::of_preset(*preset) });
        found.extend(presets.filter(|service| variables::call_for(&variables, service)));
    }
    found
}

/// The port that a service has in CI.
pub struct FixedPort {
    pub port: u16,
    /// That of our instance.
    pub ours: u16,
    /// The check's variables or a `.env` give it our port, though it need not heed them.
    pub is_told: bool,
}

pub struct Services {
    plan: ServicePlan,
    site: Site,
    instances: Vec<Instance>,
    /// Those of the copied `.env` files, as the user wrote them.
    of_files: Variables,
    /// For a job: the addresses in the project's own `.env` files that have one of CI's ports.
    of_project: Variables,
}

impl Services {
    /// It starts nothing. `env` is the user's own, so that no program of the worktree's can pass for a server.
    pub fn new(plan: &ServicePlan, site: &Site, env: &Env) -> Result<Self> {
        let mut instances = Vec::new();
        let files: Vec<_> = plan.env_files.iter().map(|file| env_files::read_original(site, file)).collect();
        for (service, port) in with_ports(&plan.services, plan.first_port) {
            let mut service = service.clone();
            for variables in files.iter().chain([env.variables()]) {
                let logins = variables::logins(variables, &service);
                service.absorb(&Service { logins, ..service.clone() });
            }
            if service.preset() == Some(Preset::Postgres) {
                postgres::complete_logins(&mut service, env, &plan.templates)?;
            }
            instances.push(Instance {
                program: service.preset().and_then(|preset| find_server(preset, env)),
                folder: keeper::services_folder(&site.private).join(&service.name),
                keeper: None,
                service,
                port,
            });
        }
        let of_files = files.into_iter().rev().flatten().collect();
        let ci_ports: Vec<_> =
            plan.services.iter().flat_map(|service| &service.ports).filter(|_| plan.keeps_data).collect();
        let of_project = env_files::addresses_with(&site.worktree, &ci_ports);
        Ok(Self { plan: plan.clone(), site: site.clone(), instances, of_files, of_project })
    }

    /// Nothing may lead to the user's own server, so this holds even for a service that cannot be started.
    pub fn point(&self, env: &mut Env) {
        for instance in &self.instances {
            let mut changed = instance.pointed(&self.of_files);
            let own_url = instance.service.preset().map(Preset::variable);
            changed.retain(|name, _| !self.of_files.contains_key(name) || own_url == Some(name));
            // Such a file is tracked, so it cannot be edited. Those who read it let a variable go first.
            let is_unset = |name: &String| env.get(name).is_none() && !self.of_files.contains_key(name);
            changed.extend(instance.pointed(&self.of_project).into_iter().filter(|(name, _)| is_unset(name)));
            changed.extend(instance.pointed(env.variables()));
            let users_url = own_url
                .and_then(|name| changed.get(name).or(env.variables().get(name)).or(self.of_files.get(name)));
            let exports = instance.exports(users_url.map(String::as_str));
            changed.iter().chain(&exports).for_each(|(name, value)| env.set(name, value));
            if instance.service.preset() == Some(Preset::Postgres) {
                postgres::OTHER_WAYS.iter().for_each(|name| env.remove(name));
            }
        }
    }

    /// Stops them, and deletes their data.
    pub fn discard(self) {
        let folders: Vec<_> = self.instances.iter().map(Instance::data).collect();
        drop(self);
        for folder in folders {
            #[expect(clippy::let_underscore_must_use, reason = "the next run tries again")]
            let _ = crate::system::files::delete_folder(&folder);
        }
    }

    pub fn point_files(&self) -> Result<()> {
        if self.instances.is_empty() {
            return Ok(());
        }
        env_files::point(&self.site, &self.plan.env_files, |variables| self.pointed(variables))
    }

    /// These variables, with those that name a service changed.
    pub fn pointed(&self, variables: &Variables) -> Variables {
        let mut all = variables.clone();
        for instance in &self.instances {
            all.extend(instance.pointed(&all));
        }
        all
    }

    /// For a check that may use these services: the ports of CI's that it may have in its own code.
    pub fn fixed_ports(&self, needed: &BTreeSet<String>, own: &Variables) -> Vec<FixedPort> {
        let mut ports = Vec::new();
        for instance in self.instances.iter().filter(|instance| needed.contains(&instance.service.name)) {
            let is_told = [own, &self.of_files]
                .iter()
                .any(|variables| variables::give_port(variables, &instance.service));
            ports.extend(instance.service.ports.iter().map(|port| FixedPort {
                port: *port,
                ours: instance.port,
                is_told,
            }));
        }
        ports
    }
}

impl Drop for Services {
    /// They stop side by side.
    fn drop(&mut self) {
        let mut keepers: Vec<_> =
            self.instances.iter_mut().filter_map(|instance| instance.keeper.take()).collect();
        keepers.iter_mut().for_each(keeper::Keeper::ask_to_stop);
        keepers.iter_mut().for_each(keeper::Keeper::wait);
    }
}
