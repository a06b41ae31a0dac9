//! What the overview, notifications and a lead's news say of a job.

use ReportStatus::*;

use super::*;
use crate::model::view::status::nothing_to_land;

fn suggestion(job: Job) -> String {
    world_of(job).suggestions(None).remove(0).with_tool
}

#[test]
fn an_alert_names_the_trouble_with_the_agents_words() {
    for status in [Blocked, NeedsReview] {
        assert_eq!(world_of(reporting(status, "why")).alerts(None), [format!("j0 [{status}]: why")]);
    }
}

#[test]
fn a_blocked_job_is_to_be_attached_to() {
    assert_has(&suggestion(reporting(Blocked, "why")), "1 job(s) blocked - run mc_attach for j0");
}

#[test]
fn work_that_asks_for_review_is_to_be_read() {
    assert_has(&suggestion(reporting(NeedsReview, "why")), "1 job(s) need review - run mc_diff");
}

#[test]
fn a_headline_says_what_the_job_needs() {
    for (status, what) in [(Blocked, "is waiting"), (NeedsReview, "needs review")] {
        let world = world_of(reporting(status, "why"));
        assert_eq!(world.attention(None)[0].headline(), format!("Job 'j0' {what}: why"));
    }
}

#[test]
fn a_suggested_command_names_by_its_id_a_job_whose_name_looks_like_a_flag() {
    let job = Job { name: Name::parse("--force").unwrap(), ..reporting(Completed, "done") };
    assert_has(&suggestion(job), &format!("`mission land {}`", id(0)));
}

#[test]
fn a_job_on_its_way_is_no_news_for_its_lead() {
    assert_eq!(world_of(running(settings())).news_for(&terminal()), []);
}

#[test]
fn only_a_job_that_was_merged_before_the_request_has_nothing_new_to_land() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    let unmerged = world.job(id(0)).unwrap().clone();
    merge(&mut world, 0);
    let merged = world.job(id(0)).unwrap();

    assert_eq!(nothing_to_land(&unmerged, merged), None);
    assert_eq!(
        nothing_to_land(merged, merged).unwrap(),
        "there is nothing new to land: j0 is merged already"
    );
}
