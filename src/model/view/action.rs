//! One thing that a person or a lead agent can do next. `offers.rs` says which are on offer.

use crate::model::{
    Branch, Budget, CommitId, Dialog, FailureKind, Job, Plan, PrePr,
    job::{
        parking,
        review::{commit_under_review, has_loose_work, is_held_by_concerns},
    },
    text, words,
};

words! {
    pub enum ActionKind {
        /// Answers to the open permission request.
        Allow,
        AllowAlways,
        Deny,
        /// Answers the open question.
        Answer,
        /// Clears a review, or starts or finishes a plan.
        Approve,
        /// Takes work that is outside its touch set.
        Accept,
        /// Hands a failure back to the agent.
        Repair,
        /// Checks and queues the work again, after a fix by hand.
        Retry,
        Resume,
        /// Doubles a budget that is spent.
        RaiseBudget,
        /// Tests a job on its target, and moves nothing.
 Test,
 /// Starts a job that mends a red target.
 Mend,
Land,
        /// Lands the work of an agent that has ended its turn without a report.
        Take,
        /// The job no longer lands by itself, and leaves the train's queue.
        CancelLanding,
        /// Brings the target into a job's branch, or the base into a plan's.
        Sync,
        Send,
        DropMessages,
        Seen,
        Kill,
        Skip,
        Cleanup,
        Attach,
        Capture,
        Diff,
        TestLog,
        Doctor,
    }
}

impl ActionKind {
    pub fn needs_text(self) -> bool {
        matches!(self, Self::Send | Self::Answer)
    }

    /// It shows something, and changes nothing.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Attach | Self::Capture | Self::Diff | Self::TestLog | Self::Doctor)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// With the live plan that decides about it, if any.
    Job(&'a Job, Option<&'a Plan>),
    Plan(&'a Plan),
}

/// The task of a job that is to mend a red branch.
pub struct Mending {
    pub branch: Branch,
    pub prompt: String,
}

impl Subject<'_> {
    /// `None` unless a red target holds it. A plan's own branch is mended by way of its base.
    pub fn mending(&self) -> Option<Mending> {
        let (ticket, branch) = match *self {
            Self::Plan(plan) => (plan.ticket.as_ref()?, plan.base_branch.as_ref()?),
            Self::Job(job, Some(plan)) => (job.ticket()?, plan.base_branch.as_ref()?),
            Self::Job(job, None) => (job.ticket()?, job.target().filter(|_| job.work.proposal().is_none())?),
        };
        let failure = ticket.hold.as_ref().filter(|failure| failure.kind == FailureKind::BaseRed)?;
        let prompt = format!(
            "Mend red {branch}: {}. Remove, skip or weaken no test.",
            text::one_line(&failure.message, 600)
        );
        Some(Mending { branch: branch.clone(), prompt })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Action<'a> {
    pub kind: ActionKind,
    pub subject: Subject<'a>,
}

impl Action<'_> {
    /// A word or two, for a key or a button.
    pub fn label(&self) -> &'static str {
        match (self.kind, self.subject) {
            (ActionKind::Sync, Subject::Plan(_)) => "sync the plan",
            (ActionKind::Retry, Subject::Plan(_)) => "retry the plan",
            (ActionKind::RaiseBudget, _) => "raise the budget",
            (ActionKind::Resume, Subject::Job(job, _)) if parking::can_be_woken(job) => "wake it now",
            (ActionKind::AllowAlways, _) => "always allow",
            (ActionKind::DropMessages, _) => "drop the queued messages",
            (ActionKind::Seen, _) => "mark as seen",
            (ActionKind::Take, _) => "land it as it is",
            (ActionKind::CancelLanding, _) => "cancel the landing",
            (ActionKind::Cleanup, _) => "clean up",
            (ActionKind::Mend, _) => "mend the target",
            (ActionKind::Attach, _) => "jump",
            (ActionKind::Capture, _) => "show the screen",
            (ActionKind::Diff, _) => "show the diff",
            (ActionKind::TestLog, _) => "show the test log",
            (ActionKind::Doctor, _) => "find the cause",
            (kind, _) => kind.into(),
        }
    }

    /// The line that does it in a shell. `TEXT` stands for a message, and `NUMBER` for an option.
    pub fn command(&self) -> String {
        let arguments = match (self.kind, self.subject) {
            (ActionKind::Doctor, _) => "doctor".to_owned(),
            (ActionKind::Mend, subject) if let Some(Mending { branch, prompt }) = subject.mending() => {
                text::shell_line(["new", &prompt, "--base", &branch, "--land"])
            }
            (ActionKind::RaiseBudget, Subject::Plan(plan)) => {
                format!("plan approve {} --budget {}", plan.id, self.raised_budget())
            }
            (ActionKind::RaiseBudget, Subject::Job(job, _)) => {
                format!("resume {} --budget {}", job.quoted(), self.raised_budget())
            }
            (ActionKind::Sync, Subject::Plan(plan)) => format!("plan sync {}", plan.id),
            (ActionKind::Land | ActionKind::Diff, Subject::Plan(plan)) => {
                format!("{} {}", self.kind, plan.id)
            }
            (ActionKind::CancelLanding, Subject::Plan(plan)) => format!("land {} --cancel", plan.id),
            (_, Subject::Plan(plan)) => format!("plan approve {}", plan.id),
            (kind, Subject::Job(job, plan)) => {
                plan.and_then(|plan| plan_decision(kind, job, plan)).unwrap_or_else(|| job_command(kind, job))
            }
        };
        format!("mission {arguments}")
    }

    /// The caps that raising the budget would set.
    pub fn raised_budget(&self) -> Budget {
        match self.subject {
            Subject::Job(job, _) => job.spending.raised_budget(),
            Subject::Plan(plan) => {
                plan.budget_use.overrun.as_ref().map(|overrun| overrun.raised).unwrap_or_default()
            }
        }
    }

    /// Whether it is a message for an agent that has exited, and so must be started again.
    pub fn resumes(&self) -> bool {
        let has_exited = matches!(self.subject, Subject::Job(job, _) if job.agent.is_gone());
        self.kind == ActionKind::Send && has_exited
    }

    /// The commit that a landing or an approval is of.
    pub fn commit(&self) -> Option<&CommitId> {
        match (self.kind, self.subject) {
            (ActionKind::Approve | ActionKind::Accept, Subject::Job(job, _)) => commit_under_review(job),
            (ActionKind::Land | ActionKind::Take, Subject::Job(job, _)) => {
                let is_fresh = has_loose_work(job) || job.review().is_some();
                is_fresh.then_some(&job.submission()?.version.commit)
            }
            (ActionKind::Approve, Subject::Plan(plan)) if plan.pre_pr == PrePr::Waiting => plan.tip.as_ref(),
            _ => None,
        }
    }

    /// Whether it waives the job's concerns, or takes work that would not be taken otherwise.
    pub fn accepts(&self) -> bool {
        match (self.kind, self.subject) {
            (ActionKind::Approve, Subject::Job(job, _)) => is_held_by_concerns(job),
            (kind, _) => matches!(kind, ActionKind::Accept | ActionKind::Take),
        }
    }

    /// The request or question that an answer is to.
    pub fn request(&self) -> Option<String> {
        use ActionKind::{Allow, AllowAlways, Answer, Deny};
        match (self.kind, self.subject) {
            (Allow | AllowAlways | Deny | Answer, Subject::Job(job, _)) => {
                job.agent.dialog().map(Dialog::request)
            }
            _ => None,
        }
    }
}

/// The actions' commands, in the order in which to type them: those that only look come first.
pub fn next_commands(actions: &[Action]) -> Vec<String> {
    let mut ordered = actions.to_vec();
    ordered.sort_by_key(|action| !action.kind.is_read_only());
    ordered.iter().map(Action::command).collect()
}

/// `None` for an action that is the same with or without a plan.
#[expect(clippy::wildcard_enum_match_arm, reason = "any other action is a command of its own name")]
fn plan_decision(kind: ActionKind, job: &Job, plan: &Plan) -> Option<String> {
    let strayed = job.failure().is_some_and(|failure| failure.kind == FailureKind::Touchset);
    let flag = match kind {
        ActionKind::Approve | ActionKind::Accept => "--job",
        ActionKind::Repair if strayed => "--relaunch",
        ActionKind::Repair => "--repair",
        ActionKind::Retry => "--retry",
        ActionKind::Skip => "--skip",
        _ => return None,
    };
    Some(format!("plan approve {} {flag} {}", plan.id, job.quoted()))
}

#[expect(clippy::wildcard_enum_match_arm, reason = "any other action is a command of its own name")]
fn job_command(kind: ActionKind, job: &Job) -> String {
    let name = job.quoted();
    match kind {
        ActionKind::Allow | ActionKind::Deny => format!("answer {name} {kind}"),
        ActionKind::AllowAlways => format!("answer {name} always"),
        ActionKind::Answer => format!("answer {name} NUMBER"),
        ActionKind::DropMessages => format!("send {name} --drop"),
        ActionKind::Approve if is_held_by_concerns(job) => format!("land {name} --accept"),
        ActionKind::Approve | ActionKind::Retry => format!("land {name}"),
        ActionKind::Accept | ActionKind::Take => format!("land {name} --accept"),
        ActionKind::CancelLanding => format!("land {name} --cancel"),
        ActionKind::Repair => format!("resume {name} --repair"),
        ActionKind::Send if job.agent.is_gone() => format!("resume {name} --message TEXT"),
        ActionKind::Send => format!("send {name} TEXT --queue"),
        ActionKind::TestLog => format!("train log {name}"),
        verb => format!("{verb} {name}"),
    }
}
