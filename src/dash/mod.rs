//! The dashboard: one loop that owns the state, takes keys and news, and draws.
//!
//! `app` and `view` do no I/O and read no clock. `feed` reads from the daemon, `action` asks things of it.

mod action;
mod app;
mod dialog;
mod feed;
mod field;
mod form;
mod graph;
mod keys;
mod look;
mod offer;
mod offer_many;
mod preview;
mod program;
mod query;
mod replies;
mod review;
mod rows;
mod sizes;
mod snapshot;
mod terminal;
#[cfg(test)]
mod tests;
mod view;

use std::{io, time::SystemTime};

use futures::{StreamExt, stream::FuturesUnordered};

use self::{
    action::{Effect, Request, Response},
    app::App,
    dialog::Dialog,
    form::Form,
    program::Purpose,
    terminal::Terminal,
};
use crate::client::{self, Client};

/// Shows the client's repository, or with `all`, or outside any, every repository.
pub async fn run(client: Client, all: bool) -> io::Result<()> {
    let here = match feed::check_repository(&client).await {
        Ok(()) => Some(client.dir.clone()),
        Err(status) if all || client::reason(&status).as_deref() == Some("NOT_A_REPOSITORY") => None,
        Err(status) => return Err(io::Error::other(status.message().to_owned())),
    };
    // tmux gives a popup no pane, and a popup would hide the pane that we jump to.
    let in_popup = !client.caller.tmux_socket.is_empty() && client.caller.tmux_pane.is_empty();
    let mut app = App::new(here, all, SystemTime::now());
    let mut terminal = Terminal::open()?;
    let mut updates = feed::Feed::new(feed::updates);
    let mut previews = feed::Feed::new(feed::preview);
    let mut measuring = FuturesUnordered::new();
    let mut actions = FuturesUnordered::new();
    actions.push(Request::Choices { dir: client.dir.clone() }.perform(client.clone()));

    loop {
        app.advance(SystemTime::now());
        let visible = terminal.draw(|frame| view::draw(frame, &app))?;
        updates.follow(&client, Some(app.scope().to_owned()));
        previews.follow(&client, app.preview.source.clone());
        // One at a time, as each has git read a whole worktree.
        if measuring.is_empty() {
            let stale = app.sizes.stale(visible.into_iter(), app.now);
            measuring.extend(stale.map(|job| feed::measure(client.clone(), job.clone())));
        }
        tokio::select! {
            input = terminal.next() => match input?.map_or(Some(Effect::Close), |input| app.input(input)) {
                Some(Effect::Close) => break,
                Some(Effect::Perform(action)) => actions.push(action.perform(client.clone())),
                Some(Effect::Edit) => if let Some(Dialog::Form(form)) = &mut app.dialog {
                    terminal.edit(form).await?;
                },
                None => {}
            },
            update = updates.next() => app.receive(update),
            content = previews.next() => app.preview.content = content,
            Some((job, size)) = measuring.next() => app.sizes.record(&job, size, app.now),
            Some(finished) = actions.next() => match &finished.result {
                Ok(Response::Run(program)) if program.purpose == Purpose::OpenWindow => match program.run().await {
                    Ok(()) => app.remark("It runs in a new window".into()),
                    Err(why) => app.complain(why),
                },
                Ok(Response::Run(program)) => match terminal.lend(program).await? {
                    Ok(()) if in_popup && program.purpose == Purpose::Jump => break,
                    Ok(()) => app.toast = None,
                    Err(why) => app.complain(why),
                },
                _ => app.finish(finished),
            },
            () = tokio::time::sleep(app.until_stale()) => {}
        }
    }

    // Requests that are still under way finish first, and their failures become the error.
    drop(terminal);
    let asked_for =
        actions.filter(|finished| std::future::ready(!matches!(finished.action, Request::Choices { .. })));
    let failures: Vec<_> = asked_for.filter_map(async |finished| finished.result.err()).collect().await;
    if failures.is_empty() { Ok(()) } else { Err(io::Error::other(failures.join("\n"))) }
}

/// The new-job form alone, on the whole terminal. Says what was launched, unless the form was left.
pub async fn new_job(client: Client) -> io::Result<Option<String>> {
    feed::check_repository(&client).await.map_err(|status| io::Error::other(status.message().to_owned()))?;
    let mut form = Form::new_job(client.dir.clone());
    let mut terminal = Terminal::open()?;
    let mut actions = FuturesUnordered::new();
    actions.push(Request::Choices { dir: client.dir.clone() }.perform(client.clone()));
    loop {
        terminal.draw(|frame| view::form::draw(frame, frame.area(), &form))?;
        tokio::select! {
            input = terminal.next() => match input?.map_or(Some(Effect::Close), |input| form.input(input)) {
                None => {}
                Some(Effect::Close) => return Ok(None),
                Some(Effect::Edit) => terminal.edit(&mut form).await?,
                Some(Effect::Perform(action)) => actions.push(action.perform(client.clone())),
            },
            Some(finished) = actions.next() => match finished.result {
                Ok(Response::Launched { said, .. }) => return Ok(Some(said)),
                Ok(Response::Choices(choices)) => form.offer(choices),
                Ok(_) => {}
                Err(why) => form.refused(why),
            },
        }
    }
}
