//! Actions through a real daemon: what is offered is taken, by `Act` and as a command.

use std::collections::BTreeSet;

use mission::proto::{ActRequest, Action, OverviewReply, OverviewRequest, job_state::Enum as State};

use crate::sandbox::{Fields, Grpc, NO_BAD_FILE, Sandbox, eventually_some};

const MOVES: usize = 40;

/// Refusals that an offered action may get: they are about the job's work, and not about its state.
const VERDICTS: [&str; 2] = ["MERGE_CONFLICT", "TOUCH_SET_VIOLATED"];

/// Waits until nothing moves by itself, so that an offer is still current when it is taken.
fn at_rest(api: &Grpc) -> OverviewReply {
    eventually_some("all jobs to rest", || {
        let overview = api.call(api.repository().overview(OverviewRequest { dir: api.dir.clone() }));
        let moves =
            |job: &mission::proto::Job| job.actions.iter().any(|action| action.command.contains(" kill "));
        let waits = |job: &mission::proto::Job| matches!(job.state(), State::WaitingDeps | State::Queued);
        overview.jobs.iter().all(|job| !moves(job) || waits(job)).then_some(overview)
    })
}

fn offered(overview: &OverviewReply) -> Vec<Action> {
    let of_jobs = overview.jobs.iter().flat_map(|job| &job.actions);
    let of_items = overview.attention.iter().flat_map(|item| &item.actions);
    of_jobs.chain(of_items).cloned().collect()
}

/// Jobs that end in each way: done, crashed, red, astray and in conflict, in a plan and outside it.
fn start_jobs(sb: &Sandbox) {
    sb.referee(NO_BAD_FILE, "");
    sb.run_plan(
        "{mode: supervisor, finish: branch, maxParallel: 4, jobs: [
            {name: planned, prompt: touch planned},
            {name: strays, prompt: touch elsewhere, touchSet: [here]},
            {name: fails, prompt: exit 1},
            {name: later, prompt: touch later, dependsOn: [planned]}]}",
    );
    sb.launch("done", "touch done");
    sb.launch("crashes", "touch crashed; exit 1");
    sb.mission(["launch", "red", "touch bad", "--land"]).ok();
    sb.mission(["launch", "wide", "touch wide", "--touch", "narrow", "--land"]).ok();
    sb.completed("clashes", "echo theirs > README.md");
    sb.commit("README.md", "ours\n");
    sb.mission(["land", "clashes"]).ok();
}

#[test]
fn no_offered_action_is_refused_for_the_state_that_it_was_offered_in() {
    let mut taken = BTreeSet::new();
    for seed in 0..2 {
        let sb = Sandbox::new();
        start_jobs(&sb);
        let api = sb.grpc();
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..MOVES {
            let actions = offered(&at_rest(&api));
            // The kind is drawn first, so that the rare ones get their turn.
            let kinds: BTreeSet<_> = actions.iter().map(|action| action.kind).collect();
            let Some(kind) = random.choice(kinds) else { break };
            let of_kind: Vec<_> = actions.into_iter().filter(|action| action.kind == kind).collect();
            let action = random.choice(of_kind).unwrap();
            let request = ActRequest {
                dir: api.dir.clone(),
                caller: api.caller.clone(),
                action: Some(action.clone()),
                text: if action.needs_text { "go on".into() } else { String::new() },
                options: Vec::new(),
            };
            if let Err((reason, message)) = api.try_call(api.repository().act(request)) {
                assert!(
                    VERDICTS.contains(&&*reason),
                    "seed {seed}: `{}`: {reason}: {message}",
                    action.command
                );
            }
            taken.insert(action.kind().as_str_name());
        }
    }
    assert!(taken.len() >= 12, "only {taken:?} were taken");
}

#[test]
fn the_best_actions_command_mends_a_conflict_and_a_touch_set_failure() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.completed("clashes", "echo theirs > README.md");
    sb.commit("README.md", "ours\n");
    sb.mission(["land", "clashes"]).ok();
    sb.mission(["launch", "wide", "touch wide", "--touch", "narrow", "--land"]).ok();

    for (name, failure) in [("clashes", "merge_conflict"), ("wide", "touchset")] {
        let checkpoint = sb.await_failure(name, failure);
        let command = &checkpoint["actions"][0]["command"];
        assert!(checkpoint.list("next").contains(command), "{checkpoint:#}");
        sb.sh(command.as_str().unwrap());
        sb.await_state(name, "merged");
    }
}
