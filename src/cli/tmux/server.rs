//! The tmux server that `$TMUX` names, or else the default one.

use std::{collections::HashMap, env, io, process::Stdio};

use tokio::{io::AsyncWriteExt, process::Command};

use crate::{
    cli::outcome::CliResult,
    model::{Context, Reason, text},
};

/// Runs one tmux command, and gives its output without the last line break.
pub async fn tmux<'a>(args: impl IntoIterator<Item = &'a str>) -> CliResult<String> {
    run(args.into_iter().map(text::tmux_word).collect(), "").await
}

/// Runs text in the syntax of tmux.conf.
pub async fn source(config: &str) -> CliResult<()> {
    run(vec!["source-file".to_owned(), "-".to_owned()], config).await.map(drop)
}

async fn run(args: Vec<String>, input: &str) -> CliResult<String> {
    let finished = async {
        let mut command = Command::new("tmux");
        command.arg("-u").args(&args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            #[expect(
                clippy::let_underscore_must_use,
                reason = "if tmux has left already, its own complaint says more than a broken pipe"
            )]
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait_with_output().await
    };
    let output = finished.await.or_fail(Reason::TmuxFailed, "cannot run tmux")?;
    let said = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        let complaint = format!("{}{said}", String::from_utf8_lossy(&output.stderr));
        let command = args.first().map_or("", String::as_str);
        return Err(Reason::TmuxFailed.because(format!("tmux {command}: {}", complaint.trim())).into());
    }
    Ok(said.strip_suffix('\n').unwrap_or(&said).to_owned())
}

pub async fn option(name: &str) -> CliResult<String> {
    tmux(["show-options", "-gqv", name]).await
}

pub async fn set_option(name: &str, value: &str) -> CliResult<()> {
    tmux(["set-option", "-g", "--", name, value]).await.map(drop)
}

/// The global `@mission-*` options, without that prefix.
pub async fn options() -> CliResult<HashMap<String, String>> {
    Ok(text::mission_options(&tmux(["show-options", "-g"]).await?))
}

/// Text that tmux's format expansion gives back unchanged.
pub fn literal(text: &str) -> String {
    text.replace('#', "##")
}

/// The words that run this program, with this home, whatever the server's environment holds.
pub fn own_command() -> io::Result<Vec<String>> {
    let home =
        env::var_os("MISSION_HOME").filter(|home| !home.is_empty()).map(std::path::absolute).transpose()?;
    let home = format!("MISSION_HOME={}", home.unwrap_or_default().display());
    Ok(vec!["env".to_owned(), home, crate::system::platform::own_program()?.to_string_lossy().into_owned()])
}
