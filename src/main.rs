use std::{env, process::ExitCode};

fn main() -> ExitCode {
    let args: Vec<_> = env::args_os().skip(1).collect();
    mission::subprograms::run(&args).unwrap_or_else(mission::cli::main)
}
