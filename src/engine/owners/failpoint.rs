//! Named places around each side effect, at which tests can have the daemon killed.

use rustix::process::{Signal, getpid, kill_process};

use crate::system::home::Home;

impl Home {
    /// In a debug build, dies here once if the file `fail-at` in the state folder holds this name.
    pub(in crate::engine) fn failpoint(&self, name: &str) {
        if !cfg!(debug_assertions) {
            return;
        }
        let file = self.state.join("fail-at");
        if std::fs::read_to_string(&file).is_ok_and(|wanted| wanted.trim() == name)
            && std::fs::remove_file(file).is_ok()
        {
            tracing::error!(name, "dying at a fail point");
            // A process may always signal itself.
            let _ = kill_process(getpid(), Signal::KILL);
        }
    }
}
