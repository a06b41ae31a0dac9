//! The programs that the daemon starts from its own binary. They are no commands for people, and need neither clap nor a runtime.

use std::{ffi::OsString, io, path::Path, process::ExitCode};

use crate::{git::confined, runner, sandbox::inside, services::keeper, system::process::own_env};

/// `None` unless the first argument names one.
pub fn run(args: &[OsString]) -> Option<ExitCode> {
    let outcome = match (args.first()?.to_str()?, &args[1..]) {
        (runner::RUNNER, [dir]) => runner::run(Path::new(dir)),
        (runner::GUARD, []) => runner::guard::run().map(|()| ExitCode::SUCCESS),
        (runner::enter::ENTER, [orders, command @ ..]) => {
            runner::enter::run(&orders.to_string_lossy(), command)
        }
        (runner::revive::REVIVE, []) => runner::revive::run(),
        (runner::teardown::TEARDOWN, []) => runner::teardown::run(),
        (keeper::KEEPER, [signal, program, args @ ..]) => {
            keeper::run(&signal.to_string_lossy(), program, args)
        }
        (inside::INSIDE, [orders, program, args @ ..]) => {
            inside::run(&orders.to_string_lossy(), program, args)
        }
        (confined::HOOK, [git_dir, hook, args @ ..]) => {
            confined::run_hook(&own_env(), Path::new(git_dir), hook, args).map_err(io::Error::other)
        }
        _ => return None,
    };
    Some(outcome.unwrap_or_else(|error| {
        println!("mission: {error}");
        ExitCode::FAILURE
    }))
}
