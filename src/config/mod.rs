//! YAML in, validated types out. Layers apply in order: the user's config, the repository's, the plan's.

pub(crate) mod agents;
mod checks;
mod file;
mod job;
mod plan;
pub mod plan_text;
pub mod profiles;
mod revise;
mod services;
pub mod template;
#[cfg(test)]
mod tests;
mod yaml;

use std::{
    fs,
    io::{self, Read},
    num::NonZeroUsize,
    path::Path,
    sync::Arc,
    time::Duration,
};

pub use agents::usual_meaning;
pub use file::JobFile;
use file::{
    BudgetFile, ConfigFile, DashboardKeyFile, Hold, Keep, PlanFile, ResolveFile, ReviewFile, SetupFile,
};
pub use job::JobDraft;
pub use plan::{PlanDraft, PlanSource};
pub use profiles::PREFERRED;
pub use revise::Revision;
use strum::VariantArray;
use yaml::items;

pub use crate::model::settings::REPOSITORY_FILE;
use crate::model::{
    Agent, Budget, Context, LandAs, Limits, OnIdle, Reason, Recipe, Result, Settings, Setup, TouchSet,
    commit_message,
    concerns::concern::ConcernKind,
    refuse,
    resolve::{Remedy, Resolver},
    settings::{
        Checks, DashboardKey, MergeStrategy, Placement, PullRequestSettings, ReviewSettings, TrialSetting,
        Unattended, WrittenCheck,
    },
};

const MAX_SPARES: u32 = 32;
const SHORTEST_POLL: Duration = Duration::from_secs(1);

/// The layers read so far, folded into one.
#[derive(Clone, Default)]
pub struct Config {
    file: ConfigFile,
    setup: Setup,
    /// From the last layer that has `checks` or `testCommand`.
    checks: Option<Vec<WrittenCheck>>,
    /// From the last layer that has `resolve`.
    resolve: Option<Vec<Resolver>>,
    agents: agents::Library,
    budget: Budget,
    dashboard_keys: Vec<DashboardKey>,
    limits: Limits,
}

impl Config {
    pub fn of_user(path: &Path) -> Result<Self> {
        let mut config = Self::default();
        config.add(read(path)?).map_err(|error| error.about(path.display()))?;
        config.limits.in_all = config.file.max_jobs.take().map(usize::from);
        config.limits.max_tests = config.file.max_tests.map(usize::from);
        Ok(config)
    }

    pub fn load(user: &Path, checkout: &Path) -> Result<Self> {
        let mut config = Self::of_user(user)?;
        let path = checkout.join(REPOSITORY_FILE);
        config.add_shared(read(&path)?).map_err(|error| error.about(path.display()))?;
        config.limits.in_repository = config.file.max_jobs.take().map(usize::from);
        Ok(config)
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Adds a file that others may have written, so it may not hold the keys that are the user's alone.
    fn add_shared(&mut self, layer: ConfigFile) -> Result<()> {
        if layer.auto == Some(true) {
            let error = Reason::BadConfig.because("`auto: true` counts only in your own config");
            return Err(error.hint("pass --auto"));
        }
        if layer.trial == Some(TrialSetting::Always) {
            refuse!(BadConfig, "`trial: always` counts only in your own config");
        }
        if layer.notify_command.is_some() {
            refuse!(BadConfig, "`notifyCommand` counts only in your own config");
        }
        if layer.max_tests.is_some() {
            refuse!(BadConfig, "`maxTests` counts only in your own config");
        }
        if layer.dashboard_keys.is_some() {
            refuse!(BadConfig, "`dashboardKeys` counts only in your own config");
        }
        self.add(layer)
    }

    fn add(&mut self, mut layer: ConfigFile) -> Result<()> {
        if layer.spares > Some(MAX_SPARES) {
            refuse!(BadConfig, "`spares` is at most {MAX_SPARES}");
        }
        if let Some(template) = &layer.commit_message {
            commit_message::validate_template(template)?;
        }
        if let Some(rules) = layer.resolve.take() {
            self.resolve = Some(rules.0.into_iter().map(resolver).collect::<Result<_>>()?);
        }
        for key in items(layer.dashboard_keys.take()) {
            self.dashboard_keys.push(dashboard_key(key)?);
        }
        self.checks = checks::written(layer.checks.take(), layer.test_command.take())?.or(self.checks.take());
        add_setup(&mut self.setup, layer.worktree_setup.take())?;
        if let Some(entries) = layer.services.take() {
            self.setup.services = Some(services::written(entries.0)?);
        }
        self.agents.define(layer.agents.take().unwrap_or_default())?;
        self.budget = budget(layer.budget.take())?.over(self.budget);
        let mut under = std::mem::take(&mut self.file);
        layer.sandbox = layer.sandbox.max(under.sandbox);
        self.limits.lets_machine_sleep |= layer.keep_awake == Some(false);
        // A model belongs to the agent that it was chosen for.
        if layer.agent.is_some() && under.agent.is_some() && layer.agent != under.agent {
            under.model = None;
        }
        layer.train =
            Some(layer.train.unwrap_or_default().merged().over(under.train.take().unwrap_or_default()));
        layer.radar =
            Some(layer.radar.unwrap_or_default().merged().over(under.radar.take().unwrap_or_default()));
        let pr = layer.pr.unwrap_or_default().merged();
        if pr.interval.is_some_and(|span| span.0 < SHORTEST_POLL) {
            refuse!(BadConfig, "`pr.interval` is at least 1s");
        }
        layer.pr = Some(pr.over(under.pr.take().unwrap_or_default()));
        let review = layer.review.unwrap_or_default().merged();
        TouchSet::parse(&items(review.paths.clone()))
            .map_err(|error| Reason::BadConfig.because(error).about("`review.paths`"))?;
        layer.review = Some(review.over(under.review.take().unwrap_or_default()));
        self.file = layer.over(under);
        Ok(())
    }

    pub fn default_agent(&self) -> Option<&str> {
        self.file.agent.as_deref()
    }

    pub fn default_model(&self) -> Option<&str> {
        self.file.model.as_deref()
    }

    pub fn spares(&self) -> usize {
        self.file.spares.unwrap_or(0) as usize
    }

    pub fn land_as(&self) -> LandAs {
        self.file.land_as.unwrap_or_default()
    }

    pub fn pull_requests(&self) -> PullRequestSettings {
        let file = self.file.pr.clone().unwrap_or_default();
        let default = PullRequestSettings::default();
        let merge = file.merge.unwrap_or(default.merge);
        PullRequestSettings {
            follow: merge || file.follow.unwrap_or(default.follow),
            rounds: file.rounds.unwrap_or(default.rounds),
            trust: items(file.trust),
            merge,
            interval: file.interval.map_or(default.interval, |span| span.0),
        }
    }

    pub fn notify_command(&self) -> Option<&str> {
        self.file.notify_command.as_deref()
    }

    pub fn dashboard_keys(&self) -> &[DashboardKey] {
        &self.dashboard_keys
    }

    /// The agents that the config files define or change.
    pub fn own_agents(&self) -> impl Iterator<Item = &str> {
        self.agents.names()
    }

    pub fn agent(&self, name: &str) -> Result<Arc<Agent>> {
        self.agents.get(name)
    }

    /// Whether some layer has `resolve`, which takes the place of the detected rules for lock files.
    pub fn sets_resolve(&self) -> bool {
        self.resolve.is_some()
    }

    /// Fills in the defaults.
    pub fn settings(&self, on_idle: OnIdle) -> Settings {
        let setup = self.setup.clone();
        let file = self.file.clone();
        let train = file.train.unwrap_or_default();
        let radar = file.radar.unwrap_or_default();
        let number = |value: Option<NonZeroUsize>, default| value.map_or(default, NonZeroUsize::get);
        let minutes =
            |span: Option<yaml::Span>, default| span.map_or(Duration::from_mins(default), |span| span.0);
        Settings {
            placement: file.placement.unwrap_or(Placement::Session),
            auto: file.auto.unwrap_or(false),
            auto_commit: file.auto_commit.unwrap_or(true),
            auto_cleanup: file.auto_cleanup.unwrap_or(false),
            trial: file.trial,
            merge_strategy: file.merge_strategy.unwrap_or(MergeStrategy::Squash),
            max_parallel: number(file.max_parallel, 3),
            max_jobs: file.max_jobs.map(usize::from),
            spares: self.spares(),
            repair: file.repair.unwrap_or(0),
            serialize_overlaps: file.serialize_overlaps.unwrap_or(false),
            on_idle: file.on_idle.unwrap_or(on_idle),
            idle_threshold: minutes(file.idle_threshold, 5),
            silence: minutes(file.silence_threshold, 10),
            radar: radar.enabled.unwrap_or(true),
            radar_tells: radar.tell.unwrap_or(false),
            history: train.history.unwrap_or_default(),
            resolve: self.resolve.clone().unwrap_or_else(|| vec![Resolver::for_changelogs()]),
            commit_message: file.commit_message,
            review: review_settings(file.review.unwrap_or_default()),
            unattended: Unattended {
                sandbox: file.sandbox.unwrap_or(false),
                fallback: items(file.fallback),
                budget: self.budget,
                max_waiting: file.max_waiting.unwrap_or(0) as usize,
                back_off: file.back_off.map_or(Unattended::default().back_off, |span| span.0),
                wakes_lead: file.wake_lead.unwrap_or(true),
                sleep_after: file.sleep_after.map_or(Unattended::default().sleep_after, |span| span.0),
            },
            land_as: self.land_as(),
            pr: self.pull_requests(),
            setup: setup.clone(),
            recipe: Recipe {
                checks: self
                    .checks
                    .clone()
                    .map_or(Checks::Detected { at_start: Vec::new() }, Checks::Written),
                timeout: minutes(file.test_timeout, 10),
                setup,
                wrap: items(train.wrap),
                slots: number(train.slots, 1),
                batch: number(train.batch, 32),
                retries: train.retries.unwrap_or(0),
                keep: train.keep.map(|patterns| patterns.0),
                is_confined: false,
            },
        }
    }
}

fn budget(file: Option<BudgetFile>) -> Result<Budget> {
    let file = file.unwrap_or_default().merged();
    Budget::new(file.tokens, file.cost, file.time.map(|span| span.0))
}

fn dashboard_key(file: DashboardKeyFile) -> Result<DashboardKey> {
    let file = file.merged();
    let key = file.key.and_then(|key| key.parse::<char>().ok()).filter(|key| !key.is_control());
    let (Some(key), Some(run)) = (key, file.run.filter(|run| !run.trim().is_empty())) else {
        refuse!(BadConfig, "each of `dashboardKeys` has a `key` of one character, and a command to `run`");
    };
    Ok(DashboardKey { key, run, window: file.window.unwrap_or(false) })
}

fn review_settings(file: ReviewFile) -> ReviewSettings {
    let kinds = |hold: Hold| match hold {
        Hold::All => ConcernKind::VARIANTS,
        Hold::TestsWeakened => &[ConcernKind::TestsWeakened],
        Hold::GateChanged => &[ConcernKind::GateChanged],
        Hold::ProtectedPath => &[ConcernKind::ProtectedPath],
        Hold::SuspectFile => &[ConcernKind::SuspectFile],
        Hold::Unchecked => &[ConcernKind::Unchecked],
        Hold::NoChanges => &[ConcernKind::NoChanges],
        Hold::ConflictMarkers => &[ConcernKind::ConflictMarkers],
        Hold::StrayGitlink => &[ConcernKind::StrayGitlink],
        Hold::UndoesWork => &[ConcernKind::UndoesWork],
        Hold::MigrationClash => &[ConcernKind::MigrationClash],
        Hold::Stash => &[ConcernKind::Stash],
    };
    ReviewSettings {
        hold: file.hold.map(|list| list.0.into_iter().flat_map(kinds).copied().collect()),
        paths: items(file.paths),
        by: file.by.filter(|agent| !agent.is_empty()),
        rounds: file.rounds.unwrap_or(2),
    }
}

fn resolver(rule: ResolveFile) -> Result<Resolver> {
    let rule = rule.merged();
    let remedy = match (rule.keep, rule.run) {
        (Some(Keep::Both), None) => Remedy::KeepBoth,
        (None, Some(command)) if !command.trim().is_empty() => Remedy::Run(command),
        _ => refuse!(BadConfig, "each rule of `resolve` has either `keep: both` or `run: COMMAND`"),
    };
    let resolver = Resolver { paths: items(rule.paths), remedy };
    if resolver.paths.is_empty() {
        refuse!(BadConfig, "a rule of `resolve` has no `paths`");
    }
    resolver.validate().map(|()| resolver)
}

fn add_setup(setup: &mut Setup, more: Option<SetupFile>) -> Result<()> {
    let more = more.unwrap_or_default().merged();
    setup.replaces_installs |= more.commands.is_some();
    setup.copy.extend(items(more.copy_files));
    setup.link.extend(items(more.symlink_dirs));
    setup.commands.extend(items(more.commands));
    setup.teardown.extend(items(more.teardown));
    setup.validate()
}

fn read(path: &Path) -> Result<ConfigFile> {
    let doing = format!("cannot read {}", path.display());
    let bytes = match read_bounded(path, yaml::MAX_FILE) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(ConfigFile::default()),
        other => other.or_fail(Reason::BadConfig, &doing)?,
    };
    let source = String::from_utf8(bytes).or_fail(Reason::BadConfig, doing)?;
    let file: Option<ConfigFile> = yaml::parse(&source, &path.display().to_string(), Reason::BadConfig)?;
    Ok(file.unwrap_or_default().merged().settings())
}

/// Reads at most one byte more than `limit`, which is enough to tell that a file is too large.
fn read_bounded(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads another tool's YAML file, within the limits that our own have.
pub fn read_yaml(text: &str) -> Result<serde_json::Value> {
    Ok(yaml::parse(text, "YAML", Reason::BadConfig)?.unwrap_or_default())
}

/// The JSON Schemas of the config file and of the plan file.
pub fn schemas() -> [String; 2] {
    [schemars::schema_for!(ConfigFile), schemars::schema_for!(PlanFile)]
        .map(|schema| format!("{:#}\n", schema.as_value()))
}
