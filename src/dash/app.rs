//! The dashboard's state, and how keys and news change it.

use std::{
    collections::HashSet,
    time::{Duration, SystemTime},
};

use crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::style::Color;

use super::{
    action::{Effect, Request},
    dialog::Dialog,
    form::Form,
    keys::{self, Command, Intent},
    offer::{self, Offer},
    offer_many,
    preview::{Preview, Source},
    program,
    query::Query,
    review::{ReviewPage, keys::Reaction},
    rows::{self, Row, Subject, VIEWS, View},
    sizes::Sizes,
    snapshot::Snapshot,
};
use crate::{
    dash::action::JobRef,
    model::text,
    proto::{DashboardKey, Job, TestRun, WatchReply, failure_kind::Enum as Failure},
    system::editor,
};

/// A word in the footer, in place of the hints.
pub struct Toast {
    pub text: String,
    pub symbol: &'static str,
    pub colour: Color,
    pub until: SystemTime,
}

pub struct App {
    pub now: SystemTime,
    /// The repository that it was started in.
    pub here: Option<String>,
    pub all: bool,
    pub snapshot: Snapshot,
    pub loaded: bool,
    /// Why the snapshot may be out of date.
    pub offline: Option<String>,
    pub view: View,
    pub rows: Vec<Row>,
    pub cursor: usize,
    /// The id that the cursor stays with when rows move, so that a key meets the job that was chosen.
    pub chosen: String,
    /// The ids of the jobs that the next key acts on together.
    pub marked: HashSet<String>,
    pub own_keys: Vec<DashboardKey>,
    pub filter: Query,
    pub shows_diff: bool,
    pub zoomed: bool,
    pub preview: Preview,
    pub sizes: Sizes,
    /// It lies over the views while it is open.
    pub review: Option<ReviewPage>,
    pub dialog: Option<Dialog>,
    pub toast: Option<Toast>,
}

impl App {
    pub fn new(here: Option<String>, all: bool, now: SystemTime) -> Self {
        Self {
            now,
            all: all || here.is_none(),
            here,
            snapshot: Snapshot::default(),
            loaded: false,
            offline: None,
            view: View::Jobs,
            rows: Vec::new(),
            cursor: 0,
            chosen: String::new(),
            marked: HashSet::new(),
            own_keys: Vec::new(),
            filter: Query::default(),
            shows_diff: false,
            zoomed: false,
            preview: Preview::default(),
            sizes: Sizes::default(),
            review: None,
            dialog: None,
            toast: None,
        }
    }

    /// The `dir` for reads, where empty means every repository.
    pub fn scope(&self) -> &str {
        if self.all { "" } else { self.here.as_deref().unwrap_or_default() }
    }

    pub fn selected(&self) -> Option<&Subject> {
        self.rows.get(self.cursor).map(|row| &row.subject)
    }

    pub fn selected_job(&self) -> Option<&Job> {
        self.rows.get(self.cursor)?.job()
    }

    /// The selection's repository when several are on show, and otherwise this one.
    fn repository(&self) -> Option<String> {
        match self.rows.get(self.cursor) {
            Some(row) if self.all => Some(row.repository().to_owned()),
            _ => self.here.clone(),
        }
    }

    pub fn receive(&mut self, news: Result<WatchReply, String>) {
        match news {
            Ok(change) => {
                self.snapshot.apply(change);
                self.marked.retain(|id| self.snapshot.jobs.iter().any(|job| job.id == *id));
                self.loaded = true;
                self.offline = None;
                self.arrange();
            }
            Err(why) => self.offline = Some(why),
        }
    }

    pub fn advance(&mut self, now: SystemTime) {
        self.now = now;
        self.toast.take_if(|toast| toast.until <= now);
        if self.snapshot.lapse(now) {
            self.arrange();
        }
    }

    /// How long the screen stays right with no news: ages count seconds, and readiness lapses.
    pub fn until_stale(&self) -> Duration {
        let lapse = self.snapshot.next_lapse().map(|at| at.duration_since(self.now).unwrap_or_default());
        lapse.unwrap_or(Duration::MAX).min(Duration::from_secs(1))
    }

    pub fn arrange(&mut self) {
        self.rows = rows::arrange(&self.snapshot, self.view, &self.filter.text);
        let chosen = self.rows.iter().position(|row| row.id() == self.chosen);
        self.select(chosen.unwrap_or(self.cursor));
    }

    fn select(&mut self, row: usize) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
        if let Some(row) = self.rows.get(self.cursor) {
            self.chosen = row.id().to_owned();
        }
        let started = self.selected_job().filter(|job| !job.branch.is_empty());
        self.preview.show(match self.view {
            View::Jobs if self.shows_diff => self.selected_work().map(Source::Diff),
            View::Jobs => started.map(|job| Source::Pane(job.into())),
            View::Plan => self.log(),
            View::Board => None,
        });
    }

    /// The selected job if it has a branch, or the selected plan. Both can be read as a diff or a review.
    fn selected_work(&self) -> Option<JobRef> {
        match &self.rows.get(self.cursor)?.subject {
            Subject::Plan(plan) => {
                Some(JobRef { dir: plan.repository.clone(), id: plan.id.clone(), name: plan.name.clone() })
            }
            Subject::Job(job) => (!job.branch.is_empty()).then(|| JobRef::from(&**job)),
        }
    }

    /// The log that blamed the selected job, or else of its latest run, or else of anyone's.
    fn log(&self) -> Option<Source> {
        let job = self.selected_job();
        let is_blamed = |job: &&Job| {
            job.checkpoint.as_ref().is_some_and(|open| open.failure_kind() == Failure::TestFailure)
        };
        if let Some(job) = job.filter(is_blamed) {
            return Some(Source::Log {
                dir: job.repository.clone(),
                job: job.id.clone(),
                run: String::new(),
                title: job.name.clone(),
            });
        }
        let runs =
            || self.snapshot.trains.iter().flat_map(|train| &train.slots).chain(&self.snapshot.verdicts);
        let has_job = |run: &&TestRun| job.is_some_and(|job| run.jobs.contains(&job.name));
        let run = runs().find(has_job).or(runs().next())?;
        let title = if run.jobs.is_empty() { run.target.clone() } else { text::list(&run.jobs) };
        Some(Source::Log { dir: self.scope().to_owned(), job: String::new(), run: run.id.clone(), title })
    }

    pub fn input(&mut self, input: Event) -> Option<Effect> {
        if let Some(dialog) = &mut self.dialog {
            let effect = dialog.input(input)?;
            // A form stays up until the daemon has taken its text.
            let is_form = matches!(dialog, Dialog::Form(_));
            if matches!(effect, Effect::Close) || !is_form {
                self.dialog = None;
            }
            return match effect {
                Effect::Perform(action) => self.perform(action),
                Effect::Edit => Some(Effect::Edit),
                Effect::Close => None,
            };
        }
        if let Some(page) = &mut self.review {
            self.toast = None;
            match page.input(input) {
                Reaction::Stay => {}
                Reaction::Close => self.review = None,
                Reaction::Offer(offer) => return self.take_up(offer),
            }
            return None;
        }
        match input {
            Event::Key(key) if self.filter.is_typing => self.edit_filter(key),
            Event::Paste(pasted) if self.filter.is_typing => {
                self.filter.paste(&pasted);
                self.arrange();
            }
            Event::Key(key) => {
                self.toast = None;
                if let Some(own) = self.own_key(key) {
                    return self.enter(program::own_command(&own.run), own.window);
                }
                return self.run_command(keys::command(key)?);
            }
            _ => {}
        }
        None
    }

    fn own_key(&self, key: KeyEvent) -> Option<&DashboardKey> {
        if !keys::is_plain(key) {
            return None;
        }
        let pressed = key.code.as_char()?;
        self.own_keys.iter().find(|own| own.key.starts_with(pressed))
    }

    fn enter(&mut self, command: Vec<String>, in_window: bool) -> Option<Effect> {
        self.perform(Request::Enter { job: self.selected_job()?.into(), command, in_window })
    }

    fn toggle_mark(&mut self) {
        if let Some(id) = self.selected_job().map(|job| job.id.clone())
            && !self.marked.remove(&id)
        {
            self.marked.insert(id);
        }
        self.step(0, 1);
    }

    /// Marks the jobs that the filter shows. If they are marked already, it unmarks all.
    fn toggle_all_marks(&mut self) {
        let shown: HashSet<_> = self.rows.iter().filter_map(Row::job).map(|job| job.id.clone()).collect();
        self.marked = if shown.is_subset(&self.marked) { HashSet::new() } else { shown };
    }

    fn offer(&self, intent: Intent) -> Option<Offer> {
        let jobs = self.snapshot.jobs.iter().map(AsRef::as_ref);
        let marked: Vec<&Job> = jobs.filter(|job: &&Job| self.marked.contains(&job.id)).collect();
        if !marked.is_empty()
            && let Some(offer) = offer_many::for_marked(intent, &marked)
        {
            return Some(offer);
        }
        Some(match self.selected()? {
            Subject::Job(job) => offer::for_job(intent, job, &self.snapshot),
            Subject::Plan(plan) => offer::for_plan(intent, plan, &self.snapshot),
        })
    }

    fn edit_filter(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Down | KeyCode::Up => self.filter.is_typing = false,
            _ => self.filter.press(key),
        }
        self.arrange();
    }

    fn run_command(&mut self, command: Command) -> Option<Effect> {
        match command {
            Command::Down(by) => self.step(0, by),
            Command::Right(by) => self.step(by, 0),
            Command::Show(view) => self.show(view),
            Command::NextView(by) => self.show(VIEWS[(self.view as usize + by) % VIEWS.len()]),
            Command::ScrollDown(lines) => self.preview.scroll_down(lines),
            Command::ToggleDiff => {
                self.shows_diff = !self.shows_diff || self.view != View::Jobs;
                self.view = View::Jobs;
                self.arrange();
            }
            Command::ToggleZoom => self.zoomed = !self.zoomed && self.view != View::Board,
            Command::ToggleAll if self.here.is_none() => {
                self.remark("This folder is in no repository".into())
            }
            Command::ToggleAll => self.all = !self.all,
            Command::Filter => self.filter.is_typing = true,
            Command::Back if self.zoomed => self.zoomed = false,
            Command::Back if !self.marked.is_empty() => self.marked.clear(),
            Command::Back if !self.filter.text.is_empty() => {
                self.filter.text.clear();
                self.arrange();
            }
            Command::Back | Command::Quit => return Some(Effect::Close),
            Command::Review => return self.perform(Request::OpenReview(self.selected_work()?)),
            Command::Summary => return self.perform(Request::Summary { dir: self.scope().to_owned() }),
            Command::Help => self.dialog = Some(Dialog::Help),
            Command::NewJob | Command::Restore => match self.repository() {
                Some(dir) if command == Command::NewJob => {
                    self.dialog = Some(Dialog::Form(Form::new_job(dir.clone()).into()));
                    return Some(Effect::Perform(Request::Choices { dir }));
                }
                Some(dir) => return self.perform(Request::ListTrash { dir }),
                None => self.remark("Start the dashboard in a repository for that".into()),
            },
            Command::Mark => self.toggle_mark(),
            Command::MarkAll => self.toggle_all_marks(),
            Command::Shell => return self.enter(Vec::new(), false),
            Command::Editor => return self.enter(editor::command("."), false),
            Command::On(intent) => return self.take_up(self.offer(intent)?),
        }
        None
    }

    fn take_up(&mut self, offer: Offer) -> Option<Effect> {
        match offer {
            Offer::Now(action) => return self.perform(action),
            Offer::Ask(dialog) => self.dialog = Some(dialog),
            Offer::Nothing(why) => self.remark(why),
        }
        None
    }

    fn show(&mut self, view: View) {
        self.view = view;
        self.zoomed = false;
        self.cursor = 0;
        self.arrange();
    }

    /// Moves within a column, or to the same height in the next column that has cards.
    fn step(&mut self, right: isize, down: isize) {
        let Some(from) = self.rows.get(self.cursor).map(|row| row.column) else { return };
        let span = |column| {
            self.rows.partition_point(|row| row.column < column)
                ..self.rows.partition_point(|row| row.column <= column)
        };
        let beside = match right.signum() {
            1 => self.rows.get(span(from).end),
            -1 => self.rows[..span(from).start].last(),
            _ => None,
        };
        let to = span(beside.map_or(from, |row| row.column));
        let height = (self.cursor - span(from).start).saturating_add_signed(down);
        self.select(to.start + height.min(to.len() - 1));
    }

    fn perform(&mut self, action: Request) -> Option<Effect> {
        if matches!(action, Request::ActOnEach(_)) {
            self.marked.clear();
        }
        self.remark("Working on it…".into());
        Some(Effect::Perform(action))
    }
}
