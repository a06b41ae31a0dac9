//! Has the daemon started again if it dies while work is pending.
//!
//! A shell reads from a pipe that only the daemon holds, so it hears of any death at once. It uses no CPU meanwhile.

use std::{io, process::Stdio};

use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use crate::{runner::revive::REVIVE, system::Home};

/// Its last line of input says whether there was work.
const SCRIPT: &str = r#"while read -r line; do last=$line; done; [ "$last" = busy ] && exec "$0" "$1""#;

pub struct Watchdog {
    home: &'static Home,
    shell: Option<Child>,
    is_busy: bool,
}

impl Watchdog {
    pub fn new(home: &'static Home) -> Self {
        Self { home, shell: None, is_busy: false }
    }

    pub async fn set_busy(&mut self, is_busy: bool) {
        // Someone may have killed it.
        let has_ended = self.shell.take_if(|shell| !matches!(shell.try_wait(), Ok(None))).is_some();
        if is_busy == self.is_busy && !has_ended {
            return;
        }
        self.is_busy = is_busy;
        if let Err(error) = self.tell(if is_busy { "busy\n" } else { "idle\n" }).await {
            tracing::warn!(%error, "nothing will start the daemon again if it dies");
        }
    }

    async fn tell(&mut self, line: &str) -> io::Result<()> {
        if self.shell.is_none() {
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", SCRIPT])
                .arg(self.home.program())
                .arg(REVIVE)
                .current_dir("/")
                .process_group(0);
            command.envs(self.home.root.iter().map(|root| ("MISSION_HOME", root)));
            self.shell =
                Some(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        }
        let input = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut());
        input.ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes()).await
    }
}
