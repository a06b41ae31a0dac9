//! Named places around each side effect. In a debug build, a test can have the daemon killed there, or held up.

use std::{
    collections::BTreeMap,
    fs,
    sync::{Mutex, OnceLock},
    time::Duration,
};

use rustix::process::{Signal, getpid, kill_process};

use crate::{
    model::id::stable_hash,
    system::{Home, lock_ignoring_poison},
};

const LONGEST_DELAY_MS: u64 = 150;

impl Home {
    /// Dies here once if the file `fail-at` in the state folder holds this name.
    /// If the file `delay-seed` is there, it may pause, for a time that follows from the seed.
    pub(in crate::engine) fn failpoint(&self, name: &'static str) {
        if !cfg!(debug_assertions) {
            return;
        }
        static SEED: OnceLock<Option<String>> = OnceLock::new();
        if let Some(seed) = SEED.get_or_init(|| fs::read_to_string(self.state.join("delay-seed")).ok()) {
            tokio::task::block_in_place(|| {
                let _busy = crate::system::process::Busy::begin();
                std::thread::sleep(delay(seed, name));
            });
        }
        let file = self.state.join("fail-at");
        if fs::read_to_string(&file).is_ok_and(|wanted| wanted.trim() == name)
            && fs::remove_file(file).is_ok()
        {
            tracing::error!(name, "dying at a fail point");
            #[expect(clippy::let_underscore_must_use, reason = "a process may always signal itself")]
            let _ = kill_process(getpid(), Signal::KILL);
        }
    }
}

/// One visit in four is held up. The same visit to the same place gets the same delay from the same seed.
fn delay(seed: &str, name: &'static str) -> Duration {
    static VISITS: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());
    let visit = *lock_ignoring_poison(&VISITS).entry(name).and_modify(|count| *count += 1).or_default();
    let mut random = fastrand::Rng::with_seed(stable_hash(format!("{seed} {name} {visit}").as_bytes()));
    Duration::from_millis(if random.u8(..4) == 0 { random.u64(..LONGEST_DELAY_MS) } else { 0 })
}
