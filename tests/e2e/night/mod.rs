//! Work that nobody watches: limits, handovers, budgets, and the summary.

mod budgets;
mod handover;
mod leads;
mod parking;
mod whole_night;

use crate::sandbox::Sandbox;

/// A script that meets a usage limit which ends in so many seconds.
fn limit(seconds: u32) -> String {
    format!(r#"tell Limit "\"resets_at\":$(($(date +%s) + {seconds}))""#)
}

fn usage(input: u32, output: u32, cost: f64) -> String {
    format!(r#"tell Tool '"usage":{{"input_tokens":{input},"output_tokens":{output},"cost":{cost}}}'"#)
}

/// What the talker in this job does when it is woken, nudged or briefed.
fn afterwards(sb: &Sandbox, job: &str, script: &str) {
    sb.write(sb.home.join(format!("{job}.next")), script);
}

fn activities(sb: &Sandbox, job: &str) -> Vec<String> {
    let events = sb.mission(["--json", "events", "--kind", "job.activity", "--job", job]).json_lines();
    events.iter().map(|event| event["value"].as_str().unwrap().to_owned()).collect()
}
