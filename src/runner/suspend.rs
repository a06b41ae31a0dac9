//! Undoes Ctrl-Z. A job's pane has no shell, so nobody could bring a suspended agent back with `fg`.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{Child, ExitStatus},
    thread,
};

use rustix::{
    io::{Errno, retry_on_intr},
    process::{Pid, Signal, WaitOptions, kill_current_process_group, kill_process, waitpid},
};
use signal_hook::{consts::SIGTSTP, iterator::Signals};

/// A full-screen program sends SIGTSTP to its process group, which is ours too, and waits for SIGCONT.
pub fn undo_group_stops() -> io::Result<()> {
    let mut stops = Signals::new([SIGTSTP])?;
    thread::spawn(move || stops.forever().try_for_each(|_| kill_current_process_group(Signal::CONT)));
    Ok(())
}

/// Waits for the child's end, and continues it whenever it stops.
pub fn wait_through_stops(child: Child) -> io::Result<ExitStatus> {
    let pid = Pid::from_child(&child);
    loop {
        let (_, status) = retry_on_intr(|| waitpid(Some(pid), WaitOptions::UNTRACED))?.ok_or(Errno::CHILD)?;
        if !status.stopped() {
            return Ok(ExitStatus::from_raw(status.as_raw()));
        }
        kill_process(pid, Signal::CONT)?;
    }
}
