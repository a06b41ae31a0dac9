//! The jobs and plans that share a pull request or a proposal, and what its news means for them.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use crate::model::{
    error::Result,
    id::{Branch, CommitId, JobId, Owner, Time},
    job::{Delivery, Job, Landing, Proposal, state::JobState},
    notice::Attention,
    pull_request::{Facts, PullRequest, following::Following},
    settings::PullRequestSettings,
    train::ticket::TargetMove,
    world::World,
};

/// What a job's pull request has done with its work.
pub enum Conclusion {
    /// It has merged the job's commit `taken`, whose work is all that differs from `since`.
    Merged { taken: CommitId, since: CommitId },
    /// It has merged none, for this reason.
    Unmerged(String),
}

impl World {
    /// Each pull request in the repository by its URL, with the latest job or plan that has it.
    pub fn pull_requests(&self, git_dir: Option<&Path>) -> BTreeMap<&str, (Owner, &PullRequest)> {
        let plans = self.plans_in(git_dir).into_iter().map(|plan| (Owner::Plan(plan.id), &plan.pull_request));
        let jobs = self.jobs_in(git_dir).into_iter().map(|job| (Owner::Job(job.id), &job.pull_request));
        let all = jobs.chain(plans).filter_map(|(owner, known)| Some((owner, known.as_ref()?)));
        all.map(|(owner, known)| (&*known.url, (owner, known))).collect()
    }

    /// The jobs with work in it, oldest first. That includes those of its plan.
    pub fn jobs_in_pull_request(&self, url: &str) -> Vec<&Job> {
        let mut jobs = self.jobs_in(None);
        jobs.retain(|job| self.pull_request_of(job).is_some_and(|known| known.url == url));
        jobs
    }

    pub fn pull_request(&self, url: &str) -> Option<&PullRequest> {
        let jobs = self.jobs.values().map(|job| &job.pull_request);
        jobs.chain(self.plans.values().map(|plan| &plan.pull_request))
            .flatten()
            .find(|known| known.url == url)
    }

    /// Changes every copy alike. Does nothing if all that had one are gone.
    pub fn edit_pull_request<T>(
        &mut self,
        url: &str,
        change: impl FnOnce(&mut PullRequest) -> T,
    ) -> Option<T> {
        let mut changed = self.pull_request(url)?.clone();
        let value = change(&mut changed);
        let is_stale = |copy: &Option<PullRequest>| {
            copy.as_ref().is_some_and(|copy| copy.url == url && *copy != changed)
        };
        self.jobs
            .edit_each(|job| is_stale(&job.pull_request), |job| job.pull_request = Some(changed.clone()));
        for plan in self.plans.values_mut().filter(|plan| is_stale(&plan.pull_request)) {
            Arc::make_mut(plan).pull_request = Some(changed.clone());
        }
        Some(value)
    }

    pub fn edit_following<T>(&mut self, url: &str, change: impl FnOnce(&mut Following) -> T) -> Option<T> {
        self.edit_pull_request(url, |known| known.following.as_mut().map(change)).flatten()
    }

    /// Takes the answer to a poll that was begun at `asked`. Someone may have given it another base.
    pub fn take_facts(&mut self, url: &str, answer: Result<Facts, String>, asked: Time) {
        let base = self.edit_pull_request(url, |known| {
            known.refreshed(answer, asked);
            known.facts.as_ref()?.0.base.clone()
        });
        let Some(base) = base.flatten() else { return };
        let has_another_base = |job: &Job| {
            let is_in_it = job.open_pull_request().is_some_and(|known| known.url == url);
            is_in_it && job.proposal.as_ref().is_some_and(|proposal| proposal.base.branch != base)
        };
        self.jobs.edit_each(has_another_base, |job| job.change_base(&base));
    }

    /// Begins to follow it, or gives it its rounds anew.
    pub fn follow(&mut self, url: &str, settings: PullRequestSettings) {
        self.edit_pull_request(url, |known| match &mut known.following {
            Some(following) => following.renew(settings),
            none => *none = Some(Following::new(settings)),
        });
    }

    /// Gives a job a copy of the pull request, as the others that have it know it.
    pub fn join_pull_request(&mut self, id: JobId, url: &str, now: Time) -> Result<()> {
        let known = self.pull_request(url).cloned().unwrap_or_else(|| PullRequest::new(url.to_owned(), now));
        self.job_mut(id).map(|job| job.pull_request = Some(known))
    }

    /// The remote now has this work of the job's, in the pull request at `url`.
    pub fn deliver(&mut self, id: JobId, delivery: Delivery, url: &str, now: Time) -> Result<()> {
        self.join_pull_request(id, url, now)?;
        self.edit_pull_request(url, |known| known.forget_facts(now));
        let job = self.job_mut(id)?;
        job.deliveries.push(delivery);
        Ok(())
    }

    /// The job that is adding to it, or has work for it that waits for a person. No round begins meanwhile.
    pub fn job_at_work_on(&self, url: &str) -> Option<&Job> {
        self.jobs_in_pull_request(url).into_iter().find(|job| {
            let is_at_rest = match job.state() {
                JobState::Completed if job.proposal.is_some() => job.is_proposed(),
                JobState::Completed => job.checkpoint().is_none(),
                state => state.is_done(),
            };
            !is_at_rest || self.is_moving(job) || job.removal.is_some()
        })
    }

    /// Tells the person, on the latest job with work in it.
    pub fn announce(&mut self, url: &str, level: Attention, news: &str, now: Time) -> Result<()> {
        let Some(latest) = self.jobs_in_pull_request(url).last().map(|job| job.id) else { return Ok(()) };
        self.job_mut(latest).map(|job| job.raise(level, format!("its pull request {news}"), now))
    }

    /// Records why it waits for the person, or with `None` that it does not. Each reason is raised once.
    pub fn set_wait(&mut self, url: &str, wait: Option<String>, now: Time) -> Result<()> {
        let before =
            self.edit_following(url, |following| std::mem::replace(&mut following.wait, wait.clone()));
        match wait {
            Some(wait) if before.flatten().as_ref() != Some(&wait) => {
                self.announce(url, Attention::InputRequired, &wait, now)
            }
            _ => Ok(()),
        }
    }

    /// Calls off the push of this job's work, which has passed the train. The proposal's branch is then built anew.
    pub fn withhold_push(&mut self, id: JobId) -> Result<()> {
        if !self.job(id)?.awaits_push() {
            return Ok(());
        }
        if let Some(proposal) = &mut self.job_mut(id)?.proposal {
            proposal.tested = None;
        }
        self.edit_proposal(id, |proposal| proposal.needs_rebuild = true)
    }

    /// Changes the job's proposal, and that of each job which shares it.
    pub fn edit_proposal(&mut self, id: JobId, change: impl Fn(&mut Proposal)) -> Result<()> {
        for member in self.fellow_proposers(id)? {
            if let Some(proposal) = &mut self.job_mut(member)?.proposal {
                change(proposal);
            }
        }
        Ok(())
    }

    /// The jobs that share this job's proposal, itself included.
    pub fn fellow_proposers(&self, id: JobId) -> Result<Vec<JobId>> {
        let job = self.job(id)?;
        let members =
            job.proposal.iter().flat_map(|proposal| self.proposers(&job.repo.git_dir, &proposal.branch));
        Ok(members.map(|member| member.id).collect())
    }

    /// The jobs whose work the train puts on this branch for a pull request, oldest first.
    pub fn proposers(&self, git_dir: &Path, branch: &Branch) -> Vec<&Job> {
        let mut jobs = self.jobs_in(Some(git_dir));
        jobs.retain(|job| job.proposal_on(branch).is_some());
        jobs
    }

    /// Its tested work is pushed once no other job is on its way to the same pull request.
    pub fn may_push(&self, job: &Job) -> bool {
        let Some(proposal) = &job.proposal else { return false };
        let is_coming = |other: &&Job| {
            let is_armed = other.lands && other.state() == JobState::Running;
            other.id != job.id && (is_armed || other.state().is_in_train() || self.awaits_pin(other))
        };
        job.awaits_push()
            && !job.awaits_conclusion()
            && !self.proposers(&job.repo.git_dir, &proposal.branch).iter().any(is_coming)
    }

    /// The job's pull request has ended.
    pub fn conclude(&mut self, id: JobId, conclusion: Conclusion, now: Time) -> Result<()> {
        let job = self.job_mut(id)?;
        let Some(PullRequest { url, facts: Some((facts, _)), .. }) = job.pull_request.clone() else {
            return Ok(());
        };
        let had_proposal = job.proposal.is_some();
        job.drop_proposal(now)?;
        job.deliveries.clear();
        job.pushed = None;
        let (taken, since) = match conclusion {
            _ if job.state().has_merged() => return Ok(()),
            Conclusion::Merged { taken, since } => (taken, since),
            Conclusion::Unmerged(why) => {
                job.raise(Attention::Warning, format!("its pull request {why}"), now);
                return Ok(());
            }
        };
        let latest = job.attempts.last().and_then(|attempt| attempt.commit.as_ref());
        let has_later_work = job.state() == JobState::Running || had_proposal && latest != Some(&taken);
        let landing = Landing {
            target: job.target_or(facts.base)?,
            moves: vec![TargetMove::new(since, taken.clone())],
            taken,
            landed: facts.merged_as.unwrap_or(facts.head),
            onward: None,
            reverted_by: None,
            pull_request: Some(url),
        };
        match job.state() {
            JobState::Running => job.landing = Some(landing),
            _ => job.merged(landing, now)?,
        }
        if has_later_work {
            job.raise(Attention::Warning, "its pull request has merged without its latest work", now);
        }
        self.note_revert(id)
    }
}
