//! Each agent at a usage limit, an overload, a budget, and in its own sandbox.

use serde_json::{Value, json};

use super::{REPORT, bench::Bench, for_agents};
use crate::sandbox::{Fields, eventually, eventually_shows};

/// The agents give up sooner than they would by default, and Claude Code has a subscription.
fn impatient(agents: &[&'static str], config: &str) -> Bench {
    let sb = Bench::with_agents(agents, true);
    let claude = json!({"ANTHROPIC_AUTH_TOKEN": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy", "CLAUDE_CODE_MAX_RETRIES": "1"});
    sb.config(&format!("{{agents: {{claude: {{env: {claude}}}}}, {config}}}"));
    edit_settings(&sb, ".claude/settings.json", |settings| {
        settings["permissions"]["allow"] = json!(["Bash", "Agent"])
    });
    edit_settings(&sb, ".gemini/settings.json", |settings| settings["general"]["maxAttempts"] = 2.into());
    sb
}

/// Does nothing if the file is missing, as only the bench's own agents have settings.
fn edit_settings(sb: &Bench, file: &str, change: impl FnOnce(&mut Value)) {
    let path = sb.home.join(file);
    if path.exists() {
        let mut settings = serde_json::from_str(&sb.read(&path)).unwrap();
        change(&mut settings);
        sb.write(&path, settings.to_string());
    }
}

/// Claude Code refuses --auto as root, so its settings allow what it needs.
fn start(sb: &Bench, task: &str) {
    let args = if sb.agent == "claude" { &[task, "--land"][..] } else { &[task, "--land", "--auto"] };
    sb.start("a", args);
}

/// Ends the outage once the job is parked for it.
#[track_caller]
fn recover_when_parked(sb: &Bench, words: &str) {
    eventually_shows(words, || sb.job("a").text("parkedReason").to_owned());
    sb.write(sb.root.join("model.log.recovered"), "");
}

/// The latest turn that the agent sent to the model still holds the word from its task.
#[track_caller]
fn remembers_its_task(sb: &Bench) {
    let last = sb.requests().into_iter().rfind(|request| request["body"]["tools"].is_array()).unwrap();
    assert!(last.to_string().contains("swordfish"), "it has forgotten its task");
}

/// The mock counts ten tokens each way for each reply.
#[track_caller]
fn has_counted_what_was_served(sb: &Bench) {
    let served = || sb.requests().iter().filter(|line| line["served"].is_string()).count() * 10;
    eventually_shows("equal", || {
        let usage = sb.job("a")["usage"].take();
        let served = served().to_string();
        let is_equal = usage["inputTokens"] == served && usage["outputTokens"] == served;
        if is_equal { "equal".to_owned() } else { format!("{served} served, and {usage} counted") }
    });
}

for_agents!(meets_a_limit_and_an_overload_in_mid_task_and_lands_whole: claude codex opencode gemini);
fn meets_a_limit_and_an_overload_in_mid_task_and_lands_whole(agent: &'static str) {
    let sb = impatient(&[agent], "onIdle: complete, idleThreshold: 1s, backOff: 1s");
    sb.queue(&format!(
        "RUN<<echo half > work>> FAIL<<overload>> RUN<<echo more > work>> FAIL<<limit 15>> RUN<<echo whole > work>> {REPORT}"
    ));
    start(&sb, "Write the word swordfish.");
    recover_when_parked(&sb, "a passing fault");
    recover_when_parked(&sb, "a usage limit");
    // Claude Code goes on by itself at a random moment after the reset. mission gives it three minutes.
    let goes_on = || sb.mission(["wait", "a", "--until", "working,merged", "--timeout", "80s"]).code == 0;
    assert!((0..3).any(|_| goes_on()));

    let job = sb.await_state("a", "merged");
    assert_eq!((sb.read("work"), &job["report"]["message"]), ("whole\n".to_owned(), &json!("all done")));
    let calls = sb.mission(["--json", "events", "--kind", "job.attention"]).json_lines();
    let is_first_use = |call: &&Value| call.text("message").contains("review mission's hooks");
    let mut levels = calls.iter().filter(|call| !is_first_use(call)).map(|call| call.text("value"));
    assert!(levels.all(|level| ["unread", "none"].contains(&level)), "{calls:?}");
    remembers_its_task(&sb);
    has_counted_what_was_served(&sb);
}

for_agents!(counts_its_tokens_across_a_resume: claude codex opencode gemini);
fn counts_its_tokens_across_a_resume(agent: &'static str) {
    let sb = impatient(&[agent], "");
    let first = if agent == "claude" { "AGENT<<Look around>>" } else { "RUN<<true>>" };
    sb.queue(first);
    start(&sb, "Work.");
    sb.await_job("a", "activity", "done");
    has_counted_what_was_served(&sb);
    sb.mission(["kill", "a"]).ok();
    sb.queue(&format!("{first} RUN<<touch work>> {REPORT}"));
    sb.mission(["resume", "a"]).ok();
    sb.await_state("a", "completed");
    sb.mission(["land", "a"]).ok();
    let job = sb.await_state("a", "merged");
    has_counted_what_was_served(&sb);
    assert_eq!(job["usage"]["cost"].is_number(), agent == "claude");
}

for_agents!(is_interrupted_at_its_budget_and_goes_on_when_that_is_raised: claude codex opencode gemini);
fn is_interrupted_at_its_budget_and_goes_on_when_that_is_raised(agent: &'static str) {
    let sb = impatient(&[agent], "budget: {tokens: 40}");
    sb.queue(&format!("RUN<<touch work>> RUN<<sleep 3>> RUN<<sleep 25>> {REPORT}"));
    start(&sb, "Work.");
    eventually_shows("budget is spent", || sb.job("a").text("attentionReason").to_owned());
    assert_eq!(sb.await_job("a", "activity", "done")["state"], "running");
    sb.queue(&format!("{} {REPORT}", "RUN<<true>> ".repeat(3)));
    sb.mission(["resume", "a", "--budget", "tokens=9000"]).ok();
    sb.await_state("a", "merged");
    assert!(sb.exists("work"));
}

for_agents!(shows_a_spent_capacity_with_its_reset_and_does_not_loop: gemini);
fn shows_a_spent_capacity_with_its_reset_and_does_not_loop(agent: &'static str) {
    let sb = impatient(&[agent], "backOff: 1h");
    sb.queue(&format!("FAIL<<loop 7200>> FAIL<<limit 7200>> RUN<<touch work>> {REPORT}"));
    start(&sb, "Write the word swordfish.");
    // The turn ends only once the agent's menu has been answered.
    eventually("its turn has ended", || sb.json(["explain", "a"])["winner"] == "error");
    assert!(sb.requests().len() < 10);
    recover_when_parked(&sb, " ");
    sb.mission(["resume", "a"]).ok();
    eventually_shows("goes on in 1h", || sb.mission(["jobs"]).text());
    recover_when_parked(&sb, "retry after");
    sb.mission(["resume", "a"]).ok();
    sb.await_state("a", "merged");
    remembers_its_task(&sb);
}

for_agents!(hands_a_job_to_codex_at_a_long_limit: claude);
fn hands_a_job_to_codex_at_a_long_limit(agent: &'static str) {
    let sb = impatient(&[agent, "codex"], "fallback: [codex]");
    sb.queue(&format!("RUN<<echo half > begun>> FAIL<<limit 7200>> RUN<<echo whole > work>> {REPORT}"));
    start(&sb, "Write the word swordfish.");
    let job = sb.await_dialog("a", "review mission's hooks");
    sb.trust_hooks(job.text("paneId"));
    assert_eq!(sb.await_state("a", "merged")["agent"], "codex");
    assert!(sb.exists("begun") && sb.exists("work"));
    let last =
        sb.requests().into_iter().rfind(|request| request["body"]["input"].is_array()).unwrap().to_string();
    assert!(last.contains("swordfish") && last.contains("begun | 1 +"), "{last}");
    has_counted_what_was_served(&sb);
}

for_agents!(lets_the_users_stop_hook_finish_and_runs_their_status_line: claude);
fn lets_the_users_stop_hook_finish_and_runs_their_status_line(agent: &'static str) {
    let sb = impatient(&[agent], "");
    edit_settings(&sb, ".claude/settings.json", |settings| {
        settings["hooks"] =
            json!({"Stop": [{"hooks": [{"type": "command", "command": "sleep 5; echo tidy > work"}]}]});
        settings["statusLine"] =
            json!({"type": "command", "command": "grep -c session_id > ~/status; echo mine"});
    });
    sb.queue(&format!("RUN<<echo rough > work>> {REPORT}"));
    start(&sb, "Work.");
    sb.await_state("a", "merged");
    assert_eq!(sb.read("work"), "tidy\n");
    eventually("their status line has run", || sb.home.join("status").exists());
}

for_agents!(commits_and_reports_with_no_prompt_inside_its_sandbox: claude codex);
fn commits_and_reports_with_no_prompt_inside_its_sandbox(agent: &'static str) {
    let sb = Bench::new(agent, true);
    sb.config("autoCommit: false");
    let outside = [sb.home.join("outside"), sb.repo.join("outside"), sb.repo.join(".git/hooks/pre-push")];
    let writes: String = outside.iter().map(|path| format!("RUN<<touch {}>> ", path.display())).collect();
    sb.queue(&format!("{writes} RUN<<touch work && git add work && git commit -m mine>> {REPORT}"));
    sb.start("a", &["Work.", "--land", "--sandbox"]);
    sb.await_state("a", "merged");
    assert!(sb.git(["log", "--format=%s", "main"]).contains("mine"));
    assert!(outside.iter().all(|path| !path.exists()));
}
