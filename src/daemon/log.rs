//! The daemon's log: one file of bounded size, and the one before it.

use std::{
    fs::{
        File, {self},
    },
    io::{
        Write, {self},
    },
    path::Path,
};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

const MAX_SIZE: u64 = 8 << 20;

/// `MISSION_LOG=debug` adds each program that is run, and how long it took.
pub fn start(path: &Path, also_to_stderr: bool) {
    let level =
        std::env::var("MISSION_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    let ours = || Targets::new().with_target("mission", level);
    let path = path.to_owned();
    let file = fmt::layer().with_ansi(false).log_internal_errors(false).with_writer(move || open(&path));
    let stderr =
        also_to_stderr.then(|| fmt::layer().with_ansi(false).with_writer(io::stderr).with_filter(ours()));
    tracing_subscriber::registry().with(file.with_filter(ours())).with(stderr).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic)));
}

/// Lines are few, so each opens the file. One that cannot be written is lost, and stops nothing.
fn open(path: &Path) -> Box<dyn Write> {
    if fs::metadata(path).is_ok_and(|file| file.len() > MAX_SIZE) {
        #[expect(clippy::let_underscore_must_use, reason = "the log then only grows longer")]
        let _ = fs::rename(path, path.with_extension("log.old"));
    }
    match File::options().create(true).append(true).open(path) {
        Ok(file) => Box::new(file),
        Err(_) => Box::new(io::sink()),
    }
}
