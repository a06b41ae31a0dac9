//! The tmux plugin, loaded from tmux.conf and driven by the keys of an attached client.
//!
//! Each scenario runs here on the system's tmux, and in `peers::tmux_versions` on two others.

mod entry;
pub mod keys;
pub mod loading;

pub use crate::edges::typing;

use crate::sandbox::{Sandbox, Terminal, eventually, project, quote};

/// A test for each scenario, with the attributes in brackets, on the sandbox that `$sandbox` makes.
macro_rules! scenarios {
    (@each $attribute:tt $sandbox:expr; $($module:ident::$name:ident)*) => {
        $($crate::plugin::scenarios! { @one $attribute $sandbox; $module::$name })*
    };
    (@one [$($attribute:tt)*] $sandbox:expr; $module:ident::$name:ident) => {
        #[test]
        $($attribute)*
        fn $name() {
            $crate::plugin::$module::$name(&$sandbox);
        }
    };
    ($attribute:tt $sandbox:expr) => {
        $crate::plugin::scenarios! { @each $attribute $sandbox;
            keys::a_job_is_started_and_landed_by_keys_alone
            keys::the_jump_finds_a_blocked_job_and_the_approve_key_answers_it
            keys::a_denial_reaches_the_agent
            keys::a_checkpoint_is_approved_by_key
            keys::the_menu_shows_names_as_text_and_goes_to_the_chosen_job
            keys::the_dashboard_opens_in_a_popup
            keys::the_popup_goes_from_one_question_to_the_next_job_that_waits
            keys::an_agent_started_by_hand_gets_a_mark_and_the_jump
            keys::a_key_with_nothing_to_do_says_so
            keys::a_key_outside_a_repository_explains_itself
            loading::sourcing_again_changes_nothing
            loading::no_default_key_is_overridden
            loading::keys_and_symbols_follow_their_options
            loading::a_jobs_window_carries_its_mark
            loading::the_status_shows_in_any_format_and_never_outlives_the_daemon
            typing::a_message_never_reaches_a_pane_that_has_just_died
            typing::a_half_typed_line_refuses_a_message_and_delays_a_queued_one
            typing::enter_reaches_one_pane_of_a_synchronized_window
            typing::the_screen_stays_current_when_a_person_takes_the_panes_pipe
            loading::the_users_own_pane_died_hook_still_runs
            loading::looking_at_a_pane_marks_its_job_as_seen
            loading::a_failure_is_announced_to_attached_clients
        }
    };
}
pub(crate) use scenarios;

scenarios!([] Sandbox::new());

/// Tests press keys faster than people, which tmux would take for a paste.
const BASE: &str = "set -g assume-paste-time 0
set -s escape-time 0
set -g status-right '[#{mission_status}]'
";

/// Attaches a person to the session `work`, with the plugin at the end of their tmux.conf.
fn cockpit<'a>(sb: &'a Sandbox, config: &str) -> Terminal<'a> {
    let plugin = quote(project("mission.tmux"));
    sb.write(sb.home.join(".tmux.conf"), format!("{BASE}{config}\nrun-shell {plugin}\n"));
    let terminal = sb.attach("work");
    terminal.shows("[work]");
    terminal
}

fn press(terminal: &Terminal, key: &str) {
    terminal.keys(["C-b", "g", key]);
}

#[track_caller]
fn arrives(terminal: &Terminal, pane: &str) {
    eventually(&format!("the client shows {pane}"), || {
        terminal.client("#{pane_id}").as_deref() == Some(pane)
    });
}

/// Waits until the last row of the screen has these words.
#[track_caller]
fn status_line_shows(terminal: &Terminal, words: &str) {
    crate::sandbox::eventually_shows(words, || {
        terminal.screen().lines().last().unwrap_or_default().to_owned()
    });
}
