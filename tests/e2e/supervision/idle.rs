//! `onIdle`: what follows a turn that ends without a report.

use std::time::Duration;

use super::scripted::sandbox;

#[test]
fn with_complete_an_idle_agents_work_lands_after_the_threshold() {
    let sb = sandbox();
    let flags = ["--land", "--on-idle", "complete", "--idle-threshold", "2m"];
    sb.mission(["launch", "a", "$ echo x > x"].into_iter().chain(flags)).ok();
    sb.await_job("a", "activity", "done");
    sb.move_clock(Duration::from_mins(1));
    assert_eq!(sb.job("a")["state"], "running");

    sb.move_clock(Duration::from_mins(1));
    sb.await_state("a", "merged");
    assert_eq!(sb.read("x"), "x\n");
}
