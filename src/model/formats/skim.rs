//! Skims JavaScript and XML for the literal settings in them. Nothing is evaluated or validated.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::model::pattern::{Pattern, pattern};

const MAX_DEPTH: usize = 32;

/// A bracket or an element whose end has not been read yet.
#[derive(Default)]
struct Open<'a> {
    /// The element, or the function that the bracket calls.
    name: &'a str,
    /// The key whose value is being read. It is empty in a list.
    key: &'a str,
    values: BTreeMap<&'a str, Vec<Value>>,
}

impl<'a> Open<'a> {
    fn add(&mut self, key: &'a str, value: Value) {
        self.values.entry(key).or_default().push(value);
    }

    fn close(mut self) -> Value {
        let is_list = self.values.keys().all(|key| key.is_empty());
        let value = if is_list { self.values.remove("").into() } else { Value::from_iter(self.values) };
        if self.name.is_empty() { value } else { Value::from_iter([(self.name, value)]) }
    }
}

/// The objects and lists of a config file. An imported module, and a shared config such as
/// `js.configs.strict`, are put under `extends`.
pub fn javascript(text: &str) -> Option<Value> {
    static TOKEN: Pattern = pattern(
        r#"(?x) //.* | /\*(?s:.*?)(\*/|\z) | (?m:^import\s[^'"]*['"](?<module>[^'"\n]*).*)
        | (?<word> "(\\.|[^"\\\n])*" | '(\\.|[^'\\\n])*' | `[^`]*` | [\w$][\w$.]*(\[['"][^\[\]\n]*\])? ) (?<next>\s*:|\()?
        | (?<sign>[\[\]{}(),])"#,
    );
    static PRESET: Pattern = pattern(r"\.\w*[cC]onfigs[.\[]");
    let mut open = vec![Open::default()];
    for token in TOKEN.captures_iter(text) {
        let part = |name| token.name(name).map_or("", |part| part.as_str().trim());
        let word = part("word").trim_matches(['"', '\'', '`']);
        let inner = open.last_mut()?;
        match (part("next"), part("sign")) {
            (":", _) => inner.key = word,
            ("(", _) => open.push(Open { name: word, ..Open::default() }),
            (_, "(" | "[" | "{") => open.push(Open::default()),
            (_, ",") => inner.key = "",
            (_, ")" | "]" | "}") => {
                let value = open.pop()?.close();
                let outer = open.last_mut()?;
                outer.add(outer.key, value);
            }
            _ if !part("module").is_empty() => inner.add("", json!({ "extends": part("module") })),
            _ if word.is_empty() => {}
            _ if PRESET.is_match(word) => inner.add("", json!({ "extends": word })),
            _ => inner.add(inner.key, word.into()),
        }
        if open.len() > MAX_DEPTH {
            return None;
        }
    }
    open.pop().filter(|_| open.is_empty()).map(Open::close)
}

/// The elements of a document. Attributes count as children.
pub fn xml(text: &str) -> Option<Value> {
    static TOKEN: Pattern = pattern(
        r"(?x) <!--(?s:.*?)(-->|\z) | <(?<end>/)?(?<name>[\w.:-]+)(?<attributes>[^<>]*)>(?<text>[^<]*)",
    );
    static ATTRIBUTE: Pattern = pattern(r#"([\w:-]+)\s*=\s*"([^"]*)""#);
    let mut open = vec![Open::default()];
    for token in TOKEN.captures_iter(text) {
        let part = |name| token.name(name).map_or("", |part| part.as_str().trim());
        if part("name").is_empty() {
            continue;
        }
        let is_empty_element = part("attributes").ends_with('/');
        if part("end").is_empty() {
            let mut element = Open { name: part("name"), ..Open::default() };
            for found in ATTRIBUTE.captures_iter(part("attributes")) {
                let (_, [name, value]) = found.extract();
                element.add(name, value.into());
            }
            if !is_empty_element && !part("text").is_empty() {
                element.add("", part("text").into());
            }
            open.push(element);
        }
        if is_empty_element || !part("end").is_empty() {
            let value = open.pop()?.close();
            open.last_mut()?.add("", value);
        }
        if open.len() > MAX_DEPTH {
            return None;
        }
    }
    open.pop().filter(|_| open.is_empty()).map(Open::close)
}
