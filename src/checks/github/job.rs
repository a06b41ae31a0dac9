//! Turns a workflow's jobs into lists of steps: one list for each row of a matrix that is needed.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    expression::{Known, Scope, is_true, with_inputs},
    file::{read, unknown_key},
    matrix, services,
    steps::Steps,
};
use crate::{
    checks::ci_job::{CiJob, CiStep, SkipReason, Takes},
    model::formats::{fields, items, strings},
    toolchain::Sources,
};

const WORKFLOW_KEYS: &str = "name run-name on permissions env defaults concurrency jobs";
const JOB_KEYS: &str = "name permissions needs if runs-on concurrency outputs env defaults steps timeout-minutes strategy \
    continue-on-error container services uses with secrets";
const MAX_DEPTH: usize = 3;
const MAX_JOBS: usize = 100;
/// The most steps that are read for all the rows of one job.
const MAX_STEPS: usize = 2000;

#[derive(Clone, Copy)]
pub struct Workflow<'a> {
    pub sources: Sources<'a>,
    pub path: &'a str,
    pub file: &'a Value,
    /// How many workflows have called it in turn.
    pub depth: usize,
}

impl Workflow<'_> {
    pub fn jobs(&self, scope: &Scope) -> Vec<CiJob> {
        let jobs = &self.file["jobs"];
        if let Some(key) = unknown_key(self.file, WORKFLOW_KEYS) {
            return vec![self.refused("", SkipReason::Unreadable(format!("it has the unknown key `{key}`")))];
        }
        if fields(jobs).count() > MAX_JOBS {
            return vec![self.refused("", SkipReason::Unreadable(format!("it has over {MAX_JOBS} jobs")))];
        }
        let running = fields(jobs).filter(|(id, _)| !self.is_skipped(id, scope, 0));
        let rows = |(id, job)| self.rows(id, job, scope).unwrap_or_else(|why| vec![self.refused(id, why)]);
        running.flat_map(rows).collect()
    }

    /// A job that needs a skipped one is skipped too, unless it has a condition of its own.
    fn is_skipped(&self, id: &str, scope: &Scope, depth: usize) -> bool {
        let job = &self.file["jobs"][id];
        let follows_skipped = || {
            depth < 2 && strings(&job["needs"]).iter().any(|other| self.is_skipped(other, scope, depth + 1))
        };
        scope.allows(&job["if"]) == Ok(false) || job["if"].is_null() && follows_skipped()
    }

    fn source(&self, id: &str) -> String {
        if id.is_empty() { self.path.to_owned() } else { format!("{}: {id}", self.path) }
    }

    /// Stands for a whole job, or with no id for the workflow.
    fn refused(&self, id: &str, refusal: SkipReason) -> CiJob {
        let name = if id.is_empty() { self.path.to_owned() } else { format!("the job {id}") };
        CiJob { steps: vec![CiStep::refused(&self.source(id), &name, refusal)], services: Vec::new() }
    }

    fn rows(&self, id: &str, job: &Value, scope: &Scope) -> Result<Vec<CiJob>, SkipReason> {
        match unknown_key(job, JOB_KEYS) {
            Some("environment") => {
                return Err(SkipReason::NoCheck("it deploys to an environment".to_owned()));
            }
            Some(key) => return Err(SkipReason::Unreadable(format!("it has the unknown key `{key}`"))),
            None if !job["steps"].is_array() && !job["uses"].is_string() => {
                return Err(SkipReason::Unreadable("it has no `steps`".to_owned()));
            }
            None => scope.allows(&job["if"])?,
        };
        let mut jobs = Vec::new();
        // The steps that a row has run, by their place and the row's share of the work.
        let mut done = BTreeSet::new();
        let mut works = BTreeSet::new();
        let rows = self.fitting_rows(job, scope)?;
        let steps = job["steps"].as_array().map_or(1, Vec::len);
        if steps > MAX_STEPS {
            return Err(SkipReason::Unreadable(format!("it has over {MAX_STEPS} steps")));
        }
        for (work, mut scope) in rows.into_iter().take(MAX_STEPS / steps.max(1)) {
            let is_first = works.insert(work.clone());
            if let Some(called) = job["uses"].as_str() {
                jobs.extend(if is_first { self.call(called, &job["with"], &scope)? } else { Vec::new() });
                continue;
            }
            let takes = |at: usize| match done.insert((at, work.clone())) {
                false => Takes::Nothing,
                true if is_first => Takes::All,
                true => Takes::AllButTests,
            };
            let services = services::of_job(job, self.path, &mut scope);
            let steps = Steps::of_job(self.sources.tree, self.file, job, self.source(id), scope)
                .read(&job["steps"], takes);
            if steps.iter().any(|step| step.takes != Takes::Nothing) {
                jobs.push(CiJob { steps, services });
            }
        }
        Ok(jobs)
    }

    /// The rows that could run here and must pass, the best first. Each comes with its share of the work.
    fn fitting_rows(&self, job: &Value, scope: &Scope) -> Result<Vec<(String, Scope)>, SkipReason> {
        let rows: Vec<Known<matrix::Row>> = match matrix::rows(&job["strategy"]["matrix"], scope) {
            Ok(rows) => rows.into_iter().map(Ok).collect(),
            Err(unknown) => vec![Err(unknown)],
        };
        let host = if cfg!(target_os = "macos") { "macOS" } else { "Linux" };
        let of_steps =
            items(&job["steps"]).iter().flat_map(|step| [&step["run"], &step["working-directory"]]);
        let commands: String =
            of_steps.chain([&job["defaults"], &job["with"]]).map(Value::to_string).collect();
        let mut fitting = Vec::new();
        let mut reason = "it has no rows";
        for row in rows {
            let mut scope = Scope { matrix: row.clone().map(Value::from), ..scope.clone() };
            let labels = scope
                .value(&job["runs-on"])
                .map_or(String::new(), |labels| labels.to_string().to_lowercase());
            let named = ["Windows", "macOS"].into_iter().find(|os| labels.contains(&os.to_lowercase()));
            scope.runner_os = named.unwrap_or("Linux");
            if ![host, "Linux"].contains(&scope.runner_os) {
                reason = "it is for another system";
            } else if scope.value(&job["continue-on-error"]).is_ok_and(|value| is_true(&value)) {
                reason = "CI lets it fail";
            } else {
                let row = row.unwrap_or_default();
                let misfit = (scope.runner_os != host, matrix::misfit(&row, self.sources));
                fitting.push((misfit, matrix::work_of(&row, &commands), scope));
            }
        }
        if fitting.is_empty() {
            return Err(SkipReason::NoCheck(reason.to_owned()));
        }
        fitting.sort_by_key(|(misfit, ..)| *misfit);
        Ok(fitting.into_iter().map(|(_, work, scope)| (work, scope)).collect())
    }

    fn call(&self, called: &str, with: &Value, scope: &Scope) -> Result<Vec<CiJob>, SkipReason> {
        let local = called.strip_prefix("./");
        let Some(path) = local.filter(|path| self.depth < MAX_DEPTH && *path != self.path) else {
            return Err(SkipReason::Unreadable(format!("it calls {called}, which cannot be read from here")));
        };
        let file = read(self.sources.tree, path)
            .map_err(|cause| SkipReason::Unreadable(format!("it calls {path}, but {cause}")))?;
        let inner = with_inputs(scope, &file["on"]["workflow_call"]["inputs"], with);
        let inner = Scope { matrix: Ok(Value::Null), env: Default::default(), ..inner };
        Ok(Workflow { path, file: &file, depth: self.depth + 1, ..*self }.jobs(&inner))
    }
}
