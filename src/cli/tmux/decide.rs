//! The approve key's popup: one open decision at a time, with its evidence in view and a key for
//! each of the actions that the daemon says would decide it.

use console::{Key, Term, measure_text_width, style};

use super::{Person, navigate, tell};
use crate::{
    cli::{
        outcome::Outcome,
        output,
        session::{once, persist},
        view::{self, Facts},
    },
    proto::{ActRequest, Action, AttentionItem, Job, ListAttentionRequest, action_kind::Enum as Kind},
};

struct Choice<'a> {
    key: char,
    action: &'a Action,
}

/// Most urgent first, but that of the pane in view before all.
pub async fn open_decisions(person: &Person) -> Outcome<Vec<AttentionItem>> {
    let mut items = persist!(person.session, agents.list_attention(ListAttentionRequest::default()))?.items;
    // Finished work stops calling for attention once it has been seen, but still waits to land.
    let finished = person.jobs.iter().filter_map(ready_to_land);
    let unlisted: Vec<_> =
        finished.filter(|new| items.iter().all(|item| item.job_id != new.job_id)).collect();
    items.extend(unlisted);
    items.retain(|item| !choices(item).is_empty());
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
        reason: "completed, and not yet landed".to_owned(),
        since: job.state_since,
        actions: vec![land.clone()],
        repository: job.repository.clone(),
        ..AttentionItem::default()
    })
}

/// The actions that one key press can decide. What the others show is in the evidence.
fn choices(item: &AttentionItem) -> Vec<Choice<'_>> {
    let mut digits = '1'..='9';
    let choice = |action| {
        let key = match Action::kind(action) {
            Kind::Allow => 'y',
            Kind::Deny => 'n',
            Kind::Seen | Kind::Cleanup => return None,
            _ if action.read_only || action.needs_text => return None,
            _ => digits.next()?,
        };
        Some(Choice { key, action })
    };
    item.actions.iter().filter_map(choice).collect()
}

pub async fn run(person: &Person) -> Outcome<()> {
    let (items, term) = (open_decisions(person).await?, Term::stdout());
    for (place, item) in items.iter().enumerate().cycle() {
        let job = person.job(&item.job_id);
        let choices = choices(item);
        let keys = legend(&choices, job.is_some_and(|job| !job.pane_id.is_empty()), (place + 1, items.len()));
        term.clear_screen()?;
        output::write(&format!("{}\n\n{keys}", clip(&evidence(item, job), &keys, term.size())))?;
        let chosen = loop {
            match (read_key(term.clone()).await?, job) {
                (Key::Escape | Key::CtrlC | Key::Char('q'), _) => return Ok(()),
                (Key::Enter, Some(job)) => return navigate::go_to(person, job).await,
                (Key::Tab, _) => break None,
                (Key::Char(key), _) if choices.iter().any(|choice| choice.key == key) => {
                    break choices.into_iter().find(|choice| choice.key == key);
                }
                _ => {}
            }
        };
        if let Some(Choice { action, .. }) = chosen {
            let request = ActRequest {
                dir: item.repository.clone(),
                caller: person.session.client.caller(),
                action: Some(action.clone()),
                text: String::new(),
            };
            output::write("\n\n")?;
            let done = once!(person.session, repository.act(request))?;
            return tell(&done.text).await;
        }
    }
    Ok(())
}

fn evidence(item: &AttentionItem, job: Option<&Job>) -> String {
    let findings = match job {
        Some(job) if !job.permission_request.is_empty() => view::block(&job.permission_request, "  "),
        Some(Job { checkpoint: Some(checkpoint), .. }) => view::decision::findings(checkpoint),
        Some(job) if !job.commit.is_empty() || !job.concerns.is_empty() => {
            let facts = Facts::default()
                .with("commit", view::commit(&job.commit))
                .with("uncommitted", job.uncommitted());
            view::lines([view::block(&item.reason, "  "), facts.to_string(), view::concerns(&job.concerns)])
        }
        _ => view::block(&item.reason, "  "),
    };
    view::paragraphs([view::decision::heading(item, true), findings])
}

fn legend(choices: &[Choice], has_pane: bool, (place, count): (usize, usize)) -> String {
    let keys = choices
        .iter()
        .map(|choice| format!("  {}  {}", style(choice.key).bold(), view::line(&choice.action.command)));
    let others = [
        has_pane.then(|| "Enter: go to its pane".to_owned()),
        (count > 1).then(|| format!("Tab: next ({place} of {count})")),
        Some("Esc: close".to_owned()),
    ];
    view::paragraphs([
        view::lines(keys),
        style(view::joined(others.into_iter().flatten(), "   ")).dim().to_string(),
    ])
}

/// As much of the text as fits above the legend. If that is not all, it says so.
fn clip(text: &str, legend: &str, (rows, columns): (u16, u16)) -> String {
    let (rows, columns) = (usize::from(rows), usize::from(columns).max(1));
    let height = |line: &str| measure_text_width(&line.replace('\t', "        ")).div_ceil(columns).max(1);
    let mut room = rows.saturating_sub(legend.lines().map(height).sum::<usize>() + 2);
    let mut shown = Vec::new();
    for line in text.lines() {
        if height(line) > room {
            shown.push(console::truncate_str(line, room * columns, "").into_owned());
            shown.push(style("… there is more than fits here").yellow().bold().to_string());
            break;
        }
        room -= height(line);
        shown.push(line.to_owned());
    }
    shown.join("\n")
}

pub async fn read_key(term: Term) -> Outcome<Key> {
    Ok(tokio::task::spawn_blocking(move || term.read_key_raw()).await.map_err(std::io::Error::from)??)
}
