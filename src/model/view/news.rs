//! What a lead agent would want to hear of the jobs and plans that it has started.

use crate::model::{Attention, Job, Owner, Terminal, World, name::slug, text};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct News {
    pub owner: Owner,
    attempt: u32,
    /// It is typed in a pane, so it holds nothing that a shell would act on.
    text: String,
    /// Something waits to be dealt with. Otherwise it only tells of an ending.
    pub is_open: bool,
}

impl World {
    /// `None` while the job is on its way. A plan speaks for its own jobs, unless one needs help.
    pub fn news_of(&self, job: &Job) -> Option<News> {
        let is_of_interest = job.role.reviews().is_none()
            && (job.member.is_none() || self.attention_level(job) >= Attention::InputRequired);
        if !is_of_interest || !job.settings().unattended.wakes_lead || !self.ends_a_wait(job) {
            return None;
        }
        let what = if job.phase.is_with_agent() {
            "needs attention".to_owned()
        } else {
            format!("is {}", job.state())
        };
        let text = format!("job {} {what}", slug(&job.name));
        Some(News {
            owner: Owner::Job(job.id),
            attempt: job.attempts.number(),
            text,
            is_open: self.attention_of(job).is_some(),
        })
    }

    /// The news of every job and plan that was started from this pane.
    pub fn news_for(&self, pane: &Terminal) -> Vec<News> {
        let jobs =
            self.jobs_in(None).into_iter().filter(|job| job.terminal == *pane && job.spec.lineage.is_none());
        let plans = self.plans_in(None).into_iter().filter(|plan| {
            plan.terminal == *pane && plan.settings.unattended.wakes_lead && plan.state.is_at_rest()
        });
        let plans = plans.map(|plan| News {
            owner: Owner::Plan(plan.id),
            attempt: 0,
            text: format!("plan {} is {}", slug(&plan.name), plan.state),
            is_open: false,
        });
        jobs.filter_map(|job| self.news_of(job)).chain(plans).collect()
    }
}

pub fn message(news: &[News]) -> String {
    let told: Vec<_> = news.iter().map(|item| &item.text).collect();
    format!("News from mission: {}. Call mc_overview, and go on.", text::list(&told))
}
