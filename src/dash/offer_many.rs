//! Turns a key on the marked jobs into one confirmation, which lists what it does to each.

use ratatui::style::Color;

use super::{
    action::Request,
    dialog::Dialog,
    keys::Intent,
    offer::{self, Offer},
};
use crate::{
    model::text,
    proto::{self, Job, action_kind::Enum as Kind, job_state},
};

/// `None` for an intent that is for one job at a time.
pub fn for_marked(intent: Intent, jobs: &[&Job]) -> Option<Offer> {
    let (verb, colour) = match intent {
        Intent::Land => ("land", Color::Blue),
        Intent::CancelLanding => ("cancel the landing of", Color::Blue),
        Intent::Retry => ("retry", Color::Blue),
        Intent::Test => ("test", Color::Blue),
        Intent::Sync => ("sync", Color::Blue),
        Intent::Seen => ("mark as seen", Color::Blue),
        Intent::Kill => ("kill", Color::Red),
        Intent::Cleanup => ("clean up", Color::Red),
        Intent::Jump
        | Intent::Send
        | Intent::DropMessages
        | Intent::Answer
        | Intent::Mend
        | Intent::Repair
        | Intent::Skip => {
            return None;
        }
    };
    let mut actions = Vec::new();
    let mut lines = Vec::new();
    let mut left_out = Vec::new();
    for job in jobs {
        match offer::find(&job.actions, intent).filter(|action| needs_no_second_look(action, job)) {
            Some(action) => {
                actions.push(offer::act(&job.repository, action));
                lines.push(describe(action, job));
            }
            None => left_out.push(&job.name),
        }
    }
    if actions.is_empty() {
        return Some(Offer::Nothing(format!("There is no marked job to {verb}")));
    }
    if !left_out.is_empty() {
        lines.push(format!("\nLeft out: {}", text::list(&left_out)));
    }
    let title = text::capitalised(&format!("{verb} {}?", text::count(actions.len(), "job")));
    Some(Offer::Ask(Dialog::confirm(title, colour, lines.join("\n"), "yes", Request::ActOnEach(actions))))
}

/// Whether the action can be confirmed as one of many. Not if it waives a check, lands work whose agent
/// asked for a review, or is for the job's whole plan.
fn needs_no_second_look(action: &proto::Action, job: &Job) -> bool {
    let is_unread = action.kind() == Kind::Land && job.needs_review;
    !action.accepts && !is_unread && !action.job_id.is_empty()
}

fn describe(action: &proto::Action, job: &Job) -> String {
    if action.kind() != Kind::Land {
        return format!("{}: {}", job.name, job.status().as_str_name());
    }
    let work = match job.state() {
        job_state::Enum::Running => "once it completes".to_owned(),
        _ => offer::describe_work(&job.commit, &job.uncommitted(), &job.concerns).replace('\n', "\n    "),
    };
    format!("{} → {}  {work}", job.name, job.destination())
}
