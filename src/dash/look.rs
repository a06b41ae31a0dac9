//! The dashboard's vocabulary: symbols, colours and words for states, and text made to fit.
//!
//! Colours are the terminal's own six on its own background, so any theme works, and none carries
//! meaning that a symbol or a word does not. Text from outside reaches the screen only through here.

use std::{collections::BTreeMap, rc::Rc, time::SystemTime};

use pbjson_types::Timestamp;
use ratatui::{
    style::{Color, Style, Stylize},
    text::Span,
};

use super::{sizes::Size, snapshot::time};
use crate::{
    model::text,
    proto::{
        Job, Plan, PullRequest, Quota, job_state::Enum as State, job_status::Enum as Status, phrases,
        plan_state::Enum as PlanState,
    },
};

pub const ACCENT: Color = Color::Blue;
pub const RADAR: &str = "▲";
pub const CHOSEN: &str = "▸";
pub const CONCERN: &str = "!";

impl Status {
    pub(super) fn symbol(self) -> Span<'static> {
        match self {
            Self::Error => "✗".red(),
            Self::Waiting => "◆".yellow(),
            Self::Done => "⚑".blue(),
            Self::Working => "●".cyan(),
            Self::Idle => "○".into(),
            Self::Parked => "◌".into(),
            Self::Merging => "⇢".magenta(),
            Self::Queued | Self::Unspecified => "…".dim(),
            Self::Merged => "✓".green(),
            Self::Stopped => "■".dim(),
        }
    }

    pub(super) fn style(self) -> Style {
        self.symbol().style
    }
}

/// How a job or a plan stands. A plan has words of its own, and takes the look of the nearest status.
pub struct Mark {
    pub status: Status,
    pub word: String,
}

impl Mark {
    /// For the note in its row, which is dim unless the row is selected or needs a person.
    pub fn note_style(&self, selected: bool) -> Style {
        if self.status.needs_a_person() || selected { Style::new() } else { Style::new().dim() }
    }
}

pub fn mark(job: &Job) -> Mark {
    Mark { status: job.status(), word: job.status().as_str_name().to_owned() }
}

/// `calls` says that the plan itself needs a person, and not only one of its jobs.
pub fn plan_mark(plan: &Plan, calls: bool) -> Mark {
    let status = match plan.state() {
        PlanState::Failed => Status::Error,
        _ if calls => Status::Waiting,
        PlanState::Pending | PlanState::Paused => Status::Waiting,
        PlanState::Running | PlanState::Unspecified => Status::Working,
        PlanState::Merging | PlanState::CreatingPr => Status::Merging,
        PlanState::Completed => Status::Merged,
        PlanState::Canceled => Status::Stopped,
    };
    Mark { status, word: plan.state().as_str_name().replace('_', " ") }
}

/// The one thing most worth knowing about what a job is doing.
pub fn doing(job: &Job) -> String {
    // A parked job's `status_reason` has the time that is left, which goes stale between two updates.
    let is_parked = job.parked_until.is_some() && !job.status().needs_a_person();
    let said = [
        Some(if is_parked { &job.parked_reason } else { job.reason() }),
        (job.state() == State::Completed).then_some(&job.review),
        job.report.as_ref().map(|report| &*report.message),
        Some(&job.last_message),
        Some(&job.label),
    ];
    match said.into_iter().flatten().find(|text| !text.is_empty()) {
        _ if job.has_no_changes() && job.state() != State::Running => "no changes".to_owned(),
        said if job.is_armed() => format!("will land · {}", said.unwrap_or("when it completes")),
        said => job.since_merge().unwrap_or_else(|| said.unwrap_or_default().to_owned()),
    }
}

/// For its row, where its tests come first.
pub fn tests_and_doing(job: &Job) -> String {
    text::joined([job.trial_word().unwrap_or_default(), &doing(job)], " · ")
}

/// Its number, and the fact that decides its stage.
pub fn pull_request(pull_request: &PullRequest) -> String {
    let PullRequest { url, status, mergeability, checks, approval, .. } = pull_request;
    let fact = match (&**status, &**checks, &**approval) {
        ("merged" | "closed", ..) => status,
        _ if mergeability == "conflicts" => "conflicts",
        (_, "failing", _) => "checks failing",
        (.., "changes_requested") => "changes requested",
        _ if !pull_request.error.is_empty() => "refresh failed",
        _ if pull_request.draft => "draft",
        (_, "pending", _) => "checks pending",
        (.., "awaited") => "review required",
        _ if pull_request.approved => "approved",
        (_, "passing", _) => "checks passing",
        _ => "open",
    };
    format!("#{} {fact}", url.rsplit('/').next().unwrap_or_default())
}

pub fn size(size: Option<Size>) -> Vec<Span<'static>> {
    let short = |lines: u32| if lines < 10_000 { lines.to_string() } else { format!("{}k", lines / 1000) };
    let spans = |size: Size| {
        vec![format!("+{}", short(size.added)).green(), format!(" -{}", short(size.removed)).red()]
    };
    size.map(spans).unwrap_or_default()
}

/// For one line of a hunk.
pub fn patch_style(line: &str) -> Style {
    match line.chars().next() {
        Some('@') => Style::new().cyan(),
        Some('+') => Style::new().green(),
        Some('-') => Style::new().red(),
        _ => Style::new(),
    }
}

pub fn bar(done: usize, total: usize, width: usize, style: Style) -> [Span<'static>; 2] {
    let full = (done * width).checked_div(total).unwrap_or(0).min(width);
    [Span::styled("━".repeat(full), style), "─".repeat(width - full).dim()]
}

pub fn age(since: Option<Timestamp>, now: SystemTime) -> String {
    let Some(since) = time(since) else { return String::new() };
    phrases::rough_span(now.duration_since(since).unwrap_or_default().as_secs())
}

/// "goes on in 1h 59m".
pub fn wake_time(job: &Job, now: SystemTime) -> Option<String> {
    let left = time(job.parked_until)?.duration_since(now).unwrap_or_default();
    Some(phrases::goes_on(left))
}

/// "claude 5h 42%, 7d 10%" for each agent, by its latest word. A window that has been reset since is left out.
pub fn quotas(jobs: &[Rc<Job>], now: SystemTime) -> Vec<String> {
    let mut told: Vec<_> = jobs.iter().filter(|job| !job.quotas.is_empty()).collect();
    told.sort_by_key(|job| time(job.quotas[0].reported_at));
    let latest: BTreeMap<_, _> = told.into_iter().map(|job| (&job.agent, job.quotas.clone())).collect();
    let describe = |(agent, mut quotas): (&String, Vec<Quota>)| {
        quotas.retain(|quota| time(quota.resets_at).is_none_or(|reset| reset > now));
        (!quotas.is_empty()).then(|| format!("{agent} {}", Quota::describe(&quotas)))
    };
    latest.into_iter().filter_map(describe).collect()
}

pub fn folder(path: &str) -> &str {
    path.rsplit('/').find(|part| !matches!(*part, "" | ".")).unwrap_or(path)
}

/// One line, of at most `width` columns.
pub fn fit(text: &str, width: usize) -> String {
    // A character may take no column, so the cut by characters only bounds the work.
    let line = inert(&text::one_line(text, width.saturating_mul(4).saturating_add(2)));
    if width == 0 { String::new() } else { console::truncate_str(&line, width, "…").into_owned() }
}

/// Keeps its spacing.
pub fn inert(line: &str) -> String {
    // These reorder text in some terminals, so that a command would read as another.
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text::plain(line).replace('\t', "    ").replace(reorders, "\u{fffd}")
}

/// The text on at most `rows` rows. The last is cut if there is more.
pub fn wrap_to(text: &str, width: u16, rows: usize) -> Vec<String> {
    let mut lines = wrap(&fit(text, usize::from(width) * rows), width);
    if lines.len() > rows {
        let rest = lines.split_off(rows - 1).join(" ");
        lines.push(fit(&rest, width.into()));
    }
    lines
}

pub fn wrap(text: &str, width: u16) -> Vec<String> {
    textwrap::wrap(inert(text).trim_end(), usize::from(width.max(1))).into_iter().map(Into::into).collect()
}
