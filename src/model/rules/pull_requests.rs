//! The jobs and plans that share a pull request or a proposal, and what its news means for them.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::Arc,
};

use crate::model::{
    Attention, Branch, CommitId, Job, JobId, OwnWork, Owner, Phase, PullRequest, Result, TargetMove, Time,
    World,
    job::{Delivery, MergeRecord, Proposal, WayOut},
    pull_request::{Facts, following::Following, merge_test::Push},
    settings::PullRequestSettings,
};

/// What a job's pull request has done with its work.
pub enum Conclusion {
    /// It has merged the job's commit `taken`, whose work is all that differs from `since`.
    Merged { taken: CommitId, since: CommitId },
    /// It has merged none, for this reason.
    Unmerged(String),
}

impl World {
    pub fn pull_request(&self, url: &str) -> Option<&PullRequest> {
        self.pull_requests.get(url).map(Arc::as_ref)
    }

    pub fn own_pull_request(&self, job: &Job) -> Option<&PullRequest> {
        self.pull_request(job.work.pull_request()?)
    }

    pub fn open_pull_request(&self, job: &Job) -> Option<&PullRequest> {
        self.own_pull_request(job).filter(|known| known.is_open())
    }

    /// Its own pull request, or else the one of the plan that it merged into.
    pub fn pull_request_of(&self, job: &Job) -> Option<&PullRequest> {
        let of_plan = || self.plan_of(job).filter(|_| job.state().has_merged())?.pull_request.as_deref();
        self.pull_request(job.work.pull_request().or_else(of_plan)?)
    }

    /// Each pull request in the repository by its URL, with the latest job or plan that has it.
    pub fn pull_requests_in(&self, git_dir: Option<&Path>) -> BTreeMap<&str, (Owner, &PullRequest)> {
        let plans = self
            .plans_in(git_dir)
            .into_iter()
            .map(|plan| (Owner::Plan(plan.id), plan.pull_request.as_deref()));
        let jobs = self.jobs_in(git_dir).into_iter().map(|job| (Owner::Job(job.id), job.work.pull_request()));
        jobs.chain(plans).filter_map(|(owner, url)| Some((url?, (owner, self.pull_request(url?)?)))).collect()
    }

    /// All that its agent has finished has gone through the train into an open pull request.
    pub fn is_proposed(&self, job: &Job) -> bool {
        let is_delivered =
            job.work.deliveries.iter().any(|delivery| Some(&delivery.work) == job.attempts.commit());
        let is_at_rest = job.phase == Phase::Completed && job.work.request().is_none();
        job.work.proposal.is_some() && self.open_pull_request(job).is_some() && is_delivered && is_at_rest
    }

    /// Its pull request has merged or closed, and the job has yet to learn what that means for it.
    pub fn awaits_conclusion(&self, job: &Job) -> bool {
        let work = &job.work;
        let has_ended = self.own_pull_request(job).is_some_and(|known| !known.is_open());
        has_ended && (work.proposal.is_some() || work.pushed.is_some() || !work.deliveries.is_empty())
    }

    /// Its pull request has merged, and the branches here do not show that yet.
    pub(super) fn awaits_catch_up(&self, job: &Job) -> bool {
        self.pull_request_of(job).is_some_and(|known| known.awaits_catch_up)
    }

    /// Why its pull request waits for the person. Only the latest job with work in it tells that.
    pub(super) fn wait_of_pull_request(&self, job: &Job) -> Option<&str> {
        let known = self.pull_request_of(job).filter(|known| known.is_open())?;
        let wait = known.following.as_ref()?.wait.as_deref()?;
        let is_later = |other: &Arc<Job>| {
            other.serial > job.serial && self.pull_request_of(other).is_some_and(|its| its.url == known.url)
        };
        (self.has_ended(job) && !self.jobs.values().any(is_later)).then_some(wait)
    }

    /// The jobs with work in it, oldest first. That includes those of its plan.
    pub fn jobs_in_pull_request(&self, url: &str) -> Vec<&Job> {
        let mut jobs = self.jobs_in(None);
        jobs.retain(|job| self.pull_request_of(job).is_some_and(|known| known.url == url));
        jobs
    }

    pub fn edit_pull_request<T>(
        &mut self,
        url: &str,
        change: impl FnOnce(&mut PullRequest) -> T,
    ) -> Option<T> {
        self.pull_requests.get_mut(url).map(Arc::make_mut).map(change)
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
            let is_in_it = self.open_pull_request(job).is_some_and(|known| known.url == url);
            is_in_it && job.work.proposal().is_some_and(|proposal| proposal.base.branch != base)
        };
        self.jobs.edit_each(self.jobs.awake_where(has_another_base), |job| {
            job.work.proposal.iter_mut().for_each(|proposal| proposal.base.branch = base.clone());
            job.workspace.iter_mut().for_each(|workspace| workspace.target = Some(base.clone()));
        });
    }

    /// Begins to follow it, or gives it its rounds anew.
    pub fn follow(&mut self, url: &str, settings: PullRequestSettings) {
        self.edit_pull_request(url, |known| known.follow(settings));
    }

    /// For a push of a whole branch, all of which has passed the review gate.
    pub fn note_whole_push(&mut self, url: &str, head: CommitId) {
        self.edit_pull_request(url, |known| known.note_push(Push { onto: None, head }));
    }

    /// Whether no other pull request to the same base of this repository has the turn to be updated, tested and merged.
    pub fn is_turn_free(&self, git_dir: &Path, url: &str, base: Option<&Branch>) -> bool {
        let has_turn = |known: &PullRequest| {
            let following = known.following.as_ref().filter(|_| known.is_open() && known.url != url);
            following.is_some_and(|following| following.turn.is_some() && following.turn.as_ref() == base)
        };
        !self.pull_requests_in(Some(git_dir)).into_values().any(|(_, known)| has_turn(known))
    }

    /// Puts the pull request in the table. What is left there from a job in the trash does not count.
    pub fn add_pull_request(&mut self, url: &str, now: Time) {
        if !self.pull_requests_in(None).contains_key(url) {
            self.pull_requests.insert(url.to_owned(), Arc::new(PullRequest::new(url.to_owned(), now)));
        }
    }

    pub fn join_pull_request(&mut self, id: JobId, url: &str, now: Time) -> Result<()> {
        self.add_pull_request(url, now);
        self.job_mut(id).map(|job| job.work.pull_request = Some(url.to_owned()))
    }

    /// Records a push. An earlier pull request that has ended is forgotten, as this push is not for it.
    pub fn note_push(&mut self, id: JobId, commit: CommitId) -> Result<()> {
        let has_ended = self.own_pull_request(self.job(id)?).is_some_and(|known| !known.is_open());
        let work = &mut self.job_mut(id)?.work;
        if has_ended {
            work.pull_request = None;
            work.forget_pushes();
        }
        work.pushed = Some(commit);
        Ok(())
    }

    /// The proposal's branch was pushed to `url`, with this work of these jobs. All jobs of the proposal get the pull request.
    pub fn record_push(
        &mut self,
        id: JobId,
        pushed: &HashMap<JobId, Delivery>,
        url: &str,
        now: Time,
    ) -> Result<()> {
        for member in self.fellow_proposers(id)? {
            let job = self.job_mut(member)?;
            // The head may hold others' work from now on, so it is no longer ours to replace.
            job.work.pushed = None;
            let delivery = pushed.get(&member);
            let Some(proposal) = &mut job.work.proposal else { continue };
            proposal.builds_on_head = true;
            job.work.was_proposed = true;
            let is_all_pushed = proposal.tested.take_if(|waiting| Some(&*waiting) == delivery).is_some();
            if is_all_pushed && job.ticket().is_none() {
                job.work.way_out = WayOut::default();
            }
            match delivery {
                Some(delivery) => self.deliver(member, delivery.clone(), url, now)?,
                None => self.join_pull_request(member, url, now)?,
            }
        }
        Ok(())
    }

    /// From now on the pull request that `mission pr` has pushed takes the job's work through the train.
    pub fn propose_pushed(&mut self, id: JobId, proposal: Proposal, work: &OwnWork) -> Result<()> {
        let job = self.job_mut(id)?;
        let pushed = job.work.deliveries.last().map(|delivery| delivery.work.clone());
        job.attempts.note(|attempt| attempt.commit = pushed);
        job.work.add_part(&proposal.branch, work, &work.head);
        job.work.proposal = Some(proposal);
        job.work.was_proposed = true;
        Ok(())
    }

    /// Its work is no longer on its way to a pull request.
    pub fn drop_proposal(&mut self, id: JobId, now: Time) -> Result<()> {
        let job = self.job_mut(id)?;
        if job.work.proposal.take().is_none() {
            return Ok(());
        }
        job.work.way_out.request = None;
        if job.ticket().is_some() {
            job.reconsider(now)?;
        }
        let url = job.work.pull_request.clone().unwrap_or_default();
        if self
            .jobs_in_pull_request(&url)
            .iter()
            .all(|other| other.work.proposal.is_none() && other.member.is_none())
        {
            self.edit_pull_request(&url, |known| known.following = None);
        }
        Ok(())
    }

    /// The remote now has this work of the job's, in the pull request at `url`.
    pub fn deliver(&mut self, id: JobId, delivery: Delivery, url: &str, now: Time) -> Result<()> {
        self.join_pull_request(id, url, now)?;
        self.edit_pull_request(url, |known| known.forget_facts(now));
        let job = self.job_mut(id)?;
        job.work.deliveries.push(delivery);
        Ok(())
    }

    /// The job that is adding to it, or has work for it that waits for a person. No round begins meanwhile.
    pub fn job_at_work_on(&self, url: &str) -> Option<&Job> {
        self.jobs_in_pull_request(url).into_iter().find(|job| {
            let is_delivered = if job.work.proposal.is_some() {
                self.is_proposed(job)
            } else {
                job.phase == Phase::Completed
            };
            !(is_delivered || job.state().is_done()) || !self.has_ended(job) || job.removal.is_some()
        })
    }

    /// Tells the person, on the latest job with work in it.
    pub fn announce(&mut self, url: &str, level: Attention, news: &str, now: Time) -> Result<()> {
        let Some(latest) = self.jobs_in_pull_request(url).last().map(|job| job.id) else { return Ok(()) };
        self.job_mut(latest).map(|job| job.raise(level, format!("its pull request {news}"), now))
    }

    /// Records why it waits for the person, or with `None` that it does not. Each reason is raised once.
    pub fn set_wait(&mut self, url: &str, wait: Option<String>, now: Time) -> Result<()> {
        let before = self.edit_following(url, |following| {
            // One that waits for a person holds up no other.
            if wait.is_some() {
                following.give_up_turn();
            }
            std::mem::replace(&mut following.wait, wait.clone())
        });
        match wait {
            Some(wait) if before.flatten().as_ref() != Some(&wait) => {
                self.announce(url, Attention::InputRequired, &wait, now)
            }
            _ => Ok(()),
        }
    }

    /// Calls off the push of this job's work, which has passed the train. The proposal's branch is then built anew.
    pub fn withhold_push(&mut self, id: JobId) -> Result<()> {
        if !self.job(id)?.work.awaits_push() {
            return Ok(());
        }
        if let Some(proposal) = &mut self.job_mut(id)?.work.proposal {
            proposal.tested = None;
        }
        self.edit_proposal(id, |proposal| proposal.needs_rebuild = true)
    }

    /// Changes the job's proposal, and that of each job which shares it.
    pub fn edit_proposal(&mut self, id: JobId, change: impl Fn(&mut Proposal)) -> Result<()> {
        for member in self.fellow_proposers(id)? {
            if let Some(proposal) = &mut self.job_mut(member)?.work.proposal {
                change(proposal);
            }
        }
        Ok(())
    }

    /// The jobs that share this job's proposal, itself included.
    pub fn fellow_proposers(&self, id: JobId) -> Result<Vec<JobId>> {
        let job = self.job(id)?;
        let members =
            job.work.proposal.iter().flat_map(|proposal| self.proposers(&job.repo.git_dir, &proposal.branch));
        Ok(members.map(|member| member.id).collect())
    }

    /// The jobs whose work the train puts on this branch for a pull request, oldest first.
    pub fn proposers(&self, git_dir: &Path, branch: &Branch) -> Vec<&Job> {
        let mut jobs = self.jobs_in(Some(git_dir));
        jobs.retain(|job| job.work.proposal_on(branch).is_some());
        jobs
    }

    /// Another job that is on its way to the same pull request. The job's tested work is pushed only with that.
    pub(super) fn coming_for_same_push<'a>(&'a self, job: &Job) -> Option<&'a Job> {
        let proposal = job.work.proposal().filter(|proposal| proposal.tested.is_some())?;
        let is_coming = |other: &&Job| {
            let is_armed =
                other.work.request().is_some() && other.phase.is_with_agent() && !other.work.awaits_push();
            other.id != job.id && (is_armed || other.state().is_in_train() || self.awaits_pin(other))
        };
        self.proposers(&job.repo.git_dir, &proposal.branch).into_iter().find(is_coming)
    }

    pub fn may_push(&self, job: &Job) -> bool {
        job.work.awaits_push() && !self.awaits_conclusion(job) && self.coming_for_same_push(job).is_none()
    }

    /// The job's pull request has ended.
    pub fn conclude(&mut self, id: JobId, conclusion: Conclusion, now: Time) -> Result<()> {
        let Some(PullRequest { url, facts: Some((facts, _)), .. }) =
            self.own_pull_request(self.job(id)?).cloned()
        else {
            return Ok(());
        };
        let had_proposal = self.job(id)?.work.proposal.is_some();
        let target = self.job(id)?.target_or(facts.base);
        self.drop_proposal(id, now)?;
        let job = self.job_mut(id)?;
        job.work.forget_pushes();
        let (taken, since) = match conclusion {
            _ if job.state().has_merged() => return Ok(()),
            Conclusion::Merged { taken, since } => (taken, since),
            Conclusion::Unmerged(why) => {
                job.raise(Attention::Warning, format!("its pull request {why}"), now);
                return Ok(());
            }
        };
        let has_later_work =
            job.phase.is_with_agent() || had_proposal && job.attempts.commit() != Some(&taken);
        let target_move = Some(TargetMove::new(since.clone(), taken.clone()));
        let taken = OwnWork::new(taken, vec![since]);
        let landed = facts.merged_as.unwrap_or(facts.head);
        self.record_merge(
            id,
            MergeRecord { target: target?, taken, landed, target_move, pull_request: Some(url) },
            now,
        )?;
        if has_later_work {
            self.job_mut(id)?.raise(
                Attention::Warning,
                "its pull request has merged without its latest work",
                now,
            );
        }
        Ok(())
    }
}
