//! What hooks, bells and the end of a turn do to a job.

use Hook::*;

use super::*;
use crate::model::{Activity, Look, job::turns};

fn after(on_idle: OnIdle, hooks: &[Hook]) -> Job {
    let mut job = running(Settings { on_idle, ..settings() });
    fire(&mut job, hooks);
    job
}

fn seen_after(hooks: &[Hook]) -> (Activity, Attention) {
    let job = after(OnIdle::Ask, hooks);
    assert_eq!(job.state(), JobState::Running);
    (job.agent.activity(), standing(&job).1)
}

fn blocked(on_idle: OnIdle) -> Job {
    let mut job = after(on_idle, &[Prompt]);
    job.take_report(report(ReportStatus::Blocked, "which"), "").unwrap();
    fire(&mut job, &[Stop]);
    job
}

fn why(job: &Job) -> String {
    world_of(job.clone()).attention_of(job).unwrap().reason
}

#[test]
fn an_agent_is_idle_from_its_start_until_its_first_prompt() {
    assert_eq!(seen_after(&[]), (Activity::Unknown, Attention::None));
    assert_eq!(seen_after(&[Start]), (Activity::Idle, Attention::None));
    assert_eq!(seen_after(&[Start, Prompt]), (Activity::Working, Attention::None));
}

#[test]
fn a_question_blocks_the_agent_until_it_works_again() {
    assert_eq!(seen_after(&[Prompt, Question]), (Activity::Blocked, Attention::InputRequired));
    assert_eq!(seen_after(&[Prompt, Question, Work]), (Activity::Working, Attention::None));
}

#[test]
fn an_unreported_turn_asks_for_input_until_the_next_begins() {
    assert_eq!(seen_after(&[Prompt, Stop]), (Activity::Done, Attention::InputRequired));
    assert_eq!(seen_after(&[Prompt, Stop, Prompt]), (Activity::Working, Attention::None));
}

#[test]
fn a_failed_turn_is_an_error_with_its_last_word_though_a_stop_follows() {
    assert_eq!(seen_after(&[Prompt, Error]), (Activity::Failed, Attention::Error));
    assert_eq!(seen_after(&[Prompt, Error, Stop]), (Activity::Failed, Attention::Error));
    assert!(why(&after(OnIdle::Ask, &[Prompt, Error, Stop])).contains("last word"));
}

#[test]
fn an_agent_is_reminded_to_report_once_and_then_a_person_is_asked() {
    let mut job = after(OnIdle::Nudge, &[Prompt, Stop]);
    assert!(job.agent.outbox.remove(0).text.contains("mc_report"));
    fire(&mut job, &[Prompt, Stop]);
    assert_eq!((job.agent.outbox.len(), standing(&job)), (0, (JobState::Running, Attention::InputRequired)));
}

#[test]
fn a_turn_that_a_person_cut_short_gets_no_reminder() {
    assert!(after(OnIdle::Nudge, &[Prompt, Interrupt]).agent.outbox.is_empty());
}

#[test]
fn an_agent_that_reported_blocked_is_not_reminded() {
    let job = blocked(OnIdle::Nudge);
    assert_eq!((job.agent.outbox.len(), &*why(&job)), (0, "which"));
}

#[test]
fn an_idle_agent_counts_as_finished_only_by_the_setting_and_never_while_blocked() {
    let jobs = [
        after(OnIdle::Complete, &[Prompt, Stop]),
        after(OnIdle::Ask, &[Prompt, Stop]),
        blocked(OnIdle::Complete),
    ];
    assert_eq!(jobs.each_ref().map(turns::completes_when_idle), [true, false, false]);
}

#[test]
fn a_scripts_bell_calls_a_person_but_ends_no_wait() {
    let mut job = running(settings());
    turns::hear_bell(&mut job, 1, "", NOW);
    assert_eq!((standing(&job).1, &*why(&job)), (Attention::InputRequired, "it rang the bell"));
    assert!(!world_of(job.clone()).ends_a_wait(&job));
}

#[test]
fn the_bell_of_an_agent_with_hooks_calls_nobody() {
    let mut job = after(OnIdle::Ask, &[Prompt]);
    turns::hear_bell(&mut job, 1, "", NOW);
    assert_eq!(standing(&job).1, Attention::None);
}

#[test]
fn a_turn_with_work_in_the_background_goes_on_until_it_is_outlasted() {
    let mut job = after(OnIdle::Ask, &[Prompt]);
    turns::hear_pause(&mut job, "Stop", String::new(), NOW);
    assert_eq!(job.agent.activity(), Activity::Working);
    turns::outlast_background(&mut job, NOW);
    assert_eq!(job.agent.activity(), Activity::Done);
}

#[test]
fn without_hooks_the_screen_begins_and_ends_a_turn() {
    let mut job = running(settings());
    let seen = [Look::Idle, Look::Working, Look::Idle].map(|look| {
        job.apply_screen(&look, NOW, true, NOW);
        job.agent.activity()
    });
    assert_eq!(seen, [Activity::Idle, Activity::Working, Activity::Done]);
}
