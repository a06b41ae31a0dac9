//! `mission tmux-init`. Running it again changes nothing, unless an option has changed.

use clap::{Args, ValueEnum};
use console::style;

use super::server::{self, option, set_option, tmux};
use crate::{
    cli::{
        outcome::{CliResult, Exit},
        output,
        session::GlobalOptions,
        view,
    },
    client::persist,
    model::text,
    proto::RegisterTmuxRequest,
};

const OPTIONS: &str = include_str!("../../../tmux/options.conf");
const HOOKS: &str = include_str!("../../../tmux/hooks.conf");

/// The key table that our prefix key switches to.
const TABLE: &str = "mission";
const MARK: &str = "#{E:@mission-mark}";
/// The values of a window's `@mission-state`.
const STATES: [&str; 7] = ["working", "idle", "parked", "waiting", "error", "done", "merging"];

/// Set up the running tmux server: keys, hooks, the status line and window marks
#[derive(Args)]
#[command(after_help = "Examples:
  mission tmux-init
  echo \"run-shell 'mission tmux-init'\" >> ~/.tmux.conf")]
pub struct TmuxInit;

pub async fn tmux_init(options: &GlobalOptions) -> CliResult {
    set_option("@mission-command", &text::shell_line(server::own_command()?)).await?;
    server::source(&format!("{OPTIONS}{HOOKS}")).await?;

    mark_windows().await?;
    bind_keys().await?;

    let session = options.connect().await?;
    let tmux_socket = match session.client.caller.tmux_socket.as_str() {
        "" => tmux(["display-message", "-p", "#{socket_path}"]).await?,
        socket => socket.to_owned(),
    };
    let request = RegisterTmuxRequest { tmux_socket };
    let reply = persist!(session, daemon.register_tmux(request))?;
    // run-shell would show any output over the user's pane.
    if session.json || console::user_attended() {
        let help = help().await?;
        return session.show(&reply, |_| help);
    }
    Ok(Exit::Done)
}

async fn rewrite(name: &str, change: impl Fn(&str) -> String) -> CliResult<()> {
    let old = option(name).await?;
    let new = change(&old);
    if new == old { Ok(()) } else { set_option(name, &new).await }
}

async fn mark_windows() -> CliResult<()> {
    // The pushed default lets the rest of the tab go on in the theme's own style.
    let paint = |state| {
        format!(
            "#[push-default]#[fg=#{{@mission-color-{state}}}]#{{@mission-symbol-{state}}}#[default]#[pop-default] "
        )
    };
    let mark = |state| format!("#{{?#{{==:#{{@mission-state}},{state}}},{},}}", paint(state));
    let mark = format!("#{{?@mission-merged,{},{}}}", paint("merged"), STATES.map(mark).concat());
    let wanted = option("@mission-window-marks").await? != "off";
    // A window has a mark for each pane that has a job, or an agent that a person started by hand.
    let has_mark = "#{||:#{?@mission-job,1,0},#{E:@mission-has-agent}}";
    set_option("@mission-pane-mark", &format!("#{{?{has_mark},{mark},}}")).await?;
    // With no daemon, a mark may be out of date.
    let marks = "#{?#{==:#{@mission-daemon},off},,#{P:#{E:@mission-pane-mark}}}";
    set_option("@mission-mark", if wanted { marks } else { "" }).await?;
    for format in ["window-status-format", "window-status-current-format"] {
        rewrite(format, |format| if wanted { with_mark(format) } else { format.to_owned() }).await?;
    }
    Ok(())
}

/// Puts the mark where the user asked for it, or else before the window's name.
fn with_mark(format: &str) -> String {
    let format = format.replace("#{mission_mark}", MARK);
    if format.contains(MARK) {
        return format;
    }
    let names_window = |part: &str| part.contains("#W") || part.contains("window_name");
    let parts = top_level_parts(&format);
    let (before, after) = parts.split_at(parts.iter().position(|part| names_window(part)).unwrap_or(0));
    format!("{}{MARK}{}", before.concat(), after.concat())
}

/// Cuts a format wherever text can go in: never inside `#(...)`, `#{...}`, `#[...]` or a `#X`.
fn top_level_parts(format: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    // What would close each of the groups that are open.
    let mut closers = Vec::new();
    let mut after_hash = false;
    for (at, c) in format.char_indices() {
        match c {
            '{' if after_hash => closers.push('}'),
            '[' if after_hash && closers.is_empty() => closers.push(']'),
            // tmux counts all the parentheses in a command.
            '(' if after_hash || closers.last() == Some(&')') => closers.push(')'),
            _ if !after_hash && closers.last() == Some(&c) => drop(closers.pop()),
            _ => {}
        }
        after_hash = c == '#' && !after_hash;
        if closers.is_empty() && !after_hash {
            parts.push(&format[start..at + c.len_utf8()]);
            start = at + c.len_utf8();
        }
    }
    parts.push(&format[start..]);
    parts
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum KeyAction {
    Dashboard,
    New,
    Jump,
    Back,
    Menu,
    Approve,
    Help,
}

impl KeyAction {
    fn purpose(self) -> &'static str {
        match self {
            Self::Dashboard => "Open the dashboard",
            Self::New => "Start a job in this pane's repository",
            Self::Jump => "Jump to the agent that most needs you",
            Self::Back => "Go back to where you jumped from",
            Self::Menu => "Choose a job to go to",
            Self::Approve => "Answer, approve or land",
            Self::Help => "List these keys",
        }
    }
}

/// The prefix key, and the actions' keys. An option of `none` leaves its key unbound.
async fn keys() -> CliResult<(Option<String>, Vec<(String, KeyAction)>)> {
    let mut options = server::options().await?;
    let mut key = |name: &str| options.remove(name).filter(|key| !key.is_empty() && key != "none");
    let actions = KeyAction::value_variants()
        .iter()
        .filter_map(|&action| Some((key(&format!("key-{action}"))?, action)));
    let actions = actions.collect();
    Ok((key("key"), actions))
}

async fn bind_keys() -> CliResult<()> {
    let (prefix, actions) = keys().await?;
    // Unbinding a table that does not exist is an error.
    server::source(&format!("bind -T {TABLE} Escape refresh-client\nunbind -a -T {TABLE}\n")).await?;
    for (key, action) in actions {
        let command = format!("#{{@mission-command}} tmux key {action} #{{q:client_name}} #{{pane_id}}");
        tmux(["bind-key", "-T", TABLE, "-N", action.purpose(), "--", &key, "run-shell", "-b", &command])
            .await?;
    }

    let enter = format!("switch-client -T {TABLE}");
    let bound = tmux(["list-keys"]).await?;
    let bound: Vec<_> = bound.lines().filter_map(prefix_binding).collect();
    for (old, _) in bound.iter().filter(|(key, command)| *command == enter && Some(key) != prefix.as_ref()) {
        tmux(["unbind-key", "--", old]).await?;
    }
    let Some(prefix) = prefix else { return Ok(()) };
    if prefix == "g" && bound.iter().any(|(key, command)| *key == prefix && *command != enter) {
        output::warn("prefix g is already bound, so mission has no keys; set @mission-key to another");
        return Ok(());
    }
    tmux(["bind-key", "-N", "mission's keys; then ? lists them", "--", &prefix, &enter]).await.map(drop)
}

/// The key and command of a line of `list-keys`, if it is in the prefix table.
fn prefix_binding(line: &str) -> Option<(String, String)> {
    let words = shlex::split(line)?;
    match &words[words.iter().position(|word| word == "-T")? + 1..] {
        [table, key, command @ ..] if table == "prefix" => Some((key.clone(), command.join(" "))),
        _ => None,
    }
}

pub async fn help() -> CliResult<String> {
    let (Some(prefix), actions) = keys().await? else { return Ok("@mission-key is none.".to_owned()) };
    let heading = view::line(&format!("Press {} {prefix}, and then:", option("prefix").await?));
    let keys = actions
        .iter()
        .map(|(key, action)| format!("  {:<3} {}", style(view::line(key)).bold(), action.purpose()));
    Ok(format!("{heading}\n\n{}", view::lines(keys)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_goes_before_the_name_once_unless_the_user_placed_it() {
        let marked = with_mark("#I:#W#F");
        assert_eq!(marked, format!("#I:{MARK}#W#F"));
        assert_eq!(with_mark(&marked), marked);
        assert_eq!(with_mark("#W #{mission_mark}"), format!("#W {MARK}"));
        assert_eq!(with_mark("#T"), format!("{MARK}#T"));
    }

    #[test]
    fn the_mark_stays_outside_commands_conditions_and_styles() {
        let groups = [
            "#(echo $(basename #W) | cut -c1-12)",
            "#{?window_zoomed_flag,[#W],#{window_name}}",
            "#{=12:window_name}",
            "#{?#{==:#I,1},#},#W}",
        ];
        for group in groups {
            assert_eq!(
                with_mark(&format!("#[bold]##W é#I:{group}#F")),
                format!("#[bold]##W é#I:{MARK}{group}#F")
            );
        }
    }
}
