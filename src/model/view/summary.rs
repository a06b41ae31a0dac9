//! The account of a stretch of work: what needs a person, what landed, what did not and why, and the cost.

use std::{collections::BTreeMap, time::Duration};

use super::attention::Item;
use crate::model::{
    Blocker, Job, JobState, Landing, PullRequest, Time, World,
    concerns::concern::{
        Concern, {self},
    },
    job::{AttemptCause, commit_messages, objection::Objection, trial::TrialResult},
    text,
    train::flaky::FlakyTest,
    usage::Total,
    view::status::JobStatus,
    words,
};

words! {
    pub enum Outcome { Landed, NotLanded, UnderWay }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub files: u32,
    pub insertions: u32,
    pub deletions: u32,
}

/// What became of one job.
pub struct Story {
    pub job: Job,
    pub is_cleaned: bool,
    pub status: JobStatus,
    pub outcome: Outcome,
    pub title: String,
    /// Why it has not landed, or what it is doing. For one that has landed, what is amiss with that.
    pub why: String,
    pub size: Option<Size>,
    pub time: Duration,
}

/// A call for a person, in words.
pub struct Need {
    pub subject: String,
    pub reason: String,
    pub command: String,
}

pub struct Summary {
    /// Such as "the last 12h" or "the plan search".
    pub scope: String,
    pub needs: Vec<Need>,
    pub stories: Vec<Story>,
    pub flaky_tests: Vec<FlakyTest>,
    /// Reviewers' usage is in it, though they have no story.
    pub usage: Option<Total>,
}

impl World {
    pub fn need(&self, item: &Item) -> Need {
        let plan = || format!("plan {}", item.plan.map_or("", |plan| &plan.name));
        Need {
            subject: item.job.map_or_else(plan, |job| job.name.to_string()),
            reason: item.notice.reason.clone(),
            command: self.offers().for_item(item).first().map(|best| best.command()).unwrap_or_default(),
        }
    }

    /// Work that has only merged into its plan's branch has not landed yet.
    pub fn allow_for_plan(&self, story: &mut Story) {
        let Some(plan) = self.plan_with_unlanded(&story.job).filter(|_| story.outcome == Outcome::Landed)
        else {
            return;
        };
        let url =
            plan.pull_request.as_ref().filter(|url| self.pull_request(url).is_some_and(PullRequest::is_open));
        story.outcome =
            if plan.state.is_live() || url.is_some() { Outcome::UnderWay } else { Outcome::NotLanded };
        story.why = match url {
            Some(url) => format!("in {url}"),
            None => format!("merged into the plan {}, which has not landed", plan.name),
        };
    }

    /// What became of the job. The caller adds what only git knows: its size, and the title that its commits give.
    pub fn story(&self, job: &Job, is_cleaned: bool, now: Time) -> Story {
        let goes_on = !self.ends_a_wait(job);
        let outcome = if job.state().has_merged() {
            Outcome::Landed
        } else if !is_cleaned && (goes_on || self.is_proposed(job)) {
            Outcome::UnderWay
        } else {
            Outcome::NotLanded
        };
        Story {
            job: job.clone(),
            is_cleaned,
            status: self.status(job),
            outcome,
            title: commit_messages::summary(job, &[]).subject,
            why: self.why(job, is_cleaned, now),
            size: None,
            time: job.attempts.time_running(now),
        }
    }

    fn why(&self, job: &Job, is_cleaned: bool, now: Time) -> String {
        if let Some(revert) = job.work.landing().and_then(|landing| landing.reverter()) {
            return format!("reverted by {revert}");
        }
        if let Some(open) = job.checkpoint().or(job.hold()) {
            return format!("{}: {}", self.status(job), open.message);
        }
        if let Some(blocker) = self
            .blocker(job, &self.capacity())
            .filter(|blocker| !is_cleaned && !matches!(blocker, Blocker::Job(_)))
        {
            return blocker.describe(now);
        }
        let last_failure = job.attempts.last().and_then(|attempt| attempt.failure.as_ref());
        match (job.state(), last_failure) {
            (JobState::Merged | JobState::Completed, _) if job.has_no_changes() => "no changes".to_owned(),
            (JobState::Merged, _) => String::new(),
            (JobState::NeedsRebase, _) => "it has newer work that has not landed".to_owned(),
            (JobState::Completed, _) if let Some(open) = self.open_pull_request(job) => {
                format!("in {}", open.url)
            }
            (JobState::Completed, _) if is_cleaned => "it was cleaned up without landing".to_owned(),
            (JobState::Completed, _) if self.has_ended(job) => match self.trial_result(job) {
                Some(TrialResult::Testing) => "done, and being tested".to_owned(),
                Some(TrialResult::Passed) => "done and tested, and nobody has landed it".to_owned(),
                Some(TrialResult::Untested | TrialResult::Failed) | None => {
                    "done, and nobody has landed it".to_owned()
                }
            },
            (JobState::Canceled, Some(failure)) => format!("skipped: {}", failure.message),
            (JobState::Canceled, None) => {
                let concerns = job.work.review.submission.iter().flat_map(|work| &work.concerns);
                match concern::summarise(concerns).join("; ") {
                    told if told.is_empty() => "skipped".to_owned(),
                    told => format!("skipped: {told}"),
                }
            }

            _ => self.status(job).to_string(),
        }
    }
}

impl Story {
    pub fn repairs(&self) -> usize {
        self.job.attempts.iter().filter(|attempt| attempt.cause == AttemptCause::Repair).count()
    }

    pub fn limits(&self) -> u32 {
        self.job.attempts.iter().map(|attempt| attempt.limits).sum()
    }

    pub fn faults(&self) -> u32 {
        self.job.attempts.iter().map(|attempt| attempt.faults).sum()
    }

    /// The agents that have had the job, in order.
    pub fn agents(&self) -> Vec<String> {
        let mut agents: Vec<_> = self.job.attempts.iter().map(|attempt| attempt.agent.clone()).collect();
        agents.dedup();
        agents
    }

    /// The concerns that it landed with, whether a person waived them or the settings did.
    pub fn waived(&self) -> &[Concern] {
        match &self.job.work.review.submission {
            Some(work) if self.outcome == Outcome::Landed => &work.concerns,
            _ => &[],
        }
    }

    /// "2 files +40 -3, 12m, 1 repair (test_failure), claude then codex".
    fn facts(&self) -> String {
        let counted = |count: usize, noun| (count > 0).then(|| text::count(count, noun));
        let attempts = &self.job.attempts;
        let repaired = attempts.windows(2).filter(|pair| pair[1].cause == AttemptCause::Repair);
        let causes: Vec<_> =
            repaired.filter_map(|pair| Some(pair[0].failure.as_ref()?.kind.to_string())).collect();
        let size = |size: Size| {
            format!("{} +{} -{}", text::count(size.files as usize, "file"), size.insertions, size.deletions)
        };
        let agents = self.agents();
        let facts = [
            self.size.filter(|size| size.files > 0).map(size),
            (!attempts.is_empty()).then(|| text::span(self.time)),
            counted(self.repairs(), "repair").map(|repairs| format!("{repairs} ({})", text::list(&causes))),
            counted(self.limits() as usize, "usage limit"),
            counted(self.faults() as usize, "API error"),
            (agents.len() > 1).then(|| agents.join(" then ")),
            self.job.attempts.usage().and_then(|total| total.usage.cost).map(|cost| cost.to_string()),
            self.is_cleaned.then(|| "cleaned up".to_owned()),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Its first line after the name, and the lines that go under that.
    fn lines(&self, style: Style) -> (String, Vec<String>) {
        let is_titled = self.outcome == Outcome::Landed && self.title != *self.job.name;
        let title = if is_titled { &*self.title } else { "" };
        let told = text::joined([title, &self.why], "; ");

        let report = commit_messages::account(&self.job)
            .filter(|report| style == Style::Markdown && report.message != self.title);
        let mut under = Vec::from_iter(report.map(|report| report.message.clone()));
        let waived = self.waived().iter().filter(|concern| !concern.path.is_empty());
        let mut objections = self.job.work.review.submission.iter().flat_map(|work| &work.waived);
        let is_accepted = objections.any(|waived| matches!(waived, Objection::Concern(_)));
        let how = if is_accepted { "waived" } else { "not held for" };
        under.extend(waived.map(|one| format!("{how} {}: {} {}", one.kind, one.path, one.message)));
        (told, under)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    Markdown,
}

impl Style {
    fn heading(self, title: &str, count: usize) -> String {
        match self {
            Self::Plain => format!("{title} ({count})"),
            Self::Markdown => format!("### {title} ({count})\n"),
        }
    }

    /// An agent's words stay words: they open no tag or link, and mention nobody.
    fn inert(self, words: &str) -> String {
        match self {
            Self::Plain => text::one_line(words, 200),
            Self::Markdown => {
                let line = text::one_line(words, 600).replace('\\', "\\\\");
                line.replace('<', "\\<").replace('[', "\\[").replace('@', "@\u{200b}")
            }
        }
    }

    fn entry(self, name: &str, told: &str, facts: &str, under: &[String]) -> String {
        let (name, margin) = match self {
            Self::Plain => (format!("  {}", self.inert(name)), "      "),
            Self::Markdown => (format!("- **{}**", self.inert(name)), "  - "),
        };
        let told = if told.is_empty() { String::new() } else { format!(": {}", self.inert(told)) };
        let facts = if facts.is_empty() { String::new() } else { format!(" ({})", self.inert(facts)) };
        let under = under.iter().map(|line| format!("\n{margin}{}", self.inert(line)));
        format!("{name}{told}{facts}{}", under.collect::<String>())
    }
}

impl Summary {
    pub fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &Story> {
        self.stories.iter().filter(move |story| story.outcome == outcome)
    }

    pub fn render(&self, style: Style) -> String {
        if self.stories.is_empty() && self.needs.is_empty() {
            return format!("Nothing happened in {}.", self.scope);
        }
        let need =
            |need: &Need| style.entry(&need.subject, &need.reason, "", &[format!("`{}`", need.command)]);
        let story = |story: &Story| {
            let (mut told, under) = story.lines(style);
            if self.needs.iter().any(|need| need.subject == *story.job.name)
                && story.outcome == Outcome::NotLanded
            {
                told = format!("{}, and needs you", story.status);
            }
            style.entry(&story.job.name, &told, &story.facts(), &under)
        };
        let stories = |outcome| self.with_outcome(outcome).map(story).collect::<Vec<_>>();
        let sections = [
            ("Needs you", self.needs.iter().map(need).collect()),
            ("Landed", stories(Outcome::Landed)),
            ("Not landed", stories(Outcome::NotLanded)),
            ("Under way", stories(Outcome::UnderWay)),
        ];
        let sections = sections.into_iter().filter(|(_, entries)| !entries.is_empty());
        let sections = sections.map(|(title, entries)| {
            format!("{}\n{}", style.heading(title, entries.len()), entries.join("\n"))
        });
        let landed = self.with_outcome(Outcome::Landed).count();
        let jobs = text::count(self.stories.len(), "job");
        let opening = format!("{landed} of {jobs} landed in {}.", style.inert(&self.scope));
        let usage = format!("Usage: {}.", self.usage.map_or("unknown".to_owned(), |total| total.to_string()));

        let left_out = self.left_out(style);
        text::paragraphs([opening].into_iter().chain(sections).chain([left_out, self.flaky(style), usage]))
    }

    fn flaky(&self, style: Style) -> String {
        if self.flaky_tests.is_empty() {
            return String::new();
        }
        let entries = self
            .flaky_tests
            .iter()
            .map(|test| style.entry(&test.name, "", &text::count(test.times, "time"), &[]));
        format!("{}\n{}", style.heading("Flaky tests", self.flaky_tests.len()), text::joined(entries, "\n"))
    }

    /// The checks without which some of the work has landed, each with its latest reason.
    fn left_out(&self, style: Style) -> String {
        let landings = self.with_outcome(Outcome::Landed).filter_map(|story| story.job.work.landing());
        let reasons: BTreeMap<_, _> =
            landings.flat_map(Landing::left_out).map(|one| (&one.name, &one.reason)).collect();
        if reasons.is_empty() {
            return String::new();
        }
        let entries = reasons.iter().map(|(name, reason)| style.entry(name, reason, "", &[]));
        format!("{}\n{}", style.heading("Checks left out", reasons.len()), text::joined(entries, "\n"))
    }
}
