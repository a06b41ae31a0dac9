//! What a job's or plan's state allows. A use case checks here before it acts, and an action is offered
//! only if the same check passes, so the two cannot disagree.

use std::fmt::Display;

use crate::{
    model::{
        agent::dialog::{Dialog, DialogKind},
        error::{Error, Reason, Result},
        failure::Failure,
        id::{Branch, JobId},
        job::{Job, MAX_QUEUED, state::JobState},
        plan::Plan,
        world::World,
    },
    refuse,
};

impl Job {
    /// A job that is being cleaned up takes no request.
    pub fn require_present(&self) -> Result<()> {
        if self.removal.is_some() {
            refuse!(JobNotFound, "job \"{}\" is being cleaned up", self.name);
        }
        Ok(())
    }

    /// Only the agent itself may have its files committed or changed while it works.
    pub fn require_rest(&self, asked_by: Option<JobId>) -> Result<()> {
        if !self.is_mid_turn() || asked_by == Some(self.id) {
            return Ok(());
        }
        let error = Reason::AgentBusy.because(format!("the agent of \"{}\" is at work", self.name));
        Err(error.hint(format!("run `mission wait {} --until done` first", self.quoted())))
    }

    /// Returns the branch to sync with.
    pub fn may_sync(&self, asked_by: Option<JobId>) -> Result<Branch> {
        self.require_rest(asked_by)?;
        if self.state().is_in_train() {
            refuse!(
                WrongState,
                "job \"{}\" is in the train, which merges it onto the latest target anyway",
                self.name
            );
        }
        if self.proposal.as_ref().is_some_and(|proposal| proposal.builds_on_head) {
            let error = self.refusal(Reason::WrongState, "has its commits in a pull request");
            return Err(error
                .hint(format!("with `mission pr {} --follow`, its agent mends a conflict", self.quoted())));
        }
        self.target_or(None)
    }

    /// Returns the failure to hand back.
    pub fn may_repair(&self) -> Result<&Failure> {
        let name = self.quoted();
        let Some(failure) = self.failure() else {
            let error =
                self.refusal(Reason::WrongState, format!("is {}, and has no failure to mend", self.state()));
            return Err(error.hint(format!("`mission send {name} TEXT` gives it more to do")));
        };
        if self.ready_workspace().is_none() {
            let error = self.refusal(Reason::WrongState, "never started");
            return Err(error.hint(format!("clean it up, or in a plan use --retry {name}")));
        }
        Ok(failure)
    }

    /// Refuses to be one more running job, if its settings allow no more.
    pub fn require_room(&self, running_jobs: usize) -> Result<()> {
        let limit = self.settings().max_jobs;
        if running_jobs < limit {
            return Ok(());
        }
        let error = Reason::TooManyJobs.because(format!("{limit} jobs are running, which is the limit"));
        Err(error.hint("wait for one, or raise `maxJobs`"))
    }

    fn require_budget(&self) -> Result<()> {
        let Some(cap) = &self.cap else { return Ok(()) };
        let error = self.refusal(Reason::WrongState, format!("is interrupted, as {}", cap.describe()));
        let command = match self.plan() {
            Some(plan) if cap.is_plans => format!("plan approve {plan}"),
            _ => format!("resume {}", self.quoted()),
        };
        Err(error.hint(format!("run `mission {command} --budget {}`", cap.overrun.raised)))
    }

    pub fn may_hand_over(&self, running_jobs: usize) -> Result<()> {
        self.require_budget()?;
        if self.is_starting() || self.handover.is_some() {
            return Err(self.agent_is_not_ready());
        }
        if self.state() == JobState::Running { Ok(()) } else { self.may_resume(running_jobs) }
    }

    pub fn may_resume(&self, running_jobs: usize) -> Result<()> {
        self.require_budget()?;
        if self.can_be_woken() {
            return Ok(());
        }
        if self.state() == JobState::Running {
            let error = self.refusal(Reason::JobRunning, "is still running");
            return Err(error.hint(format!("talk to it with `mission send {} TEXT`", self.quoted())));
        }
        if self.run.is_none() || self.state().is_unstarted() {
            refuse!(WrongState, "job \"{}\" is {}, and has never started", self.name, self.state());
        }
        self.require_room(running_jobs)
    }

    /// Whether its agent can get a message, now or at its next idle moment.
    pub fn may_send(&self, running_jobs: usize) -> Result<()> {
        if self.run.is_none() {
            return Err(self.agent_is_not_ready());
        }
        self.require_budget()?;
        if self.has_exited() {
            return Err(self.agent_has_exited());
        }
        if self.outbox.len() >= MAX_QUEUED {
            refuse!(TooLarge, "{MAX_QUEUED} messages already wait for \"{}\"", self.name);
        }
        if self.state() == JobState::Running { Ok(()) } else { self.require_room(running_jobs) }
    }

    /// For a job of a live plan.
    pub fn may_retry(&self) -> Result<()> {
        if self.failure().is_none() && self.hold().is_none() && self.state() != JobState::NeedsRebase {
            refuse!(WrongState, "job \"{}\" is {}, so there is nothing to retry", self.name, self.state());
        }
        Ok(())
    }

    /// A reviewer's edits go nowhere.
    pub fn require_author(&self) -> Result<()> {
        match self.reviews {
            Some(_) => Err(self.refusal(Reason::WrongState, "is a reviewer, and has no work of its own")),
            None => Ok(()),
        }
    }

    /// Whether a review can go back to its agent.
    pub fn may_request_changes(&self) -> Result<()> {
        self.require_author()?;
        self.require_workspace()?;
        if self.state() == JobState::Running && !self.is_idle() {
            let error = self.refusal(Reason::AgentBusy, "is at work; your comments are kept");
            return Err(error.hint(format!("run `mission wait {}` first", self.quoted())));
        }
        Ok(())
    }

    /// Returns the open permission request.
    pub fn may_answer(&self) -> Result<&Dialog> {
        match self.dialog() {
            None => Err(self.cannot_answer("has no open permission request")),
            Some(dialog) if dialog.question().is_some() => {
                let error = self.refusal(Reason::NoPermissionRequest, "asks a question, and no permission");
                Err(error.hint(format!("`mission status {}` shows its options", self.quoted())))
            }
            Some(dialog) if dialog.kind != DialogKind::Permission => {
                Err(self.cannot_answer("is at a dialog that must be answered in its pane"))
            }
            Some(dialog) if self.spec.agent.allow_keys.is_empty() && !self.answers_by_hook(dialog) => {
                Err(self.cannot_answer("has an agent whose definition has no keys to answer with"))
            }
            Some(dialog) => Ok(dialog),
        }
    }

    /// Returns the open permission request, if its agent offers to stop asking.
    pub fn may_allow_always(&self) -> Result<&Dialog> {
        let dialog = self.may_answer()?;
        if dialog.details.always.is_none() {
            let error = self.refusal(Reason::BadRequest, "has a request that can only be allowed once");
            return Err(error.hint(format!("run `mission answer {} allow`", self.quoted())));
        }
        Ok(dialog)
    }

    /// Returns the dialog whose question is open.
    pub fn may_reply(&self) -> Result<&Dialog> {
        match self.dialog() {
            Some(dialog) if dialog.question().is_some() => Ok(dialog),
            Some(dialog) if dialog.kind == DialogKind::Permission => {
                let error = self.refusal(Reason::BadRequest, "asks for a permission, and has no options");
                Err(error.hint(format!("run `mission answer {} allow|deny`", self.quoted())))
            }
            Some(_) => Err(self.cannot_answer("is at a dialog that must be answered in its pane")),
            None => {
                let error = self.refusal(Reason::NoPermissionRequest, "has no open question");
                Err(error.hint(format!("`mission send {} TEXT` types a message", self.quoted())))
            }
        }
    }

    fn answers_by_hook(&self, dialog: &Dialog) -> bool {
        dialog.from_hook && self.spec.agent.answers_by_hook
    }

    pub fn cannot_answer(&self, why: &str) -> Error {
        self.refusal(Reason::NoPermissionRequest, why)
            .hint(format!("see its pane with `mission attach {}`", self.quoted()))
    }

    pub fn agent_has_exited(&self) -> Error {
        let error = Reason::PaneExited.because(format!("the agent of \"{}\" has exited", self.name));
        error.hint(format!("run `mission resume {}`", self.quoted()))
    }

    pub fn agent_is_not_ready(&self) -> Error {
        let error = Reason::AgentNotReady.because(format!("the agent of \"{}\" is not ready", self.name));
        error.hint(format!("run `mission wait {} --until idle,done`, or pass --queue", self.quoted()))
    }

    fn refusal(&self, reason: Reason, what: impl Display) -> Error {
        reason.because(format!("job \"{}\" {what}", self.name))
    }
}

impl Plan {
    /// Returns the branch to sync with.
    pub fn may_sync(&self) -> Result<&Branch> {
        self.require_live()?;
        let detached =
            || Reason::NoTarget.because(format!("the plan \"{}\" did not start from a branch", self.name));
        self.base_branch.as_ref().ok_or_else(detached)
    }
}

impl World {
    /// Returns the branch that the job's work would be queued for.
    pub fn may_land(&self, job: &Job, into: Option<Branch>, accept: bool) -> Result<Branch> {
        // A person may take a plan's job as it stands, but the plan says where it goes.
        if let Some(plan) = self.live_plan_of(job)
            && accept
            && into.is_none()
            && (job.is_idle() || job.review().is_some() || job.awaits_reviewer())
        {
            return Ok(plan.branch.clone());
        }
        let target = self.may_take_work(job, into, accept)?;
        if let Some(queued_for) = job.queued_for().filter(|branch| **branch != target && job.hold().is_none())
        {
            let error = job.refusal(Reason::WrongState, format!("is queued for {queued_for} already"));
            return Err(error.hint(format!("`mission land {} --cancel` takes it out", job.quoted())));
        }
        Ok(target)
    }

    /// Returns the branch that the job's work would be merged into, without tests.
    pub fn may_merge(&self, job: &Job, into: Option<Branch>, accept: bool) -> Result<Branch> {
        if job.state() == JobState::Running {
            let error = job.refusal(Reason::JobRunning, "is still running");
            return Err(error.hint(format!("wait for it, or run `mission kill {}`", job.quoted())));
        }
        if job.state().is_in_train() || job.lands && self.awaits_pin(job) {
            return Err(job.refusal(Reason::WrongState, "is on its way through the train already"));
        }
        self.may_take_work(job, into, accept)
    }

    /// Unless the person accepts that, the job's agent must not have crashed.
    fn may_take_work(&self, job: &Job, into: Option<Branch>, accept: bool) -> Result<Branch> {
        job.require_author()?;
        self.require_standalone(job)?;
        if let Some(failure) = job.failure()
            && job.has_crashed()
            && !accept
        {
            let error = job.refusal(Reason::WrongState, format!("failed: {}", failure.message));
            let resume = format!("mission resume {}", job.quoted());
            return Err(error.hint(format!("run `{resume}`, or pass --accept to take its work as it is")));
        }
        let target = job.target_or(into)?;
        if self.plan_of(job).is_some_and(|plan| plan.branch == target && plan.is_abandoned()) {
            let error = Reason::NoTarget.because(format!("the branch {target} went with its plan"));
            return Err(error.hint("name another with --into BRANCH"));
        }
        if target == job.require_workspace()?.branch {
            refuse!(BadRequest, "{target} is the job's own branch");
        }
        Ok(target)
    }

    fn require_standalone(&self, job: &Job) -> Result<()> {
        let Some(plan) = self.live_plan_of(job) else { return Ok(()) };
        let error =
            job.refusal(Reason::WrongState, format!("is in the plan \"{}\", which merges it", plan.name));
        Err(error.hint(format!("see `mission plan status {}`", plan.id)))
    }

    pub fn may_cancel_landing(&self, job: &Job) -> Result<()> {
        self.require_standalone(job)?;
        if job.state() == JobState::Merged {
            let error = job.refusal(Reason::WrongState, "has merged already");
            return Err(error.hint(format!("`mission revert {}` takes it out again", job.quoted())));
        }
        Ok(())
    }

    pub fn may_skip(&self, job: &Job) -> Result<()> {
        if job.state().is_done() {
            refuse!(WrongState, "job \"{}\" is {} already", job.name, job.state());
        }
        Ok(())
    }

    pub fn may_clean_up(&self, job: &Job) -> Result<()> {
        let name = job.quoted();
        if job.state() == JobState::Running && job.removal.is_none() {
            let error = Reason::JobRunning.because(format!("Cannot cleanup running job \"{}\"", job.name));
            return Err(error.hint(format!("run `mission kill {name}` first")));
        }
        if let Some(plan) = self.live_plan_of(job) {
            let error = job.refusal(Reason::WrongState, format!("is in the live plan \"{}\"", plan.name));
            return Err(error.hint(format!("let it finish, or run `mission plan cancel {}`", plan.id)));
        }
        if job.state().is_in_train() || self.awaits_pin(job) || job.awaits_push() {
            let error = job.refusal(Reason::WrongState, "is queued for the train");
            return Err(error.hint(format!("let it land, or run `mission kill {name}`")));
        }
        Ok(())
    }
}
