//! What a wait can wait for, and the baselines that tell new transitions from old ones.

use std::{fmt, str::FromStr};

use strum::VariantArray;

use super::event::Event;
use crate::model::{
    Activity, Attention, Error, Job, JobId, JobState, Phase, Reason, Result, World,
    job::objection::Objection,
    refuse,
    rules::reviewers::review_requests,
    text,
    view::status::{JobStatus, asks_mid_task},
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
        let known: Vec<&str> = (JobStatus::VARIANTS.iter().map(Into::into))
            .chain(JobState::VARIANTS.iter().map(Into::into))
            .chain(Activity::VARIANTS.iter().map(Into::into))
            .chain(Attention::VARIANTS.iter().map(Into::into))
            .chain([SETTLED])
            .collect();
        if let Some(word) = words.iter().find(|word| !known.contains(&word.as_str())) {
            let nearest = text::nearest(word, known).unwrap_or(SETTLED);
            refuse!(
                BadRequest,
                "{word:?} is no status, state, activity or attention level; the nearest is \"{nearest}\""
            );
        }
        Ok(Self(if words.is_empty() { vec![SETTLED.to_owned()] } else { words.to_vec() }))
    }

    pub fn names(&self, word: &str) -> bool {
        self.0.iter().any(|wanted| wanted == word)
    }

    /// The outcome that the job shows now.
    pub fn met_by(&self, job: &Job, world: &World) -> Option<String> {
        if self.names("blocked") && asks_mid_task(job) {
            return Some("blocked".to_owned());
        }
        let shown = [
            job.state().to_string(),
            job.agent.activity().to_string(),
            world.attention_level(job).to_string(),
        ];
        let status = world.status_for_waits(job).map(|status| status.to_string());
        if let Some(word) = status.into_iter().chain(shown).find(|word| self.names(word)) {
            return Some(word);
        }
        // The train takes a completed job at once, so that state is too brief to be caught.
        let has_been_taken = job.state().is_in_train() || job.state().has_merged();
        if let Some(word) = ["completed", "done"].into_iter().find(|word| has_been_taken && self.names(word))
        {
            return Some(word.to_owned());
        }
        (self.names(SETTLED) && world.ends_a_wait(job)).then(|| match world.blocker_for_person(job) {
            Some(blocker) if job.phase.is_with_agent() => {
                blocker.attention().unwrap_or(Attention::None).to_string()
            }
            _ => job.state().to_string(),
        })
    }

    /// The word that it names, if the job came to show that with this event.
    pub fn named_at(&self, event: &Event) -> Option<String> {
        let word = event.is_transition().then(|| event.value.clone());
        word.into_iter().chain(event.status.map(|status| status.to_string())).find(|word| self.names(word))
    }

    /// The event's word, if it is one at which the job settled, and that is waited for.
    pub fn settled_at(&self, event: &Event) -> Option<String> {
        (event.settles && self.names(SETTLED)).then(|| event.value.clone())
    }

    /// Whether the wait got what it hoped for: what it named, or work that is finished.
    pub fn is_good(&self, outcome: &str, job: &Job, world: &World) -> bool {
        // An agent's own call for a review is an ordinary way to finish.
        let is_asked_only = review_requests(job).iter().all(|request| matches!(request, Objection::Asked(_)));
        let is_finished = job.phase == Phase::Completed && is_asked_only && world.has_ended(job);
        self.names(outcome) || is_finished || job.state().has_merged()
    }
}
