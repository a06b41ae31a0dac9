//! The dashboard without a daemon or a terminal: snapshots and keys in, screens and requests out.

mod keys;
mod views;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use pbjson_types::Timestamp;
use ratatui::{Terminal, backend::TestBackend, buffer::Buffer, text::Span};

use super::{
    action::{Effect, Request},
    app::App,
    view,
};
use crate::proto::{
    self, AttentionItem, Job, Plan, WatchReply, action_kind::Enum as Kind, attention::Enum as Attention,
    job_state::Enum as State, job_status::Enum as Status, plan_state, stage::Enum as Stage,
};

const START: u64 = 1_000_000;

fn clock(millis: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(START) + Duration::from_millis(millis)
}

fn stamp(seconds: i64) -> Option<Timestamp> {
    Some(Timestamp { seconds: START as i64 + seconds, nanos: 0 })
}

fn job(name: &str, state: State) -> Job {
    let status = match state {
        State::Running | State::Unspecified => Status::Working,
        State::Queued | State::WaitingDeps => Status::Queued,
        State::Completed | State::NeedsRebase => Status::Done,
        State::Failed | State::Conflict => Status::Error,
        State::ReadyToMerge | State::Merging => Status::Merging,
        State::Merged => Status::Merged,
        State::Stopped | State::Canceled => Status::Stopped,
    };
    Job {
        id: format!("id-{name}"),
        name: name.into(),
        state: state.into(),
        status: status.into(),
        stage: Stage::Working.into(),
        branch: format!("mc/{name}"),
        repository: "/src/shop".into(),
        worktree: "/worktree".into(),
        agent: "claude".into(),
        created_at: stamp(-240),
        ..Job::default()
    }
}

fn action(name: &str, kind: Kind) -> proto::Action {
    proto::Action { kind: kind.into(), job_id: format!("id-{name}"), ..Default::default() }
}

fn answer(name: &str, kind: Kind, request: &str) -> proto::Action {
    proto::Action { request: request.into(), ..action(name, kind) }
}

fn asking(name: &str, request: &str) -> Job {
    Job {
        attention: Attention::PermissionRequired.into(),
        attention_reason: request.into(),
        status_reason: request.into(),
        permission_request: request.into(),
        dialog: Some(proto::Dialog { text: request.into(), ..Default::default() }),
        status: Status::Waiting.into(),
        stage: Stage::NeedsYou.into(),
        actions: [Kind::Allow, Kind::Deny].map(|kind| answer(name, kind, request)).into(),
        ..job(name, State::Running)
    }
}

fn member(name: &str, state: State, needs: &[&str]) -> Job {
    Job {
        plan_id: "plan".into(),
        depends_on: needs.iter().map(|&name| name.into()).collect(),
        ..job(name, state)
    }
}

/// With the attention list and the plan that the daemon would send for these jobs.
fn snapshot(jobs: Vec<Job>) -> WatchReply {
    let item =
        |job: &Job| AttentionItem { attention: job.attention, job_id: job.id.clone(), ..Default::default() };
    let attention = jobs.iter().filter(|job| job.attention() != Attention::None).map(item).collect();
    let plan = Plan {
        id: "plan".into(),
        name: "search".into(),
        state: plan_state::Enum::Running.into(),
        ..Plan::default()
    };
    let plans = Vec::from_iter(jobs.iter().any(|job| job.plan_id == plan.id).then_some(plan));
    WatchReply { snapshot: true, jobs, attention, plans, ..WatchReply::default() }
}

fn showing(jobs: Vec<Job>) -> App {
    let mut app = App::new(Some("/src/shop".into()), false, clock(0));
    app.receive(Ok(snapshot(jobs)));
    app
}

impl App {
    /// Presses each character's key, and gives the requests that result. Ctrl-S is `\x13`.
    fn press(&mut self, keys: &str) -> Vec<Request> {
        let key = |character| match character {
            '\n' => KeyCode::Enter.into(),
            '\t' => KeyCode::Tab.into(),
            '\x1b' => KeyCode::Esc.into(),
            '\x13' => KeyEvent::new(KeyCode::Char('s'), KeyModifiers::CONTROL),
            other => KeyCode::Char(other).into(),
        };
        let effects = keys.chars().filter_map(|character| self.input(Event::Key(key(character))));
        effects
            .filter_map(|effect| if let Effect::Perform(action) = effect { Some(action) } else { None })
            .collect()
    }

    fn draw(&self, columns: u16, rows: u16) -> (Buffer, Vec<&Job>) {
        let (mut terminal, mut visible) =
            (Terminal::new(TestBackend::new(columns, rows)).unwrap(), Vec::new());
        let buffer = terminal.draw(|frame| visible = view::draw(frame, self)).unwrap().buffer.clone();
        (buffer, visible)
    }

    fn screen_of(&self, columns: u16, rows: u16) -> String {
        let mut screen = String::new();
        for row in self.draw(columns, rows).0.content.chunks(columns.into()) {
            let mut column = 0;
            while let Some(cell) = row.get(column) {
                screen.push_str(cell.symbol());
                column += Span::from(cell.symbol()).width().max(1);
            }
            screen.push('\n');
        }
        screen
    }

    fn screen(&self) -> String {
        self.screen_of(80, 24)
    }

    /// The first line of the screen that has these words.
    #[track_caller]
    fn line(&self, words: &str) -> String {
        let screen = self.screen();
        screen
            .lines()
            .find(|line| line.contains(words))
            .unwrap_or_else(|| panic!("no {words:?} in\n{screen}"))
            .into()
    }

    /// The rows as `lines`, symbol `*` and name.
    fn listed(&self) -> Vec<String> {
        let draw = |row: &super::rows::Row| {
            Some(format!("{}*{} {}", row.lines.left, row.lines.right, row.job()?.name))
        };
        self.rows.iter().filter_map(draw).collect()
    }
}
