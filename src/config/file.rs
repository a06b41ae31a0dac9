//! The shapes of the config and plan files. The comments here are the JSON Schemas' descriptions.

use std::{collections::BTreeMap, num::NonZeroUsize};

use super::yaml::{List, NameOr, Scalar, Span, mapping, unquoted};
use crate::{
    agent::transcript::TranscriptFormat,
    model::{
        Finish, History, Hook, LandAs, Mode, OnIdle, PlanMode,
        agent::screen_rules::Rule,
        services::Preset,
        settings::{MergeStrategy, Placement, TrialSetting},
        words,
    },
};

mapping! {
    /// How the merge train tests.
    pub struct TrainFile {
        /// What lands for a job: a merge commit (the default), one squashed commit, or its own commits rebased.
        history: History,
        /// Test runs at once, each in a worktree of its own. Default 1.
        #[serde(default, deserialize_with = "unquoted")]
        slots: NonZeroUsize,
        /// The most jobs in one candidate. 1 tests every merge commit. Default 32.
        #[serde(default, deserialize_with = "unquoted")]
        batch: NonZeroUsize,
        /// Reruns of a red result. Default 0.
        #[serde(default, deserialize_with = "unquoted")]
        retries: u32,
        /// A command to put before each check, such as [srun]. For a sandboxed job, it takes the place of the sandbox.
        wrap: List<String>,
        /// The ignored paths that a slot keeps between runs, as in .gitignore. Default: the toolchain's
        /// dependency folders and caches. ["**"] keeps everything.
        keep: List<String>,
    }
}

mapping! {
    /// What a new worktree gets. The lists of every layer add up.
    pub struct SetupFile {
        /// Files, folders or globs to copy from the checkout. They are never committed.
        copy_files: List<String>,
        /// Folders to link to the checkout's. Test slots get copies.
        symlink_dirs: List<String>,
        /// Shell commands to run before the agent, and before each test run. They take the place of
        /// the detected install, and what they export reaches the agent and the tests.
        commands: List<String>,
        /// Shell commands to run before a worktree is removed, and after each test run.
        teardown: List<String>,
    }
}

mapping! {
    /// One check of the gate.
    #[schemars(extend("required" = ["name", "run"]))]
    pub struct CheckFile {
        name: String,
        /// The shell command that must pass.
        run: String,
        /// The folder that it runs in, from the repository's root.
        dir: String,
        /// Globs, as in a touch set. It runs only if the work changes such a path.
        paths: List<String>,
    }
}

mapping! {
    /// A server of your own. Each text may hold {port} and {dir}.
    #[schemars(extend("required" = ["name", "run"]))]
    pub struct ServiceFile {
        /// Letters, digits, `-` and `_`.
        name: String,
        /// The shell command that runs it, in the foreground.
        run: String,
        /// Variables for it, and for the agent and the checks.
        env: BTreeMap<String, Scalar>,
        /// A shell command that passes once it is ready. Default: its port accepts.
        ready: String,
    }
}

words! {
    pub enum Keep { Both }
}

mapping! {
    /// How to resolve conflicts in some files. It has `keep` or `run`.
    #[schemars(extend("required" = ["paths"]))]
    pub struct ResolveFile {
        /// Globs. One without a slash matches in any folder.
        paths: List<String>,
        /// Keep the lines of both sides, where each has only added some.
        keep: Keep,
        /// A shell command that makes the files anew, from the target's copies.
        run: String,
    }
}

words! {
    pub enum Hold { All, TestsWeakened, GateChanged, ProtectedPath, SuspectFile, NoChanges, Unchecked, ConflictMarkers, StrayGitlink, UndoesWork, MigrationClash, Stash }
}

mapping! {
    /// What is looked at before a job's work may land.
    pub struct ReviewFile {
        /// The concerns that hold a job for a person: `all`, or a list of kinds. Default: all for an agent
        /// that takes the brief, and fewer for a script.
        hold: List<Hold>,
        /// Globs, as in a touch set. A change to one of these paths is a concern.
        paths: List<String>,
        /// An agent that reviews each finished job. "" turns that off.
        by: String,
        /// How often its requests go back to the author before a person is asked. Default 2.
        #[serde(default, deserialize_with = "unquoted")]
        rounds: u32,
    }
}

mapping! {
    /// What is done about a pull request once it is open.
    pub struct PullRequestFile {
        /// Hand failed checks, review comments and conflicts back to an agent. Default false.
        #[serde(default, deserialize_with = "unquoted")]
        follow: bool,
        /// How often that is done before a person is asked. Default 3.
        #[serde(default, deserialize_with = "unquoted")]
        rounds: u32,
        /// Logins whose comments are forwarded, beside those with write access. A bot's ends in [bot].
        trust: List<String>,
        /// Follow it, and merge it when it is ready. Default false.
        #[serde(default, deserialize_with = "unquoted")]
        merge: bool,
        /// The time between two polls. Default 1m.
        interval: Span,
    }
}

mapping! {
    /// Caps on spending. At any of them the agent is interrupted, and its work is kept.
    pub struct BudgetFile {
        /// Input, output and writes to the cache.
        #[serde(default, deserialize_with = "unquoted")]
        tokens: u64,
        /// US dollars, for agents that report a cost.
        #[serde(default, deserialize_with = "unquoted")]
        cost: f64,
        /// Working time, without time spent parked or waiting for a person.
        time: Span,
    }
}

mapping! {
    /// Forecasts of conflicts between jobs.
    pub struct RadarFile {
        /// Default true.
        #[serde(default, deserialize_with = "unquoted")]
        enabled: bool,
        /// Tell the agent of each new finding, at its next idle moment. Default false.
        #[serde(default, deserialize_with = "unquoted")]
        tell: bool,
    }
}

mapping! {
    /// A key of the dashboard. It takes the place of a built-in key of the same character.
    #[schemars(extend("required" = ["key", "run"]))]
    pub struct DashboardKeyFile {
        /// One character.
        key: String,
        /// A shell command, to run in the selected job's worktree.
        run: String,
        /// Run it in a tmux window of its own, as for a dev server. Default false.
        #[serde(default, deserialize_with = "unquoted")]
        window: bool,
    }
}

mapping! {
    /// An agent. Arguments may hold {prompt}, {promptFile}, {model}, {session}, {dir}, {worktree},
    /// {gitDir} and {worktreeGitDir}.
    pub struct AgentFile {
        /// The agent whose keys this one starts from. Without `command`, it is the agent of the same name.
        extends: String,
        /// The program and its first arguments.
        command: List<String>,
        /// Arguments for every run, after `resumeArgs`.
        args: List<String>,
        /// Last arguments, when there is a prompt.
        prompt_args: List<String>,
        /// Arguments when a model is chosen.
        model_args: List<String>,
        /// The no-confirmation flags, for --auto.
        auto_args: List<String>,
        /// Arguments without --auto.
        manual_args: List<String>,
        /// Arguments for --sandbox, in place of both: no prompts, inside the agent's own sandbox.
        sandbox_args: List<String>,
        /// JSON to merge into `files` of the same name, with --sandbox.
        sandbox_files: BTreeMap<String, String>,
        /// Arguments that continue the session {session}, straight after `command`.
        resume_args: List<String>,
        /// A resumed session ignores its prompt argument, so type the message.
        #[serde(default, deserialize_with = "unquoted")]
        types_on_resume: bool,
        /// Type it only once the screen matches this pattern, or after 30 seconds.
        resumed_when: String,
        /// Arguments when Gemini's list of trusted folders covers the checkout.
        trusted_args: List<String>,
        /// A command to put before it, such as a sandbox.
        wrap: List<String>,
        /// Variables to set. A JSON object is merged into the one that the variable already holds.
        env: BTreeMap<String, String>,
        /// Files to write into {dir}, the run's private folder, by name.
        files: BTreeMap<String, String>,
        /// It stays open between turns, so exit 0 without a report needs review.
        #[serde(default, deserialize_with = "unquoted")]
        interactive: bool,
        /// Add the brief to the prompt: how to report, the touch set, the place in the plan.
        #[serde(default, deserialize_with = "unquoted")]
        brief: bool,
        /// What each `hook_event_name` that it passes to `mission hook` means.
        hooks: BTreeMap<String, Hook>,
        /// Its permission hook can wait for the answer while the dialog stays in view.
        #[serde(default, deserialize_with = "unquoted")]
        answers_by_hook: bool,
        /// tmux keys that allow a permission request once.
        allow_keys: List<String>,
        /// tmux keys that deny it.
        deny_keys: List<String>,
        /// tmux keys that end its turn. Without them, a spent budget ends its process.
        interrupt_keys: List<String>,
        /// A pattern for the screen while it waits out a limit, and will go on by itself.
        waiting_when: String,
        /// It forgets the prompt of a turn that fails or is interrupted, so its next prompt hook repeats that.
        #[serde(default, deserialize_with = "unquoted")]
        forgets_cut_turns: bool,
        /// The format of the file that its hooks name as `transcript_path`.
        transcript: TranscriptFormat,
        /// Screen rules. They replace inherited rules of the same id, and add to the rest.
        rules: Vec<Rule>,
    }
}

mapping! {
    /// One job of a plan.
    #[schemars(extend("required" = ["name"]))]
    pub struct JobFile {
        /// Unique in the repository.
        name: String,
        /// The task. For the `shell` agent, a script.
        prompt: String,
        /// A file that holds the prompt, relative to the plan file.
        prompt_file: String,
        /// Jobs that must have merged before this one starts.
        depends_on: List<String>,
        /// Globs that its changes must stay within. `!` excludes.
        touch_set: List<String>,
        /// Higher starts first. Default 0.
        #[serde(default, deserialize_with = "unquoted")]
        priority: i32,
        agent: String,
        model: String,
        /// An Oh-My-OpenCode mode.
        mode: Mode,
        /// With mode `plan`: the file to copy in and start from.
        plan_file: String,
        placement: Placement,
        label: String,
        /// The folder that the agent starts in, from the repository's root.
        workdir: String,
        /// The number of an issue that the pull request closes.
        #[serde(default, deserialize_with = "unquoted")]
        issue: u32,
        /// Automatic repair rounds.
        #[serde(default, deserialize_with = "unquoted")]
        repair: u32,
        on_idle: OnIdle,
        idle_threshold: Span,
        #[serde(default, deserialize_with = "unquoted")]
        sandbox: bool,
        fallback: List<String>,
        /// For this job alone.
        budget: BudgetFile,
        /// Adds to the plan's set-up, for this job's worktree only.
        worktree_setup: SetupFile,
    }
}

/// Declares a file that takes every setting, beside keys of its own.
macro_rules! with_settings {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        with_settings! { @settings [$(#[$meta])*] $name [$($own)*]
            /// Default: the first installed of claude, codex, opencode and gemini.
            agent: String,
            /// The default agent's model.
            model: String,
            /// A tmux session (the default) or a window for each job.
            placement: Placement,
            /// Use agents' no-confirmation flags. Only the user's own config may turn it on.
            #[serde(default, deserialize_with = "unquoted")]
            auto: bool,
            /// Commit what a finished job left uncommitted. Default true.
            #[serde(default, deserialize_with = "unquoted")]
            auto_commit: bool,
            /// Remove a merged job's pane and worktree. Its record, branch and diff stay. Default false.
            #[serde(default, deserialize_with = "unquoted")]
            auto_cleanup: bool,
            /// For `mission merge`. Default squash. The train goes by `train.history`.
            merge_strategy: MergeStrategy,
            /// A template for the commit messages that mission writes. It may hold {title}, {body}, {job},
            /// {branch}, {label}, {agent} and {model}.
            commit_message: String,
            /// Conflicts to resolve without asking. Default: changelogs, and the toolchains' lock files.
            resolve: List<ResolveFile>,
            /// The checks that work must pass. Default: those of the project's CI.
            checks: List<CheckFile>,
            /// A gate of one check, in place of `checks`. "" merges untested.
            test_command: String,
            /// For each check and each install. Default 10m.
            test_timeout: Span,
            /// Whether a finished job is tested on its target unasked. Default: if it runs with --auto or --sandbox.
            /// Only the user's own config may say `always`.
            trial: TrialSetting,
            /// Running jobs in one plan. Default 3.
            #[serde(default, deserialize_with = "unquoted")]
            max_parallel: NonZeroUsize,
            /// How many of a plan's jobs may wait for a person without counting against `maxParallel`. Default 0.
            #[serde(default, deserialize_with = "unquoted")]
            max_waiting: u32,
            /// No prompts, but inside the agent's own sandbox. Once on, no later layer turns it off.
            #[serde(default, deserialize_with = "unquoted")]
            sandbox: bool,
            /// The agents that take a job over after a long usage limit, or when its repair rounds run out.
            fallback: List<String>,
            /// In a config file, for each job. In a plan file, for the whole plan.
            budget: BudgetFile,
            /// The first wait after a passing API error. It doubles with each try. Default 15s.
            back_off: Span,
            /// Type a line to an idle lead agent when its jobs finish or need it. Default true.
            #[serde(default, deserialize_with = "unquoted")]
            wake_lead: bool,
            /// Running jobs in all. More wait in the backlog. Default 64.
            #[serde(default, deserialize_with = "unquoted")]
            max_jobs: NonZeroUsize,
            /// Test runs at once on this machine, and as many installs. Default: half the cores, and at least 2 and
            /// `train.slots`. Only the user's own config may set it.
            #[serde(default, deserialize_with = "unquoted")]
            max_tests: NonZeroUsize,
            /// How long an agent rests before it is closed, to be woken when it is needed. Default 30m.
            sleep_after: Span,
            /// Keep the machine from sleeping while agents or tests are at work. Default true.
            #[serde(default, deserialize_with = "unquoted")]
            keep_awake: bool,
            /// Worktrees to keep checked out for the next jobs, up to 32. Default 0.
            #[serde(default, deserialize_with = "unquoted")]
            spares: u32,
            /// Automatic repair rounds for each job. Default 0.
            #[serde(default, deserialize_with = "unquoted")]
            repair: u32,
            /// Start no job while another with an overlapping touch set is unmerged. Default false.
            #[serde(default, deserialize_with = "unquoted")]
            serialize_overlaps: bool,
            /// After a turn with no report. Default: nudge in autopilot plans, otherwise ask.
            on_idle: OnIdle,
            /// For `onIdle: complete`. Default 5m.
            idle_threshold: Span,
            /// How long a running job may be silent before it raises a warning. Default 10m.
            silence_threshold: Span,
            /// A shell command run for each notification. Only the user's own config may set it.
            notify_command: String,
            /// Dashboard keys that run commands in a job's worktree. Only the user's own config may set them.
            dashboard_keys: List<DashboardKeyFile>,
            /// Where `land` takes a job: to the local target (the default), or to a pull request of its own.
            land_as: LandAs,
            pr: PullRequestFile,
            train: TrainFile,
            review: ReviewFile,
            radar: RadarFile,
            worktree_setup: SetupFile,
            /// Servers of which each job and each test run gets its own. Default: the Postgres and Redis
            /// that CI or a copied .env names.
            services: List<NameOr<Preset, ServiceFile>>,
            /// Agent definitions by name.
            agents: BTreeMap<String, AgentFile>,
        }
    };
    (@settings [$(#[$meta:meta])*] $name:ident [$($own:tt)*] $($(#[$field_meta:meta])* $field:ident: $type:ty,)*) => {
        mapping! { $(#[$meta])* pub struct $name { $($own)* $($(#[$field_meta])* $field: $type,)* } }

        impl $name {
            pub fn settings(&self) -> ConfigFile {
                ConfigFile { $($field: self.$field.clone(),)* merge_keys: None }
            }
        }
    };
}

with_settings! {
    /// mission's settings: the user's config.yaml, or a repository's .mission.yaml.
    pub struct ConfigFile {}
}

with_settings! {
    /// A plan for mission: jobs, their dependencies, and any setting.
    #[schemars(extend("required" = ["jobs"]))]
    pub struct PlanFile {
        /// Also the title of its pull request. Default: the file's name.
        name: String,
        /// Default autopilot. copilot starts pending; supervisor stops at pre_merge and pre_pr.
        mode: PlanMode,
        /// Default: the branch that is checked out.
        base_branch: String,
        /// Default: pr if there is an origin and gh, otherwise branch.
        finish: Finish,
        jobs: Vec<JobFile>,
    }
}
