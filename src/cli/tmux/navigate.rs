//! Moving a person between panes: the jump, the way back, and the job menu.

use console::{Alignment, measure_text_width, pad_str, truncate_str};

use super::{
    person::Person,
    server::{literal, option, set_option, tmux},
};
use crate::{
    cli::{
        outcome::{CliResult, Failure},
        view,
    },
    client::persist,
    model::text,
    proto::{Job, JobRequest, ListAttentionRequest},
};

/// tmux refuses a command of over 16 KiB.
const MAX_ENTRIES: usize = 30;
const MAX_WIDTH: usize = 100;

/// The jobs that need a person and have a pane, most urgent first.
async fn urgent(person: &Person) -> CliResult<Vec<&Job>> {
    let items = persist!(person.session, agents.list_attention(ListAttentionRequest::default()))?.items;
    Ok(items.iter().filter_map(|item| person.job(&item.job_id)).filter(|job| person.can_see(job)).collect())
}

/// The panes in which an agent that a person started by hand is waiting.
async fn waiting_by_hand() -> CliResult<Vec<String>> {
    let format = "#{?#{&&:#{E:@mission-has-agent},#{==:#{@mission-state},waiting}},#{pane_id},}";
    let mut panes = Vec::new();
    // A window that is linked into several sessions is listed once for each.
    for pane in tmux(["list-panes", "-a", "-F", format]).await?.split_whitespace().map(str::to_owned) {
        if !panes.contains(&pane) {
            panes.push(pane);
        }
    }
    Ok(panes)
}

/// Goes to the pane that most needs a person, or from such a pane to the next.
pub async fn jump(person: &Person) -> CliResult<()> {
    let (waiting, others): (Vec<_>, Vec<_>) =
        urgent(person).await?.into_iter().partition(|job| job.status().needs_a_person());
    let pane_of = |job: &Job| job.pane_id.clone();
    let mut panes: Vec<_> = waiting.into_iter().map(pane_of).collect();
    panes.extend(waiting_by_hand().await?);
    panes.extend(others.into_iter().map(pane_of));
    let next = panes.iter().position(|pane| *pane == person.pane).map_or(0, |here| here + 1);
    let Some(pane) = panes.get(next).or(panes.first()) else { return Err(Failure::new("no job needs you")) };
    if *pane == person.pane {
        return Err(Failure::new("no other job needs you"));
    }
    match person.job_in(pane) {
        Some(job) => go_to(person, job).await,
        None => leave_for(person, pane).await,
    }
}

pub async fn choose(person: &Person, id: &str) -> CliResult<()> {
    go_to(person, person.job(id).ok_or_else(|| Failure::new("that job has been cleaned up"))?).await
}

async fn go_to(person: &Person, job: &Job) -> CliResult<()> {
    // The daemon refuses if the pane is gone.
    let request = JobRequest { dir: job.repository.clone(), ..person.session.job(job.id.clone()) };
    let reply = persist!(person.session, jobs.attach(request))?;
    if !person.can_see(job) {
        return Err(Failure::new(format!("{} is on another tmux server: {}", job.name, reply.command)));
    }
    leave_for(person, &reply.pane_id).await
}

async fn leave_for(person: &Person, pane: &str) -> CliResult<()> {
    set_origin(&person.client, &person.pane).await?;
    switch(person, pane).await
}

/// Records the way back before `mission attach` jumps. tmux picks the client here as it does for `switch-client`.
pub async fn remember_origin() -> CliResult<()> {
    let here = tmux(["display-message", "-p", "#{pane_id} #{client_name}"]).await?;
    match here.split_once(' ') {
        Some((pane, client)) if !client.is_empty() => set_origin(client, pane).await,
        _ => Ok(()),
    }
}

/// Records the pane to go back to. A jump from one job's pane to another keeps the first origin.
async fn set_origin(client: &str, pane: &str) -> CliResult<()> {
    let is_at_job = !tmux(["display-message", "-p", "-t", pane, "#{@mission-job}"]).await?.is_empty();
    if is_at_job && !option(&origin(client)).await?.is_empty() {
        return Ok(());
    }
    set_option(&origin(client), pane).await
}

pub async fn back(person: &Person) -> CliResult<()> {
    let pane = option(&origin(&person.client)).await?;
    if pane.is_empty() {
        return Err(Failure::new("there is no jump to go back from"));
    }
    tmux(["set-option", "-gu", &origin(&person.client)]).await?;
    switch(person, &pane).await
}

/// The option that holds the pane that this client jumped from.
fn origin(client: &str) -> String {
    format!("@mission-origin{}", client.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

async fn switch(person: &Person, pane: &str) -> CliResult<()> {
    tmux(["switch-client", "-c", &person.client, "-t", pane]).await.map(drop)
}

pub async fn menu(person: &Person) -> CliResult<()> {
    let mut jobs = urgent(person).await?;
    let mut calm: Vec<_> = person
        .jobs
        .iter()
        .filter(|job| person.can_see(job) && jobs.iter().all(|other| other.id != job.id))
        .collect();
    calm.sort_by_key(|job| job.status);
    jobs.extend(calm);
    if jobs.is_empty() {
        return Err(Failure::new("no job has a pane here"));
    }
    // tmux shows nothing at all of a menu that does not fit.
    let (width, height) = person.size().await?;
    let shown = &jobs[..jobs.len().min(MAX_ENTRIES).min(height.saturating_sub(4))];
    let title = match jobs.len() {
        all if all == shown.len() => " Jobs ".to_owned(),
        all => format!(" {} of {all} jobs; the dashboard has all ", shown.len()),
    };
    let mut args = ["display-menu", "-c", &person.client, "-T", &title].map(String::from).to_vec();
    for (place, (job, label)) in
        shown.iter().zip(labels(shown, width.min(MAX_WIDTH).saturating_sub(10))).enumerate()
    {
        let key = if place < 9 { (place + 1).to_string() } else { String::new() };
        let goto = format!("#{{@mission-command}} tmux goto #{{q:client_name}} {} {}", person.pane, job.id);
        // The menu expands its commands once before run-shell does.
        args.extend([literal(&label), key, format!("run-shell -b '{}'", literal(&goto))]);
    }
    tmux(args.iter().map(String::as_str)).await.map(drop)
}

/// Each starts with the status: an entry that starts with a dash cannot be chosen.
fn labels(jobs: &[&Job], width: usize) -> Vec<String> {
    let several = jobs.iter().any(|job| job.repository != jobs[0].repository);
    let name = |job: &Job| match several {
        true => text::one_line(&format!("{}/{}", view::repository(&job.repository), job.name), 50),
        false => text::one_line(&job.name, 50),
    };
    let names = jobs.iter().map(|job| measure_text_width(&name(job))).max().unwrap_or_default();
    let states = jobs.iter().map(|job| job.status().as_str_name().len()).max().unwrap_or_default();
    let label = |job: &&Job| {
        let name = pad_str(&name(job), names, Alignment::Left, None).into_owned();
        let label = format!("{:<states$}  {name}  {}", job.status().as_str_name(), view::job::note(job));
        truncate_str(label.trim_end(), width, "…").into_owned()
    };
    jobs.iter().map(label).collect()
}
