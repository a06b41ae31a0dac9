//! The approve key's popup: one open decision at a time, with its evidence in view and a key for
//! each of the commands that the daemon says would decide it.

use clap::Parser;
use console::{Key, Term, measure_text_width, style};

use super::{Person, navigate, tell};
use crate::{
    cli::{
        Cli, Command,
        outcome::Outcome,
        output,
        session::{Session, persist},
        view,
    },
    proto::{AttentionItem, Job, ListAttentionRequest, job_state},
};

struct Choice {
    key: char,
    line: String,
    command: Command,
}

/// Most urgent first, but that of the pane in view before all.
pub async fn open_decisions(person: &Person) -> Outcome<Vec<AttentionItem>> {
    let mut items = persist!(person.session, agents.list_attention(ListAttentionRequest::default()))?.items;
    // Finished work stops calling for attention once it has been seen, but still waits to land.
    let finished =
        person.jobs.iter().filter(|job| job.state() == job_state::Enum::Completed && job.plan_id.is_empty());
    let unlisted = finished.filter(|job| items.iter().all(|item| item.job_id != job.id));
    items.extend(unlisted.map(ready_to_land).collect::<Vec<_>>());
    items.retain(|item| !choices(item, person.job(&item.job_id)).is_empty());
    let in_view = person.job_in_view().map(|job| &job.id);
    items.sort_by_key(|item| Some(&item.job_id) != in_view);
    Ok(items)
}

fn ready_to_land(job: &Job) -> AttentionItem {
    AttentionItem {
        job_name: job.name.clone(),
        job_id: job.id.clone(),
        reason: "completed, and not yet landed".to_owned(),
        since: job.state_since,
        next: vec![view::command("land", &job.name).trim_matches('`').to_owned()],
        repository: job.repository.clone(),
        ..AttentionItem::default()
    }
}

/// The commands that change something. Those that only show it are covered by the evidence.
fn choices(item: &AttentionItem, job: Option<&Job>) -> Vec<Choice> {
    let mut digits = '1'..='9';
    let choice = |line: &String| {
        let mut command = Cli::try_parse_from(shlex::split(line)?).ok()?.command;
        let key = match &mut command {
            Command::Answer(answer) => {
                // What is allowed must be what was shown, even if the agent has moved on since.
                answer.request = Some(job?.permission_request.clone());
                if answer.allows() { 'y' } else { 'n' }
            }
            Command::Land(_) | Command::Plan(_) | Command::Resume(_) | Command::Sync(_) => digits.next()?,
            _ => return None,
        };
        Some(Choice { key, line: line.clone(), command })
    };
    item.next.iter().filter_map(choice).collect()
}

pub async fn run(person: &Person) -> Outcome<()> {
    let (items, term) = (open_decisions(person).await?, Term::stdout());
    for (place, item) in items.iter().enumerate().cycle() {
        let job = person.job(&item.job_id);
        let choices = choices(item, job);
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
        if let Some(Choice { line, command, .. }) = chosen {
            let mut client = person.session.client.clone();
            client.dir.clone_from(&item.repository);
            output::write("\n\n")?;
            command.call(&Session { client, json: false }).await?;
            return tell(&format!("ran {}", line.trim_start_matches("mission "))).await;
        }
    }
    Ok(())
}

fn evidence(item: &AttentionItem, job: Option<&Job>) -> String {
    let findings = match job {
        Some(job) if !job.permission_request.is_empty() => view::block(&job.permission_request, "  "),
        Some(Job { checkpoint: Some(checkpoint), .. }) => view::decision::findings(checkpoint),
        _ => view::block(&item.reason, "  "),
    };
    view::paragraphs([view::decision::heading(item, true), findings])
}

fn legend(choices: &[Choice], has_pane: bool, (place, count): (usize, usize)) -> String {
    let keys =
        choices.iter().map(|choice| format!("  {}  {}", style(choice.key).bold(), view::line(&choice.line)));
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
