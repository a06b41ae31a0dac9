//! Screen rules: what a pane's text, title and status sequences say about its agent.

use regex::{RegexBuilder, RegexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dialog::Always;
use crate::model::{Context, DialogKind, Look, Reason, Result, text, words};

/// Dialogs sit in this many lines at the bottom of the screen.
const DIALOG_LINES: usize = 14;

words! {
    pub enum RuleState { Idle, Working, Blocked, Failed }
}

words! {
    #[derive(Default)]
    pub enum Region {
        /// The terminal's title.
        Title,
        /// The last OSC 9;4, such as `4;1;-1`.
        Progress,
        /// The last OSC 7501, such as `state=idle:app=codex`.
        Status,
        /// The visible text, or its last `lines` lines that are not blank.
        #[default]
        Screen,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub state: RuleState,
    #[serde(default)]
    pub region: Region,
    /// Look only at this many of the screen's last lines that are not blank.
    pub lines: Option<usize>,
    /// Regular expressions that must all match. `^` and `$` match at each line.
    #[serde(rename = "match")]
    pub all: Vec<String>,
    /// Regular expressions of which none may match.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// Among matching rules the highest wins.
    #[serde(default)]
    pub priority: i32,
    /// With `blocked`: what kind of dialog it is. Only `permission` can be answered.
    pub dialog: Option<DialogKind>,
    /// With `blocked`: what to tell the person, in place of the dialog's text.
    pub advice: Option<String>,
    /// With `failed`: the error is in a numbered menu, and this is the label of the choice that ends the turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choose: Option<String>,
    /// With a permission request in a numbered menu: how the label of the choice that stops the asking begins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub always: Vec<String>,
}

/// All that a pane shows and has said of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub screen: String,
    pub title: String,
    pub progress: String,
    pub status: String,
}

impl Evidence {
    fn last_lines(&self, lines: usize) -> String {
        let filled: Vec<_> = self.screen.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        filled[filled.len().saturating_sub(lines)..].join("\n")
    }

    fn dialog_text(&self) -> String {
        unframed(&self.last_lines(DIALOG_LINES))
    }

    fn region(&self, rule: &Rule) -> String {
        match rule.region {
            Region::Title => self.title.trim().to_owned(),
            Region::Progress => self.progress.clone(),
            Region::Status => self.status.clone(),
            Region::Screen => self.last_lines(rule.lines.unwrap_or(usize::MAX)),
        }
    }

    /// What the rule's first pattern matches, or its group `error` if it has one.
    fn error_text(&self, rule: &Rule) -> Option<String> {
        let pattern = RegexBuilder::new(rule.all.first()?).multi_line(true).build().ok()?;
        let region = self.region(rule);
        let found = pattern.captures(&region)?;
        Some(unframed(found.name("error").or(found.get(0))?.as_str()))
    }

    /// The number before this label in a menu.
    fn key_for(&self, label: &str) -> Option<String> {
        let (before, _) = self.screen.rsplit_once(&format!(". {label}"))?;
        before.chars().next_back().filter(char::is_ascii_digit).map(String::from)
    }

    /// The choice in the open dialog's menu that begins with this label.
    fn always_choice(&self, label: &str) -> Option<Always> {
        let dialog = self.last_lines(DIALOG_LINES);
        let start = dialog.rfind(&format!(". {label}"))? + ". ".len();
        let line = dialog[start..].lines().next()?;
        Some(Always { grants: unframed(line), key: Some(self.key_for(label)?) })
    }
}

fn unframed(text: &str) -> String {
    let is_frame = |c: &char| ('\u{2500}'..='\u{259f}').contains(c);
    text::one_line(&text.chars().filter(|c| !is_frame(c)).collect::<String>(), 600)
}

pub struct Rules(Vec<(Rule, RegexSet, RegexSet)>);

impl Rules {
    pub fn compile(rules: &[Rule]) -> Result<Self> {
        let compile = |rule: &Rule| {
            let set = |patterns: &[String]| {
                let built = regex::RegexSetBuilder::new(patterns).multi_line(true).build();
                built.or_fail(Reason::BadConfig, format!("rule {:?}", rule.id))
            };
            Ok((rule.clone(), set(&rule.all)?, set(&rule.exclude)?))
        };
        rules.iter().map(compile).collect::<Result<_>>().map(Self)
    }

    /// Every rule, and whether it matches.
    pub fn results(&self, evidence: &Evidence) -> impl Iterator<Item = (&Rule, bool)> {
        self.0.iter().map(|(rule, all, exclude)| {
            let text = evidence.region(rule);
            (rule, !text.is_empty() && all.matches(&text).matched_all() && !exclude.is_match(&text))
        })
    }

    /// At equal priority the order is failed, blocked, working, idle.
    pub fn winner(&self, evidence: &Evidence) -> Option<&Rule> {
        let matching = self.results(evidence).filter(|(_, matched)| *matched).map(|(rule, _)| rule);
        matching.max_by_key(|rule| (rule.priority, rule.state))
    }

    pub fn look(&self, evidence: &Evidence) -> Look {
        let Some(rule) = self.winner(evidence) else { return Look::Unclear };
        match rule.state {
            RuleState::Idle => Look::Idle,
            RuleState::Working => Look::Working,
            RuleState::Failed => Look::Failed {
                error: evidence.error_text(rule).unwrap_or_default(),
                menu_key: rule.choose.as_ref().and_then(|label| evidence.key_for(label)),
            },
            RuleState::Blocked => Look::Dialog {
                kind: rule.dialog.unwrap_or(DialogKind::Permission),
                text: rule.advice.clone().unwrap_or_else(|| evidence.dialog_text()),
                always: rule.always.iter().find_map(|label| evidence.always_choice(label)),
            },
        }
    }
}
