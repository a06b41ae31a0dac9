//! One service of one job or test run, and the variables that lead to it.

use std::path::PathBuf;

use super::{keeper::Keeper, postgres, redis};
use crate::model::{
    services::{
        Preset, Server, Service,
        variables::{self, Variables},
    },
    text,
};

pub struct Instance {
    pub service: Service,
    pub port: u16,
    /// It holds the data folder, the log and the lock.
    pub folder: PathBuf,
    /// A preset's server, if it is installed.
    pub program: Option<PathBuf>,
    pub keeper: Option<Keeper>,
}

impl Instance {
    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    pub fn pointed(&self, variables: &Variables) -> Variables {
        variables::pointed(variables, &self.service, self.port)
    }

    /// `users_url` is what the user has in the preset's variable. It stays if it leads here, as it may name a driver.
    pub fn exports(&self, users_url: Option<&str>) -> Variables {
        let login = users_url.and_then(|url| variables::login_in(url, &self.service));
        let mut exports = match &self.service.server {
            Server::Preset(Preset::Postgres) => postgres::exports(&self.service, login.as_ref(), self.port),
            Server::Preset(Preset::Redis) => redis::exports(&self.service, self.port),
            Server::Own(own) => {
                let data = self.data().display().to_string();
                own.env.iter().map(|(name, value)| (name.clone(), self.filled(value, &data))).collect()
            }
            Server::Image(_) => Variables::new(),
        };
        // The user works with another kind of database, such as SQLite, and has not asked for this one.
        let is_other_kind = self.service.found_in.is_some()
            && users_url.is_some_and(|url| !url.is_empty() && !variables::is_url_of_a_preset(url));
        if let Some(preset) = self.service.preset().filter(|_| login.is_some() || is_other_kind) {
            exports.remove(preset.variable());
        }
        exports
    }

    /// One of the user's commands for it.
    pub fn script(&self, template: &str) -> String {
        self.filled(template, &text::shell_word(&self.data().to_string_lossy()))
    }

    fn filled(&self, template: &str, dir: &str) -> String {
        template.replace("{port}", &self.port.to_string()).replace("{dir}", dir)
    }
}
