//! `mission summary`.

use std::time::Duration;

use clap::Args;

use super::{complete, outcome::CliResult, session::Session};
use crate::{client::persist, model::text, proto::SummaryRequest};

/// Tell what needs you, what landed, what did not and why, and what it cost
#[derive(Args)]
#[command(after_help = "Examples:
  mission summary --since 12h
  mission summary --plan search --markdown")]
pub struct Summary {
    /// Leave out jobs that came to rest longer ago. Default: 24h, or with --plan no bound
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// Only this plan's jobs
    #[arg(long, add = complete::plans())]
    plan: Option<String>,
    /// Print Markdown, to paste
    #[arg(long)]
    markdown: bool,
    /// Every repository
    #[arg(long)]
    all: bool,
}

impl Summary {
    pub async fn run(self, session: &Session) -> CliResult {
        let request = SummaryRequest {
            dir: session.scope(self.all),
            since: self.since.map(Into::into),
            plan: self.plan.unwrap_or_default(),
        };
        let reply = persist!(session.client, repository.summary(request))?;
        session.show(&reply, |reply| text::plain(if self.markdown { &reply.markdown } else { &reply.text }))
    }
}
