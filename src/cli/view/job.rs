//! Jobs, in a list and in detail.

use console::style;

use super::{
    Facts, Table, block, budget, command, commit, decision, joined, line, lines, name, paragraphs,
    repository, section, time, titled, toolchains, warnings, word,
};
use crate::{
    model::text,
    proto::{
        Attempt, Concern, Dialog, Job, PullRequest, Quota, Report, Trial, Usage, action_kind, attempt_cause,
        attention, job_state, phrases,
    },
};

pub const NONE: &str = "No jobs. `mission new PROMPT` starts one.";

pub fn name_of(job: &Option<Job>) -> String {
    job.as_ref().map(|job| name(&job.name)).unwrap_or_default()
}

/// Most urgent first, and then oldest first.
pub fn table(jobs: &[Job], with_repository: bool) -> String {
    let mut jobs: Vec<_> = jobs.iter().collect();
    jobs.sort_by_key(|job| job.status);
    let mut table = Table::new(&["REPOSITORY", "NAME", "STATUS", "TESTS", "AGENT", "AGE", "NOTE"]);
    for job in jobs {
        table.row([
            if with_repository { repository(&job.repository) } else { String::new() },
            name(&job.name),
            status(job),
            word(job.trial_word().unwrap_or_default()),
            line(&job.agent),
            time::age(job.created_at),
            joined(
                [
                    when(job.is_armed(), "will land".to_owned()),
                    when(job.asleep, "asleep".to_owned()),
                    note(job),
                ],
                "; ",
            ),
        ]);
    }
    table.to_string()
}

pub fn status(job: &Job) -> String {
    word(job.status().as_str_name())
}

/// The one thing most worth knowing about it.
pub fn note(job: &Job) -> String {
    line(&match &job.report {
        _ if job.parked_until.is_some() && !job.status().needs_a_person() => parking(job),
        _ if !job.repair_waits_for.is_empty() => {
            format!("its repair waits for that of {}", job.repair_waits_for)
        }
        _ if !job.reason().is_empty() => job.reason().to_owned(),
        report if job.has_no_changes() && job.state() != job_state::Enum::Running => {
            joined(["no changes", report.as_ref().map_or(&job.label, |report| &report.message)], "; ")
        }
        _ if job.state() == job_state::Enum::Completed && !job.review.is_empty() => job.review.clone(),
        _ if job.proposed
            && let Some(pr) = &job.pull_request =>
        {
            format!("in {}", pr.url)
        }
        _ if let Some(news) = job.since_merge() => news,
        _ if !job.radar.is_empty() => job.radar.join("; "),
        Some(report) => joined([&percent(report.progress), &report.message], " "),
        None => job.label.clone(),
    })
}

/// "goes on in 1h 59m, after a usage limit: ...". Empty unless it waits for a limit or a fault.
pub fn parking(job: &Job) -> String {
    let Some(left) = job.parked_until.map(time::until) else { return String::new() };
    line(&format!("{}, after {}", phrases::goes_on(left), job.parked_reason))
}

fn percent(progress: Option<u32>) -> String {
    progress.map(|progress| format!("{progress}%")).unwrap_or_default()
}

/// "api: working, 40% on to the tests".
pub fn brief(job: &Job) -> String {
    format!("{}: {}", name(&job.name), joined([status(job), note(job)], ", "))
}

/// Where its work and its pane are.
pub fn places(job: &Job) -> Facts {
    let branch = when(!job.branch.is_empty(), joined([&job.branch, &job.target_branch], ", for "));
    Facts::default()
        .with("branch", branch)
        .with("worktree", &job.worktree)
        .with("workdir", &job.workdir)
        .with("tmux", &job.tmux_target)
}

pub fn launched(job: &Job) -> String {
    let target = line(&job.destination());
    let attach = command("attach", &job.name);
    let wait = command("wait", &job.name);
    let (done, hint) = if job.is_in_backlog() {
        let resume = command("resume", &job.name);
        (
            format!("Queued {}: {}.", name(&job.name), line(&job.status_reason)),
            format!("{resume} moves it to the front"),
        )
    } else {
        (
            format!("Launched {} with {}.", name(&job.name), line(&job.agent)),
            format!("{attach} goes to its pane"),
        )
    };
    let hint = style(format!("{hint}, and {wait} waits for it.")).dim();
    lines([
        done,
        places(job).with("toolchain", toolchains(&job.toolchains)).to_string(),
        warnings(&job.warnings),
        when(
            job.lands,
            format!("If its tests pass, it will land by itself on {target} {}.", armed_landing(job)),
        ),
        hint.to_string(),
    ])
}

/// How a wait ended for it, with the evidence if that was badly.
pub fn outcome(job: &Job) -> String {
    if job.checkpoint.is_none() && job.state() == job_state::Enum::Merged {
        return format!("{}: {}", name(&job.name), joined([status(job), landing(job)], ", "));
    }
    let tests = job.trial.as_ref().filter(|trial| job.checkpoint.is_none() && !trial.message.is_empty());
    let tests = tests.map(|trial| line(&trial.describe())).unwrap_or_default();
    lines([format!("{}: {}", name(&job.name), joined([status(job), tests], ", ")), evidence(job)])
}

pub fn outcomes(jobs: &[Job]) -> String {
    lines(jobs.iter().map(outcome))
}

/// For a job that was to land, and is held.
pub fn not_queued(job: &Job) -> String {
    lines([format!("{}: {}, not queued", name(&job.name), status(job)), evidence(job)])
}

fn evidence(job: &Job) -> String {
    match (&job.dialog, &job.checkpoint) {
        (Some(dialog), _) => open_dialog(job, dialog),
        (None, Some(checkpoint)) => decision::evidence(checkpoint),
        (None, None) => block(&note(job), "  "),
    }
}

/// With the commands that answer it.
fn open_dialog(job: &Job, dialog: &Dialog) -> String {
    let answers = job.actions.iter().filter(|action| !action.request.is_empty());
    lines([decision::dialog(dialog), decision::commands(answers)])
}

/// Its queued messages, by the numbers that `send --drop` takes.
pub fn queue(job: &Job) -> String {
    let numbered = job.queue.iter().zip(1..).map(|(message, number)| format!("{number}. {message}"));
    section("Queued messages", numbered)
}

/// Says that the job will land by itself, and how to prevent that.
pub fn armed_landing(job: &Job) -> String {
    let cancel = job.actions.iter().find(|action| action.kind() == action_kind::Enum::CancelLanding);
    let way_out = cancel.map(|action| format!("`{}` disarms that", line(&action.command)));
    joined(["when it completes".to_owned(), way_out.unwrap_or_default()], "; ")
}

fn landing(job: &Job) -> String {
    match job.landed_commit.as_str() {
        "" if job.state() == job_state::Enum::Merged && job.has_no_changes() => "no changes".to_owned(),
        "" => String::new(),
        landed => format!("{} on {}", commit(landed), line(&job.target_branch)),
    }
}

/// The text if it is wanted. Otherwise an empty one, which lists and facts leave out.
fn when(wanted: bool, text: String) -> String {
    if wanted { text } else { String::new() }
}

/// It has a checkpoint that shows the commit and its concerns itself.
fn is_under_review(job: &Job) -> bool {
    job.checkpoint.as_ref().is_some_and(|open| !open.commit.is_empty() || !open.concerns.is_empty())
}

pub fn detail(job: &Job) -> String {
    paragraphs([
        format!("{}: {}\n{}", name(&job.name), status(job), facts(job)),
        section("Prompt", [text::one_line(&job.prompt, 400)]),
        when(job.attempts.len() > 1, section("Attempts", job.attempts.iter().map(attempt))),
        job.report.iter().map(report).collect(),
        super::gate::left_out(&job.left_out),
        section("Last message", [&job.last_message]),
        job.dialog.iter().map(|dialog| titled("Asks", open_dialog(job, dialog))).collect(),
        queue(job),
        when(!is_under_review(job), section("Concerns", job.concerns.iter().map(Concern::describe))),
        job.pull_request.iter().map(|pr| section("Comments not forwarded", &pr.withheld_comments)).collect(),
        section("Warnings", &job.warnings),
        section("Radar", &job.radar),
        job.checkpoint.iter().map(decision::checkpoint).collect(),
    ])
}

fn facts(job: &Job) -> Facts {
    let has_finished = job.started_at.is_some() && job.state() != job_state::Enum::Running;
    let shows_work = job.landed_commit.is_empty() && !is_under_review(job);
    let flags = [
        job.model.clone(),
        when(job.auto && !job.sandbox, "no confirmations".to_owned()),
        when(job.sandbox, "in its sandbox".to_owned()),
        when(job.asleep, "asleep until it is needed".to_owned()),
    ];
    // A checkpoint or a dialog has a section of its own, which gives the reason.
    let shows_reason = job.checkpoint.is_none() && job.dialog.is_none();
    let has_other_call =
        job.attention() > attention::Enum::Unread && job.attention_reason != job.status_reason;
    let pull_request = job.pull_request.as_ref().map(|pr| joined([pr.url.clone(), pull_request(pr)], ", "));
    places(job)
        .with("reason", when(shows_reason && job.parked_until.is_none(), job.status_reason.clone()))
        .with("agent", joined([job.agent.clone()].into_iter().chain(flags), ", "))
        .with("toolchain", toolchains(&job.toolchains))
        .with("parked", parking(job))
        .with("usage", when(job.started_at.is_some(), Usage::describe(job.usage.as_ref()).to_owned()))
        .with("quota", Quota::describe(&job.quotas))
        .with("budget", budget(job.budget))
        .with("fallback", job.fallback.join(", "))
        .with("exit status", job.exit_code.map(|code| code.to_string()).unwrap_or_default())
        .with("attention", when(shows_reason && has_other_call, job.attention_reason.clone()))
        .with("label", &job.label)
        .with("plan", &job.plan_id)
        .with("depends on", job.depends_on.join(", "))
        .with("touch set", job.touch_set.join(", "))
        .with("parent", &job.parent)
        .with("attempt", when(job.attempt > 1, job.attempt.to_string()))
        .with("ports", when(job.port > 0, format!("{} to {}", job.port, job.port + 9)))
        .with("commit", when(shows_work, commit(&job.commit)))
        .with("uncommitted", when(shows_work, job.uncommitted()))
        .with("tests", job.trial.as_ref().map(Trial::describe).unwrap_or_default())
        .with("landing", when(job.is_armed(), armed_landing(job)))
        .with("review", &job.review)
        .with("reviews", &job.reviews)
        .with("drafted", when(job.draft_comments > 0, text::count(job.draft_comments as usize, "comment")))
        .with("landed", landing(job))
        .with("resolved", text::list(&job.resolved))
        .with("reverted by", &job.reverted_by)
        .with("pull request", pull_request.unwrap_or_default())
        .with("started", time::relative(job.started_at))
        .with("finished", when(has_finished, time::relative(job.state_since)))
        .with("id", &job.id)
}

fn report(report: &Report) -> String {
    let about = [
        report.status().as_str_name().to_owned(),
        percent(report.progress),
        time::relative(report.timestamp),
    ];
    let mut items = vec![report.message.clone()];
    items.extend(report.artifacts.iter().map(|path| format!("artifact: {path}")));
    section(&format!("Report ({})", joined(about, ", ")), &items)
}

/// "2. repair, 5m ago: mended the test; the tests failed".
fn attempt(attempt: &Attempt) -> String {
    let report = attempt.report.as_ref().map(|report| text::one_line(&report.message, 200));
    let outcome = joined([report.unwrap_or_default(), text::one_line(&attempt.failure, 200)], "; ");
    let cause = match attempt.cause() {
        attempt_cause::Enum::Handover => format!("handover to {}", attempt.agent),
        cause => cause.as_str_name().to_owned(),
    };
    let start = format!("{}. {cause}, {}", attempt.number, time::relative(attempt.started_at));
    joined([start, outcome], ": ")
}

/// What the forge last said, in a few words.
pub fn pull_request(pr: &PullRequest) -> String {
    let labelled = |label: &str, value: &str| when(!value.is_empty(), format!("{label}{value}"));
    let facts = [
        if pr.draft { "draft" } else { &pr.status }.to_owned(),
        labelled("checks ", &pr.checks),
        pr.review_in_words().to_owned(),
        pr.mergeability.replace("clear", "mergeable").replace("not_yet", "not mergeable yet"),
        when(pr.followed, format!("followed, round {} of {}", pr.rounds, pr.max_rounds)),
        labelled("it ", if pr.waits.is_empty() { &pr.remark } else { &pr.waits }),
        labelled("refresh failed: ", &pr.error),
    ];
    line(&joined(facts, ", "))
}
