//! The keys: one table that input, the help and the hints all read.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::rows::View;

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Down(isize),
    Right(isize),
    Show(View),
    NextView(usize),
    ScrollDown(isize),
    ToggleDiff,
    ToggleZoom,
    ToggleAll,
    Filter,
    Back,
    Help,
    Quit,
    NewJob,
    Restore,
    Review,
    Summary,
    Mark,
    MarkAll,
    Shell,
    Editor,
    On(Intent),
}

/// What a key asks for on the selected job or plan. `offer` finds the daemon's action for it.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Jump,
    Send,
    DropMessages,
    Answer,
    Seen,
    Retry,
    Repair,
    Skip,
    Land,
    Test,
    Mend,
    CancelLanding,
    Sync,
    Kill,
    Cleanup,
}

pub struct Binding {
    pub keys: &'static str,
    pub help: &'static str,
    commands: &'static [(KeyCode, Command)],
}

const fn bind(keys: &'static str, help: &'static str, commands: &'static [(KeyCode, Command)]) -> Binding {
    Binding { keys, help, commands }
}

use Command::*;
use KeyCode::Char;

pub const ACTING: &[Binding] = &[
    bind("enter", "jump to the pane", &[(KeyCode::Enter, On(Intent::Jump))]),
    bind("a", "answer or approve", &[(Char('a'), On(Intent::Answer))]),
    bind(
        "s D",
        "send, drop the queue",
        &[(Char('s'), On(Intent::Send)), (Char('D'), On(Intent::DropMessages))],
    ),
    bind("! e", "its shell, its editor", &[(Char('!'), Shell), (Char('e'), Editor)]),
    bind("m", "mark as seen", &[(Char('m'), On(Intent::Seen))]),
    bind("r", "retry, or wake", &[(Char('r'), On(Intent::Retry))]),
    bind(
        "R M",
        "repair it, mend its target",
        &[(Char('R'), On(Intent::Repair)), (Char('M'), On(Intent::Mend))],
    ),
    bind("X", "skip in its plan", &[(Char('X'), On(Intent::Skip))]),
    bind(
        "L U",
        "land, cancel a landing",
        &[(Char('L'), On(Intent::Land)), (Char('U'), On(Intent::CancelLanding))],
    ),
    bind(
        "t S",
        "test, sync with its target",
        &[(Char('t'), On(Intent::Test)), (Char('S'), On(Intent::Sync))],
    ),
    bind("x", "kill", &[(Char('x'), On(Intent::Kill))]),
    bind("c u", "clean up, restore", &[(Char('c'), On(Intent::Cleanup)), (Char('u'), Restore)]),
    bind("space *", "mark one, mark all", &[(Char(' '), Mark), (Char('*'), MarkAll)]),
    bind("n", "new job", &[(Char('n'), NewJob)]),
    bind("o", "summary of the last day", &[(Char('o'), Summary)]),
];

pub const LOOKING: &[Binding] = &[
    bind(
        "j k ↓ ↑",
        "move",
        &[(Char('j'), Down(1)), (Char('k'), Down(-1)), (KeyCode::Down, Down(1)), (KeyCode::Up, Down(-1))],
    ),
    bind(
        "h l ← →",
        "change column",
        &[
            (Char('h'), Right(-1)),
            (Char('l'), Right(1)),
            (KeyCode::Left, Right(-1)),
            (KeyCode::Right, Right(1)),
        ],
    ),
    bind(
        "g G",
        "first, last",
        &[
            (Char('g'), Down(isize::MIN)),
            (Char('G'), Down(isize::MAX)),
            (KeyCode::Home, Down(isize::MIN)),
            (KeyCode::End, Down(isize::MAX)),
        ],
    ),
    bind(
        "1 2 3",
        "Jobs, Plan, Board",
        &[(Char('1'), Show(View::Jobs)), (Char('2'), Show(View::Plan)), (Char('3'), Show(View::Board))],
    ),
    bind("tab", "next view", &[(KeyCode::Tab, NextView(1)), (KeyCode::BackTab, NextView(2))]),
    bind("v", "review its work", &[(Char('v'), Review)]),
    bind("d", "diff or pane", &[(Char('d'), ToggleDiff)]),
    bind(
        "J K",
        "scroll the preview",
        &[
            (Char('J'), ScrollDown(3)),
            (Char('K'), ScrollDown(-3)),
            (KeyCode::PageDown, ScrollDown(15)),
            (KeyCode::PageUp, ScrollDown(-15)),
        ],
    ),
    bind("z", "zoom the preview", &[(Char('z'), ToggleZoom)]),
    bind("/", "filter", &[(Char('/'), Filter)]),
    bind("A", "all repositories or this", &[(Char('A'), ToggleAll)]),
    bind("?", "help", &[(Char('?'), Help)]),
    bind("esc", "back", &[(KeyCode::Esc, Back)]),
    bind("q", "quit", &[(Char('q'), Quit)]),
];

/// It was pressed with neither Ctrl nor Alt.
pub fn is_plain(key: KeyEvent) -> bool {
    !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
}

pub fn is_ctrl_c(key: KeyEvent) -> bool {
    key.modifiers == KeyModifiers::CONTROL && key.code == Char('c')
}

fn bound() -> impl Iterator<Item = &'static (KeyCode, Command)> {
    ACTING.iter().chain(LOOKING).flat_map(|binding| binding.commands)
}

pub fn command(key: KeyEvent) -> Option<Command> {
    if !is_plain(key) {
        return is_ctrl_c(key).then_some(Quit);
    }
    bound().find(|(code, _)| *code == key.code).map(|(_, command)| *command)
}

/// How a hint writes the key for a command.
pub fn name(command: Command) -> String {
    match bound().find(|(_, other)| *other == command) {
        Some((Char(key), _)) => key.to_string(),
        Some((KeyCode::Enter, _)) => "enter".to_owned(),
        _ => String::new(),
    }
}
