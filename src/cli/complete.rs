//! Shell completion. The shell calls this program back for each Tab, so names are always current.

use std::{env, path::PathBuf, time::Duration};

use clap::Args;
use clap_complete::{
    ArgValueCandidates, CompleteEnv, CompletionCandidate,
    env::{Bash, EnvCompleter, Fish, Zsh},
};
use tonic::Status;

use super::{
    outcome::{CliResult, Exit},
    output,
};
use crate::{
    client::Client,
    proto::{ListJobsRequest, ListTrashRequest, OverviewRequest, job_status},
};

/// Set by the shell's script when it calls back.
const VARIABLE: &str = "MISSION_COMPLETE";

/// bash inserts a completion as it is, so a name with a space or a `;` would become several words.
const BASH_QUOTING: &str = r#"_mission_quoted() {
    _clap_complete_mission "$@"
    local place
    for place in "${!COMPREPLY[@]}"; do
        [[ $2 == \~* ]] || COMPREPLY[place]=$(printf %q "${COMPREPLY[place]}")
    done
}
complete -o nospace -o bashdefault -F _mission_quoted mission
"#;

/// A prompt must not hang on a daemon that does.
const PATIENCE: Duration = Duration::from_secs(2);

/// Print the script that completes commands and job names in a shell
#[derive(Args)]
#[command(after_help = "Examples:
  source <(mission completions bash)  # in ~/.bashrc
  source <(mission completions zsh)   # in ~/.zshrc, after compinit
  mission completions fish | source   # in ~/.config/fish/config.fish")]
pub struct Completions {
    /// The shell to complete in
    shell: Shell,
}

#[derive(Clone, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn completions(args: Completions) -> CliResult {
    let (shell, addition): (&dyn EnvCompleter, _) = match args.shell {
        Shell::Bash => (&Bash, BASH_QUOTING),
        Shell::Zsh => (&Zsh, ""),
        Shell::Fish => (&Fish, ""),
    };
    let mut script = Vec::new();
    shell.write_registration(VARIABLE, "mission", "mission", "mission", &mut script)?;
    output::print(&(String::from_utf8_lossy(&script) + addition)).map(|_| Exit::Done)
}

/// If a shell is asking for completions, answers and exits.
pub fn answer_shell(command: fn() -> clap::Command) {
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}

pub fn jobs() -> ArgValueCandidates {
    from_daemon(async |client| {
        let request = ListJobsRequest { dir: client.dir.clone(), ..Default::default() };
        let jobs = client.jobs().list_jobs(request).await?.into_inner().jobs;
        Ok(jobs.iter().map(|job| candidate(&job.name, job.status().as_str_name())).collect())
    })
}

/// The statuses, and the default of `wait --until`. It takes rarer words too.
pub fn outcomes() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let statuses = job_status::Enum::all().map(|status| status.as_str_name());
        statuses.chain(["settled"]).map(CompletionCandidate::new).collect()
    })
}

pub fn plans() -> ArgValueCandidates {
    from_daemon(async |client| {
        let request = OverviewRequest { dir: client.dir.clone() };
        let plans = client.repository().overview(request).await?.into_inner().plans;
        Ok(plans.iter().map(|plan| candidate(&plan.name, plan.state().as_str_name())).collect())
    })
}

pub fn trash() -> ArgValueCandidates {
    from_daemon(async |client| {
        let request = ListTrashRequest { dir: client.dir.clone(), ..Default::default() };
        let entries = client.jobs().list_trash(request).await?.into_inner().entries;
        Ok(entries.iter().map(|entry| candidate(&entry.name, &entry.cause)).collect())
    })
}

fn candidate(name: &str, note: &str) -> CompletionCandidate {
    CompletionCandidate::new(name).help(Some(note.to_owned().into()))
}

/// Asks a running daemon. A Tab has no way to show an error, so any failure offers nothing.
fn from_daemon(
    list: impl AsyncFn(Client) -> Result<Vec<CompletionCandidate>, Status> + Send + Sync + 'static,
) -> ArgValueCandidates {
    let ask = move || {
        let dir = env::args_os().skip_while(|word| word != "-C").nth(1).map(PathBuf::from);
        let asking = async { list(Client::if_running(dir.as_deref()).await.ok()??).await.ok() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        runtime.block_on(async { tokio::time::timeout(PATIENCE, asking).await.ok()? })
    };
    ArgValueCandidates::new(move || ask().unwrap_or_default())
}
