//! Writes what the runner needs for one process: its command line, environment and files.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    agent,
    engine::owners::panes::Panes,
    git::{Git, shared},
    isolation::Site,
    model::{
        Agent, Context, Env, Job, Owner, Reason, Result, RunId,
        agent::{Invocation, MAX_ARGUMENT},
        job::InstallTurn,
        view::{prompt, prompt::Words},
    },
    runner::{
        enter,
        folder::{FORMAT, LaunchFile},
        teardown,
    },
    sandbox::Confinement,
    screen,
    services::{ServicePlan, env_files},
    system::{Program, blocking, leftovers},
    toolchain,
};

const PROMPT_FILE: &str = "prompt";
const FEEDBACK_FILE: &str = "feedback";

impl Panes {
    pub async fn write_launch(&self, job: &Job, run: RunId, words: &Words) -> Result<()> {
        let agent = &job.spec.agent;
        let folder = self.folder(run);
        let worktree = &job.require_workspace()?.path;
        let mut env = self.environments.of(Owner::Job(job.id)).await?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let prompt_file = text(&folder.path().join(PROMPT_FILE));
        let prompt = if words.prompt.len() > MAX_ARGUMENT {
            prompt::pointer(&prompt_file)
        } else {
            words.prompt.clone()
        };
        let own_git_dir = if agent.uses_placeholder("worktreeGitDir") {
            text(&Git::of(&job.repo, &env).within(worktree).own_git_dir().await?)
        } else {
            String::new()
        };
        let (status_line, writable_roots, trusted) = blocking({
            let (agent, env, checkout) = (agent.clone(), env.clone(), job.repo.checkout.clone());
            move || {
                let status_line =
                    agent.uses_placeholder("statusLine").then(|| agent::users_status_line(&env, &checkout));
                let roots =
                    agent.uses_placeholder("writableRoots").then(|| agent::users_writable_roots(&env));
                let trusted = !agent.trusted_args.is_empty() && agent::is_trusted(&env, &checkout);
                Ok((status_line.flatten(), roots.flatten(), trusted))
            }
        })
        .await?;
        let values = [
            ("writableRoots", writable_roots.unwrap_or_default()),
            ("statusLine", status_line.unwrap_or_default()),
            ("prompt", prompt),
            ("promptFile", prompt_file.clone()),
            ("model", job.spec.options.model.clone().unwrap_or_default()),
            ("session", words.session.clone()),
            ("dir", text(folder.path())),
            ("worktree", text(worktree)),
            ("gitDir", text(&job.repo.git_dir)),
            ("worktreeGitDir", own_git_dir),
            ("mission", text(&self.home.program())),
        ];
        let invocation = Invocation {
            auto: job.settings().auto,
            sandbox: job.settings().unattended.sandbox,
            trusted,
            values: values.iter().map(|(key, value)| (*key, value.as_str())).collect(),
        };

        for (key, value) in &agent.env {
            env.set(key, combined(env.get(key), invocation.fill(value)));
        }
        self.add_identity(&mut env, job);
        env.set("MISSION_PROMPT_FILE", prompt_file);
        let mut files = own_files(agent, &invocation);
        files.insert(PROMPT_FILE.to_owned(), words.prompt.clone());
        if let Some(feedback) = &words.feedback {
            files.insert(FEEDBACK_FILE.to_owned(), format!("{feedback}\n"));
            env.set("MISSION_FEEDBACK", folder.path().join(FEEDBACK_FILE).display());
        }
        let set_up = job.agent.run().is_some_and(|run| run.set_up);
        let setup = &job.settings().setup;
        let site = self.confined_site(job, &env)?;
        let workspace = job.require_workspace()?;
        let services = ServicePlan {
            services: workspace.services.clone(),
            first_port: job.agent.port().unwrap_or_default(),
            env_files: env_files::among(&workspace.provided),
            templates: self.home.service_templates(),
            keeps_data: true,
        };
        let launch = LaunchFile {
            format: FORMAT,
            dir: worktree.clone(),
            workdir: workdir(job)?,
            env,
            setup: setup.commands.clone(),
            is_set_up: set_up,
            awaits_turn: job.agent.install_turn() == Some(InstallTurn::Waiting),
            dependencies: self.home.dependencies(),
            site,
            services,
            argv: agent.argv(&invocation),
            first_seq: screen::first_seq(run.number),
        };
        blocking(move || folder.prepare(&launch, &files).or_fail(Reason::Storage, folder.path().display()))
            .await
    }

    /// The words that run a person's command in the job's worktree. They hold nothing of the job's environment.
    pub async fn entering_command(&self, job: &Job) -> Result<Vec<String>> {
        let env = self.environments.of(Owner::Job(job.id)).await?;
        let mut variables = Env::default();
        self.describe_job(&mut variables, job);
        let orders = enter::Orders { site: self.site(job, &env)?, variables };
        let orders = serde_json::to_string(&orders).or_fail(Reason::Internal, "cannot write the orders")?;
        Ok(vec![self.program.path()?.to_string_lossy().into_owned(), enter::ENTER.to_owned(), orders])
    }

    /// Runs the job's `teardown`, and then ends what that has left running.
    pub async fn tear_down(&self, job: &Job) -> Result<()> {
        let commands = &job.settings().setup.teardown;
        let Some(workspace) = job.ready_workspace().filter(|own| !commands.is_empty() && own.path.is_dir())
        else {
            return Ok(());
        };
        let mut env = self.environments.of(Owner::Job(job.id)).await?;
        self.describe_job(&mut env, job);
        shared::use_guard(&mut env, &self.home.git_guard(), &job.repo.git_dir);
        let orders = teardown::Orders { site: self.confined_site(job, &env)?, commands: commands.clone() };
        let orders = serde_json::to_vec(&orders).or_fail(Reason::Internal, "cannot write the orders")?;
        let program = Program::new(&self.program.path()?.to_string_lossy(), &env, Reason::BadConfig)
            .label("teardown".to_owned());
        let outcome = program.args([teardown::TEARDOWN]).input(orders).limit(teardown::LIMIT).run().await;
        let worktree = workspace.path.clone();
        blocking(move || {
            leftovers::end(&worktree, std::time::Duration::ZERO);
            outcome
        })
        .await
    }

    fn confined_site(&self, job: &Job, env: &Env) -> Result<Site> {
        let confinement =
            job.is_sandboxed().then(|| Confinement::new(self.home, &job.repo, &job.recipe().wrap));
        Ok(Site { confinement, ..self.site(job, env)? })
    }

    fn site(&self, job: &Job, env: &Env) -> Result<Site> {
        let setup = &job.settings().setup;
        let workspace = job.require_workspace()?;
        Ok(Site {
            virtualenvs: workspace.virtualenvs.clone(),
            toolchains: toolchain::unless_provided(&setup.toolchains, &workspace.provided),
            ..Site::new(self.home, &job.repo, &workspace.path, self.home.job_files(job.id), setup, env)
        })
    }

    fn describe_job(&self, env: &mut Env, job: &Job) {
        env.set("MISSION_JOB", &job.name);
        env.set("MISSION_PLAN", job.plan().map(String::from).unwrap_or_default());
        env.set("MISSION_PORT", job.agent.port().unwrap_or_default());
        env.set("MISSION_MODEL", job.spec.options.model.as_deref().unwrap_or_default());
        env.set("MISSION_BIN", self.home.program().display());
    }

    /// With these, whatever the process asks of mission is asked as the job.
    fn add_identity(&self, env: &mut Env, job: &Job) {
        self.describe_job(env, job);
        env.set("MISSION_JOB_ID", job.id);
        env.set("MISSION_SOCKET", self.home.socket().display());
        shared::use_guard(env, &self.home.git_guard(), &job.repo.git_dir);
        env.prepend_to_path(&self.home.bin());
        match &self.home.root {
            Some(root) => env.set("MISSION_HOME", root.display()),
            None => env.remove("MISSION_HOME"),
        }
    }
}

/// The folder that the agent starts in, unless that is the worktree's root.
fn workdir(job: &Job) -> Result<Option<PathBuf>> {
    let Some(inner) = &job.spec.options.workdir else { return Ok(None) };
    let worktree = &job.require_workspace()?.path;
    // A link may lead out of the worktree, as to the user's checkout.
    match worktree.join(inner).canonicalize() {
        Ok(folder) if folder.is_dir() && folder.starts_with(worktree) => Ok(Some(folder)),
        _ => {
            let error =
                Reason::BadRequest.because(format!("the workdir {inner:?} is no folder of its worktree"));
            Err(error.hint("give a committed folder, from the repository's root"))
        }
    }
}

fn own_files(agent: &Agent, invocation: &Invocation) -> BTreeMap<String, String> {
    let mut files: BTreeMap<_, _> =
        agent.files.iter().map(|(name, text)| (name.clone(), invocation.fill(text))).collect();
    if invocation.sandbox {
        for (name, additions) in &agent.sandbox_files {
            if let Some(text) = files.get_mut(name) {
                *text = combined(Some(text), invocation.fill(additions));
            }
        }
    }
    files
}

/// Where both are JSON objects, ours is merged into the user's.
fn combined(theirs: Option<&str>, ours: String) -> String {
    match (theirs.map(serde_json::from_str), serde_json::from_str(&ours)) {
        (Some(Ok(mut theirs @ Value::Object(_))), Ok(ours @ Value::Object(_))) => {
            merge(&mut theirs, ours);
            theirs.to_string()
        }
        _ => ours,
    }
}

fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        // A plugin list keeps the user's entries; a command line is replaced whole.
        (Value::Array(into), Value::Array(from)) if from.len() == 1 => into.extend(from),
        (into, from) => *into = from,
    }
}
