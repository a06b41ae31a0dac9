//! `mission answer`.

use std::{ffi::OsStr, str::FromStr};

use clap::{
    Args,
    builder::{PossibleValue, StringValueParser, TypedValueParser},
};

use super::{
    complete,
    outcome::{CliResult, Failure},
    output,
    session::Session,
    view::{self, job::name_of},
};
use crate::{
    client::{once, persist},
    proto::{AnswerRequest, ListAttentionRequest, decision::Enum as Decision, job_status},
};

/// Answer what a job's agent asks: a permission request, or a question
#[derive(Args)]
#[command(
    override_usage = "mission answer [OPTIONS] [NAME] <ANSWER>\n       mission answer [NAME] --message <TEXT>",
    after_help = "Examples:
  mission answer api allow
  mission answer api always                      # and do not ask for this again
  mission answer api deny -m 'Use the staging database'
  mission answer api 2                           # a question's second option; 1,3 chooses several
  mission answer api -m 'Neither: keep both'     # in your own words"
)]
pub struct Answer {
    /// The job's name or id. Inside a job's worktree it may be left out
    #[arg(add = complete::jobs())]
    name: Option<String>,
    /// A word for a permission request, or the numbers of a question's options. `mission attention` shows both
    #[arg(value_parser = ChoiceParser)]
    answer: Option<Choice>,
    /// The reason for a denial, or your own answer to a question
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Refuse unless this is still the job's permissionRequest, or its question
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,
}

#[derive(Clone)]
struct Choice {
    decision: Decision,
    options: Vec<u32>,
}

const WORDS: [Decision; 3] = [Decision::Allow, Decision::Always, Decision::Deny];

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(given: &str) -> Result<Self, Self::Err> {
        if let Some(decision) = WORDS.into_iter().find(|word| word.as_str_name() == given) {
            return Ok(Self { decision, options: Vec::new() });
        }
        let options: Result<_, _> = given.split(',').map(|number| number.trim().parse()).collect();
        let options =
            options.map_err(|_| "give allow, always, deny or an option's number; -m takes your own words")?;
        Ok(Self { decision: Decision::Reply, options })
    }
}

/// It takes numbers too, and names the words for the help and for completion.
#[derive(Clone)]
struct ChoiceParser;

impl TypedValueParser for ChoiceParser {
    type Value = Choice;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        given: &OsStr,
    ) -> Result<Choice, clap::Error> {
        StringValueParser::new().try_map(|given| given.parse()).parse_ref(command, arg, given)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(WORDS.iter().map(|word| PossibleValue::new(word.as_str_name()))))
    }
}

pub async fn run(args: Answer, session: &Session) -> CliResult {
    let name = args.name.unwrap_or_default();
    let (name, choice) = match (args.answer, name.parse()) {
        (Some(choice), _) => (name, choice),
        (None, Ok(choice)) => (String::new(), choice),
        _ if args.message.is_some() => (name, Choice { decision: Decision::Reply, options: Vec::new() }),
        (None, Err(advice)) => return Err(Failure::usage(format!("there is no answer\nhint: {advice}"))),
    };
    let request = AnswerRequest {
        name,
        decision: choice.decision.into(),
        options: choice.options,
        text: args.message.unwrap_or_default(),
        request: args.request.unwrap_or_default(),
        ..session.request()
    };
    let reply = once!(session, agents.answer(request))?;
    let exit = session.show(&reply, |reply| match choice.decision {
        Decision::Reply => format!("Answered the question of {}.", name_of(&reply.job)),
        Decision::Deny => format!("Denied the request of {}.", name_of(&reply.job)),
        _ => format!("Allowed the request of {}.", name_of(&reply.job)),
    })?;
    if !session.json
        && let Some(job) = reply.job
    {
        show_next(session, job.repository, &job.id).await?;
    }
    Ok(exit)
}

/// Prints the next job that waits for a person. The answered one comes first, as it may have another question.
async fn show_next(session: &Session, dir: String, answered: &str) -> CliResult<()> {
    let request = ListAttentionRequest { dir, ..Default::default() };
    let items = persist!(session, agents.list_attention(request))?.items;
    let waiting = items.iter().filter(|item| item.status() == job_status::Enum::Waiting);
    if let Some(next) = waiting.min_by_key(|item| item.job_id != answered) {
        output::print(&format!("\n{}", view::decision::item(next, false)))?;
    }
    Ok(())
}
