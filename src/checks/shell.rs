//! Splits shell code into statements, and finds every command that each would run.

use brush_parser::{
    Parser, ParserOptions,
    ast::{
        AndOr, AndOrList, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
        ExtendedTestExpr, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, Pipeline, SeparatorOperator,
        SimpleCommand, Word,
    },
    word::{Parameter, ParameterExpr, WordPiece, WordPieceWithSource},
};

use crate::model::concerns::shell::is_nested_too_deeply;

const MAX_SCRIPT: usize = 64 << 10;
const MAX_LOOP_VALUES: usize = 20;

/// Stands in a word for what only the running shell knows, such as a command's output.
pub const COMPUTED: &str = "${?}";

/// The commands whose status is an answer, so that `&&` after them is a condition.
const QUESTIONS: [&str; 7] = ["[", "test", "command", "which", "type", "hash", "grep"];

/// What follows a line break, a `;` or an `&&`.
pub struct Statement {
    pub text: String,
    pub parts: Vec<Part>,
    /// Something such as `|| true` hides its failure.
    pub may_fail: bool,
    pub is_in_background: bool,
}

#[derive(Clone)]
pub enum Part {
    Call(Call),
    /// What it does to the folder and the variables ends with it.
    Subshell(Vec<Part>),
}

/// One simple command. Its words are unquoted, and a variable in them reads `${NAME}`.
#[derive(Clone, Default)]
pub struct Call {
    pub assignments: Vec<(String, String)>,
    pub words: Vec<String>,
    /// The files that its output is redirected to.
    pub writes: Vec<String>,
}

/// The error says why the code cannot be read.
type Read<T> = Result<T, String>;

pub fn parse(script: &str) -> Read<Vec<Statement>> {
    if script.len() > MAX_SCRIPT {
        return Err("it is over the limit of 64 KiB".to_owned());
    }
    if is_nested_too_deeply(script) {
        return Err("it is nested too deeply".to_owned());
    }
    let program = Parser::new(script.as_bytes(), &ParserOptions::default()).parse_program();
    let mut statements = Vec::new();
    for item in program.map_err(|error| error.to_string())?.complete_commands.iter().flat_map(|list| &list.0)
    {
        let is_in_background = matches!(item.1, SeparatorOperator::Async);
        for list in split_at_and(&item.0) {
            let mut parts = Vec::new();
            add_and_or(&mut parts, &list)?;
            let may_fail = hides_failure(&list);
            statements.push(Statement { text: list.to_string(), parts, may_fail, is_in_background });
        }
    }
    Ok(statements)
}

fn pipelines(list: &AndOrList) -> impl Iterator<Item = &Pipeline> {
    let rest = list.additional.iter().map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
    [&list.first].into_iter().chain(rest)
}

fn program_of(pipeline: &Pipeline) -> Option<&str> {
    match pipeline.seq.last()? {
        Command::Simple(command) => Some(&command.word_or_name.as_ref()?.value),
        Command::ExtendedTest(..) => Some("test"),
        Command::Compound(..) | Command::Function(_) => None,
    }
}

fn split_at_and(list: &AndOrList) -> Vec<AndOrList> {
    let has_or = list.additional.iter().any(|next| matches!(next, AndOr::Or(_)));
    let has_question = pipelines(list).filter_map(program_of).any(|program| QUESTIONS.contains(&program));
    if has_or || has_question {
        return vec![list.clone()];
    }
    pipelines(list).map(|first| AndOrList { first: first.clone(), additional: Vec::new() }).collect()
}

fn hides_failure(list: &AndOrList) -> bool {
    let Some(AndOr::Or(fallback)) = list.additional.last() else { return false };
    fallback.to_string() == "exit 0" || matches!(program_of(fallback), Some("true" | ":" | "echo"))
}

fn add_list(parts: &mut Vec<Part>, list: &CompoundList) -> Read<()> {
    list.0.iter().try_for_each(|item| add_and_or(parts, &item.0))
}

fn add_subshell(parts: &mut Vec<Part>, list: &CompoundList) -> Read<()> {
    let mut inner = Vec::new();
    add_list(&mut inner, list)?;
    parts.push(Part::Subshell(inner));
    Ok(())
}

fn add_and_or(parts: &mut Vec<Part>, list: &AndOrList) -> Read<()> {
    for command in pipelines(list).flat_map(|pipeline| &pipeline.seq) {
        let redirects = match command {
            Command::Simple(simple) => add_simple(parts, simple).map(|()| &None)?,
            Command::Compound(compound, redirects) => add_compound(parts, compound).map(|()| redirects)?,
            Command::Function(function) => {
                add_compound(parts, &function.body.0).map(|()| &function.body.1)?
            }
            Command::ExtendedTest(test, redirects) => add_test(parts, &test.expr).map(|()| redirects)?,
        };
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            let writes = Vec::from_iter(add_redirect(parts, redirect)?);
            parts.push(Part::Call(Call { writes, ..Call::default() }));
        }
    }
    Ok(())
}

fn add_compound(parts: &mut Vec<Part>, compound: &CompoundCommand) -> Read<()> {
    match compound {
        CompoundCommand::Arithmetic(_) => Ok(()),
        CompoundCommand::ArithmeticForClause(clause) => add_list(parts, &clause.body.list),
        CompoundCommand::BraceGroup(group) => add_list(parts, &group.list),
        CompoundCommand::Subshell(subshell) => add_subshell(parts, &subshell.list),
        CompoundCommand::ForClause(clause) => {
            let values = clause.values.iter().flatten().map(|value| text_of(parts, value));
            let mut values = values.collect::<Result<Vec<_>, _>>()?;
            if values.is_empty() || values.len() > MAX_LOOP_VALUES {
                values = vec![COMPUTED.to_owned()];
            }
            let mut body = Vec::new();
            add_list(&mut body, &clause.body.list)?;
            // A loop in a loop is read once, or its copies would multiply.
            if clause.body.list.to_string().contains("for ") {
                values.truncate(1);
            }
            for value in values {
                let assignments = vec![(clause.variable_name.clone(), value)];
                parts.push(Part::Call(Call { assignments, ..Call::default() }));
                parts.push(Part::Subshell(body.clone()));
            }
            Ok(())
        }
        CompoundCommand::CaseClause(clause) => {
            text_of(parts, &clause.value)?;
            clause.cases.iter().flat_map(|case| &case.cmd).try_for_each(|list| add_subshell(parts, list))
        }
        CompoundCommand::IfClause(clause) => {
            let elses =
                clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
            let mut lists = [&clause.condition, &clause.then].into_iter().chain(elses);
            lists.try_for_each(|list| add_list(parts, list))
        }
        CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
            add_list(parts, &clause.0)?;
            add_list(parts, &clause.1.list)
        }
        CompoundCommand::Coprocess(_) => Err("it starts a coprocess".to_owned()),
    }
}

fn add_test(parts: &mut Vec<Part>, test: &ExtendedTestExpr) -> Read<()> {
    match test {
        ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
            add_test(parts, left)?;
            add_test(parts, right)
        }
        ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => add_test(parts, inner),
        ExtendedTestExpr::UnaryTest(_, word) => text_of(parts, word).map(drop),
        ExtendedTestExpr::BinaryTest(_, left, right) => {
            text_of(parts, left).and(text_of(parts, right)).map(drop)
        }
    }
}

fn add_simple(parts: &mut Vec<Part>, command: &SimpleCommand) -> Read<()> {
    let mut call = Call::default();
    let name = command.word_or_name.clone().map(Item::Word);
    let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
    for item in prefix.chain(&name).chain(command.suffix.iter().flat_map(|suffix| &suffix.0)) {
        match item {
            Item::AssignmentWord(_, word) if call.words.is_empty() => {
                let text = text_of(parts, word)?;
                call.assignments
                    .extend(text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())));
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => call.words.push(text_of(parts, word)?),
            Item::IoRedirect(redirect) => call.writes.extend(add_redirect(parts, redirect)?),
            Item::ProcessSubstitution(_, subshell) => add_subshell(parts, &subshell.list)?,
        }
    }
    parts.push(Part::Call(call));
    Ok(())
}

/// Returns the file that is written to, if any.
fn add_redirect(parts: &mut Vec<Part>, redirect: &IoRedirect) -> Read<Option<String>> {
    match redirect {
        IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(word)) => {
            Ok(Some(text_of(parts, word)?).filter(|_| !matches!(kind, IoFileRedirectKind::Read)))
        }
        IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
            add_subshell(parts, &subshell.list).map(|()| None)
        }
        IoRedirect::File(..) => Ok(None),
        IoRedirect::OutputAndError(word, _) => text_of(parts, word).map(Some),
        IoRedirect::HereString(_, word) => text_of(parts, word).map(|_| None),
        IoRedirect::HereDocument(_, document) if document.requires_expansion => {
            refuse_hidden_command(&document.doc.value).map(|()| None)
        }
        IoRedirect::HereDocument(..) => Ok(None),
    }
}

/// A word without its quotes. The commands that it substitutes are added to `parts`.
fn text_of(parts: &mut Vec<Part>, word: &Word) -> Read<String> {
    let pieces = brush_parser::word::parse(&word.value, &ParserOptions::default());
    join_pieces(parts, &word.value, &pieces.map_err(|error| error.to_string())?)
}

fn join_pieces(parts: &mut Vec<Part>, source: &str, pieces: &[WordPieceWithSource]) -> Read<String> {
    let mut text = String::new();
    for piece in pieces {
        let written = source.get(piece.start_index..piece.end_index).unwrap_or(source);
        match &piece.piece {
            WordPiece::Text(plain)
            | WordPiece::SingleQuotedText(plain)
            | WordPiece::AnsiCQuotedText(plain) => text.push_str(plain),
            WordPiece::EscapeSequence(escape) => text.push_str(escape.strip_prefix('\\').unwrap_or(escape)),
            WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                text.push_str(&join_pieces(parts, source, inner)?);
            }
            WordPiece::TildeExpansion(_) => text.push('~'),
            WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                parameter: Parameter::Named(name),
                ..
            }) => {
                text.push_str(&format!("${{{name}}}"));
            }
            WordPiece::ParameterExpansion(ParameterExpr::UseDefaultValues { .. }) => {
                refuse_hidden_command(written)?;
                text.push_str(written);
            }
            WordPiece::ParameterExpansion(_) | WordPiece::ArithmeticExpression(_) => {
                refuse_hidden_command(written.trim_start_matches("$(("))?;
                text.push_str(COMPUTED);
            }
            WordPiece::CommandSubstitution(code) | WordPiece::BackquotedCommandSubstitution(code) => {
                let inner = parse(code)?.into_iter().flat_map(|statement| statement.parts);
                parts.push(Part::Subshell(inner.collect()));
                text.push_str(COMPUTED);
            }
        }
    }
    Ok(text)
}

/// The parser leaves some text whole, though the shell would run commands in it.
fn refuse_hidden_command(text: &str) -> Read<()> {
    if text.contains("$(") || text.contains('`') {
        Err("it runs a command inside an expansion".to_owned())
    } else {
        Ok(())
    }
}
