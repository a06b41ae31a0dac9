//! Sorts the flat document of a job into its parts.

use serde_json::{Map, Value, json};

/// The old document. What is not taken out of it is dropped.
struct Flat(Map<String, Value>);

impl Flat {
    fn take(&mut self, key: &str) -> Value {
        self.0.remove(key).unwrap_or_default()
    }

    /// An object of these keys, together with those of `more`.
    fn group(&mut self, keys: &str, mut more: Value) -> Value {
        keys.split(' ').for_each(|key| more[key] = self.take(key));
        more
    }
}

/// `None` if the document is no job of format 2.
pub fn regroup(job: &mut Value) -> Option<()> {
    let (phase, question, request) = (phase(job)?, question(job), request(job));
    let waived = waived(job);
    if job["notice"]["source"] == "draft" || job["notice"]["source"] == "bell" {
        job["notice"]["source"] = json!("job");
    }
    // Format 1 knew only the last push.
    if job["deliveries"] == json!([]) && job["proposal"].is_null() && job["pushed"].is_string() {
        job["deliveries"] = json!([{"work": job["pushed"], "head": job["pushed"]}]);
    }
    let (landings, parts) = (landings(job), parts(job));
    let mut review = Flat(job["review_record"].as_object()?.clone());
    if let Some(submission) = review.0.get_mut("submission").and_then(Value::as_object_mut) {
        submission.insert("waived".to_owned(), waived);
        // What was printed is not known, so an approval asks once more.
        submission.extend(["shown", "notes", "migrations"].map(|key| (key.to_owned(), json!([]))));
    }
    // What a reviewer has said is on its assignment.
    let asked = job["needs_review"].as_str().and_then(|why| why.split("its reviewer ").next());
    let asked = asked.map(|why| why.trim_end_matches("; ").to_owned()).filter(|why| !why.is_empty());
    let role = match (&job["reviews"], &job["reverts"]) {
        (Value::String(author), _) => json!({"Reviewer": author}),
        (_, Value::String(reverted)) => json!({"Revert": reverted}),
        _ => json!(if job["drafts_plan"] == true { "PlanDraft" } else { "Author" }),
    };
    // A sync that format 1 left half done has its work in the trash, and the job's next check names what is in progress.
    let mut merging = job["pending"]["Merge"].clone();
    if merging.is_object() {
        merging["target_move"] = merging["moves"][0].clone();
        merging["taken"] = own_work(job, &merging["taken"]);
    }
    let repairs = job["repairs"].clone();
    let has_merged = job["state"] == "merged" || job["state"] == "needs_rebase";
    if let Some(workspace) = job["workspace"].as_object_mut() {
        workspace.insert("first_base".to_owned(), workspace.get("base")?.clone());
        workspace
            .extend(["former_targets", "former_branches", "stashes"].map(|key| (key.to_owned(), json!([]))));
    }
    let mut old = Flat(job.as_object()?.clone());
    let rounds = json!({
        "request": request, "needs_review": asked,
    "strays": [], "repair_rounds": if has_merged { json!(0) } else { repairs },
        "review_rounds": review.take("rounds"), "red": review.take("red"), "last_look": review.take("last_look"),
    });
    let work = json!({
        "way_out": old.group("conflicted ejected_paths", rounds), "review": review.0, "merging": merging,
    "landings": landings,
    "parts": parts,
        "was_proposed": job["proposal"]["builds_on_head"] == true,
    });
    let agent = json!({"question": question, "retries": old.take("setbacks"), "restarts": 0});
    let parts = json!({
        "role": role,
        "backlog": {"after": [], "landed": []},
        "phase": phase,
        "agent": old.group("run port outbox parking handover open_prompts nudged", agent),
        "work": old.group("repairs decided_by proposal pull_request pushed deliveries", work),
        "spending": old.group("meter budget_use cap", json!({})),
    });
    *job = old.group(
        "id serial name repo terminal created spec member state_since attempts workspace notice removal",
        parts,
    );
    Some(())
}

fn phase(job: &Value) -> Option<Value> {
    Some(match job["state"].as_str()? {
        "waiting_deps" => json!("WaitingForDependencies"),
        "queued" => json!({"Queued": "Launch"}),
        "running" if job["repair"].is_null() => json!("Running"),
        "running" => json!({"AwaitingRepair": job["repair"]}),
        "completed" => match job["review"]["Waiting"].as_str() {
            Some(why) => json!({"InReview": {"why": why, "objections": shown(job, why)}}),
            None => json!("Completed"),
        },
        state @ ("ready_to_merge" | "merging") => {
            json!({"InTrain": {"ticket": job["ticket"], "is_under_test": state == "merging"}})
        }
        state @ ("merged" | "needs_rebase") => json!({"Merged": {"has_new_work": state == "needs_rebase"}}),
        "failed" | "conflict" => json!({"Failed": job["failure"]}),
        "stopped" => json!({"Stopped": job["failure"]}),
        "canceled" => json!("Canceled"),
        _ => return None,
    })
}

fn landings(job: &Value) -> Value {
    let Some(mut landing) = job["landing"].as_object().cloned() else { return json!([]) };
    landing.insert("is_undone".to_owned(), false.into());
    json!([landing])
}

/// The job's work up to this commit, as far as the record tells where that began.
fn own_work(job: &Value, head: &Value) -> Value {
    let read = &job["review_record"]["submission"]["version"];
    let base = if read["commit"] == *head && read["base"] != *head {
        &read["base"]
    } else {
        &job["workspace"]["base"]
    };
    json!({"head": head, "bases": [base], "repeats": []})
}

/// Of a job that has landed several times, only the target's steps tell what each has brought.
fn parts(job: &Value) -> Value {
    let landing = &job["landing"];
    let part = |work: Value, landed: &Value| json!({"target": landing["target"], "work": work, "landed": landed, "repeated": [], "carries": []});
    let of_move =
        |step: &Value| part(json!({"head": step["to"], "bases": [step["from"]], "repeats": []}), &step["to"]);
    let work = own_work(job, &landing["taken"]);
    match landing["moves"].as_array() {
        None => json!([]),
        Some(moves)
            if moves.len() > 1
                || work["bases"][0] == work["head"]
                || job["workspace"]["base"] == landing["landed"] =>
        {
            moves.iter().map(of_move).collect()
        }
        Some(_) => json!([part(work, &landing["landed"])]),
    }
}

fn concerns(job: &Value) -> Vec<Value> {
    let found = job["review_record"]["submission"]["concerns"].as_array().into_iter().flatten();
    found.map(|concern| json!({"Concern": concern})).collect()
}

/// The objections of an open review, of which only the text was kept. Those that do not apply do no harm.
fn shown(job: &Value, why: &str) -> Vec<Value> {
    let is_named = |objection: &Value| {
        let path = objection["Concern"]["path"].as_str().unwrap_or_default();
        why.contains(if path.is_empty() { "no changes" } else { path })
    };
    let mut objections: Vec<_> = concerns(job).into_iter().filter(is_named).collect();
    objections.extend(why.split("; ").map(|part| json!({"Doubt": part})));
    if let Some((asked, outcome)) =
        job["needs_review"].as_str().map(|why| why.split_once("its reviewer ").unwrap_or((why, "")))
    {
        objections.extend([json!({"Asked": asked.trim_end_matches("; ")}), json!({"Reviewer": outcome})]);
    }
    objections
}

/// A path that was accepted is asked about again if the job comes to the gate again, as its content is not known.
fn waived(job: &Value) -> Value {
    let record = &job["review_record"];
    let is_accepted = record["submission"]["is_accepted"] == true;
    let mut waived = if is_accepted { concerns(job) } else { Vec::new() };
    let is_overruled = record["assignment"]["outcome"].is_object()
        && record["assignment"]["outcome"]["Approved"].is_null()
        && job["needs_review"].is_null();
    if is_accepted || is_overruled && job["state"] != "running" {
        waived.push(json!("Unreviewed"));
    }
    if job["ticket"].is_object() {
        waived.push(json!("Supervisor"));
    }
    waived.into()
}

fn request(job: &Value) -> Value {
    let settings = &job["spec"]["settings"];
    if job["state"] == "stopped" || job["state"] == "canceled" {
        return Value::Null;
    }
    if job["lands"] != true
        && job["proposal"]["tested"].is_null()
        && (job["message"].is_null() || job["member"].is_null())
    {
        return Value::Null;
    }
    let land_as = if job["proposal"].is_object() {
        &json!("pr")
    } else if job["member"].is_object() {
        &json!("local")
    } else {
        &settings["land_as"]
    };
    json!({"land_as": land_as, "follow": settings["pr"]["follow"], "tests": "Own", "message": job["message"]})
}

/// Until now an urgent notice told that a running agent waits for an answer.
fn question(job: &Value) -> Value {
    let (notice, signals) = (&job["notice"], &job["run"]["signals"]);
    let is_urgent =
        (notice["level"] == "input_required" || notice["level"] == "error") && notice["source"] != "bell";
    if job["state"] != "running" || !is_urgent && signals["is_unanswered"] != true {
        return Value::Null;
    }
    let (kind, said) = if notice["source"] == "draft" {
        ("Draft", &Value::Null)
    } else if signals["fault"].is_object() {
        ("Fault", &signals["last_message"])
    } else if job["report"]["status"] == "blocked" {
        ("Reported", &job["report"]["message"])
    } else {
        (if signals["turn"] == "done" { "TurnEnded" } else { "Unclear" }, &signals["last_message"])
    };
    let text = if is_urgent { &notice["reason"] } else { said };
    json!({"kind": kind, "text": text.as_str().unwrap_or_default()})
}
