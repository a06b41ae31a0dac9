//! What may leave a worktree, by which way, and on whose word.

use super::*;
use crate::model::{
    Consent, History, LandRequest, Phase, Role,
    job::{
        objection::Stray,
        review::{Difference, note_shown},
    },
    rules::{
        apply_rules,
        gate::{Approval, gate},
        reviewers::assign_reviewer,
    },
    text,
};

/// Each way out, with what the person has said by taking it.
const WAYS: [(&str, Consent); 8] = [
    ("by itself", Consent::Nobody),
    ("land", Consent::Named),
    ("merge", Consent::AtOnce),
    ("pr", Consent::AtOnce),
    ("--accept", Consent::Accept),
    ("review --approve --accept", Consent::AcceptReview),
    ("plan approve", Consent::Checkpoint),
    ("plan approve --retry", Consent::Retry),
];

fn finished(settings: Settings) -> World {
    let mut world = world_of(running(settings));
    exit(&mut world, 0, 0);
    world
}

fn stray(content: &str) -> Stray {
    Stray { path: "stray".into(), content: Some(content.into()) }
}

/// A finished job, and its work with one thing that the gate objects to.
fn case(objection: &str) -> (World, CheckedWork) {
    let mut settings = settings();
    settings.review.by = matches!(objection, "unreviewed" | "reviewer").then(|| "critic".to_owned());
    let mut world = match objection {
        "supervisor" => planned(&[&[]], PlanMode::Supervisor, settings),
        _ => world_of(running(settings)),
    };
    exit(&mut world, 0, i32::from(objection == "crashed"));
    let mut work = checked("work", objection == "concern");
    let job = edit(&mut world, 0);
    match objection {
        "strayed" => work.strays.push(stray("one")),
        "doubt" => work.doubts.push("it left work in the stash".into()),
        "asked" => job.work.way_out.needs_review = Some("unsure".into()),
        "reviewer" => assign_reviewer(job, TreeId("work".into()), Err("it could not start".into()), NOW),
        "changed" => {
            work.submission.difference = Some(Difference {
                since: CommitId("seen".into()),
                files: vec!["a".into()],
                patch: String::new(),
            });
        }
        _ => {}
    }
    (world, work)
}

fn admit(world: &mut World, work: CheckedWork, consent: Consent) -> Arc<Job> {
    let read = world.jobs[&id(0)].clone();
    world.admit(&read, Ok(work), consent, NOW).unwrap();
    world.jobs[&id(0)].clone()
}

/// A command prints the job.
fn print(world: &mut World) {
    let described = world.jobs[&id(0)].clone();
    note_shown(edit(world, 0), &described);
}

/// The ways that take the work.
fn ways_past(objection: &str, was_shown: bool) -> String {
    let passes = |(_, consent): &&(&str, Consent)| {
        let (mut world, work) = case(objection);
        if was_shown && objection != "crashed" {
            admit(&mut world, case(objection).1, Consent::Nobody);
            print(&mut world);
        }
        gate(&world, &world.jobs[&id(0)], work, *consent).verdict.is_ok()
    };
    text::joined(WAYS.iter().filter(passes).map(|(way, _)| *way), ", ")
}

#[test]
fn every_objection_stops_every_way_out_unless_a_person_waives_it() {
    let objections = [
        "nothing",
        "crashed",
        "strayed",
        "changed",
        "concern",
        "doubt",
        "asked",
        "unreviewed",
        "reviewer",
        "supervisor",
    ];
    let row = |objection: &str| {
        let (first, shown) = (ways_past(objection, false), ways_past(objection, true));
        let later = if first == shown { String::new() } else { format!("\n  once shown: {shown}") };
        format!("{objection}: {first}").trim_end().to_owned() + &later
    };
    insta::assert_snapshot!(objections.map(row).join("\n"), @r"
    nothing: by itself, land, merge, pr, --accept, review --approve --accept, plan approve, plan approve --retry
    crashed: --accept, review --approve --accept, plan approve --retry
    strayed: --accept
      once shown: --accept, review --approve --accept, plan approve
    changed:
    concern:
      once shown: --accept, review --approve --accept, plan approve
    doubt:
      once shown: land, --accept, review --approve --accept, plan approve
    asked: land, merge, pr, --accept, review --approve --accept
      once shown: land, merge, pr, --accept, review --approve --accept, plan approve
    unreviewed: --accept, review --approve --accept
    reviewer: --accept, review --approve --accept
      once shown: land, --accept, review --approve --accept, plan approve
    supervisor: land, merge, pr, --accept, review --approve --accept, plan approve
    ");
}

#[test]
fn all_objections_are_shown_together() {
    let (mut world, _) = case("asked");
    let held = admit(&mut world, checked("work", true), Consent::Nobody);
    assert_eq!(held.review(), Some("it changes .mission.yaml, on which the checks depend; unsure"));
    print(&mut world);
    assert!(admit(&mut world, checked("work", true), Consent::Checkpoint).ticket().is_some());
}

#[test]
fn a_doubt_that_no_checkpoint_has_shown_is_not_waived_with_the_others() {
    let (mut world, work) = case("concern");
    admit(&mut world, work, Consent::Nobody);
    let held = admit(&mut world, case("doubt").1, Consent::Named);
    assert_eq!(held.review(), Some("it left work in the stash"));
}

#[test]
fn the_waiver_of_a_stray_file_ends_when_that_changes() {
    for (commit, content, is_queued) in
        [("work", "one", true), ("later", "one", true), ("later", "two", false)]
    {
        let (mut world, work) = case("strayed");
        admit(&mut world, work, Consent::Accept);
        let again = CheckedWork { strays: vec![stray(content)], ..checked(commit, false) };
        assert_eq!(admit(&mut world, again, Consent::Nobody).ticket().is_some(), is_queued);
    }
}

#[test]
fn the_waiver_of_a_concern_ends_with_its_commit() {
    let (mut world, work) = case("concern");
    let named = CheckedWork { approval: Approval::Named(CommitId("work".into())), ..work };
    assert!(admit(&mut world, named, Consent::Accept).ticket().is_some());
    assert!(admit(&mut world, checked("later", true), Consent::Nobody).review().is_some());
}

#[test]
fn a_cancel_or_a_kill_drops_the_request_whole() {
    let ends: [fn(&mut World); 2] = [
        |world| world.cancel_landing(id(0), NOW).unwrap(),
        |world| assert!(!world.stop(id(0), NOW).unwrap()),
    ];
    for end in ends {
        let (mut world, work) = case("strayed");
        let into = Some(Branch("release".into()));
        edit(&mut world, 0).work.set_request(LandRequest {
            into,
            history: Some(History::Squash),
            ..LandRequest::default()
        });
        assert_eq!(&*admit(&mut world, work, Consent::Accept).ticket().unwrap().target, "release");

        end(&mut world);

        let job = &world.jobs[&id(0)];
        assert_eq!(
            (job.work.request(), job.target(), job.history()),
            (None, Some(&queue_id().target), History::Merge)
        );
        assert!(admit(&mut world, case("strayed").1, Consent::Named).failure().is_some());
    }
}

#[test]
fn rejected_work_spends_a_repair_round_and_a_fault_of_the_machine_does_not() {
    for (kind, repairs, state) in
        [(FailureKind::Touchset, 1, JobState::Queued), (FailureKind::Infrastructure, 0, JobState::Failed)]
    {
        let mut world = finished(Settings { repair: 3, ..settings() });
        let read = world.jobs[&id(0)].clone();
        world.admit(&read, Err(failure(kind)), Consent::Nobody, NOW).unwrap();
        assert_eq!((world.jobs[&id(0)].work.repairs, states(&world)[0]), (repairs, state));
    }
}

#[test]
fn work_of_a_job_that_has_moved_on_is_refused() {
    let mut world = finished(settings());
    let read = world.jobs[&id(0)].clone();
    edit(&mut world, 0).enter(Phase::Stopped(None), NOW).unwrap();
    assert!(world.admit(&read, Ok(checked("work", false)), Consent::Accept, NOW).is_err());
}

#[test]
fn a_reviewer_and_a_plans_draft_have_no_work_for_any_way_out() {
    for role in [Role::Reviewer(id(9)), Role::PlanDraft] {
        let mut world = finished(settings());
        edit(&mut world, 0).role = role;
        let job = &world.jobs[&id(0)];
        assert!(
            world.may_land(job, None, Consent::Accept).is_err()
                && world.may_merge(job, None, Consent::Accept).is_err()
        );
        assert!(world.may_push_as_it_is(job, None).is_err());
    }
}

#[test]
fn a_supervisor_is_asked_again_if_the_plans_branch_has_moved_since_the_approval() {
    let mut world = planned(&[&[]], PlanMode::Supervisor, settings());
    merge(&mut world, 0);
    let mut finish = |commit: &str| {
        world.approve_plan(plan_id(), NOW).unwrap();
        world
            .admit_plan(plan_id(), OwnWork::new(CommitId(commit.into()), Vec::new()), Default::default())
            .unwrap()
            .is_some()
    };
    assert_eq!([finish("other"), finish("other")], [false, true]);
}

#[test]
fn a_job_follows_its_parent_to_the_target_unless_its_request_names_a_branch() {
    for (into, target) in [(None, "target"), (Some(Branch("mc/1".into())), "mc/1")] {
        let mut world = finished(settings());
        world.add_jobs(vec![job(1, settings())]).unwrap();
        apply_rules(&mut world, NOW);
        let child = edit(&mut world, 0);
        child.workspace.as_mut().unwrap().target = Some(Branch("mc/1".into()));
        child.work.set_request(LandRequest { into: into.clone(), ..LandRequest::default() });
        admit(&mut world, checked("work", false), Consent::Named);

        merge(&mut world, 1);

        // One that follows comes to the gate again, for messages that name its new target.
        let child = &world.jobs[&id(0)];
        assert_eq!((&**child.target().unwrap(), world.awaits_pin(child)), (target, into.is_none()));
    }
}

/// Whether work with a concern of this kind is held.
fn holds(kind: ConcernKind, change: impl FnOnce(&mut Job)) -> bool {
    let (mut world, mut work) = case("concern");
    work.submission.concerns[0].kind = kind;
    change(edit(&mut world, 0));
    admit(&mut world, work, Consent::Named).review().is_some()
}

#[test]
fn a_script_is_held_only_for_a_change_to_the_gate() {
    assert!(holds(ConcernKind::GateChanged, |_| {}) && !holds(ConcernKind::TestsWeakened, |_| {}));
}

#[test]
fn an_agent_that_takes_the_brief_is_held_for_any_concern() {
    assert!(holds(ConcernKind::TestsWeakened, |job| agent(job).brief = true));
}

#[test]
fn the_setting_chooses_which_concerns_hold() {
    let choose = |job: &mut Job| spec(job).settings.review.hold = Some(vec![ConcernKind::ProtectedPath]);
    assert!(holds(ConcernKind::ProtectedPath, choose) && !holds(ConcernKind::GateChanged, choose));
}

#[test]
fn a_repair_passes_the_gate_again() {
    let mut world = world_of(running(Settings { repair: 1, ..settings() }));
    exit(&mut world, 0, 1);
    edit(&mut world, 0).deliver_repair(String::new(), NOW);
    exit(&mut world, 0, 0);
    assert_eq!(admit(&mut world, case("strayed").1, Consent::Nobody).failure().unwrap().files, ["stray"]);
}

#[test]
fn the_work_of_an_interactive_agent_that_was_quit_does_not_land_by_itself() {
    let mut world = world_of(running(settings()));
    agent(edit(&mut world, 0)).interactive = true;
    exit(&mut world, 0, 0);
    assert_has(admit(&mut world, checked("work", false), Consent::Nobody).review().unwrap(), "been quit");
}
