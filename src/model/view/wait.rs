//! What a wait can wait for, and the baselines that tell new transitions from old ones.

use std::{fmt, str::FromStr};

use strum::VariantArray;

use super::event::{Event, Kind};
use crate::{
    model::{
        agent::signals::Activity,
        error::{Error, Reason, Result},
        id::JobId,
        job::{Job, state::JobState},
        notice::Attention,
        text,
        world::World,
    },
    refuse,
};

const SETTLED: &str = "settled";

/// A job, and a point in the journal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Baseline {
    pub job: JobId,
    pub seq: u64,
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "b1.{}.{}", self.job, self.seq)
    }
}

impl FromStr for Baseline {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let parts = text.strip_prefix("b1.").and_then(|rest| rest.split_once('.'));
        let parsed =
            parts.and_then(|(job, seq)| Some(Self { job: job.parse().ok()?, seq: seq.parse().ok()? }));
        parsed.ok_or_else(|| {
            Reason::BadRequest
                .because(format!("malformed baseline {text:?}"))
                .hint("pass a job's `waitBaseline` whole")
        })
    }
}

/// The outcomes that end a wait.
pub struct Until(Vec<String>);

impl Until {
    pub fn parse(words: &[String]) -> Result<Self> {
        let known: Vec<&str> = (JobState::VARIANTS.iter().map(Into::into))
            .chain(Activity::VARIANTS.iter().map(Into::into))
            .chain(Attention::VARIANTS.iter().map(Into::into))
            .chain([SETTLED])
            .collect();
        if let Some(word) = words.iter().find(|word| !known.contains(&word.as_str())) {
            let nearest = text::nearest(word, known).unwrap_or(SETTLED);
            refuse!(
                BadRequest,
                "{word:?} is no state, activity or attention level; the nearest is \"{nearest}\""
            );
        }
        Ok(Self(if words.is_empty() { vec![SETTLED.to_owned()] } else { words.to_vec() }))
    }

    pub fn names(&self, word: &str) -> bool {
        self.0.iter().any(|wanted| wanted == word)
    }

    /// The outcome that the job shows now.
    pub fn met_by(&self, job: &Job, world: &World) -> Option<String> {
        if self.names("blocked") && job.is_blocked() {
            return Some("blocked".to_owned());
        }
        let shown = [job.state().to_string(), job.activity().to_string(), job.attention_level().to_string()];
        if let Some(word) = shown.into_iter().find(|word| self.names(word)) {
            return Some(word);
        }
        // The train takes a completed job at once, so that state is too brief to be caught.
        if self.names("completed") && (job.state().is_in_train() || job.state().has_merged()) {
            return Some("completed".to_owned());
        }
        (self.names(SETTLED) && world.is_settled(job)).then(|| match job.state() {
            JobState::Running => job.attention_level().to_string(),
            state => state.to_string(),
        })
    }

    pub fn is_met_at(&self, event: &Event) -> bool {
        let transition = matches!(event.kind, Kind::JobState | Kind::JobActivity | Kind::JobAttention);
        transition && (self.names(&event.value) || event.settles && self.names(SETTLED))
    }

    /// Whether the wait got what it hoped for: what it named, or work that is finished.
    pub fn is_good(&self, outcome: &str, job: &Job) -> bool {
        let needs_nobody = job.checkpoint().is_none() && !job.lacks_reviewers_approval();
        let is_finished = job.state() == JobState::Completed && needs_nobody;
        self.names(outcome) || is_finished || job.state().has_merged()
    }
}

impl Job {
    /// Changes when its process, or a session that was known, is replaced.
    pub fn identity(&self) -> Option<(u32, u32)> {
        self.run.as_ref().map(|run| (run.number, run.signals.replacements))
    }

    /// It ended badly, and only a person can bring it back.
    pub fn is_stuck(&self) -> bool {
        matches!(self.state(), JobState::Failed | JobState::Conflict | JobState::Stopped | JobState::Canceled)
    }
}

impl World {
    pub fn is_settled(&self, job: &Job) -> bool {
        let is_moving = self.is_moving(job) || !job.outbox.is_empty();
        !is_moving
            || (job.needs_a_person() && !self.awaits_pin(job))
            || job.hold().is_some()
            || self.waiting_reviewer_of(job).is_some()
    }
}
