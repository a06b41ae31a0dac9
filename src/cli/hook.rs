//! `mission hook`, which agents run at each of their hooks.
//!
//! An agent reads a hook's exit status and output as decisions. So whatever goes wrong here, the
//! status is 0 and nothing is printed: the agent goes on as if there were no hook.

use std::env;

use clap::Args;

use super::{
    input::read_bounded,
    outcome::{CliResult, Exit},
    output,
    session::GlobalOptions,
};
use crate::{
    client::{self, Client, persist},
    proto::{HookRequest, MAX_MESSAGE},
};

/// Pass an agent's hook payload, read from stdin, to the daemon
#[derive(Args)]
pub struct Hook {
    /// The hook comes from the user's own config
    #[arg(long)]
    integrated: bool,
}

pub async fn run(args: Hook, options: &GlobalOptions) -> CliResult {
    #[expect(clippy::let_underscore_must_use, reason = "a hook that fails must not disturb its agent")]
    let _ = forward(args, options).await;
    Ok(Exit::Done)
}

async fn forward(args: Hook, options: &GlobalOptions) -> CliResult<()> {
    let payload = String::from_utf8_lossy(&read_bounded(None, MAX_MESSAGE as u64).await?).into_owned();
    let dir = options.dir.as_deref();
    let is_job = env::var_os("MISSION_JOB_ID").is_some_and(|id| !id.is_empty());
    let client = if is_job { Some(Client::connect(dir).await?) } else { Client::if_running(dir).await? };
    let Some(client) = client else { return Ok(()) };
    let request_id = client::request_id();
    let request = HookRequest { payload, integrated: args.integrated, request_id, ..client.request() };
    let reply = match client.agents().hook(request.clone()).await {
        // If the end of a turn were lost with a daemon that has died, the job would seem to work for ever.
        Err(status) if is_job && Client::is_interruption(&status) => {
            let Some(client) = Client::unless_stopped().await? else { return Ok(()) };
            persist!(client, agents.hook(request))?
        }
        reply => reply?.into_inner(),
    };
    output::print(&reply.output).map(drop)
}
