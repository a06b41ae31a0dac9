//! Reads other tools' YAML. Every scalar stays text, so that `on` is no boolean and `3.10` no number.
//! Tags, such as GitLab's `!reference`, are ignored.

use std::collections::HashMap;

use libyaml_safer::{EventData, Parser};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 64;
/// Each alias copies what it stands for, so a short file can describe a huge tree.
const MAX_SIZE: usize = 4 << 20;
/// What any value counts for, beside its text.
const NODE_SIZE: usize = 16;

/// A list or mapping whose end has not been read yet.
#[derive(Default)]
struct Open {
    anchor: Option<String>,
    size_at_start: usize,
    /// In a mapping, keys and values alternate.
    children: Vec<Value>,
    depth_of_children: usize,
}

#[derive(Clone)]
struct Node {
    value: Value,
    size: usize,
    depth: usize,
}

/// Several documents give a list. `None` if the text is malformed or over the limits.
pub fn parse(text: &str) -> Option<Value> {
    // The parser panics if the input ends in the middle of a line of a block scalar.
    let text = format!("{text}\n");
    let mut parser = Parser::new();
    parser.set_input(text.as_bytes());
    let mut open = vec![Open::default()];
    let mut anchors = HashMap::<String, Node>::new();
    let mut size = 0;
    for event in parser {
        let (anchor, node) = match event.ok()?.data {
            EventData::SequenceStart { anchor, .. } | EventData::MappingStart { anchor, .. } => {
                open.push(Open { anchor, size_at_start: size, ..Open::default() });
                if open.len() > MAX_DEPTH {
                    return None;
                }
                continue;
            }
            end @ (EventData::SequenceEnd | EventData::MappingEnd) => {
                let Open { anchor, size_at_start, children, depth_of_children } = open.pop()?;
                let value =
                    if matches!(end, EventData::MappingEnd) { mapping(children) } else { children.into() };
                size += NODE_SIZE;
                (anchor, Node { value, size: size - size_at_start, depth: depth_of_children + 1 })
            }
            EventData::Scalar { anchor, value, .. } => {
                let own_size = NODE_SIZE + value.len();
                size += own_size;
                let value = if ["", "~", "null"].contains(&&*value) { Value::Null } else { value.into() };
                (anchor, Node { value, size: own_size, depth: 0 })
            }
            EventData::Alias { anchor } => {
                let node = anchors.get(&anchor)?;
                size += node.size;
                (None, node.clone())
            }
            EventData::StreamStart { .. }
            | EventData::StreamEnd
            | EventData::DocumentStart { .. }
            | EventData::DocumentEnd { .. } => continue,
        };
        if size > MAX_SIZE || node.depth > MAX_DEPTH {
            return None;
        }
        anchors.extend(anchor.map(|anchor| (anchor, node.clone())));
        let parent = open.last_mut()?;
        parent.depth_of_children = parent.depth_of_children.max(node.depth);
        parent.children.push(node.value);
    }
    let mut documents = open.pop()?.children;
    Some(if documents.len() > 1 { documents.into() } else { documents.pop().unwrap_or_default() })
}

fn mapping(children: Vec<Value>) -> Value {
    let mut fields = Map::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match (key.as_str().unwrap_or_default(), value) {
            ("<<", Value::Array(merged)) => merged.into_iter().for_each(|one| merge(&mut fields, one)),
            ("<<", one) => merge(&mut fields, one),
            (key, value) => _ = fields.insert(key.to_owned(), value),
        }
    }
    fields.into()
}

fn merge(fields: &mut Map<String, Value>, defaults: Value) {
    if let Value::Object(defaults) = defaults {
        defaults.into_iter().for_each(|(key, value)| _ = fields.entry(key).or_insert(value));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_stay_text_and_merge_keys_are_resolved() {
        let tree = parse("a: &a {on: 3.10, b: 1}\nc: {b: !tag [2], <<: *a}").unwrap();
        assert_eq!(tree["c"], json!({"on": "3.10", "b": ["2"]}));
    }

    #[test]
    fn aliases_cannot_make_a_huge_or_deep_tree() {
        let chain = |times| {
            let link = |n: usize| format!("- &a{} [{}]\n", n + 1, format!("*a{n},").repeat(times));
            format!("- &a0 x\n{}", String::from_iter((0..100).map(link)))
        };
        assert_eq!([parse(&chain(1)), parse(&chain(9)), parse(&"[".repeat(100_000))], [None, None, None]);
    }

    proptest! {
        #[test]
        fn no_text_makes_it_panic(text in r#"([-\[\]{}:,|>&*!%#?'"\\+2a é\t\r\n]|: |\n  |---){0,24}"#) {
            parse(&text);
        }
    }
}
