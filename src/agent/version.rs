//! Tells when an agent's program is older than mission is known to work with.

use std::time::Duration;

use crate::{
    config::profiles,
    model::{
        Agent, Env, Reason,
        pattern::{Pattern, pattern},
    },
    system::Program,
};

static VERSION: Pattern = pattern(r"(\d+)\.(\d+)\.(\d+)");

/// As clap, commander and yargs word it.
static REFUSAL: Pattern =
    pattern(r"(?i)(?:unexpected argument|unknown option|unknown arguments?:) '?-*([\w-]+)");

/// Says so if the installed program is too old. It runs that, which may take seconds.
pub async fn complaint(agent: &Agent, env: &Env) -> Option<String> {
    let [name] = &agent.command[..] else { return None };
    let oldest = profiles::named(name)?.oldest_version;
    let program = Program::new(name, env, Reason::BadConfig).args(["--version"]);
    let said = program.limit(Duration::from_secs(10)).text().await.ok()?;
    let (installed, parts) = VERSION.captures(&said)?.extract::<3>();
    let is_older = parts.map(|part| part.parse().unwrap_or(u32::MAX)) < oldest;
    let [major, minor, patch] = oldest;
    is_older.then(|| {
        format!("{name} {installed} is older than {major}.{minor}.{patch}, the oldest that is known to work")
    })
}

/// The flag of the agent's own command line at which it has given up, by its last screen.
pub fn refused_flag(agent: &Agent, screen: &str) -> Option<String> {
    let flag = format!("--{}", &REFUSAL.captures(screen)?[1]);
    agent.passes_flag(&flag).then_some(flag)
}
