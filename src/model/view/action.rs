//! One thing that a person or a lead agent can do next. `offers.rs` says which are on offer.

use crate::model::{agent::signals::Activity, failure::FailureKind, job::Job, plan::Plan, words};

words! {
    pub enum ActionKind {
        /// Answers to the open permission request.
        Allow,
        Deny,
        /// Clears a review, or starts or finishes a plan.
        Approve,
        /// Takes work that is outside its touch set.
        Accept,
        /// Hands a failure back to the agent.
        Repair,
        /// Checks and queues the work again, after a fix by hand.
        Retry,
        Resume,
        Land,
        /// Brings the target into a job's branch, or the base into a plan's.
        Sync,
        Send,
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
        self == Self::Send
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
            (ActionKind::Seen, _) => "mark as seen",
            (ActionKind::Cleanup, _) => "clean up",
            (ActionKind::Attach, _) => "jump",
            (ActionKind::Capture, _) => "show the screen",
            (ActionKind::Diff, _) => "show the diff",
            (ActionKind::TestLog, _) => "show the test log",
            (ActionKind::Doctor, _) => "find the cause",
            (kind, _) => kind.into(),
        }
    }

    /// The line that does it in a shell. `TEXT` stands for a message.
    pub fn command(&self) -> String {
        let arguments = match (self.kind, self.subject) {
            (ActionKind::Doctor, _) => "doctor".to_owned(),
            (ActionKind::Sync, Subject::Plan(plan)) => format!("plan sync {}", plan.id),
            (_, Subject::Plan(plan)) => format!("plan approve {}", plan.id),
            (kind, Subject::Job(job, plan)) => {
                plan.and_then(|plan| plan_decision(kind, job, plan)).unwrap_or_else(|| job_command(kind, job))
            }
        };
        format!("mission {arguments}")
    }

    /// Whether it is a message for an agent that has exited, and so must be started again.
    pub fn resumes(&self) -> bool {
        let has_exited = matches!(self.subject, Subject::Job(job, _) if job.activity() == Activity::Exited);
        self.kind == ActionKind::Send && has_exited
    }

    /// The permission request that an answer is to.
    pub fn request(&self) -> Option<&str> {
        match (self.kind, self.subject) {
            (ActionKind::Allow | ActionKind::Deny, Subject::Job(job, _)) => {
                job.dialog().map(|open| &*open.text)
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

fn job_command(kind: ActionKind, job: &Job) -> String {
    let name = job.quoted();
    match kind {
        ActionKind::Allow | ActionKind::Deny => format!("answer {name} {kind}"),
        ActionKind::Approve | ActionKind::Retry => format!("land {name}"),
        ActionKind::Accept => format!("land {name} --accept"),
        ActionKind::Repair => format!("resume {name} --repair"),
        ActionKind::Send if job.activity() == Activity::Exited => format!("resume {name} --message TEXT"),
        ActionKind::Send => format!("send {name} TEXT --queue"),
        ActionKind::TestLog => format!("train log {name}"),
        verb => format!("{verb} {name}"),
    }
}
