//! Splits shell code into simple commands, and notes for each what may keep its failure from counting.

use std::collections::BTreeSet;

use brush_parser::{TokenizerOptions, uncached_tokenize_str};

use super::source::quoted;
use crate::model::{
    paths::follow,
    pattern::{Pattern, pattern},
};

/// How many nested blocks, and how many early exits, are noted for one command.
const MAX_NOTED: usize = 16;
const MAX_BRACKETS: usize = 10;
const SEPARATORS: [&str; 7] = ["&&", "||", ";", ";;", "&", "|", "\n"];
pub const MAY_FAIL: &str = "its failure is ignored";
static ASSIGNMENT: Pattern = pattern(r"^[A-Za-z_]\w*=");

/// Each is a clause that says why a command may not run, or may fail without effect.
pub type Caveats = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// Without their quotes.
    pub words: Vec<String>,
    /// Where it runs, as seen from where the script starts.
    pub folder: String,
    pub caveats: Caveats,
}

/// What the shell does after a command has failed. `set -e` makes it stop.
#[derive(Clone, Copy, PartialEq)]
pub enum OnFailure {
    Stop,
    GoOn,
}

/// Some words, and the operator after them. A keyword or bracket is a piece of its own.
struct Piece {
    words: Vec<String>,
    operator: &'static str,
}

/// A group, loop or branch that is still open.
struct Block {
    closer: &'static str,
    first_command: usize,
    folder: String,
    condition: Option<String>,
}

pub fn is_assignment(word: &str) -> bool {
    ASSIGNMENT.is_match(word)
}

pub fn commands(script: &str, mut on_failure: OnFailure) -> Vec<Command> {
    let script = script.replace('\r', "").replace("\\\n", " ");
    let pieces = pieces(&script);
    let last_command = pieces.iter().rposition(|piece| !piece.is_keyword()).unwrap_or_default();
    let has_pipefail = script.contains("o pipefail") && !script.contains("+o pipefail");
    let mut commands = Vec::<Command>::new();
    let mut blocks = Vec::<Block>::new();
    let mut folder = String::new();
    let mut lasting = Caveats::new();
    let mut exits_with_success = 0;
    let mut chain_end = 0;
    for (place, piece) in pieces.iter().enumerate() {
        while chain_end < place || chain_end + 1 < pieces.len() && pieces[chain_end].is_chained() {
            chain_end += 1;
        }
        let rest = &pieces[chain_end + 1..];
        let is_ignored = match pieces[chain_end].operator {
            "||" => !passes_failure_on(rest),
            "&" => true,
            _ => piece.operator == "|" && !has_pipefail,
        };
        let previous = place.checked_sub(1).map(|before| &pieces[before]);
        let guard = previous.and_then(Piece::guard);
        let words: Vec<_> = piece.words.iter().map(String::as_str).collect();
        if piece.is_keyword() {
            if let Some(block) = blocks.pop_if(|block| block.closer == words[0]) {
                if is_ignored {
                    add_caveat(&mut commands[block.first_command..], MAY_FAIL);
                }
                if block.closer == ")" {
                    folder = block.folder;
                }
            } else if let Some((closer, condition)) = opened_block(&pieces[place..], previous) {
                let condition = condition.or(guard);
                let block =
                    Block { closer, first_command: commands.len(), folder: folder.clone(), condition };
                blocks.extend((blocks.len() < MAX_NOTED).then_some(block));
            } else if let (Some(block), "else" | "elif") = (blocks.last_mut(), words[0]) {
                block.condition = Some(format!("it is in an `{}` branch", words[0]));
            }
            continue;
        }
        let mut caveats: Caveats =
            blocks.iter().filter_map(|block| block.condition.clone()).chain(guard).collect();
        let ends_script = match words[..] {
            ["exit" | "return", "0"] | ["exit"] => true,
            ["trap", action, ..] => action.contains("exit 0"),
            _ => false,
        };
        if ends_script && caveats.is_empty() && words.len() > 1 {
            exits_with_success = commands.len();
        }
        let is_hidden = on_failure == OnFailure::GoOn
            && chain_end < last_command
            && pieces[chain_end].operator != "||"
            && !rest.first().is_some_and(Piece::reads_status);
        let early_exit = (ends_script && lasting.len() < MAX_NOTED).then(|| match caveats.last() {
            Some(condition) => format!("it follows an `exit` of which this holds: {condition}"),
            None => "it follows an `exit`".to_owned(),
        });
        if is_ignored || is_hidden || previous.is_some_and(|piece| piece.words == ["!"]) {
            caveats.insert(MAY_FAIL.to_owned());
        }
        caveats.extend(lasting.iter().cloned());
        lasting.extend(early_exit);
        commands.push(Command { words: piece.words.clone(), folder: folder.clone(), caveats });
        match words[..] {
            // A computed folder is nearly always the project's root.
            ["cd" | "pushd", to, ..] if !to.contains(['$', '`']) => folder = follow(&folder, to),
            ["popd", ..] => folder.clear(),
            ["set", "+o", "errexit"] => on_failure = OnFailure::GoOn,
            ["set", options, ..] if options.starts_with('+') && options.contains('e') => {
                on_failure = OnFailure::GoOn;
                lasting.insert("it follows `set +e`".to_owned());
            }
            ["set", options, ..] if options.contains('e') || words.contains(&"errexit") => {
                on_failure = OnFailure::Stop;
                lasting.remove("it follows `set +e`");
            }
            _ => {}
        }
    }
    add_caveat(&mut commands[..exits_with_success], "`exit 0` comes after it");
    commands
}

/// The commands of a script file, whose first line may ask the shell to stop at a failure.
pub fn commands_of_file(text: &str) -> Vec<Command> {
    static STOPS: Pattern = pattern(r"^#!.* -\w*e");
    commands(text, if STOPS.is_match(text) { OnFailure::Stop } else { OnFailure::GoOn })
}

pub fn is_script(path: &str, text: &str) -> bool {
    path.ends_with(".sh") || path.ends_with(".bash") || has_shell_shebang(text)
}

pub fn has_shell_shebang(text: &str) -> bool {
    static SHEBANG: Pattern = pattern(r"^#!.*\b(ba|z|da)?sh\b");
    SHEBANG.is_match(text)
}

pub fn add_caveat(commands: &mut [Command], caveat: &str) {
    commands.iter_mut().for_each(|command| _ = command.caveats.insert(caveat.to_owned()));
}

/// Words and operators. A redirection is one word, as is `name()`. Code that is malformed is one long command.
fn tokens(script: &str) -> Vec<String> {
    let read =
        (!is_nested_too_deeply(script)).then(|| uncached_tokenize_str(script, &TokenizerOptions::default()));
    let Some(Ok(read)) = read else { return script.split_whitespace().map(str::to_owned).collect() };
    let stands_alone = |text: &str| SEPARATORS.contains(&text) || ["(", ")"].contains(&text);
    let mut tokens = Vec::<String>::new();
    let mut last_end = 0;
    for token in read {
        let (text, span) = (token.to_str(), token.location());
        match &mut tokens[..] {
            [.., name, open] if open == "(" && text == ")" => {
                name.push_str("()");
                tokens.pop();
            }
            [.., last] if span.start.index == last_end && !stands_alone(last) && !stands_alone(text) => {
                last.push_str(text);
            }
            _ => tokens.push(text.to_owned()),
        }
        last_end = span.end.index;
    }
    tokens
}

/// The parser's time can double with each level of brackets.
pub fn is_nested_too_deeply(script: &str) -> bool {
    let mut depth = 0_usize;
    script.bytes().any(|byte| {
        match byte {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_BRACKETS
    })
}

fn pieces(script: &str) -> Vec<Piece> {
    let mut pieces = Vec::<Piece>::new();
    for word in tokens(script) {
        let open = pieces.last_mut().filter(|piece| piece.operator.is_empty());
        if let Some(operator) = SEPARATORS.into_iter().find(|operator| *operator == word) {
            if let Some(piece) = open {
                piece.operator = operator;
            }
            continue;
        }
        let unquoted = match shlex::split(&word) {
            Some(mut parts) if parts.len() == 1 => parts.remove(0),
            _ => word.clone(),
        };
        match open.filter(|piece| !piece.is_keyword() && !["(", ")"].contains(&&*word)) {
            Some(piece) => piece.words.push(unquoted),
            None => pieces.push(Piece { words: vec![unquoted], operator: "" }),
        }
    }
    pieces
}

/// The keyword that closes the block that `pieces` starts with, and when that block runs.
fn opened_block(pieces: &[Piece], previous: Option<&Piece>) -> Option<(&'static str, Option<String>)> {
    let condition = || {
        let test = pieces[1..].iter().take(3).take_while(|piece| !["then", "do"].contains(&&*piece.words[0]));
        let words: Vec<_> = test.map(|piece| piece.words.join(" ")).collect();
        Some(format!("it depends on {}", quoted(&words.join(" "))))
    };
    let is_function = previous.is_some_and(|piece| piece.words[0].ends_with("()"));
    match &*pieces[0].words[0] {
        "if" => Some(("fi", condition())),
        "while" | "until" => Some(("done", condition())),
        "for" => Some(("done", None)),
        "case" => Some(("esac", Some("it is in a `case`".to_owned()))),
        "{" => Some(("}", is_function.then(|| "it is in a function".to_owned()))),
        "(" => Some((")", None)),
        _ => None,
    }
}

/// Whether what follows an `||` fails in turn, or keeps the status for later.
fn passes_failure_on(rest: &[Piece]) -> bool {
    let is_group = rest.first().is_some_and(|piece| ["{", "("].contains(&&*piece.words[0]));
    let mut handler = rest.iter().take(if is_group { MAX_NOTED } else { 1 });
    let fails = |piece: &Piece| match &*piece.words[0] {
        "exit" | "return" => piece.words.get(1).is_none_or(|status| status != "0"),
        "false" | "die" | "fail" | "error" => true,
        first => is_assignment(first),
    };
    handler.by_ref().take_while(|piece| !["}", ")"].contains(&&*piece.words[0])).any(fails)
}

impl Piece {
    fn is_keyword(&self) -> bool {
        const KEYWORDS: &[&str] = &[
            "if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "{",
            "}", "(", ")", "!",
        ];
        KEYWORDS.contains(&&*self.words[0]) || self.words[0].ends_with("()")
    }

    fn is_chained(&self) -> bool {
        ["&&", "|"].contains(&self.operator)
    }

    fn reads_status(&self) -> bool {
        self.words.iter().any(|word| word.contains("$?"))
    }

    /// The condition that this piece puts on the next.
    fn guard(&self) -> Option<String> {
        let is_test = ["[", "[[", "test", "command", "which", "false"].contains(&&*self.words[0]);
        let is_guard = self.operator == "||" || self.operator == "&&" && is_test;
        is_guard
            .then(|| format!("it follows {}", quoted(&format!("{} {}", self.words.join(" "), self.operator))))
    }
}
