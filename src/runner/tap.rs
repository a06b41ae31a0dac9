//! Takes the pane's output from tmux and records its screen.
//!
//! One thread only drains the pipe, since tmux buffers without limit for a slow reader. If the
//! renderer falls behind, the oldest output is dropped.
//!
//! A pane has only one pipe. If a person takes it with `pipe-pane`, we ask tmux for the screen instead.

use std::{
    fs::File,
    io::{self, Read, Write},
    num::NonZeroU16,
    sync::{Arc, Condvar, Mutex, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use super::folder::{Folder, Notifier};
use crate::{
    screen::{FLUSH, Recorder},
    system::lock_ignoring_poison,
};

const MAX_BACKLOG: usize = 2 << 20;
const FRAME_INTERVAL: Duration = Duration::from_millis(25);
/// The flush mark never comes back if something has stopped the terminal's output.
const FLUSH_LIMIT: Duration = Duration::from_secs(10);

const CAPTURE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    skipped: bool,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    backlog: Mutex<Backlog>,
    arrived: Condvar,
}

pub struct Tap {
    /// Disconnects when the renderer has ended, for whatever reason.
    rendered: mpsc::Receiver<()>,
    /// Dropped when the agent has ended.
    running: mpsc::Sender<()>,
}

impl Tap {
    /// `held` keeps the pipe open until the thread that reads it has opened it too.
    pub fn start(folder: &Folder, held: File, first_seq: u64, notifier: Notifier) -> Self {
        let shared = Arc::new(Shared::default());
        let (alive, rendered) = mpsc::channel();
        let (running, ended) = mpsc::channel();
        let output = folder.output();
        let incoming = shared.clone();
        thread::spawn(move || {
            // Unlike `held`, this waits until tmux has opened its end.
            let pipe = File::open(output);
            drop(held);
            #[expect(
                clippy::let_underscore_must_use,
                reason = "with no output to read, the screen stays as it was, and the agent runs on"
            )]
            let _ = pipe
                .and_then(|pipe| drain(pipe, &incoming))
                .and_then(|()| follow_captures(&incoming, &ended));
            lock_ignoring_poison(&incoming.backlog).closed = true;
            incoming.arrived.notify_one();
        });
        let recorder = Recorder::new(folder.path(), first_seq);
        thread::spawn(move || {
            render(recorder, &shared, &notifier);
            drop(alive);
        });
        Self { rendered, running }
    }

    /// Prints `last_words`, and returns once all that was printed is in the recorded screen.
    pub fn flush(self, last_words: String) {
        // A write to the terminal can block, and one that fails means that the pane is gone.
        thread::spawn(move || {
            io::stdout()
                .write_all(&[last_words.as_bytes(), FLUSH].concat())
                .and_then(|()| io::stdout().flush())
        });
        drop(self.running);
        #[expect(clippy::let_underscore_must_use, reason = "either way we have waited as long as is useful")]
        let _ = self.rendered.recv_timeout(FLUSH_LIMIT);
    }
}

fn drain(mut pipe: File, shared: &Shared) -> io::Result<()> {
    let mut chunk = vec![0; 64 << 10];
    loop {
        let length = match pipe.read(&mut chunk) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        let mut backlog = lock_ignoring_poison(&shared.backlog);
        if backlog.bytes.len() + length > MAX_BACKLOG {
            backlog.bytes.drain(..MAX_BACKLOG / 2);
            backlog.skipped = true;
        }
        backlog.bytes.extend_from_slice(&chunk[..length]);
        shared.arrived.notify_one();
    }
}

/// Repaints our screen from tmux's, until the agent has ended or the pane is gone.
fn follow_captures(shared: &Shared, ended: &mpsc::Receiver<()>) -> io::Result<()> {
    let mut shown = Vec::new();
    loop {
        let is_last = ended.recv_timeout(CAPTURE_INTERVAL) == Err(mpsc::RecvTimeoutError::Disconnected);
        if is_last {
            // tmux may not yet have read the agent's last words.
            thread::sleep(FRAME_INTERVAL * 4);
        }
        let painting = capture_own_pane()?;
        if painting != shown {
            let mut backlog = lock_ignoring_poison(&shared.backlog);
            backlog.bytes.extend_from_slice(&painting);
            backlog.skipped = true;
            shared.arrived.notify_one();
            shown = painting;
        }
        if is_last {
            return Ok(());
        }
    }
}

/// Output that would paint what the pane shows, and set its title. tmux finds the pane by `$TMUX_PANE`.
fn capture_own_pane() -> io::Result<Vec<u8>> {
    let commands = ["-u", "display-message", "-p", "#{pane_title}", ";", "capture-pane", "-p", "-e"];
    let output = std::process::Command::new("tmux").args(commands).output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    let (title, rows) = said.split_once('\n').ok_or_else(|| io::Error::other("the pane is gone"))?;
    let rows = rows.trim_end_matches('\n').replace('\n', "\r\n");
    Ok([crate::screen::CLEAR, format!("\x1b]2;{title}\x07{rows}").as_bytes()].concat())
}

fn render(mut recorder: Recorder, shared: &Shared, notifier: &Notifier) {
    let mut next_frame = Instant::now();
    let mut unpublished = false;
    loop {
        let quiet = |backlog: &mut Backlog| backlog.bytes.is_empty() && !backlog.closed;
        let limit =
            if unpublished { next_frame.saturating_duration_since(Instant::now()) } else { Duration::MAX };
        let waited = shared.arrived.wait_timeout_while(lock_ignoring_poison(&shared.backlog), limit, quiet);
        let (mut backlog, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let Backlog { bytes, skipped, closed } = std::mem::take(&mut *backlog);
        drop(backlog);
        if skipped {
            recorder.skip();
        }
        recorder.feed(&bytes, size());

        let last = closed || recorder.is_flushed();
        unpublished = !last && Instant::now() < next_frame;
        // On a full disk the screen goes stale, which must not disturb the agent.
        if !unpublished && recorder.publish().is_ok() {
            next_frame = Instant::now() + FRAME_INTERVAL;
            notifier.notify();
        }
        if last {
            return;
        }
    }
}

/// The runner shares the agent's terminal, so it can simply ask.
fn size() -> (NonZeroU16, NonZeroU16) {
    let size = rustix::termios::tcgetwinsize(io::stdin()).map_or((24, 80), |size| (size.ws_row, size.ws_col));
    let at_least_one = |length| NonZeroU16::new(length).unwrap_or(NonZeroU16::MIN);
    (at_least_one(size.0), at_least_one(size.1))
}
