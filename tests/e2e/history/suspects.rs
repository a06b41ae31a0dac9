//! What a red log is good for: finding the culprit, and telling its agent.

use crate::sandbox::{Fields, Sandbox};

#[test]
fn a_job_that_the_log_names_is_left_out_first_and_hears_of_a_failure_far_from_the_end() {
    let sb = Sandbox::new();
    let fail = "if [ -e job5 ]; then echo 'FAILED test_job5.py::test_sum - 2 != 3'; yes 'ok  other' | head -n 200; false; fi";
    sb.referee(fail, "");
    let names: Vec<_> = (0..8).map(|number| format!("job{number}")).collect();
    names.iter().for_each(|name| drop(sb.adds_file(name)));

    sb.land(&names, 3);

    assert_eq!(sb.verdicts(), ["failed", "passed", "failed"]);
    let evidence = sb.await_failure("job5", "test_failure").text("logTail").to_owned();
    assert!(evidence.contains("FAILED test_job5.py::test_sum - 2 != 3\n"), "{evidence}");
    sb.mission(["status", "job5"]).says("test_sum").says("mission train log job5");
    sb.mission(["resume", "job5", "--repair"]).ok();
    assert!(sb.sh("cat ../state/runs/*/feedback").contains("`mission train log job5`"));
}
