//! Works out `${{ }}` for an ordinary pull request. What cannot be known is an error, and never an empty text.

use std::collections::BTreeMap;

use github_actions_expressions::{
    Evaluation, Expr, Origin, SpannedExpr,
    call::{Call, Function},
    op::{BinExpr, BinOp},
};
use serde_json::{Value, json};

use crate::{
    checks::ci_job::SkipReason,
    model::{
        Script,
        formats::fields,
        pattern::{Pattern, pattern},
    },
};

static TEMPLATE: Pattern = pattern(r"(?s)\$\{\{(.*?)\}\}");
const MAX_TEXT: usize = 64 << 10;

/// Why a value is not known. Each has the expression's text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unknown {
    /// An earlier job or step computes it.
    Output(String),
    Other(String),
    Secret(String),
}

impl From<Unknown> for SkipReason {
    fn from(unknown: Unknown) -> Self {
        match unknown {
            Unknown::Secret(name) => Self::Secret(format!("it uses a secret, `{name}`")),
            Unknown::Output(name) | Unknown::Other(name) => {
                Self::Unreadable(format!("only CI knows the value of `{name}`"))
            }
        }
    }
}

pub type Known<T> = Result<T, Unknown>;

#[derive(Clone)]
pub struct Scope {
    pub github: Value,
    /// What is known of the job itself: the ports of its services.
    pub job: Value,
    pub runner_os: &'static str,
    pub matrix: Known<Value>,
    pub inputs: BTreeMap<String, Known<Value>>,
    pub env: BTreeMap<String, Known<String>>,
}

impl Scope {
    pub fn new(event: &str, base: &str) -> Self {
        let author = json!({"login": "contributor", "type": "User"});
        let pull_request = json!({
            "draft": false, "merged": false, "title": "A change", "body": "", "labels": [], "user": author,
            "base": {"ref": base}, "head": {"ref": "change", "repo": {"fork": false}},
        });
        let github = json!({
            "event_name": event, "workspace": Script::ROOT, "actor": "contributor", "base_ref": base, "head_ref": "change",
            "ref": "refs/pull/1/merge", "ref_name": "1/merge", "ref_type": "branch",
            "event": {
                "action": "synchronize", "pull_request": pull_request, "sender": author, "repository": {"fork": false},
                "head_commit": null, "inputs": null, "schedule": null,
            },
        });
        Self {
            github,
            job: json!({}),
            runner_os: "Linux",
            matrix: Ok(json!({})),
            inputs: BTreeMap::new(),
            env: BTreeMap::new(),
        }
    }

    /// A scalar as text, with its expressions filled in.
    pub fn text(&self, value: &Value) -> Known<String> {
        let Some(template) = value.as_str() else { return Ok(as_text(value)) };
        let mut filled = String::new();
        let mut worst = None;
        let mut copied = 0;
        for found in TEMPLATE.captures_iter(template) {
            filled.push_str(&template[copied..found.get_match().start()]);
            copied = found.get_match().end();
            match parse(&found[1]).and_then(|expression| self.value_of(&expression)) {
                Ok(value) if filled.len() < MAX_TEXT => filled.push_str(&as_text(&value)),
                Ok(_) => worst = worst.max(Some(Unknown::Other("a very long text".to_owned()))),
                Err(unknown) => worst = worst.max(Some(unknown)),
            }
        }
        let rest = &template[copied..];
        let unclosed =
            rest.contains("${{").then(|| Unknown::Other("an expression that is not closed".to_owned()));
        worst.or(unclosed).map_or(Ok(filled + rest), Err)
    }

    /// The same, but a text that is one expression keeps that expression's type.
    pub fn value(&self, value: &Value) -> Known<Value> {
        let Some(template) = value.as_str().map(str::trim) else { return Ok(value.clone()) };
        match TEMPLATE.captures(template).filter(|found| found[0].len() == template.len()) {
            Some(found) => self.value_of(&parse(&found[1])?),
            None => self.text(value).map(Value::from),
        }
    }

    /// Whether a job or step with this `if` runs. One that asks an earlier job which files have changed does:
    /// to run a check more often than CI can do no harm.
    pub fn allows(&self, condition: &Value) -> Known<bool> {
        let Some(code) = condition.as_str() else { return Ok(condition.is_null() || is_true(condition)) };
        let code = TEMPLATE.replace_all(code, "($1)");
        match self.holds(&parse(&code)?) {
            Err(Unknown::Output(_)) => Ok(true),
            answer => answer,
        }
    }

    /// One side of `&&` or `||` may decide, though the other is not known.
    fn holds(&self, expression: &SpannedExpr) -> Known<bool> {
        match &expression.inner {
            Expr::BinExpr(BinExpr { lhs, op: op @ (BinOp::And | BinOp::Or), rhs }) => {
                let decisive = *op == BinOp::Or;
                match (self.holds(lhs), self.holds(rhs)) {
                    (Ok(side), _) | (_, Ok(side)) if side == decisive => Ok(decisive),
                    (left, right) => left.err().max(right.err()).map_or(Ok(!decisive), Err),
                }
            }
            Expr::UnExpr { expr, .. } => self.holds(expr).map(|holds| !holds),
            _ => self.value_of(expression).map(|value| is_true(&value)),
        }
    }

    fn value_of(&self, expression: &SpannedExpr) -> Known<Value> {
        let unknown = || Unknown::Other(expression.origin.raw.to_owned());
        let constant =
            |inner: &Expr| inner.consteval().and_then(|value| value.try_into().ok()).ok_or_else(unknown);
        let is_repository =
            |side: &SpannedExpr| ["github.repository", "github.repository_owner"].contains(&side.origin.raw);
        match &expression.inner {
            Expr::Literal(_) => constant(expression),
            Expr::UnExpr { expr, .. } => Ok((!is_true(&self.value_of(expr)?)).into()),
            // The work is taken to be for the repository that the workflow was written for.
            Expr::BinExpr(BinExpr { lhs, op: op @ (BinOp::Eq | BinOp::Neq), rhs })
                if is_repository(lhs) || is_repository(rhs) =>
            {
                Ok((*op == BinOp::Eq).into())
            }
            Expr::BinExpr(BinExpr { lhs, op, rhs }) => {
                let left = self.value_of(lhs)?;
                let order =
                    || Ok(evaluation(&left).sema().partial_cmp(&evaluation(&self.value_of(rhs)?).sema()));
                match op {
                    BinOp::And | BinOp::Or if is_true(&left) == (*op == BinOp::Or) => Ok(left),
                    BinOp::And | BinOp::Or => self.value_of(rhs),
                    BinOp::Eq => Ok(order()?.is_some_and(|order| order.is_eq()).into()),
                    BinOp::Neq => Ok(order()?.is_none_or(|order| order.is_ne()).into()),
                    BinOp::Gt => Ok(order()?.is_some_and(|order| order.is_gt()).into()),
                    BinOp::Ge => Ok(order()?.is_some_and(|order| order.is_ge()).into()),
                    BinOp::Lt => Ok(order()?.is_some_and(|order| order.is_lt()).into()),
                    BinOp::Le => Ok(order()?.is_some_and(|order| order.is_le()).into()),
                }
            }
            Expr::Call(Call { func: Function::Success | Function::Always, .. }) => Ok(true.into()),
            Expr::Call(Call { func: Function::Failure | Function::Cancelled, .. }) => Ok(false.into()),
            Expr::Call(Call { func, args }) => {
                let args =
                    args.iter().map(|argument| self.value_of(argument).map(|value| as_expression(&value)));
                constant(&Expr::Call(Call { func: *func, args: args.collect::<Known<_>>()? }))
            }
            Expr::Context(context) => self.look_up(&context.parts, expression.origin.raw),
            Expr::Identifier(_) => self.look_up(std::slice::from_ref(expression), expression.origin.raw),
            Expr::Star | Expr::Index(_) => Err(unknown()),
        }
    }

    fn look_up(&self, parts: &[SpannedExpr], written: &str) -> Known<Value> {
        let unknown = || Unknown::Other(written.to_owned());
        let key = |part: &SpannedExpr| match &part.inner {
            Expr::Identifier(name) => Ok(name.as_str().to_lowercase()),
            Expr::Index(index) if !matches!(index.inner, Expr::Star) => {
                Ok(as_text(&self.value_of(index)?).to_lowercase())
            }
            _ => Ok("*".to_owned()),
        };
        let keys = parts.iter().map(key).collect::<Known<Vec<_>>>()?;
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        // A key that a matrix or the inputs lack is null, as in CI. Our picture of the event is only a part of it.
        let (mut value, rest, is_whole) = match keys[..] {
            ["secrets", ..] | ["github", "token"] => return Err(Unknown::Secret(written.to_owned())),
            ["needs" | "steps", ..] => return Err(Unknown::Output(written.to_owned())),
            ["github", ref rest @ ..] => (self.github.clone(), rest, false),
            ["job", ref rest @ ..] => (self.job.clone(), rest, false),
            ["runner", "os"] => return Ok(self.runner_os.into()),
            ["matrix", ref rest @ ..] => (self.matrix.clone().map_err(|_| unknown())?, rest, true),
            ["inputs", name, ref rest @ ..] => {
                (by_name(&self.inputs, name).cloned().unwrap_or(Ok(Value::Null))?, rest, true)
            }
            ["env", name] => return by_name(&self.env, name).ok_or_else(unknown)?.clone().map(Value::from),
            ["*", ref rest @ ..] => (self.value_of(&parts[0])?, rest, true),
            _ => return Err(unknown()),
        };
        for key in rest {
            value = match &value {
                Value::Object(fields) => match by_name(fields, key) {
                    Some(field) => field.clone(),
                    None if is_whole => Value::Null,
                    None => return Err(unknown()),
                },
                Value::Array(items) if items.is_empty() => return Ok(value),
                Value::Array(items) => {
                    items.get(key.parse::<usize>().map_err(|_| unknown())?).cloned().unwrap_or_default()
                }
                _ => Value::Null,
            };
        }
        Ok(value)
    }
}

fn parse(code: &str) -> Known<SpannedExpr<'_>> {
    Expr::parse(code.trim()).map_err(|_| Unknown::Other(code.trim().to_owned()))
}

/// Names in an expression match in any letter case.
fn by_name<'a, T>(entries: impl IntoIterator<Item = (&'a String, &'a T)>, name: &str) -> Option<&'a T> {
    entries.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn evaluation(value: &Value) -> Evaluation {
    Evaluation::try_from(value.clone()).unwrap_or(Evaluation::Null)
}

pub fn is_true(value: &Value) -> bool {
    evaluation(value).as_boolean()
}

pub fn as_text(value: &Value) -> String {
    evaluation(value).sema().to_string()
}

/// The library works out a function only on constants, and `fromJSON` makes a constant of any value.
fn as_expression(value: &Value) -> SpannedExpr<'static> {
    let spanned = |inner| SpannedExpr { origin: Origin::new(0..0, ""), inner };
    spanned(Expr::Call(Call { func: Function::FromJSON, args: vec![spanned(value.to_string().into())] }))
}

/// The scope inside a called workflow or action, which declares these inputs and is given those.
pub fn with_inputs(scope: &Scope, declared: &Value, given: &Value) -> Scope {
    let input = |(name, declaration): (&str, &Value)| {
        let value = scope.value(given.get(name).unwrap_or(&declaration["default"]));
        // An input without a type is text.
        let typed = |value| if declaration["type"].is_null() { as_text(&value).into() } else { value };
        (name.to_owned(), value.map(typed))
    };
    Scope { inputs: fields(declared).map(input).collect(), ..scope.clone() }
}
