//! The clock, which the model is not allowed to read. The engine waits through it too, so that a test can move it on.

use std::{
    sync::{LazyLock, Mutex, OnceLock},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use nix::time::ClockId;
use tokio::{sync::watch, time::Instant};

use super::lock_ignoring_poison;
use crate::model::Time;

/// How far it is ahead of the system's clock.
static LEAD: LazyLock<watch::Sender<Duration>> = LazyLock::new(watch::Sender::default);

/// Where a test has stopped it. Timers still run.
static STOPPED_AT: OnceLock<SystemTime> = OnceLock::new();

/// For how long a test has had the machine sleep.
static SLEPT: Mutex<Duration> = Mutex::new(Duration::ZERO);

pub struct Elapsed;

pub fn now() -> Time {
    let system = STOPPED_AT.get().copied().unwrap_or_else(SystemTime::now);
    Time(0).plus(
        system.duration_since(UNIX_EPOCH).unwrap_or_default()
            + *LEAD.borrow()
            + *lock_ignoring_poison(&SLEPT),
    )
}

/// The time of day, less the time for which the machine has been awake since it booted.
pub fn origin() -> Time {
    #[cfg(target_os = "macos")]
    const AWAKE: ClockId = ClockId::from_raw(nix::libc::CLOCK_UPTIME_RAW);
    #[cfg(not(target_os = "macos"))]
    const AWAKE: ClockId = ClockId::CLOCK_MONOTONIC;

    let awake = AWAKE.now().map(Duration::from).unwrap_or_default();
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Time(0).plus(since_epoch.saturating_sub(awake) + *lock_ignoring_poison(&SLEPT))
}

pub fn instant() -> Instant {
    Instant::now() + *LEAD.borrow()
}

#[cfg(debug_assertions)]
pub fn advance(span: Duration) {
    LEAD.send_modify(|lead| *lead += span);
}

#[cfg(debug_assertions)]
pub fn suspend(span: Duration) {
    *lock_ignoring_poison(&SLEPT) += span;
}

#[cfg(debug_assertions)]
pub fn stop() {
    STOPPED_AT.get_or_init(SystemTime::now);
}

pub async fn sleep_until(due: Instant) {
    let mut leads = LEAD.subscribe();
    // The timer ends the wait. A move of the clock has the time that is left worked out again.
    while tokio::time::timeout(due.saturating_duration_since(instant()), leads.changed()).await.is_ok() {}
}

pub async fn sleep(span: Duration) {
    match instant().checked_add(span) {
        Some(due) => sleep_until(due).await,
        None => std::future::pending().await,
    }
}

pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, Elapsed> {
    tokio::select! {
        biased;
        value = work => Ok(value),
        () = sleep(limit) => Err(Elapsed),
    }
}

/// Waits for something that may never come, where the caller goes on either way.
pub async fn at_most(limit: Duration, work: impl Future) {
    drop(timeout(limit, work).await);
}
