//! An agent's definition, and the command line that it gives for one run.

pub mod dialog;
pub mod draft;
pub mod fault;
pub mod screen_rules;
pub mod signals;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::{
    screen_rules::{Rule, RuleState},
    signals::Hook,
};
use crate::model::{Error, Reason};

/// Linux refuses one argument over 128 KiB.
pub const MAX_ARGUMENT: usize = 120 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub name: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub prompt_args: Vec<String>,
    pub model_args: Vec<String>,
    pub auto_args: Vec<String>,
    /// Added when `auto_args` are not.
    pub manual_args: Vec<String>,
    /// They take the place of both, and confine it to its own sandbox.
    pub sandbox_args: Vec<String>,
    /// JSON that is merged into `files` in that sandbox.
    pub sandbox_files: BTreeMap<String, String>,
    pub resume_args: Vec<String>,
    /// A resumed session ignores its prompt argument, so the message is typed.
    pub types_on_resume: bool,
    /// A pattern for the screen once that session has loaded. What is typed earlier may miss it.
    pub resumed_when: Option<String>,
    /// Added if the user has told the agent to trust the main checkout.
    pub trusted_args: Vec<String>,
    pub wrap: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Written to the run's own folder.
    pub files: BTreeMap<String, String>,
    pub interactive: bool,
    pub brief: bool,
    /// The agent's hook names, and what each means.
    pub hooks: BTreeMap<String, Hook>,
    /// Its permission hook can wait for an answer while the dialog stays in view.
    pub answers_by_hook: bool,
    pub allow_keys: Vec<String>,
    pub deny_keys: Vec<String>,
    pub interrupt_keys: Vec<String>,
    /// A pattern for the screen while it waits out a limit, and will go on by itself.
    pub waiting_when: Option<String>,
    /// It may drop a turn that fails or is interrupted from its history, with that turn's prompt.
    #[serde(default)]
    pub forgets_cut_turns: bool,
    /// The format of the file that its hooks name as `transcript_path`.
    pub transcript: Option<String>,
    pub rules: Vec<Rule>,
}

/// What varies from run to run.
#[derive(Default)]
pub struct Invocation<'a> {
    pub auto: bool,
    pub sandbox: bool,
    pub trusted: bool,
    /// By placeholder: `prompt`, `promptFile`, `model`, `session`, `dir` and so on.
    pub values: BTreeMap<&'static str, &'a str>,
}

impl Agent {
    /// It tells when its turns begin and end.
    pub fn has_turn_signals(&self) -> bool {
        !self.hooks.is_empty() || !self.rules.is_empty()
    }

    /// Whether its prompt is a shell script, and so must hold no text of others.
    pub fn runs_its_prompt(&self) -> bool {
        let is_shell =
            |program: &str| ["sh", "bash", "zsh"].contains(&program.rsplit('/').next().unwrap_or(program));
        let is_prompt = |word: &str| ["{prompt}", "{promptFile}"].contains(&word);
        match &self.command[..] {
            [shell, script] => is_shell(shell) && is_prompt(script),
            [shell, flag, script] => is_shell(shell) && flag.starts_with('-') && is_prompt(script),
            _ => false,
        }
    }

    pub fn require_reader(&self) -> Result<(), Error> {
        if !self.runs_its_prompt() {
            return Ok(());
        }
        let error = format!("the agent {:?} would run that text as a script", self.name);
        Err(Reason::BadRequest.because(error).hint("choose another with --agent"))
    }

    pub fn takes_prompt_as_argument(&self) -> bool {
        [&self.command, &self.args, &self.prompt_args]
            .into_iter()
            .flatten()
            .any(|arg| arg.contains("{prompt}"))
    }

    /// Whether its transcript or its screen may yet say what an error was.
    pub fn explains_faults(&self) -> bool {
        self.transcript.is_some() || self.rules.iter().any(|rule| rule.state == RuleState::Failed)
    }

    pub fn uses_placeholder(&self, key: &str) -> bool {
        self.templates().any(|template| template.contains(&format!("{{{key}")))
    }

    pub fn passes_flag(&self, flag: &str) -> bool {
        self.templates().any(|template| template.split('=').next() == Some(flag))
    }

    /// Whether its launch wires its hooks to mission. Then the user's own config need not.
    pub fn is_wired_at_launch(&self) -> bool {
        self.templates().any(|template| template.contains("$MISSION_BIN") || template.contains("{mission"))
    }

    /// Every text in which placeholders are filled.
    fn templates(&self) -> impl Iterator<Item = &String> {
        let arguments = [
            &self.wrap,
            &self.command,
            &self.args,
            &self.prompt_args,
            &self.model_args,
            &self.auto_args,
            &self.manual_args,
            &self.sandbox_args,
            &self.resume_args,
            &self.trusted_args,
        ];
        let texts = [&self.env, &self.files, &self.sandbox_files];
        arguments.into_iter().flatten().chain(texts.into_iter().flat_map(BTreeMap::values))
    }

    pub fn argv(&self, invocation: &Invocation) -> Vec<String> {
        let has = |key| invocation.values.get(key).is_some_and(|value| !value.is_empty());
        let parts = [
            (&self.wrap, true),
            (&self.command, true),
            (&self.resume_args, has("session")),
            (&self.args, true),
            (&self.model_args, has("model")),
            (&self.auto_args, invocation.auto && !invocation.sandbox),
            (&self.manual_args, !invocation.auto && !invocation.sandbox),
            (&self.sandbox_args, invocation.sandbox),
            (&self.trusted_args, invocation.trusted),
            (&self.prompt_args, has("prompt")),
        ];
        parts
            .into_iter()
            .filter(|(_, wanted)| *wanted)
            .flat_map(|(args, _)| args)
            .map(|arg| invocation.fill(arg))
            .collect()
    }
}

impl Invocation<'_> {
    /// Replaces `{key}`, and `{key|json}` for use inside a JSON or TOML string, in one pass: a
    /// value that looks like a placeholder stays as it is.
    pub fn fill(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known = piece.split_once('}').and_then(|(key, rest)| {
                let value = self.values.get(key.trim_end_matches("|json"))?;
                Some((key.ends_with("|json"), value, rest))
            });
            match known {
                Some((false, value, rest)) => filled.extend([value, rest]),
                Some((true, value, rest)) => {
                    let quoted = serde_json::Value::from(*value).to_string();
                    filled.extend([&quoted[1..quoted.len() - 1], rest]);
                }
                None => filled.extend(["{", piece]),
            }
        }
        filled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_expanded_again() {
        let values = [("prompt", "say {model} \"x\""), ("model", "m")].into();
        let invocation = Invocation { values, ..Default::default() };
        assert_eq!(invocation.fill("{prompt}|{other}|{model}"), "say {model} \"x\"|{other}|m");
        assert_eq!(invocation.fill(r#"{"p":"{prompt|json}"}"#), r#"{"p":"say {model} \"x\""}"#);
    }
}
