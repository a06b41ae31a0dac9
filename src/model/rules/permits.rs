//! What a job's or plan's state allows. A use case checks here before it acts, and an action is offered
//! only if the same check passes, so the two cannot disagree.

use std::fmt::Display;

use crate::model::{
    Branch, Consent, Dialog, DialogKind, Error, Failure, Finish, Job, JobId, JobState, Landing, Owner, Plan,
    Reason, Result, World,
    job::{MAX_QUEUED, objection::describe_objections, parking},
    refuse,
    rules::{gate::crash_of, reviewers::awaits_reviewer},
};

/// A job that is being cleaned up takes no request.
pub fn require_present(job: &Job) -> Result<()> {
    if job.removal.is_some() {
        refuse!(JobNotFound, "job \"{}\" is being cleaned up", job.name);
    }
    Ok(())
}

/// Only the agent itself may have its files committed or changed while it works.
pub fn require_rest(job: &Job, asked_by: Option<JobId>) -> Result<()> {
    if !job.agent.is_mid_turn() || asked_by == Some(job.id) {
        return Ok(());
    }
    let error = Reason::AgentBusy.because(format!("the agent of \"{}\" is at work", job.name));
    Err(error.hint(format!("run `mission wait {} --until done` first", job.quoted())))
}

/// Returns the branch to sync with.
pub fn may_sync(job: &Job, asked_by: Option<JobId>) -> Result<Branch> {
    require_rest(job, asked_by)?;
    if job.state().is_in_train() {
        refuse!(
            WrongState,
            "job \"{}\" is in the train, which merges it onto the latest target anyway",
            job.name
        );
    }
    if job.work.proposal.as_ref().is_some_and(|proposal| proposal.builds_on_head) {
        let error = refusal(job, Reason::WrongState, "has its commits in a pull request");
        return Err(
            error.hint(format!("with `mission pr {} --follow`, its agent mends a conflict", job.quoted()))
        );
    }
    job.target_or(None)
}

/// Returns the failure to hand back.
pub fn may_repair(job: &Job) -> Result<&Failure> {
    let name = job.quoted();
    let Some(failure) = job.failure() else {
        let error =
            refusal(job, Reason::WrongState, format!("is {}, and has no failure to mend", job.state()));
        return Err(error.hint(format!("`mission send {name} TEXT` gives it more to do")));
    };
    if job.ready_workspace().is_none() {
        let error = refusal(job, Reason::WrongState, "never started");
        return Err(error.hint(format!("clean it up, or in a plan use --retry {name}")));
    }
    Ok(failure)
}

pub fn require_budget(job: &Job) -> Result<()> {
    let Some(cap) = &job.spending.cap else { return Ok(()) };
    let error = refusal(job, Reason::WrongState, format!("is interrupted, as {}", cap.describe()));
    let command = match cap.owner(job) {
        Owner::Plan(plan) => format!("plan approve {plan}"),
        Owner::Job(id) if id == job.id => format!("resume {}", job.quoted()),
        Owner::Job(launcher) => format!("resume {launcher}"),
    };
    Err(error.hint(format!("run `mission {command} --budget {}`", cap.overrun.raised)))
}

pub fn may_hand_over(job: &Job) -> Result<()> {
    require_budget(job)?;
    if job.agent.is_starting() || job.agent.handover.is_some() {
        return Err(agent_is_not_ready(job));
    }
    if job.agent.run.is_none() {
        return Err(never_started(job));
    }
    if job.phase.is_with_agent() { Ok(()) } else { may_resume(job) }
}

pub fn may_resume(job: &Job) -> Result<()> {
    require_budget(job)?;
    if parking::can_be_woken(job) || job.agent.is_asleep() || may_move_up(job) {
        return Ok(());
    }
    if job.state() == JobState::Running {
        let error = refusal(job, Reason::JobRunning, "is still running");
        return Err(error.hint(format!("talk to it with `mission send {} TEXT`", job.quoted())));
    }
    if job.agent.run.is_none() || job.phase.is_unstarted() {
        return Err(never_started(job));
    }
    Ok(())
}

/// It waits to start, or was killed while it did. `resume` puts it at the front.
pub fn may_move_up(job: &Job) -> bool {
    let was_killed =
        job.state() == JobState::Stopped && job.agent.run.is_none() && job.backlog.workspace().is_some();
    job.phase.start().is_some() || !job.backlog.after.is_empty() || was_killed
}

/// Whether its agent can get a message, now or at its next idle moment.
pub fn may_send(job: &Job) -> Result<()> {
    if job.phase.is_unstarted() {
        let error =
            Reason::AgentNotReady.because(format!("job \"{}\" is queued, and has no agent yet", job.name));
        return Err(error.hint(format!("run `mission wait {} --until running` first", job.quoted())));
    }
    if job.agent.run.is_none() {
        return Err(agent_is_not_ready(job));
    }
    require_budget(job)?;
    if job.agent.is_gone() {
        return Err(agent_has_exited(job));
    }
    if job.agent.outbox.len() >= MAX_QUEUED {
        refuse!(TooLarge, "{MAX_QUEUED} messages already wait for \"{}\"", job.name);
    }
    Ok(())
}

/// For a job of a live plan.
pub fn may_retry(job: &Job) -> Result<()> {
    if job.failure().is_none() && job.hold().is_none() && job.state() != JobState::NeedsRebase {
        refuse!(WrongState, "job \"{}\" is {}, so there is nothing to retry", job.name, job.state());
    }
    Ok(())
}

/// A reviewer's edits go nowhere.
pub fn require_author(job: &Job) -> Result<()> {
    if job.role.reviews().is_some() {
        return Err(refusal(job, Reason::WrongState, "is a reviewer, and has no work of its own"));
    }
    Ok(())
}

/// Whether a review can go back to its agent.
pub fn may_request_changes(job: &Job) -> Result<()> {
    require_author(job)?;
    job.require_workspace()?;
    if job.phase.is_with_agent() && !job.is_idle() {
        let error = refusal(job, Reason::AgentBusy, "is at work; your comments are kept");
        return Err(error.hint(format!("run `mission wait {}` first", job.quoted())));
    }
    Ok(())
}

/// Returns the open permission request.
pub fn may_answer(job: &Job) -> Result<&Dialog> {
    match job.agent.dialog() {
        None => Err(cannot_answer(job, "has no open permission request")),
        Some(dialog) if dialog.question().is_some() => {
            let error = refusal(job, Reason::NoPermissionRequest, "asks a question, and no permission");
            Err(error.hint(format!("`mission status {}` shows its options", job.quoted())))
        }
        Some(dialog) if dialog.kind != DialogKind::Permission => {
            Err(cannot_answer(job, "is at a dialog that must be answered in its pane"))
        }
        Some(dialog) if job.spec.agent.allow_keys.is_empty() && !answers_by_hook(job, dialog) => {
            Err(cannot_answer(job, "has an agent whose definition has no keys to answer with"))
        }
        Some(dialog) => Ok(dialog),
    }
}

/// Returns the open permission request, if its agent offers to stop asking.
pub fn may_allow_always(job: &Job) -> Result<&Dialog> {
    let dialog = may_answer(job)?;
    if dialog.details.always.is_none() {
        let error = refusal(job, Reason::BadRequest, "has a request that can only be allowed once");
        return Err(error.hint(format!("run `mission answer {} allow`", job.quoted())));
    }
    Ok(dialog)
}

/// Returns the dialog whose question is open.
pub fn may_reply(job: &Job) -> Result<&Dialog> {
    match job.agent.dialog() {
        Some(dialog) if dialog.question().is_some() => Ok(dialog),
        Some(dialog) if dialog.kind == DialogKind::Permission => {
            let error = refusal(job, Reason::BadRequest, "asks for a permission, and has no options");
            Err(error.hint(format!("run `mission answer {} allow|deny`", job.quoted())))
        }
        Some(_) => Err(cannot_answer(job, "is at a dialog that must be answered in its pane")),
        None => {
            let error = refusal(job, Reason::NoPermissionRequest, "has no open question");
            Err(error.hint(format!("`mission send {} TEXT` types a message", job.quoted())))
        }
    }
}

fn answers_by_hook(job: &Job, dialog: &Dialog) -> bool {
    dialog.from_hook && job.spec.agent.answers_by_hook
}

pub fn cannot_answer(job: &Job, why: &str) -> Error {
    refusal(job, Reason::NoPermissionRequest, why)
        .hint(format!("see its pane with `mission attach {}`", job.quoted()))
}

pub fn agent_has_exited(job: &Job) -> Error {
    let error = Reason::PaneExited.because(format!("the agent of \"{}\" has exited", job.name));
    if job.phase.start().is_some() {
        return error.hint("it is queued to go on; send the message once it runs");
    }
    error.hint(format!("run `mission resume {}`", job.quoted()))
}

pub fn agent_is_not_ready(job: &Job) -> Error {
    let error = Reason::AgentNotReady.because(format!("the agent of \"{}\" is not ready", job.name));
    error.hint(format!("run `mission wait {} --until idle,done`, or pass --queue", job.quoted()))
}

pub fn never_started(job: &Job) -> Error {
    refusal(job, Reason::WrongState, format!("is {}, and has never started", job.state()))
}

fn refusal(job: &Job, reason: Reason, what: impl Display) -> Error {
    reason.because(format!("job \"{}\" {what}", job.name))
}

/// What every way out asks first, before anything is committed in the job's worktree.
fn may_leave(job: &Job, consent: Consent) -> Result<()> {
    require_author(job)?;
    if !job.role.delivers() {
        return Err(refusal(job, Reason::WrongState, "only drafts a plan, and has no work to land"));
    }
    let Some(crash) = crash_of(job).filter(|_| !consent.takes_crashed_work()) else { return Ok(()) };
    let error = refusal(job, Reason::WrongState, describe_objections(&[crash]));
    Err(error
        .hint(format!("run `mission resume {}`, or pass --accept to take its work as it is", job.quoted())))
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
    pub fn may_land(&self, job: &Job, into: Option<Branch>, consent: Consent) -> Result<Branch> {
        // A person may take a plan's job as it stands, but the plan says where it goes.
        let is_at_rest = job.is_idle() || job.review().is_some() || awaits_reviewer(job);
        if let Some(plan) = self.live_plan_of(job)
            && consent != Consent::Named
            && into.is_none()
            && is_at_rest
        {
            return Ok(plan.branch.clone());
        }
        let target = self.may_take_work(job, into, consent)?;
        let is_on_its_way = job.ticket().is_some() && job.hold().is_none();
        if let Some(queued_for) = job.target().filter(|branch| is_on_its_way && **branch != target) {
            let error = refusal(job, Reason::WrongState, format!("is queued for {queued_for} already"));
            return Err(error.hint(format!("`mission land {} --cancel` takes it out", job.quoted())));
        }
        Ok(target)
    }

    /// Returns the branch that the job's work would be merged into, without tests.
    pub fn may_merge(&self, job: &Job, into: Option<Branch>, consent: Consent) -> Result<Branch> {
        if job.phase.is_with_agent() {
            let error = refusal(job, Reason::JobRunning, format!("is still {}", job.state()));
            return Err(error.hint(format!("wait for it, or run `mission kill {}`", job.quoted())));
        }
        if job.work.request().is_some() && self.is_in_the_trains_hands(job) {
            return Err(refusal(job, Reason::WrongState, "is on its way through the train already"));
        }
        self.may_take_work(job, into, consent)
    }

    /// For `pr`, which pushes the job's branch as it is.
    pub fn may_push_as_it_is(&self, job: &Job, asked_by: Option<JobId>) -> Result<()> {
        self.require_standalone(job)?;
        let mut plans = self.plans_in(Some(&job.repo.git_dir)).into_iter();
        if let Some(plan) = plans.find(|plan| job.target() == Some(&plan.branch)) {
            let error = refusal(
                job,
                Reason::WrongState,
                format!("is bound for the branch of the plan \"{}\"", plan.name),
            );
            return Err(error.hint(format!("`mission land {} --pr` opens the plan's pull request", plan.id)));
        }
        if let Some(reverter) =
            job.work.landing().and_then(Landing::reverter).filter(|_| job.state() == JobState::Merged)
        {
            let error = refusal(job, Reason::WrongState, format!("was reverted by {reverter}"));
            return Err(error.hint("revert that to bring it back"));
        }
        if let Some(crash) = crash_of(job) {
            let error = refusal(job, Reason::WrongState, describe_objections(&[crash]));
            return Err(
                error.hint(format!("`mission land {} --pr --accept` takes its work as it is", job.quoted()))
            );
        }
        may_leave(job, Consent::AtOnce)?;
        require_rest(job, asked_by)
    }

    fn may_take_work(&self, job: &Job, into: Option<Branch>, consent: Consent) -> Result<Branch> {
        self.require_standalone(job)?;
        may_leave(job, consent)?;
        let mut target = job.target_or(into.clone())?;
        if let Some(plan) = self.plan_of(job).filter(|plan| plan.branch == target) {
            let name_another = |why: &str| {
                Reason::NoTarget
                    .because(format!("the branch {target} {why}"))
                    .hint("name another with --into BRANCH")
            };
            match plan.finish {
                _ if plan.is_abandoned() => return Err(name_another("went with its plan")),
                _ if into.is_some() => {}
                // Nothing would take new work on from the plan's branch.
                Finish::Pr => {
                    let steps = format!(
                        "to add to that, land it with `--into {target}`, and then run `mission land {} --pr`",
                        plan.id
                    );
                    return Err(name_another("has gone to a pull request").hint(steps));
                }
                Finish::Merge => target = plan.base_branch.clone().unwrap_or(target),
                Finish::Branch => {}
            }
        }
        if target == job.require_workspace()?.branch {
            refuse!(BadRequest, "{target} is the job's own branch");
        }
        Ok(target)
    }

    /// It is about to be pinned, is in a queue, or has passed and waits to be pushed.
    fn is_in_the_trains_hands(&self, job: &Job) -> bool {
        job.state().is_in_train() || self.awaits_pin(job) || job.work.awaits_push()
    }

    /// A job of a live plan that builds on this one would start without the work that it needs.
    pub fn may_revert(&self, job: &Job) -> Result<()> {
        let Some(plan) = self.live_plan_of(job) else { return Ok(()) };
        let Some(dependant) = self.dependants(job).first().and_then(|id| self.jobs.get(id)) else {
            return Ok(());
        };
        let error = refusal(
            job,
            Reason::WrongState,
            format!("is needed by \"{}\", which has yet to land", dependant.name),
        );
        Err(error.hint(format!(
            "drop that first: `mission plan approve {} --skip {}`",
            plan.id,
            dependant.quoted()
        )))
    }

    fn require_standalone(&self, job: &Job) -> Result<()> {
        let Some(plan) = self.live_plan_of(job) else { return Ok(()) };
        let error =
            refusal(job, Reason::WrongState, format!("is in the plan \"{}\", which merges it", plan.name));
        Err(error.hint(format!("see `mission plan status {}`", plan.id)))
    }

    pub fn may_cancel_landing(&self, job: &Job) -> Result<()> {
        self.require_standalone(job)?;
        if job.state() == JobState::Merged {
            let error = refusal(job, Reason::WrongState, "has merged already");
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
        let is_in_backlog = job.phase.is_unstarted() && job.workspace.is_none();
        if job.phase.is_with_agent() && !is_in_backlog && job.removal.is_none() {
            let error =
                Reason::JobRunning.because(format!("Cannot cleanup {} job \"{}\"", job.state(), job.name));
            return Err(error.hint(format!("run `mission kill {name}` first")));
        }
        if let Some(plan) = self.live_plan_of(job) {
            let error = refusal(job, Reason::WrongState, format!("is in the live plan \"{}\"", plan.name));
            return Err(error.hint(format!("let it finish, or run `mission plan cancel {}`", plan.id)));
        }
        if self.is_in_the_trains_hands(job) {
            let error = refusal(job, Reason::WrongState, "is queued for the train");
            return Err(error.hint(format!("let it land, or run `mission kill {name}`")));
        }
        Ok(())
    }
}

/// Refuses a cleanup that would drop what the trash cannot keep. `--forget` does not ask.
pub fn may_let_go(job: &Job) -> Result<()> {
    if job.removal.is_some() || job.backlog.carried().is_none() {
        return Ok(());
    }
    let error =
        refusal(job, Reason::WrongState, "holds a copy of your changes, and has no worktree to save yet");
    Err(error.hint("let it start; `--forget` drops the job anyway"))
}
