//! What waits for a person: checkpoints and calls for attention, with their evidence.

use console::style;

use super::{Facts, block, commit, concerns, joined, line, lines, name, patch, repository, time, word};
use crate::{
    model::text,
    proto::{Action, AttentionItem, Checkpoint, Dialog, attention, failure_kind},
};

const LOG_LINES: usize = 15;

pub fn checkpoint(checkpoint: &Checkpoint) -> String {
    let kind = match checkpoint.failure_kind() {
        failure_kind::Enum::Unspecified => style(checkpoint.kind().as_str_name()).yellow(),
        failure => style(failure.as_str_name()).red(),
    };
    lines([joined([name(&checkpoint.job_name), kind.to_string()], ": "), evidence(checkpoint)])
}

/// What happened, and the commands that decide it.
pub fn evidence(checkpoint: &Checkpoint) -> String {
    lines([findings(checkpoint), commands(&checkpoint.actions)])
}

pub fn findings(checkpoint: &Checkpoint) -> String {
    let facts = Facts::default()
        .with("commit", commit(&checkpoint.commit))
        .with("uncommitted", text::list(&checkpoint.uncommitted_files))
        .with("outside", text::list(&checkpoint.touch_set_violations))
        .with("touch set", text::list(&checkpoint.touch_set_patterns))
        .with("conflicts", text::list(&checkpoint.conflict_files))
        .with("changed by", text::list(&checkpoint.conflicts_with));
    // The daemon has already cut a test log to what matters, and that may be at its start.
    let evidence = match checkpoint.failure_kind() {
        failure_kind::Enum::TestFailure | failure_kind::Enum::BaseRed => checkpoint.log_tail.clone(),
        _ => text::tail(&checkpoint.log_tail, LOG_LINES),
    };
    let log = block(&evidence, style("  │ ").dim());
    let difference = block(&checkpoint.difference, style("  │ ").dim());
    lines([
        block(&checkpoint.message, "  "),
        facts.to_string(),
        concerns(&checkpoint.concerns),
        difference,
        log,
    ])
}

/// Those that only look come first.
pub fn commands<'a>(actions: impl IntoIterator<Item = &'a Action>) -> String {
    let (looking, changing): (Vec<_>, Vec<_>) = actions.into_iter().partition(|action| action.read_only);
    lines(looking.into_iter().chain(changing).map(|action| block(&action.command, style("  $ ").dim())))
}

pub fn item(item: &AttentionItem, with_repository: bool) -> String {
    let reason = item.dialog.as_ref().map_or_else(|| block(&item.reason, "  "), dialog);
    lines([heading(item, with_repository), reason, commands(&item.actions)])
}

/// What an agent asks, with its diff or its options.
pub fn dialog(dialog: &Dialog) -> String {
    let margin = style("  │ ").dim();
    let diff = lines(patch(&dialog.diff).lines().map(|line| format!("{margin}{line}")));
    let options = dialog
        .options
        .iter()
        .zip(1..)
        .map(|(option, number)| format!("    {}  {}", style(number).bold(), line(&option.describe())));
    let left = dialog.questions_left as usize;
    let facts = Facts::default()
        .with("choose", if dialog.multiple { "one or more" } else { "" })
        .with("then", if left > 0 { text::count(left, "more question") } else { String::new() });
    let always = block(&dialog.always, style("  always  ").dim());
    lines([block(&dialog.text, "  "), diff, lines(options), facts.to_string(), always])
}

/// One line for each call that is more than news of finished work.
pub fn alerts(items: &[AttentionItem]) -> Vec<String> {
    let urgent = items.iter().filter(|item| item.attention() > attention::Enum::Unread);
    let alert = |item: &AttentionItem| {
        format!("{} [{}]: {}", item.subject(), item.status().as_str_name(), text::one_line(&item.reason, 300))
    };
    urgent.map(alert).collect()
}

/// "api: waiting, 2m ago, holds up 3 jobs".
pub fn heading(item: &AttentionItem, with_repository: bool) -> String {
    let facts = [
        Some(word(item.status().as_str_name())),
        Some(time::relative(item.since)),
        (item.holds_up > 0).then(|| format!("holds up {}", text::count(item.holds_up as usize, "job"))),
        with_repository.then(|| format!("in {}", repository(&item.repository))),
    ];
    format!("{}: {}", name(&item.subject()), joined(facts.into_iter().flatten(), ", "))
}
