use std::{env, path::Path, process::ExitCode};

use mission::{cli, runner};

fn main() -> ExitCode {
    // The daemon's helpers are no commands for people, and need neither clap nor a runtime.
    let args: Vec<_> = env::args_os().skip(1).collect();
    let outcome = match &args[..] {
        [word, dir] if word == runner::RUNNER => runner::run(Path::new(dir)),
        [word] if word == runner::GUARD => runner::guard::run().map(|()| ExitCode::SUCCESS),
        [word, orders, command @ ..] if word == runner::enter::ENTER => {
            runner::enter::run(&orders.to_string_lossy(), command)
        }
        _ => return cli::main(),
    };
    outcome.unwrap_or_else(|error| {
        println!("mission: {error}");
        ExitCode::FAILURE
    })
}
