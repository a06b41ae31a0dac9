//! Tab, in real interactive shells.

use crate::sandbox::Sandbox;

fn completes_in(shell: &str, setup: &str) {
    eprintln!("in {shell}");
    let sb = Sandbox::new();
    let terminal = sb.terminal(shell, 100, 30);
    terminal.type_text(&format!("{setup}; echo rea''dy\r"));
    terminal.shows("ready");

    terminal.type_text("mission stat\t");
    terminal.shows("mission status");
    terminal.type_text("\t");
    terminal.keys(["C-u"]);
    terminal.type_text("echo tab''bed\r");
    terminal.shows("tabbed");
    assert!(!sb.exists(sb.socket()), "completion started the daemon");

    sb.completed("fix-login", "true");
    terminal.type_text("mission status fi\t");
    terminal.shows("mission status fix-login");
    terminal.keys(["Enter"]);
    terminal.shows("fix-login: done");

    sb.completed("two words; it's", "true");
    terminal.type_text("clear; mission status tw\t");
    terminal.shows("words");
    terminal.keys(["Enter"]);
    terminal.shows("two words; it's: done");
}

#[test]
fn commands_and_job_names_complete_in_bash() {
    completes_in("bash --norc", "source <(mission completions bash)");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn commands_and_job_names_complete_in_zsh_and_fish() {
    completes_in("zsh -f", "autoload compinit; compinit -u; source <(mission completions zsh)");

    completes_in("fish --no-config", "set fish_autosuggestion_enabled 0; mission completions fish | source");
}
