//! How the daemon's replies to what a person asked change the dashboard, and what it then says.

use std::time::Duration;

use ratatui::style::Color;

use super::{
    action::{Finished, Request, Response},
    app::{App, Toast},
    dialog::Dialog,
    keys::Intent,
    offer::{self, Offer},
    review::ReviewPage,
    rows::Row,
};
use crate::{
    model::text,
    proto::{Job, action_kind, job_status},
};

const TOAST_LIFE: Duration = Duration::from_secs(6);

impl App {
    pub fn finish(&mut self, Finished { action, result }: Finished) {
        if let Request::Choices { .. } = action {
            return self.take_choices(result);
        }
        self.toast = None;
        if let Some(Dialog::Form(form)) = &mut self.dialog
            && form.submitted == Some(action)
        {
            if let Err(why) = result {
                return form.refused(why);
            }
            self.dialog = None;
        }
        match result {
            Ok(Response::Said(said)) => self.say("✓", Color::Green, said),
            Ok(Response::Launched { job, said }) => {
                self.say("✓", Color::Green, text::capitalised(&said));
                // The reply may come before the stream has told of the new job.
                self.chosen = job.id.clone();
                if self.snapshot.jobs.iter().all(|known| known.id != job.id) {
                    self.snapshot.jobs.push(job.into());
                }
                self.arrange();
            }
            Ok(Response::Answered { job, said }) => {
                self.say("✓", Color::Green, said);
                self.go_on_after(&job);
            }
            Ok(Response::Trash { dir, entries }) => {
                _ = self.dialog.get_or_insert(Dialog::Trash { dir, entries, selected: 0 })
            }
            Ok(Response::Summary(text)) => {
                self.dialog.get_or_insert(Dialog::tell("Summary", Color::Blue, text));
            }
            Ok(Response::Review(review)) => self.review = Some(ReviewPage::new(*review)),
            Ok(Response::Comments(comments)) => {
                if let Some(page) = &mut self.review {
                    page.set_comments(comments);
                }
            }
            Ok(Response::Reviewed { said, is_held }) => {
                self.review = None;
                if is_held { self.complain(said) } else { self.say("✓", Color::Green, said) }
            }
            Ok(Response::Run(_) | Response::Choices(_)) => {}
            Err(why) => self.complain(why),
        }
    }

    /// The dashboard fetches the choices by itself, so a failure gets a toast and no dialog.
    fn take_choices(&mut self, result: Result<Response, String>) {
        match result {
            Ok(Response::Choices(choices)) => {
                self.own_keys = choices.dashboard_keys.clone();
                if let Some(Dialog::Form(form)) = &mut self.dialog {
                    form.offer(choices);
                }
            }
            Ok(_) => {}
            Err(why) => self.say("✗", Color::Red, why),
        }
    }

    /// Asks the job's next question, or else selects the next job that waits.
    fn go_on_after(&mut self, answered: &Job) {
        let has_question = answered.actions.iter().any(|action| action.kind() == action_kind::Enum::Answer);
        if has_question && let Offer::Ask(dialog) = offer::for_job(Intent::Answer, answered, &self.snapshot) {
            self.dialog.get_or_insert(dialog);
            return;
        }
        let waits = |job: &&Job| job.status() == job_status::Enum::Waiting && job.id != answered.id;
        if let Some(next) = self.rows.iter().filter_map(Row::job).find(waits) {
            self.chosen = next.id.clone();
            self.arrange();
        }
    }

    /// An error has its remedy below it, and so gets a dialog, unless that would replace another.
    pub fn complain(&mut self, why: String) {
        self.toast = None;
        match self.dialog {
            Some(_) => self.say("✗", Color::Red, why),
            None => self.dialog = Some(Dialog::tell("That did not work", Color::Red, why)),
        }
    }

    pub fn remark(&mut self, text: String) {
        self.say("›", Color::Blue, text);
    }

    fn say(&mut self, symbol: &'static str, colour: Color, text: String) {
        self.toast = Some(Toast { text, symbol, colour, until: self.now + TOAST_LIFE });
    }
}
