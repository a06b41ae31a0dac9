//! In debug builds, a second socket lets a test wait until the daemon is at rest, and move its clock on.
//!
//! Each connection carries one line: the milliseconds to move the clock by, `stop`, or `suspend SECONDS`. The answer
//! comes once the daemon is at rest.

use std::{
    fs,
    io::{
        BufRead, BufReader, Write, {self},
    },
    os::unix::net::{UnixListener, UnixStream},
    thread,
    time::Duration,
};

use tokio::runtime::RuntimeMetrics;

use crate::system::{Home, clock, process};

/// Long enough for a thread that has just been woken to show as running.
const LOOK_AGAIN: Duration = Duration::from_millis(20);

/// It listens only if the state folder has the file `test-clock`, which keeps the clock's lead across restarts.
pub fn listen(home: &Home, runtime: RuntimeMetrics) -> io::Result<()> {
    let file = home.state.join("test-clock");
    let Ok(stored) = fs::read_to_string(&file) else { return Ok(()) };
    let mut lead = stored.parse().unwrap_or(0);
    clock::advance(Duration::from_millis(lead));
    let socket = home.state.join("test.sock");
    if socket.exists() {
        fs::remove_file(&socket)?;
    }
    let listener = UnixListener::bind(socket)?;
    let mut serve = move |mut client: UnixStream| -> io::Result<()> {
        let mut line = String::new();
        BufReader::new(&client).read_line(&mut line)?;
        if line.trim() == "stop" {
            clock::stop();
            line = "0".to_owned();
        }
        if let Some(seconds) = line.trim().strip_prefix("suspend ") {
            clock::suspend(Duration::from_secs(seconds.parse().map_err(io::Error::other)?));
            line = "0".to_owned();
        }
        let millis: u64 = line.trim().parse().map_err(io::Error::other)?;
        await_rest(&runtime);
        lead += millis;
        fs::write(&file, lead.to_string())?;
        clock::advance(Duration::from_millis(millis));
        await_rest(&runtime);
        client.write_all(b"at rest\n")
    };
    thread::spawn(move || {
        for error in listener.incoming().filter_map(|client| client.and_then(&mut serve).err()) {
            tracing::warn!(%error, "could not answer a test");
        }
    });
    Ok(())
}

/// At rest, no task can run and none waits for a program or a blocking call. What is left waits for an agent, a
/// test run, a file or the time.
fn await_rest(runtime: &RuntimeMetrics) {
    let mut last = None;
    loop {
        // A worker's count is odd while it is parked.
        let counts: Vec<_> =
            (0..runtime.num_workers()).map(|worker| runtime.worker_park_unpark_count(worker)).collect();
        let is_still = counts.iter().all(|count| count % 2 == 1) && process::Busy::count() == 0;
        if is_still && last.as_ref() == Some(&counts) {
            return;
        }
        last = is_still.then_some(counts);
        thread::sleep(LOOK_AGAIN);
    }
}
