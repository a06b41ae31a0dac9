//! A permission hook: what it tells of its dialog, and the output that answers it.

use std::path::Path;

use serde_json::{Value, json};

use super::hook::{Payload, list, shown};
use crate::model::{
    agent::dialog::{Always, Decision, Details, Question, QuestionOption},
    text,
};

const MAX_DIFF: usize = 64 << 10;

/// A larger file is not read, and its edit is shown without the lines around it.
const MAX_FILE: u64 = 4 << 20;

impl Payload {
    /// `waits` says that the hook waits for a decision. It blocks, as it may read the file to be edited.
    pub fn dialog_details(&self, waits: bool) -> Details {
        let details = Details {
            diff: self.diff().map(|diff| bounded(&diff)).unwrap_or_default(),
            ..Details::default()
        };
        if !waits {
            return details;
        }
        let grants: Vec<_> = self.grants().map(|(_, description)| description).collect();
        let always = (!grants.is_empty()).then(|| Always { grants: shown(&grants.join("; ")), key: None });
        Details { always, questions: self.questions().map(question).collect(), ..details }
    }

    pub fn decision(&self, decision: &Decision) -> String {
        let decision = match decision {
            Decision::Allow => json!({"behavior": "allow"}),
            Decision::AllowAlways => {
                let grants: Vec<_> = self.grants().map(|(grant, _)| grant).collect();
                json!({"behavior": "allow", "updatedPermissions": grants})
            }
            Decision::Deny { reason } if reason.is_empty() => {
                json!({"behavior": "deny", "message": "The person supervising you denied this."})
            }
            Decision::Deny { reason } => {
                let message = format!("The person supervising you denied this, and says: {reason}");
                json!({"behavior": "deny", "message": message, "hasReason": true})
            }
            Decision::Replies(replies) => {
                let mut input = self.0["tool_input"].clone();
                let asked = self.questions().map(|asked| asked["question"].as_str().unwrap_or_default());
                input["answers"] =
                    asked.zip(replies).map(|(asked, reply)| (asked, reply.join(", "))).collect();
                // OpenCode's plugin needs each reply's parts apart. Claude Code ignores this key.
                json!({"behavior": "allow", "updatedInput": input, "replies": replies})
            }
        };
        json!({"hookSpecificOutput": {"hookEventName": self.name(), "decision": decision}}).to_string()
    }

    fn questions(&self) -> impl Iterator<Item = &Value> {
        list(if self.tool() == "AskUserQuestion" { &self.0["tool_input"]["questions"] } else { &Value::Null })
    }

    /// The agent's suggestions for not asking again, each with a description. They are taken for this
    /// session only, so nothing is written to the worktree or to the user's settings.
    fn grants(&self) -> impl Iterator<Item = (Value, String)> {
        list(&self.0["permission_suggestions"]).filter_map(|suggestion| {
            let description = describe_grant(suggestion)?;
            let mut grant = suggestion.clone();
            grant["destination"] = "session".into();
            Some((grant, description))
        })
    }

    fn diff(&self) -> Option<String> {
        if let Some(ready) = self.first(&["/tool_input/diff", "/details/fileDiff"]) {
            return Some(ready.to_owned());
        }
        let input = &self.0["tool_input"];
        if self.tool() == "apply_patch" {
            return input["command"].as_str().map(str::to_owned);
        }
        let path = Path::new(input["file_path"].as_str()?);
        let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE);
        let on_disk = if is_small { std::fs::read_to_string(path).ok() } else { None };
        match self.tool() {
            "Write" if on_disk.is_none() && path.exists() => {
                let content = patch(path, "", input["content"].as_str()?).unwrap_or_default();
                Some(format!("This replaces a file whose content cannot be shown.\n{content}"))
            }
            "Write" => patch(path, &on_disk.unwrap_or_default(), input["content"].as_str()?),
            "Edit" => {
                let old = input["old_string"].as_str()?;
                let new = input["new_string"].as_str()?;
                let before = on_disk.filter(|text| text.contains(old)).unwrap_or_else(|| old.to_owned());
                let count = if input["replace_all"] == true { usize::MAX } else { 1 };
                patch(path, &before, &before.replacen(old, new, count))
            }
            _ => None,
        }
    }
}

fn question(asked: &Value) -> Question {
    let field = |value: &Value, key: &str| shown(value[key].as_str().unwrap_or_default());
    let options = list(&asked["options"]).map(|option| QuestionOption {
        label: field(option, "label"),
        description: field(option, "description"),
    });
    Question {
        text: field(asked, "question"),
        options: options.collect(),
        multiple: asked["multiSelect"] == true,
    }
}

/// `None` for a suggestion that would do more than allow requests like this one, such as ending all prompts.
fn describe_grant(suggestion: &Value) -> Option<String> {
    let describe_rule = |rule: &Value| {
        let tool = rule["toolName"].as_str().unwrap_or_default();
        rule["ruleContent"].as_str().map_or(tool.to_owned(), |content| format!("{tool}({content})"))
    };
    match suggestion["type"].as_str()? {
        "addRules" if suggestion["behavior"] == "allow" => {
            Some(list(&suggestion["rules"]).map(describe_rule).collect::<Vec<_>>().join(", "))
        }
        "addDirectories" => {
            let folders: Vec<_> = list(&suggestion["directories"]).filter_map(Value::as_str).collect();
            Some(format!("access to {}", folders.join(", ")))
        }
        "setMode" if suggestion["mode"] == "acceptEdits" => Some("all edits".to_owned()),
        _ => None,
    }
}

/// The hunks that turn one text into the other.
fn patch(path: &Path, before: &str, after: &str) -> Option<String> {
    let name = path.file_name().map(Path::new);
    let mut options = git2::DiffOptions::new();
    let as_text = Some(options.force_text(true));
    let mut patch =
        git2::Patch::from_buffers(before.as_bytes(), name, after.as_bytes(), name, as_text).ok()?;
    let printed = patch.to_buf().ok()?;
    let printed = String::from_utf8_lossy(&printed);
    Some(printed[printed.find("\n@@")? + 1..].to_owned())
}

/// Cuts a long diff and says so, lest someone allow an edit in the belief that they have seen all of it.
fn bounded(diff: &str) -> String {
    let diff = text::spelled_out(diff);
    if diff.len() <= MAX_DIFF {
        return diff;
    }
    format!("{}\n… the rest of this edit is too long to show", text::start(&diff, MAX_DIFF))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(tool: &str, input: Value, suggestions: Value) -> Payload {
        Payload(json!({
            "hook_event_name": "PermissionRequest",
            "tool_name": tool,
            "tool_input": input,
            "permission_suggestions": suggestions,
        }))
    }

    fn decided(payload: &Payload, decision: Decision) -> Value {
        let output: Value = serde_json::from_str(&payload.decision(&decision)).unwrap();
        output["hookSpecificOutput"]["decision"].clone()
    }

    #[test]
    fn an_edit_is_shown_among_the_lines_of_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("notes");
        std::fs::write(&file, "one\ntwo\nthree\n").unwrap();
        let edit =
            request("Edit", json!({"file_path": file, "old_string": "two", "new_string": "2"}), json!([]));
        assert_eq!(edit.dialog_details(true).diff, "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n");
        let write =
            request("Write", json!({"file_path": folder.path().join("new"), "content": "a\n"}), json!([]));
        assert_eq!(write.dialog_details(true).diff, "@@ -0,0 +1 @@\n+a\n");
    }

    #[test]
    fn a_request_hides_nothing_that_it_would_do() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("latin");
        std::fs::write(&file, b"caf\xe9\n").unwrap();
        let sly = "echo \x1b]0; touch hidden\x07\0";
        let write = request("Write", json!({"file_path": file, "content": sly}), json!([]));
        let diff = write.dialog_details(true).diff;
        assert!(diff.starts_with("This replaces a file") && diff.contains("touch hidden"), "{diff}");
        let run = request("Bash", json!({"command": sly}), json!([]));
        let (_, shown) = run.meaning(crate::model::agent::signals::Hook::Permission);
        assert_eq!(shown, r"Bash: echo \u{1b}]0; touch hidden\u{7}\u{0}");
    }

    #[test]
    fn always_grants_what_it_names_for_the_session_and_never_ends_all_prompts() {
        let rule = json!({"toolName": "Bash", "ruleContent": "npm test:*"});
        let suggestions = json!([
            {"type": "addRules", "behavior": "allow", "rules": [rule], "destination": "localSettings"},
            {"type": "setMode", "mode": "bypassPermissions", "destination": "session"},
        ]);
        let payload = request("Bash", json!({"command": "npm test"}), suggestions);
        assert_eq!(payload.dialog_details(true).always.unwrap().grants, "Bash(npm test:*)");
        assert_eq!(
            decided(&payload, Decision::AllowAlways)["updatedPermissions"],
            json!([{"type": "addRules", "behavior": "allow", "rules": [rule], "destination": "session"}])
        );
    }

    #[test]
    fn replies_go_back_under_the_questions_own_words() {
        let asked = json!([{"question": " Colour? ", "options": [{"label": "Red"}], "multiSelect": true}]);
        let payload = request("AskUserQuestion", json!({"questions": asked}), json!([]));
        assert_eq!(payload.dialog_details(false).questions, []);
        assert_eq!(payload.dialog_details(true).questions[0].text, "Colour?");
        let decision = decided(&payload, Decision::Replies(vec![vec!["Red".into(), "teal".into()]]));
        assert_eq!(
            decision["updatedInput"],
            json!({"questions": asked, "answers": {" Colour? ": "Red, teal"}})
        );
    }
}
