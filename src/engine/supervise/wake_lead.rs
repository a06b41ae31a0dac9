//! Wakes an idle agent when the jobs that it has started finish, or need it.

use std::time::Duration;

use crate::{
    config::{Config, PREFERRED},
    engine::{
        Engine,
        owners::{leads::IdleLead, panes::TYPING},
    },
    model::{
        Activity, Job, QueuedMessage, Result, World,
        agent::{
            draft::is_draft,
            screen_rules::{Evidence, Rules},
        },
        view::news,
    },
    system::clock,
    tmux::Tmux,
};

/// News that comes close together goes in one message.
const GATHERING: Duration = Duration::from_secs(1);
/// Agents take an Enter that follows a paste at once for part of it.
const PAUSE: Duration = Duration::from_millis(500);

pub(in crate::engine) async fn wake_leads(engine: &'static Engine) {
    let leads = &engine.leads;
    let mut changes = engine.state.watch();
    let mut before = engine.state.world();
    loop {
        let world = changes.borrow_and_update().clone();
        if let Err(error) = tell_parents(engine, &before, &world).await {
            tracing::warn!(%error, "could not tell a job of its children");
        }
        before = world;
        let mut is_put_off = false;
        if !leads.with_news(&before).is_empty() {
            clock::sleep(GATHERING).await;
            for lead in leads.with_news(&engine.state.world()) {
                match type_news(engine, &lead).await {
                    Ok(false) => is_put_off = true,
                    // After an error the agent is most likely gone.
                    Ok(true) | Err(_) => leads.mark_woken(lead),
                }
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = leads.went_idle.notified() => {}
            () = clock::sleep(TYPING), if is_put_off => {}
        }
    }
}

/// A lead that is a job itself gets the news as a queued message.
async fn tell_parents(engine: &Engine, before: &World, after: &World) -> Result<()> {
    let is_idle = |job: &Job| job.is_at_work() && job.agent.activity() == Activity::Done;
    if !after.jobs.awake().any(is_idle) {
        return Ok(());
    }
    for child in after.jobs.values() {
        let Some(parent) = child.spec.lineage.as_ref().and_then(|lineage| after.jobs.get(&lineage.parent))
        else {
            continue;
        };
        if !is_idle(parent) {
            continue;
        }
        let known = before.jobs.get(&child.id).and_then(|old| before.news_of(old));
        if let Some(item) = after.news_of(child).filter(|item| known.as_ref() != Some(item)) {
            let message = QueuedMessage::automatic(news::message(&[item]));
            engine.state.edit_job(parent.id, |parent| parent.agent.tell(message)).await?;
        }
    }
    Ok(())
}

/// False if a person is using the pane, or it shows a dialog.
async fn type_news(engine: &Engine, lead: &IdleLead) -> Result<bool> {
    let Some(pane) = &lead.pane.beside else { return Ok(true) };
    let tmux = Tmux::new(&lead.pane.socket, engine.environments.own());
    let program = &lead.program;
    let is_in_use = tmux.viewers(pane).await?.iter().any(|idle| *idle < TYPING);
    if is_in_use
        || is_draft(&tmux.text_before_cursor(pane, program).await?)
        || shows_dialog(tmux.visible_text(pane, program).await?)?
    {
        return Ok(false);
    }
    tmux.paste(pane, program, &news::message(&lead.news)).await?;
    clock::sleep(PAUSE).await;
    if !shows_dialog(tmux.visible_text(pane, program).await?)? {
        tmux.press(pane, program, &["Enter".to_owned()]).await?;
    }
    Ok(true)
}

/// A lead's hooks do not say which agent it is, so the rules of all are asked.
fn shows_dialog(screen: String) -> Result<bool> {
    let evidence = Evidence { screen, ..Evidence::default() };
    for name in PREFERRED.iter() {
        if Rules::compile(&Config::default().agent(name)?.rules)?.look(&evidence).takes_keys() {
            return Ok(true);
        }
    }
    Ok(false)
}
