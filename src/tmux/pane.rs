//! Opening, finding and removing jobs' panes.

use std::path::{Path, PathBuf};

use tmux_interface::{
    IfShell, ListClients, ListPanes, MoveWindow, NewSession, NewWindow, PipePane, SetOption, SwitchClient,
    TmuxCommand,
};

use super::{MARKER, Tmux, literal};
use crate::model::{
    Context, Error, JobId, PaneId, Reason, Result, RunId, job::Pane, name::numbered, settings::Placement,
    text,
};

const COLUMNS: usize = 120;
const ROWS: usize = 36;

/// tmux turns tabs and line breaks in a session's name into escapes; the path comes last.
const FORMAT: &str = "#{pane_id}\t#{pane_pid}\t#{@mission-job}\t#{session_id}\t#{session_name}\t#{window_id}\t\
    #{session_activity}\t#{pane_dead}\t#{pane_current_path}";

pub struct NewPane<'a> {
    pub run: RunId,
    /// Safe as a session's or window's name.
    pub slug: &'a str,
    pub placement: Placement,
    pub beside: Option<&'a PaneId>,
    pub dir: &'a Path,
    /// At least two words, so that tmux starts no shell.
    pub argv: &'a [String],
    /// The FIFO that gets a copy of all the pane's output.
    pub output: &'a Path,
    /// tmux-resurrect may have saved a session of this job's name.
    pub may_be_restored: bool,
}

pub struct PaneInfo {
    pub id: PaneId,
    pid: i32,
    pub run: Option<RunId>,
    session_id: String,
    pub session: String,
    window_id: String,
    activity: u64,
    pub dead: bool,
    pub path: PathBuf,
}

impl PaneInfo {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(9, '\t');
        let mut next = || fields.next().map(str::to_owned);
        Some(Self {
            id: PaneId(next()?),
            pid: next()?.parse().ok()?,
            run: next()?.parse().ok(),
            session_id: next()?,
            session: next()?,
            window_id: next()?,
            activity: next()?.parse().unwrap_or(0),
            dead: next()? == "1",
            path: next()?.into(),
        })
    }

    pub fn to_pane(&self, placement: Placement) -> Pane {
        let target = match placement {
            Placement::Session => self.session.clone(),
            Placement::Window => format!("{}:{}", self.session, self.window_id),
        };
        Pane { id: self.id.clone(), pid: self.pid, target }
    }
}

impl Tmux<'_> {
    /// Every pane. None if the server is down, or has no session.
    pub async fn panes(&self) -> Result<Vec<PaneInfo>> {
        let mut list = self.run([ListPanes::new().all().format(FORMAT).build()]);
        let output = list.output().await?;
        if !output.status.success() && KnownFailure::of(&output).is_none() && self.is_up().await {
            return Err(list.failure(&output));
        }
        Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(PaneInfo::parse).collect())
    }

    /// A job that is to get a window gets a session if the server has none.
    pub async fn open(&self, new: &NewPane<'_>) -> Result<Pane> {
        let name = format!("mc-{}", new.slug);
        if new.placement == Placement::Window {
            let panes = self.panes().await?;
            let beside = panes.iter().find(|pane| Some(&pane.id) == new.beside);
            let last_used = panes.iter().max_by_key(|pane| (pane.run.is_none(), pane.activity));
            if let Some(host) = beside.or(last_used) {
                return self.open_window(new, &name, &host.session_id).await;
            }
        }
        self.open_session(new, name).await
    }

    async fn open_window(&self, new: &NewPane<'_>, name: &str, session_id: &str) -> Result<Pane> {
        // Until it is set up, the window has an index that nothing else has. A name would not
        // do, as the user's hooks may change it.
        let target = format!("{session_id}:{}", fastrand::u32(1_000_000..1_000_000_000));
        let window = NewWindow::new().detached().print().format(FORMAT).window_name(name);
        let create = window.target_window(&target).start_directory(start_directory(new));
        let renumber = MoveWindow::new().detached().src_window(&target).dst_window(format!("{session_id}:"));
        self.create(new, create.build(), &target, renumber.build()).await.map_err(|(error, _)| error)
    }

    async fn open_session(&self, new: &NewPane<'_>, name: String) -> Result<Pane> {
        if let Some(folder) = self.socket.parent().filter(|folder| !folder.exists()) {
            crate::system::home::own_dir(folder).or_fail(Reason::TmuxFailed, folder.display())?;
        }
        // On a server that has only one pane, a restore replaces that pane if its session has a saved name.
        let is_exposed = new.may_be_restored && !self.is_up().await;
        let name = if is_exposed { format!("{name}-{:04x}", fastrand::u16(..)) } else { name };
        let mut number = 1;
        let mut restarts = 0;
        loop {
            let session = numbered(&name, number);
            let target = format!("={session}:");
            let create = NewSession::new()
                .detached()
                .print()
                .format(FORMAT)
                .session_name(&session)
                .window_name(new.slug);
            let create = create.width(COLUMNS).height(ROWS).start_directory(start_directory(new));
            let keep =
                SetOption::new().target_pane(&target).option("destroy-unattached").value("off").build();
            match self.create(new, create.build(), &target, keep).await {
                Err((_, Some(KnownFailure::DuplicateSession))) => number += 1,
                // A server that has just lost its last session exits, even with a client at the door.
                Err((_, Some(KnownFailure::ServerGone))) if restarts < 5 => restarts += 1,
                Err((error, Some(KnownFailure::ServerGone))) => {
                    return Err(self.explain_hang_up(error).await);
                }
                outcome => return outcome.map_err(|(error, _)| error),
            }
        }
    }

    /// A client that does not match its server says that the server has exited, though it lives on.
    async fn explain_hang_up(&self, error: Error) -> Error {
        if !self.is_up().await {
            return error;
        }
        error.hint(
            "the server is running, so the `tmux` on PATH is probably another version; put the server's \
             own first on PATH, or restart the server",
        )
    }

    /// Makes the pane and sets it up in one call, as a second would come too late for a command that ends at once.
    async fn create(
        &self,
        new: &NewPane<'_>,
        mut create: TmuxCommand<'_>,
        target: &str,
        last: TmuxCommand<'_>,
    ) -> Result<Pane, (Error, Option<KnownFailure>)> {
        for arg in new.argv {
            create.push_param(arg.clone());
        }
        let option = |name: &'static str, value: String| {
            SetOption::new().pane().target_pane(target).option(name).value(value).build()
        };
        // Opening a FIFO to write waits for a reader, for ever if the launch fails. So the shell is its
        // own reader for that moment. After that, `cat` ends with the pane or with the runner.
        let fifo = text::shell_word(&new.output.to_string_lossy());
        let copy = format!("exec 3<>{fifo} >{fifo} 3<&-; LC_ALL=C exec cat");
        // pipe-pane expands formats and strftime's `%` before the shell sees the command.
        let copy = literal(&copy).replace('%', "%%");
        let commands = [
            create,
            option("remain-on-exit", "on".to_owned()),
            option(MARKER, new.run.to_string()),
            PipePane::new().target_pane(target).shell_command(copy).build(),
            last,
        ];
        let mut tmux = self.run(commands);
        let output = tmux.output().await.map_err(|error| (error, None))?;
        if !output.status.success() {
            return Err((tmux.failure(&output), KnownFailure::of(&output)));
        }
        let said = String::from_utf8_lossy(&output.stdout);
        let Some(pane) = said.lines().find_map(PaneInfo::parse) else {
            return Err((
                Reason::TmuxFailed.because(format!("tmux did not say which pane it made: {said:?}")),
                None,
            ));
        };
        Ok(pane.to_pane(new.placement))
    }

    /// Removes a job's pane, if it is still there. Anyone who would be detached with it is moved first.
    pub async fn close(&self, job: JobId) -> Result<()> {
        let panes = self.panes().await?;
        let ours = panes.iter().find_map(|pane| Some((pane, pane.run.filter(|run| run.job == job)?)));
        let Some((pane, run)) = ours else { return Ok(()) };
        if panes.iter().all(|other| other.session_id != pane.session_id || other.id == pane.id) {
            self.move_clients_away(&pane.session_id, &panes).await?;
        }
        let killed = self.run([if_marked(&pane.id, run, format!("kill-pane -t {}", pane.id))]).run().await;
        if killed.is_err() && self.panes().await?.iter().any(|pane| pane.run == Some(run)) {
            return killed;
        }
        Ok(())
    }

    /// Each client goes to the session that it came from, or else to the person's most recent one.
    async fn move_clients_away(&self, session_id: &str, panes: &[PaneInfo]) -> Result<()> {
        let format = "#{client_name}\t#{client_last_session}";
        let list = ListClients::new().target_session(session_id).format(format);
        let listed = self.run([list.build()]).output().await?;
        let clients = String::from_utf8_lossy(&listed.stdout);
        for (client, last) in clients.lines().filter_map(|line| line.split_once('\t')) {
            let elsewhere = panes.iter().filter(|other| other.session_id != session_id);
            let best =
                elsewhere.max_by_key(|other| (other.session == last, other.run.is_none(), other.activity));
            if let Some(destination) = best {
                let switch =
                    SwitchClient::new().target_client(client).target_session(&destination.session_id);
                // It fails only if the client has left by itself.
                self.run([switch.build()]).output().await?;
            }
        }
        Ok(())
    }
}

/// Runs `command` only if the pane still belongs to the run.
pub(super) fn if_marked(pane: &PaneId, run: RunId, command: String) -> TmuxCommand<'static> {
    let ours = format!("#{{==:#{{{MARKER}}},{run}}}");
    IfShell::new().not_execute().target_pane(pane.to_string()).shell_command(ours).command(command).build()
}

fn start_directory(new: &NewPane) -> String {
    literal(&new.dir.to_string_lossy())
}

/// The failures that we can do something about.
#[derive(Clone, Copy)]
enum KnownFailure {
    NoSession,
    DuplicateSession,
    ServerGone,
}

impl KnownFailure {
    /// tmux exits with 1 for every failure, so its words are all that tells them apart. It never translates them.
    fn of(output: &std::process::Output) -> Option<Self> {
        let known = [
            ("no current target", Self::NoSession),
            ("duplicate session", Self::DuplicateSession),
            ("server exited", Self::ServerGone),
            ("lost server", Self::ServerGone),
            ("no server running", Self::ServerGone),
        ];
        let said = String::from_utf8_lossy(&output.stderr);
        known.into_iter().find(|(words, _)| said.contains(words)).map(|(_, refusal)| refusal)
    }
}
