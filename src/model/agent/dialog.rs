//! A dialog that an agent waits at, and the answers that it takes.

use serde::{Deserialize, Serialize};

use crate::model::{Result, Time, id::stable_hash, refuse, text, words};

words! {
    pub enum DialogKind { Permission, Question, Trust }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialog {
    pub kind: DialogKind,
    /// What it asked when it opened.
    pub text: String,
    pub since: Time,
    pub from_hook: bool,
    pub on_screen: bool,
    pub details: Details,
}

/// What is known of a dialog beside its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// For a request to edit files: the change, as a patch.
    pub diff: String,
    pub always: Option<Always>,
    /// Empty unless the agent's hook waits for the replies.
    pub questions: Vec<Question>,
    /// The replies to the first of the questions. The agent gets them all at once.
    pub replies: Vec<Vec<String>>,
}

/// The agent's offer to stop asking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Always {
    /// What it would no longer ask for.
    pub grants: String,
    /// The key that takes the offer. `None`: its hook does.
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub options: Vec<QuestionOption>,
    /// Several options may be chosen.
    pub multiple: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionOption {
    pub label: String,
    pub description: String,
}

/// What a person says to a dialog.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Allow,
    AllowAlways,
    Deny {
        reason: String,
    },
    /// To one question. The options count from 1.
    Reply {
        options: Vec<u32>,
        own_words: String,
    },
}

/// What closes a dialog.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow,
    AllowAlways,
    Deny {
        reason: String,
    },
    /// One for each question.
    Replies(Vec<Vec<String>>),
}

impl Dialog {
    pub fn new(kind: DialogKind, text: String, since: Time) -> Self {
        Self { kind, text, since, from_hook: false, on_screen: false, details: Details::default() }
    }

    /// Whether both are the same dialog, perhaps at different moments.
    pub fn is(&self, other: &Self) -> bool {
        // Where the text is read from the screen, it grows by the keys that the agent echoes.
        let has_grown = self.text.starts_with(&other.text) || other.text.starts_with(&self.text);
        self.since == other.since && (self.text == other.text || has_grown && !self.from_hook)
    }

    /// The first question that has no reply.
    pub fn question(&self) -> Option<&Question> {
        self.details.questions.get(self.details.replies.len())
    }

    /// How many questions follow that one.
    pub fn questions_left(&self) -> usize {
        self.details.questions.len().saturating_sub(self.details.replies.len() + 1)
    }

    /// What it asks now.
    pub fn prompt(&self) -> &str {
        self.question().map_or(&self.text, |question| &question.text)
    }

    /// Tells what it asks now from any other request. Two edits of one file differ only in their diffs.
    pub fn request(&self) -> String {
        match self.details.diff.as_str() {
            "" => self.prompt().to_owned(),
            diff => format!("{} [{:016x}]", self.prompt(), stable_hash(diff.as_bytes())),
        }
    }
}

impl Question {
    /// The labels of the chosen options, and then the person's own words.
    pub fn reply(&self, options: &[u32], own_words: &str) -> Result<Vec<String>> {
        let mut reply = Vec::new();
        for &number in options {
            let Some(option) = (number as usize).checked_sub(1).and_then(|index| self.options.get(index))
            else {
                let known = text::count(self.options.len(), "option");
                refuse!(BadRequest, "the question has {known}, and no option {number}");
            };
            if !reply.contains(&option.label) {
                reply.push(option.label.clone());
            }
        }
        if reply.len() > 1 && !self.multiple {
            refuse!(BadRequest, "the question takes only one option");
        }
        if !own_words.trim().is_empty() {
            reply.push(own_words.trim().to_owned());
        }
        if reply.is_empty() {
            refuse!(BadRequest, "an answer to a question needs an option, or words of your own");
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question(text: &str, multiple: bool) -> Question {
        let option = |label: &str| QuestionOption { label: label.into(), description: String::new() };
        Question { text: text.into(), options: vec![option("Red"), option("Blue")], multiple }
    }

    #[test]
    fn a_reply_is_the_chosen_labels_and_then_the_persons_own_words() {
        assert_eq!(question("", true).reply(&[2, 1, 2], " or green ").unwrap(), ["Blue", "Red", "or green"]);
        assert_eq!(question("", false).reply(&[], "green").unwrap(), ["green"]);
    }

    #[test]
    fn a_reply_that_the_question_does_not_offer_is_refused() {
        for (options, cause) in [
            (&[0][..], "no option 0"),
            (&[3], "no option 3"),
            (&[1, 2], "only one"),
            (&[], "needs an option"),
        ] {
            let error = question("", false).reply(options, " ").unwrap_err();
            assert!(error.message.contains(cause), "{options:?}: {error}");
        }
    }

    #[test]
    fn questions_are_asked_one_at_a_time() {
        let mut dialog = Dialog::new(DialogKind::Question, "Colour?".into(), Time(0));
        dialog.details.questions = vec![question("Colour?", false), question("Trim?", false)];
        assert_eq!((dialog.prompt(), dialog.questions_left()), ("Colour?", 1));
        dialog.details.replies.push(vec!["Red".into()]);
        assert_eq!((dialog.prompt(), dialog.questions_left()), ("Trim?", 0));
    }

    #[test]
    fn two_edits_of_one_file_are_different_requests() {
        let request = |diff: &str| {
            let mut dialog = Dialog::new(DialogKind::Permission, "Edit: a.rs".into(), Time(0));
            dialog.details.diff = diff.into();
            dialog.request()
        };
        assert_ne!(request("+one"), request("+two"));
    }
}
