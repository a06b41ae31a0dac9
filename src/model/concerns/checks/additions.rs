//! Tells when a change to something that the gate runs does nothing but add checks. Any doubt means no.

use super::{
    context::Context,
    run::{self, Callee},
};
use crate::model::{
    concerns::shell::Command,
    pattern::{Pattern, pattern},
};

/// Whether `after` has all commands of `before`, in order and at least as strict, and beside them only checks.
pub fn only_add_checks(before: &[Command], after: &[Command]) -> bool {
    let mut waiting = before.iter().peekable();
    let mut has_gained = false;
    for command in after {
        match waiting.peek() {
            Some(old) if old.words == command.words && counts_as_much(command, old) => _ = waiting.next(),
            Some(old) if is_stricter(command, old) => {
                has_gained = true;
                waiting.next();
            }
            _ if is_plain_check(command) => has_gained = true,
            _ if is_inert(command) => {}
            _ => return false,
        }
    }
    has_gained && waiting.peek().is_none()
}

fn counts_as_much(new: &Command, old: &Command) -> bool {
    new.folder == old.folder && new.caveats.is_subset(&old.caveats)
}

fn is_stricter(new: &Command, old: &Command) -> bool {
    let [new_runs, old_runs] = [new, old].map(|command| run::of_command(command, &Context::default()));
    let ([new_run], [old_run]) = (&new_runs[..], &old_runs[..]) else { return false };
    let mut words = new.words.iter();
    let keeps_words = old.words.iter().all(|old| words.any(|new| new == old));
    keeps_words
        && new.words[0] == old.words[0]
        && counts_as_much(new, old)
        && !has_side_effects(new)
        && matches!(old_run.program, Callee::Known(_))
        && new_run.program == old_run.program
        && new_run.arguments.only_tighten(&old_run.arguments, &new_run.tool)
}

fn is_plain_check(command: &Command) -> bool {
    let runs = run::of_command(command, &Context::default());
    !runs.is_empty() && runs.iter().all(|run| run.purpose.is_check()) && !has_side_effects(command)
}

fn is_inert(command: &Command) -> bool {
    static INERT: Pattern = pattern(r"^(echo\b.*|set -[euxo]+( pipefail)?)$");
    INERT.is_match(&command.words.join(" ")) && !has_side_effects(command)
}

/// It could rewrite the tests or their snapshots, or end the script, before the commands after it run.
fn has_side_effects(command: &Command) -> bool {
    // `$(NAME)` in capitals is a variable of make, and no command.
    static SIGNS: Pattern =
        pattern(r"[<>`]|\$\([^A-Z]|^(exec|source|-u|-w|--(fix|write|update|snapshot-update)[\w-]*)$");
    command.words.iter().any(|word| SIGNS.is_match(word))
}
