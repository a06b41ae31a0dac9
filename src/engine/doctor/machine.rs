//! Whether the machine has room for more work, and will stay awake for it.

use std::path::Path;

use super::Check;
use crate::{
    engine::{Engine, machine::keep_awake_command},
    model::machine::Supply,
    system::process,
};

pub(super) async fn checks(engine: &Engine) -> Vec<Check> {
    // On a full disk this may fail to store what follows, and the checks must still be made.
    if let Err(error) = engine.state.look_again().await {
        tracing::warn!(%error, "could not act on the machine's room");
    }
    let reader = &engine.state.machine;
    let mut checks = Vec::from_iter(reader.memory().map(memory));
    checks.push(match reader.read(&engine.state.world()).disk {
        None => Check::ok("disk", "it has room"),
        Some(disk) if disk.is_full => Check::problem(
            "disk",
            format!("{disk}, so nothing starts"),
            "make room, as with `mission cleanup --merged`",
        ),
        Some(disk) => {
            let detail = format!("{disk}, so work starts one piece at a time");
            Check::warning("disk", detail, "make room, as with `mission cleanup --merged`")
        }
    });
    let program = keep_awake_command()[0];
    if process::find(program, engine.environments.own(), Path::new("/")).is_none() {
        checks.push(Check::ok("keepAwake", format!("it has no effect, as `{program}` is not installed")));
    }
    checks
}

fn memory(memory: Supply) -> Check {
    let free = format!("{} of {} MiB are free", memory.free >> 20, memory.total >> 20);
    if memory.starts_that_fit() > 0 {
        return Check::ok("memory", free);
    }
    let detail = format!("it is short, so work starts one piece at a time: {free}");
    Check::warning("memory", detail, "close other programs, and queued work goes on by itself")
}
