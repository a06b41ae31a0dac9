//! What an agent is told when it starts, resumes, or has a failure to mend.

use super::*;
use crate::model::{
    Repair,
    job::Opening,
    view::prompt::{self, Words},
};

fn words(change: impl FnOnce(&mut Job)) -> Words {
    let mut job = running(settings());
    change(&mut job);
    prompt::words(&job, "Go", &empty_world())
}

fn resumed(message: &str, types_on_resume: bool) -> Words {
    words(|job| {
        *agent(job) = Agent { resume_args: vec!["--resume".into()], types_on_resume, ..Agent::default() };
        let run = job.agent.run.as_mut().unwrap();
        run.opening = Opening::Resume(message.into());
        run.signals.learn_session("S");
    })
}

fn feedback(failure: Failure, note: &str) -> String {
    prompt::feedback(&running(settings()), &Repair::of(failure, note.into()), "")
}

#[test]
fn each_mode_puts_its_command_before_the_prompt() {
    let prompts =
        [Mode::Plan, Mode::Ralph, Mode::Ulw].map(|mode| words(|job| spec(job).options.mode = mode).prompt);
    assert_eq!(prompts, ["/start-work Go", "/ralph-loop Go", "/ulw-loop Go"]);
}

#[test]
fn only_an_agent_that_takes_the_brief_is_told_how_to_report() {
    assert_eq!(words(|_| {}).prompt, "Go");
    assert_has(&words(|job| agent(job).brief = true).prompt, "mc_report");
}

#[test]
fn a_session_that_is_resumed_without_a_message_is_told_to_go_on() {
    let words = resumed("", false);
    assert_eq!([&*words.session, &*words.prompt], ["S", prompt::GO_ON]);
}

#[test]
fn an_agent_that_ignores_its_prompt_on_resume_has_it_typed() {
    let words = resumed("more", true);
    assert_eq!((&*words.session, &*words.prompt, words.typed.as_deref()), ("S", "", Some("more")));
}

#[test]
fn a_crash_goes_back_with_the_last_screen() {
    assert_has(&feedback(failure(FailureKind::JobFailed).with_log("out of memory"), ""), "out of memory");
}

#[test]
fn a_persons_note_goes_with_the_evidence() {
    assert_has(&feedback(failure(FailureKind::JobFailed), "try harder"), "try harder");
}

#[test]
fn a_violation_goes_back_with_its_files() {
    assert_has(&feedback(Failure::touchset(vec!["rogue".into()], &[]), ""), "Outside the touch set:\nrogue");
}

#[test]
fn a_dependant_is_told_what_has_merged_before_it() {
    let world = planned(&[&[], &[0]], PlanMode::Autopilot, settings());
    assert_has(&prompt::brief(&world.jobs[&id(1)], &world), "Already merged into your branch: j0.");
}
