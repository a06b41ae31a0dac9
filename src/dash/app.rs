//! The dashboard's state, and how keys and news change it.

use std::time::{Duration, SystemTime};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Color;

use super::{
    action::{Action, Finished, Outcome},
    dialog::Dialog,
    form::{Form, Step},
    keys::{self, Command},
    offer::{self, Offer},
    preview::{Preview, Source},
    review::{ReviewPage, keys::Reaction},
    rows::{self, Row, Subject, VIEWS, View},
    sizes::Sizes,
    snapshot::Snapshot,
};
use crate::{
    model::text,
    proto::{Job, TestRun, WatchReply, failure_kind::Enum as Failure},
};

const TOAST_LIFE: Duration = Duration::from_secs(6);

pub enum Effect {
    Perform(Action),
    Quit,
}

/// A word in the footer, in place of the hints.
pub struct Toast {
    pub text: String,
    pub symbol: &'static str,
    pub colour: Color,
    until: SystemTime,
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
    chosen: String,
    pub filter: String,
    pub typing_filter: bool,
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
            filter: String::new(),
            typing_filter: false,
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
        self.here.as_deref().filter(|_| !self.all).unwrap_or_default()
    }

    pub fn selected(&self) -> Option<Subject> {
        self.rows.get(self.cursor).map(|row| row.subject)
    }

    pub fn selected_job(&self) -> Option<&Job> {
        self.rows.get(self.cursor)?.job().map(|job| &self.snapshot.jobs[job])
    }

    /// The selection's repository when several are on show, and otherwise this one.
    fn repository(&self) -> Option<String> {
        match self.selected().filter(|_| self.all) {
            Some(Subject::Job(job)) => Some(self.snapshot.jobs[job].repository.clone()),
            Some(Subject::Plan(plan)) => Some(self.snapshot.plans[plan].repository.clone()),
            None => self.here.clone(),
        }
    }

    pub fn receive(&mut self, news: Result<WatchReply, String>) {
        match news {
            Ok(change) => {
                self.snapshot.apply(change);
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

    fn arrange(&mut self) {
        self.rows = rows::arrange(&self.snapshot, self.view, &self.filter);
        let chosen = self.rows.iter().position(|row| row.id(&self.snapshot) == self.chosen);
        self.select(chosen.unwrap_or(self.cursor));
    }

    fn select(&mut self, row: usize) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
        if let Some(row) = self.rows.get(self.cursor) {
            self.chosen = row.id(&self.snapshot).to_owned();
        }
        let started = self.selected_job().filter(|job| !job.worktree.is_empty());
        self.preview.show(match self.view {
            View::Jobs if self.shows_diff => started.map(|job| Source::Diff(job.into())),
            View::Jobs => started.map(|job| Source::Pane(job.into())),
            View::Plan => self.log(),
            View::Board => None,
        });
    }

    /// The log that blamed the selected job, or else of its latest run, or else of anyone's.
    fn log(&self) -> Option<Source> {
        let job = self.selected_job();
        let is_blamed = |job: &&Job| {
            job.checkpoint.as_ref().is_some_and(|open| open.failure_kind() == Failure::TestFailure)
        };
        if let Some(job) = job.filter(is_blamed) {
            let (dir, title) = (job.repository.clone(), job.name.clone());
            return Some(Source::Log { dir, job: job.id.clone(), run: String::new(), title });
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
            let step = dialog.input(input);
            // A form stays up until the daemon has taken its text.
            if matches!(
                (&step, dialog),
                (Step::Close, _) | (Step::Perform(_), Dialog::Question(_) | Dialog::Trash { .. })
            ) {
                self.dialog = None;
            }
            return if let Step::Perform(action) = step { self.perform(action) } else { None };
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
            Event::Key(key) if self.typing_filter => self.edit_filter(key),
            Event::Paste(pasted) if self.typing_filter => {
                self.filter.push_str(&text::one_line(&pasted, 100));
                self.arrange();
            }
            Event::Key(key) => {
                self.toast = None;
                return self.obey(keys::command(key)?);
            }
            _ => {}
        }
        None
    }

    fn edit_filter(&mut self, key: KeyEvent) {
        match (key.modifiers == KeyModifiers::CONTROL, key.code) {
            (_, KeyCode::Enter | KeyCode::Down | KeyCode::Up) => self.typing_filter = false,
            (_, KeyCode::Esc) | (true, KeyCode::Char('c')) => {
                (self.filter, self.typing_filter) = (String::new(), false)
            }
            (true, KeyCode::Char('u')) => self.filter.clear(),
            (_, KeyCode::Backspace) | (true, KeyCode::Char('h')) => _ = self.filter.pop(),
            (false, KeyCode::Char(typed)) => self.filter.push(typed),
            _ => {}
        }
        self.arrange();
    }

    fn obey(&mut self, command: Command) -> Option<Effect> {
        match command {
            Command::Down(by) => self.step(0, by),
            Command::Right(by) => self.step(by, 0),
            Command::Show(view) => self.show(view),
            Command::NextView(by) => self.show(VIEWS[(self.view as usize + by) % VIEWS.len()]),
            Command::ScrollDown(lines) => self.preview.scroll_down(lines),
            Command::ToggleDiff => {
                (self.shows_diff, self.view) = (!self.shows_diff || self.view != View::Jobs, View::Jobs);
                self.arrange();
            }
            Command::ToggleZoom => self.zoomed = !self.zoomed && self.view != View::Board,
            Command::ToggleAll if self.here.is_none() => {
                self.remark("This folder is in no repository".into())
            }
            Command::ToggleAll => self.all = !self.all,
            Command::Filter => self.typing_filter = true,
            Command::Back if self.zoomed => self.zoomed = false,
            Command::Back if !self.filter.is_empty() => {
                self.filter.clear();
                self.arrange();
            }
            Command::Back | Command::Quit => return Some(Effect::Quit),
            Command::Review => return self.perform(Action::OpenReview(self.selected_job()?.into())),
            Command::Summary => return self.perform(Action::Summary { dir: self.scope().to_owned() }),
            Command::Help => self.dialog = Some(Dialog::Help),
            Command::NewJob | Command::Restore => match self.repository() {
                Some(dir) if command == Command::NewJob => {
                    self.dialog = Some(Dialog::Form(Form::new_job(dir).into()))
                }
                Some(dir) => return self.perform(Action::ListTrash { dir }),
                None => self.remark("Start the dashboard in a repository for that".into()),
            },
            Command::On(deed) => {
                let offer = match self.selected()? {
                    Subject::Job(job) => offer::for_job(deed, &self.snapshot.jobs[job], &self.snapshot),
                    Subject::Plan(plan) => offer::for_plan(deed, &self.snapshot.plans[plan], &self.snapshot),
                };
                return self.take_up(offer);
            }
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
        (self.view, self.zoomed, self.cursor) = (view, false, 0);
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

    fn perform(&mut self, action: Action) -> Option<Effect> {
        self.remark("Working on it…".into());
        Some(Effect::Perform(action))
    }

    pub fn finish(&mut self, Finished { action, result }: Finished) {
        self.toast = None;
        if let Some(Dialog::Form(form)) = &mut self.dialog
            && form.submitted == Some(action)
        {
            if let Err(why) = result {
                return form.refused(why);
            }
            self.dialog = None;
        }
        match result {
            Ok(Outcome::Said(said)) => self.say("✓", Color::Green, said),
            Ok(Outcome::Launched(job)) => {
                self.say("✓", Color::Green, format!("Launched {}", job.name));
                // The reply can overtake the stream.
                self.chosen = job.id.clone();
                if self.snapshot.jobs.iter().all(|known| known.id != job.id) {
                    self.snapshot.jobs.push(*job);
                }
                self.arrange();
            }
            Ok(Outcome::Trash { dir, entries }) => {
                _ = self.dialog.get_or_insert(Dialog::Trash { dir, entries, selected: 0 })
            }
            Ok(Outcome::Summary(text)) => {
                self.dialog.get_or_insert(Dialog::ask("Summary".into(), Color::Blue, text, Vec::new()));
            }
            Ok(Outcome::Review(review)) => self.review = Some(ReviewPage::new(*review)),
            Ok(Outcome::Comments(comments)) => {
                if let Some(page) = &mut self.review {
                    page.set_comments(comments);
                }
            }
            Ok(Outcome::Reviewed { said, is_held }) => {
                self.review = None;
                if is_held { self.complain(said) } else { self.say("✓", Color::Green, said) }
            }
            Ok(Outcome::Attach(_)) => {}
            Err(why) => self.complain(why),
        }
    }

    /// An error has its remedy below it, and so gets a dialog, unless that would replace another.
    pub fn complain(&mut self, why: String) {
        self.toast = None;
        match self.dialog {
            Some(_) => self.say("✗", Color::Red, why),
            None => self.dialog = Some(Dialog::ask("That did not work".into(), Color::Red, why, Vec::new())),
        }
    }

    fn remark(&mut self, text: String) {
        self.say("›", Color::Blue, text);
    }

    fn say(&mut self, symbol: &'static str, colour: Color, text: String) {
        self.toast = Some(Toast { text, symbol, colour, until: self.now + TOAST_LIFE });
    }
}
