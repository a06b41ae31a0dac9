//! Settings once every layer is applied. Jobs and plans keep the copy that they started with.

use std::{
    path::{Component, Path},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{concerns::concern::ConcernKind, id::stable_hash, paths, resolve::Resolver, text, words};
use crate::model::{Budget, Result, Script, refuse, secrets::Secrets, services::Service};

/// The repository's own settings, at its root.
pub const REPOSITORY_FILE: &str = ".mission.yaml";

words! {
    pub enum Placement { Session, Window }
}

words! {
    pub enum Mode { Vanilla, Plan, Ralph, Ulw }
}

words! {
    pub enum MergeStrategy {
        Squash,
        #[serde(rename = "ff-only")]
        FfOnly,
        Merge,
    }
}

words! {
    /// The commits that the train puts on a target for one job.
    #[derive(Default)]
    pub enum History {
        /// Its own commits, and a merge commit.
        #[default]
        Merge,
        /// One commit.
        Squash,
        /// Its own commits, made again on the target's tip.
        Rebase,
    }
}

impl History {
    /// The style that a branch's latest commits show. Each has its number of parents, and its subject.
    pub fn of(commits: &[(usize, String)]) -> Self {
        let share = |count: usize| count as f64 / commits.len() as f64;
        let merges = commits.iter().filter(|(parents, _)| *parents > 1).count();
        // Forges end the subject of a squash with the pull request's number.
        let squashes = commits.iter().filter(|(_, subject)| subject.ends_with(')') && subject.contains("(#"));
        if commits.len() < 5 || share(merges) >= 0.2 {
            Self::Merge
        } else if share(squashes.count()) >= 0.2 {
            Self::Squash
        } else {
            Self::Rebase
        }
    }
}

words! {
    /// What follows a turn that ends without a report.
    pub enum OnIdle { Ask, Nudge, Complete }
}

words! {
    pub enum TrialSetting { Always, Never }
}

/// What a worktree gets before its agent or tests start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub copy: Vec<String>,
    pub link: Vec<String>,
    pub commands: Vec<String>,
    /// The user's own commands take the place of the detected installs, even if there are none.
    pub replaces_installs: bool,
    pub toolchains: Vec<Detected>,
    /// Shell commands that undo what `commands` have started.
    pub teardown: Vec<String>,
    /// `None`: those that CI declares, or that a copied `.env` names.
    pub services: Option<Vec<Service>>,
    /// Those that CI declared when the work began.
    pub ci_services: Vec<Service>,
}

/// The toolchain of one project in the repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detected {
    pub name: String,
    /// The project's folder, from the repository's root.
    pub dir: String,
    /// The command that installs its dependencies. `None`: nothing is installed.
    pub install: Option<String>,
}

impl Setup {
    /// Whether a new worktree has anything to run before its agent.
    pub fn has_installs(&self) -> bool {
        !self.commands.is_empty() || self.toolchains.iter().any(|toolchain| toolchain.install.is_some())
    }

    pub fn set_toolchains(&mut self, toolchains: &[Detected]) {
        self.toolchains = toolchains.to_vec();
        if self.replaces_installs {
            self.toolchains.iter_mut().for_each(|toolchain| toolchain.install = None);
        }
    }

    /// Refuses paths that lead out of the repository or into its `.git`.
    pub fn validate(&self) -> Result<()> {
        for path in self.copy.iter().chain(&self.link) {
            if inner_path(path).is_none_or(|inner| inner.is_empty()) {
                refuse!(
                    BadRequest,
                    "cannot copy or link {path:?}: give a relative path inside the repository"
                );
            }
        }
        Ok(())
    }
}

/// A path from a repository's root, without its `.` parts. `None` if it leads out, or into `.git`.
pub fn inner_path(path: &str) -> Option<String> {
    let parts = Path::new(path).components().filter(|part| *part != Component::CurDir);
    let names = parts.map(|part| match part {
        Component::Normal(name) if name != ".git" => name.to_str(),
        Component::Prefix(_)
        | Component::RootDir
        | Component::CurDir
        | Component::ParentDir
        | Component::Normal(_) => None,
    });
    Some(names.collect::<Option<Vec<_>>>()?.join("/"))
}

/// One entry of `checks`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenCheck {
    pub name: String,
    pub run: String,
    pub dir: String,
    pub paths: Vec<String>,
}

/// Where the gate's checks come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Checks {
    /// From the target, as that is when the train tests. The commands that were found when the work began
    /// serve only to tell agents and people what to expect.
    Detected { at_start: Vec<String> },
    /// From the settings. With none, work merges untested.
    Written(Vec<WrittenCheck>),
}

/// How the train tests. Only jobs with the same recipe share a candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub checks: Checks,
    pub timeout: Duration,
    pub setup: Setup,
    pub wrap: Vec<String>,
    pub slots: usize,
    pub batch: usize,
    pub retries: u32,
    /// Gitignore patterns of what a slot keeps between runs. `None`: what its toolchains name.
    pub keep: Option<Vec<String>>,
    /// The tree has code of a sandboxed job's. It follows from who is in the batch, so it is not stored.
    #[serde(skip)]
    pub is_confined: bool,
}

impl Recipe {
    /// Identifies all that a verdict depends on, beside the tree and the detected checks.
    pub fn fingerprint(&self) -> u64 {
        stable_hash(serde_json::json!((self.essentials(), self.is_confined)).to_string().as_bytes())
    }

    /// Whether its wrapper takes the checks to another machine.
    pub fn runs_elsewhere(&self) -> bool {
        const REMOTE: [&str; 9] =
            ["srun", "salloc", "sbatch", "qrsh", "qsub", "bsub", "flux", "ssh", "kubectl"];
        self.wrap.iter().any(|word| REMOTE.contains(&paths::name_of(word)))
    }

    /// Whether one run can judge the work of both.
    pub fn tests_like(&self, other: &Self) -> bool {
        self.essentials() == other.essentials()
            && (self.timeout, self.retries) == (other.timeout, other.retries)
    }

    fn essentials(&self) -> impl PartialEq + Serialize {
        (self.written(), &self.setup, &self.wrap, &self.keep)
    }

    /// `None` if the checks are detected.
    pub fn written(&self) -> Option<&[WrittenCheck]> {
        match &self.checks {
            Checks::Detected { .. } => None,
            Checks::Written(checks) => Some(checks),
        }
    }

    /// One shell command that runs all the checks, as far as they were known when the work began.
    pub fn command_line(&self) -> String {
        let line = |check: &WrittenCheck| Script::new(&check.dir, &check.run).line_from_root();
        match &self.checks {
            Checks::Detected { at_start } => at_start.join(" && "),
            Checks::Written(checks) => text::joined(checks.iter().map(line), " && "),
        }
    }

    /// The command line without any password that is in it.
    pub fn printable_line(&self) -> String {
        let line = self.command_line();
        Secrets::of_text(&line).redact(&line)
    }

    pub fn describe(&self) -> String {
        match self.printable_line().as_str() {
            "" => "Tests: none; work merges untested".to_owned(),
            line if self.written().is_some() => format!("Tests: {line}"),
            line => format!("Tests: {line} (detected)"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub placement: Placement,
    pub auto: bool,
    pub auto_commit: bool,
    pub merge_strategy: MergeStrategy,
    pub max_parallel: usize,
    /// A plan file's own `maxJobs`. The config's are read afresh, as `Limits`.
    pub max_jobs: Option<usize>,
    pub spares: usize,
    pub repair: u32,
    pub serialize_overlaps: bool,
    pub on_idle: OnIdle,
    pub idle_threshold: Duration,
    /// How long a running agent may show no sign of life before it raises a warning.
    pub silence: Duration,
    pub radar: bool,
    pub radar_tells: bool,
    pub setup: Setup,
    pub recipe: Recipe,
    pub history: History,
    pub resolve: Vec<Resolver>,
    /// The template for the commit messages that mission writes.
    pub commit_message: Option<String>,
    pub review: ReviewSettings,
    pub unattended: Unattended,
    pub land_as: LandAs,
    pub pr: PullRequestSettings,
    pub auto_cleanup: bool,
    /// `None`: a finished job is tried if its agent runs commands without asking.
    pub trial: Option<TrialSetting>,
}

words! {
    /// Where the train takes a job's work.
    #[derive(Default)]
    pub enum LandAs {
        /// To the target branch here.
        #[default]
        Local,
        /// To a pull request for the remote's target.
        Pr,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequestSettings {
    pub follow: bool,
    /// How often feedback goes back to an agent without a person.
    pub rounds: u32,
    /// The logins whose comments are forwarded, beside those with write access.
    pub trust: Vec<String>,
    pub merge: bool,
    /// The time between two polls.
    pub interval: Duration,
}

impl Default for PullRequestSettings {
    fn default() -> Self {
        Self { follow: false, rounds: 3, trust: Vec::new(), merge: false, interval: Duration::from_mins(1) }
    }
}

/// What keeps work going, and within bounds, while nobody watches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unattended {
    pub sandbox: bool,
    /// The agents that take a job over, in order.
    pub fallback: Vec<String>,
    /// For each job.
    pub budget: Budget,
    /// How many of a plan's jobs may wait for a person without counting against `max_parallel`.
    pub max_waiting: usize,
    /// The first wait after a passing fault.
    pub back_off: Duration,
    pub wakes_lead: bool,
    /// How long an agent rests before it is closed.
    pub sleep_after: Duration,
}

impl Default for Unattended {
    fn default() -> Self {
        Self {
            sandbox: false,
            fallback: Vec::new(),
            budget: Budget::default(),
            max_waiting: 0,
            back_off: Duration::from_secs(15),
            wakes_lead: true,
            sleep_after: Duration::from_mins(30),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewSettings {
    /// The concerns that hold a job. `None`: that depends on its agent.
    pub hold: Option<Vec<ConcernKind>>,
    /// Globs of the paths that are protected.
    pub paths: Vec<String>,
    /// The agent that reviews finished work.
    pub by: Option<String>,
    /// How often the reviewer's requests go back to the author without a person.
    pub rounds: u32,
}

/// A command of the user's own, which a key of the dashboard runs in a job's worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct DashboardKey {
    pub key: char,
    pub run: String,
    /// It runs in a tmux window of its own.
    pub window: bool,
}

/// What the config allows of the machine. It is read afresh, and no job keeps a copy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// `maxJobs` in the user's own config, for all repositories together.
    pub in_all: Option<usize>,
    /// `maxJobs` in the repository's file, for its own jobs.
    pub in_repository: Option<usize>,
    pub max_tests: Option<usize>,
    /// `keepAwake` is off.
    pub lets_machine_sleep: bool,
}
