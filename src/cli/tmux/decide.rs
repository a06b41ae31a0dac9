//! The approve key's popup: one open decision at a time, with its evidence in view and a key for
//! each of the actions that the daemon says would decide it. After one, it goes on to the next.

use std::{collections::BTreeSet, time::Duration};

use console::{Key, style};

use super::{
    navigate,
    person::{Person, tell},
    popup,
    server::tmux,
};
use crate::{
    cli::{
        outcome::CliResult,
        view::{self, Facts},
    },
    client::{once, persist},
    model::text,
    proto::{
        ActRequest, Action, AttentionItem, Job, ListAttentionRequest, action_kind::Enum as Kind,
        job_status::Enum as Status,
    },
};

/// A key that is pressed twice in a hurry must not decide the next thing too.
const PAUSE: Duration = Duration::from_millis(300);

/// What a key does.
struct Choice<'a> {
    key: char,
    action: &'a Action,
    /// It asks for a line of text first, with this prompt.
    prompt: Option<&'static str>,
}

/// How the person has left one decision.
enum PopupExit {
    Closed,
    Passed,
    ForItsPane,
    Decided(Box<ActRequest>),
}

/// Most urgent first, but that of the pane in view before all.
pub async fn open_decisions(person: &Person) -> CliResult<Vec<AttentionItem>> {
    let mut items = persist!(person.session, agents.list_attention(ListAttentionRequest::default()))?.items;
    // Finished work stops calling for attention once it has been seen, but still waits to land.
    let finished = person.jobs.iter().filter_map(ready_to_land);
    let unlisted: Vec<_> =
        finished.filter(|new| items.iter().all(|item| item.job_id != new.job_id)).collect();
    items.extend(unlisted);
    // For a dialog that only its pane can answer, the popup offers the way there.
    items.retain(|item| !choices(item).is_empty() || item.dialog.is_some());
    let in_view = person.job_in_view().map(|job| &job.id);
    items.sort_by_key(|item| Some(&item.job_id) != in_view);
    Ok(items)
}

/// `None` unless landing is the best thing to do with the job.
fn ready_to_land(job: &Job) -> Option<AttentionItem> {
    let land = job.actions.first().filter(|best| best.kind() == Kind::Land)?;
    Some(AttentionItem {
        job_name: job.name.clone(),
        job_id: job.id.clone(),
        reason: "its work has not landed yet".to_owned(),
        since: job.state_since,
        status: job.status,
        actions: vec![land.clone()],
        repository: job.repository.clone(),
        ..AttentionItem::default()
    })
}

/// The actions that the popup can take. What the others show is in the evidence.
fn choices(item: &AttentionItem) -> Vec<Choice<'_>> {
    let mut digits = '1'..='9';
    let mut choices = Vec::new();
    for action in &item.actions {
        let at_once = |key| Choice { key, action, prompt: None };
        let with_text = |key, prompt| Choice { key, action, prompt: Some(prompt) };
        match action.kind() {
            Kind::Allow => choices.push(at_once('y')),
            Kind::AllowAlways => choices.push(at_once('A')),
            Kind::Deny => choices.extend([at_once('n'), with_text('r', "Deny, with a reason")]),
            Kind::Answer => choices.push(with_text('t', "Answer in your own words")),
            Kind::Send if item.status() == Status::Waiting => choices.push(with_text('t', "Send a reply")),
            Kind::Seen | Kind::Cleanup => {}
            _ if action.read_only || action.needs_text => {}
            _ => choices.extend(digits.next().map(at_once)),
        }
    }
    choices
}

pub async fn run(person: &mut Person) -> CliResult<()> {
    let mut items = open_decisions(person).await?;
    let mut place = 0;
    while let Some(item) = items.get(place).cloned() {
        let request = match ask(person, &item, (place + 1, items.len())).await? {
            PopupExit::Closed => break,
            PopupExit::ForItsPane => return navigate::choose(person, &item.job_id).await,
            PopupExit::Passed => {
                place = (place + 1) % items.len();
                continue;
            }
            PopupExit::Decided(request) => ActRequest { caller: person.session.caller(), ..*request },
        };
        tell(&once!(person.session, repository.act(request))?.text).await?;
        person.read_jobs().await?;
        items = open_decisions(person).await?;
        items.retain(|next| follows(next, &item));
        // Its job may have another question.
        items.sort_by_key(|next| next.id() != item.id());
        place = 0;
        if !items.is_empty() {
            tokio::time::sleep(PAUSE).await;
            popup::forget_keys()?;
        }
    }
    Ok(())
}

/// Whether the popup goes on to `next` after `decided`. The same job comes again only with another dialog.
/// Finished work is not urgent, so it comes up only if what was decided was finished work too.
fn follows(next: &AttentionItem, decided: &AttentionItem) -> bool {
    let is_same = next.id() == decided.id() && next.dialog.is_none();
    !is_same && (next.status() != Status::Done || decided.status() == Status::Done)
}

async fn ask(person: &Person, item: &AttentionItem, position: (usize, usize)) -> CliResult<PopupExit> {
    let job = person.job(&item.job_id);
    let has_pane = job.is_some_and(|job| !job.pane_id.is_empty());
    let choices = choices(item);
    let question = item.dialog.as_ref().zip(item.actions.iter().find(|action| action.kind() == Kind::Answer));
    let decided = |action: &Action, text: String, options: &BTreeSet<u32>| {
        let options = options.iter().copied().collect();
        PopupExit::Decided(Box::new(ActRequest { text, options, ..action.to_request(&item.repository) }))
    };
    let mut chosen = BTreeSet::new();
    let mut top = 0_usize;
    loop {
        let keys = [option_keys(item, &chosen), choice_keys(&choices)];
        let legend = view::paragraphs([view::lines(keys), other_keys(has_pane, position)]);
        let has_more = popup::draw(&evidence(item, job), top, &legend)?;
        // While tmux shows a message it does not redraw, and the next key would answer something unseen.
        tmux(["refresh-client", "-t", &person.client]).await?;
        let key = match popup::read_key().await? {
            Key::Escape | Key::CtrlC | Key::Char('q') => return Ok(PopupExit::Closed),
            Key::Enter if job.is_some() => return Ok(PopupExit::ForItsPane),
            Key::Tab => return Ok(PopupExit::Passed),
            Key::ArrowDown => 'j',
            Key::ArrowUp => 'k',
            Key::Char(key) => key,
            _ => continue,
        };
        match (key, question, choices.iter().find(|choice| choice.key == key)) {
            ('j', ..) => top += usize::from(has_more),
            ('k', ..) => top = top.saturating_sub(1),
            (_, _, Some(Choice { action, prompt: None, .. })) => {
                return Ok(decided(action, String::new(), &chosen));
            }
            (_, _, Some(Choice { action, prompt: Some(prompt), .. })) => {
                let text = popup::read_line(&format!("{prompt} (Enter alone goes back):")).await?;
                if !text.trim().is_empty() {
                    return Ok(decided(action, text, &chosen));
                }
            }
            ('y', Some((_, answer)), _) if !chosen.is_empty() => {
                return Ok(decided(answer, String::new(), &chosen));
            }
            (_, Some((dialog, answer)), _) => {
                let offered = 1..=dialog.options.len();
                let Some(number) = key.to_digit(10).filter(|number| offered.contains(&(*number as usize)))
                else {
                    continue;
                };
                if !chosen.remove(&number) {
                    chosen.insert(number);
                }
                if !dialog.multiple {
                    return Ok(decided(answer, String::new(), &chosen));
                }
            }
            _ => {}
        }
    }
}

fn evidence(item: &AttentionItem, job: Option<&Job>) -> String {
    let findings = match (&item.dialog, job) {
        (Some(dialog), _) => view::decision::dialog(dialog),
        (_, Some(Job { checkpoint: Some(checkpoint), .. })) => view::decision::findings(checkpoint),
        (_, Some(job)) if !job.commit.is_empty() || !job.concerns.is_empty() => {
            let facts = Facts::default()
                .with("commit", view::commit(&job.commit))
                .with("uncommitted", job.uncommitted());
            view::lines([view::block(&item.reason, "  "), facts.to_string(), view::concerns(&job.concerns)])
        }
        _ => view::block(&item.reason, "  "),
    };
    view::paragraphs([view::decision::heading(item, true), findings])
}

fn key_line(key: impl std::fmt::Display, meaning: &str) -> String {
    format!("  {}  {}", style(key).bold(), view::line(meaning))
}

fn option_keys(item: &AttentionItem, chosen: &BTreeSet<u32>) -> String {
    let Some(dialog) = item.dialog.as_ref().filter(|dialog| !dialog.options.is_empty()) else {
        return String::new();
    };
    let digits = format!("1-{}", dialog.options.len().min(9));
    if !dialog.multiple {
        return key_line(digits, "Answer with that option");
    }
    let numbers: Vec<_> = chosen.iter().map(u32::to_string).collect();
    let submit =
        (!chosen.is_empty()).then(|| key_line('y', &format!("Answer with {}", text::list(&numbers))));
    view::lines([key_line(digits, "Choose that option, or take it back"), submit.unwrap_or_default()])
}

fn choice_keys(choices: &[Choice]) -> String {
    view::lines(
        choices.iter().map(|choice| key_line(choice.key, choice.prompt.unwrap_or(&choice.action.command))),
    )
}

fn other_keys(has_pane: bool, (place, count): (usize, usize)) -> String {
    let others = [
        has_pane.then(|| "Enter: go to its pane".to_owned()),
        (count > 1).then(|| format!("Tab: next ({place} of {count})")),
        Some("Esc: close".to_owned()),
    ];
    style(view::joined(others.into_iter().flatten(), "   ")).dim().to_string()
}
