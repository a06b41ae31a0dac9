//! What a Jenkinsfile runs. It is a Groovy program, so only its blocks and literal `sh` steps are read.

use super::{
    context::Context,
    run::{self, Purpose, Run},
};
use crate::model::{
    concerns::shell::MAY_FAIL,
    pattern::{Pattern, pattern},
};

pub static PATHS: Pattern = pattern(r"(^|/)Jenkinsfile[^/]*$|\.[jJ]enkinsfile$");
const MAX_DEPTH: usize = 32;

struct Block<'a> {
    /// What stands before its brace, such as `stage('Test')`.
    head: &'a str,
    start: usize,
    context: Context,
}

pub fn runs(path: &str, text: &str) -> Vec<Run> {
    static TOKEN: Pattern = pattern(
        r#"(?x) //.* | /\*(?s:.*?)(\*/|\z) | [{}]
        | (?<step>\b(sh|bat|pwsh|powershell)\b[\s(]*(\w+:\s*(\w+|'[^'\n]*'|"[^"\n]*"),\s*)*(script:\s*)?)?
          (?<string>'''(?s:.*?)''' | """(?s:.*?)""" | '(\\.|[^'\\\n])*' | "(\\.|[^"\\\n])*") (?<rest>,\s*returnStatus:\s*true)?"#,
    );
    let mut runs = Vec::new();
    let mut open = vec![Block { head: "", start: 0, context: Context::of_file(path) }];
    let mut last_brace = 0;
    for token in TOKEN.captures_iter(text) {
        let (Some(whole), Some(inner)) = (token.get(0), open.last()) else { break };
        if let (Some(step), Some(string)) = (token.name("step"), token.name("string")) {
            let mut context = inner.context.clone();
            if token.name("rest").is_some() || step.as_str().contains("returnStatus") {
                context.caveats.insert(MAY_FAIL.to_owned());
            }
            let quote = if string.as_str().starts_with('"') { '"' } else { '\'' };
            runs.extend(run::of_script(string.as_str().trim_matches(quote), Purpose::Unclear, &context));
        } else if whole.as_str() == "{" && open.len() < MAX_DEPTH {
            let head = text[last_brace..whole.start()].trim().lines().last().unwrap_or_default().trim();
            open.push(Block { head, start: whole.end(), context: inside(head, &inner.context) });
            last_brace = whole.end();
        } else if whole.as_str() == "}" {
            if let (Some(closed), Some(outer)) = (open.pop(), open.last_mut()) {
                note_directive(closed.head, &text[closed.start..whole.start()], &mut outer.context);
            }
            last_brace = whole.end();
        }
    }
    // Jenkins runs nothing of a file whose braces do not match.
    if open.len() == 1 { runs } else { Vec::new() }
}

fn inside(head: &str, outer: &Context) -> Context {
    let mut context = outer.clone();
    let (name, argument) = head.split_once('(').unwrap_or((head, ""));
    match name.trim() {
        "try" | "catchError" | "warnError" => {
            _ = context.caveats.insert(format!("it is inside `{}`", name.trim()))
        }
        "if" | "else" | "else if" => context.add_condition("if", &head.into()),
        "dir" => context.enter(argument.trim_matches(['\'', '"', ')'])),
        _ => {}
    }
    context
}

/// A `when` or `environment` block applies to the rest of the stage that it stands in.
fn note_directive(head: &str, body: &str, stage: &mut Context) {
    match head {
        "when" | "input" if stage.caveats.len() < MAX_DEPTH => stage.add_condition(head, &body.into()),
        "environment" => stage.set_variables(&body.into()),
        _ => {}
    }
}
