//! An idle lead agent hears of its jobs.

use std::time::Duration;

use crate::{
    sandbox::{Sandbox, eventually, eventually_shows},
    supervision::scripted::{record, sandbox},
};

fn heard(sb: &Sandbox, job: &str) -> String {
    record(sb, job, "heard").join("\n")
}

#[test]
fn a_lead_in_the_users_own_pane_is_woken_once_but_not_over_a_draft() {
    let sb = sandbox();
    let gate = sb.gate();
    sb.stand_in("work", &format!("{gate}\ntouch made"));
    let lead = format!(
        "mission launch 'a; b' work --agent shell; printf '\\n> '; tell Stop; touch {0}/lead.idle; \
         while read -r line; do tell UserPromptSubmit > /dev/null; echo \"$line\" >> {0}/lead.heard; tell Stop; done",
        sb.home.display()
    );
    sb.tmux(["new-session", "-d", "-s", "lead", "-c", sb.repo.to_str().unwrap(), &lead]);
    eventually("the lead is idle", || sb.home.join("lead.idle").exists());
    sb.tmux(["send-keys", "-t", "lead:", "-l", "my draft"]);
    gate.open();
    sb.await_state("a; b", "completed");
    sb.move_clock(Duration::from_secs(2));
    assert_eq!(heard(&sb, "lead"), "");
    sb.tmux(["send-keys", "-t", "lead:", "C-u"]);

    let told = eventually_shows("News", || {
        sb.move_clock(Duration::from_secs(2));
        heard(&sb, "lead")
    });
    assert_eq!(told, "News from mission: job a-b is completed. Call mc_overview, and go on.");
}
