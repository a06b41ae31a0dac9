//! Reads YAML as people save it, with errors that give the line.

use std::{collections::HashMap, fmt, io::Read, marker::PhantomData, str::FromStr, time::Duration};

use libyaml_safer::EventData;
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IntoDeserializer, Visitor, value},
};

use crate::model::{
    Error, Reason, Result,
    pattern::{Pattern, pattern},
    refuse, text,
};

pub const MAX_FILE: usize = 16 << 20;

const MAX_DEPTH: usize = 64;
const MAX_EXPANDED: usize = 2 * MAX_FILE;
/// What any value counts for, beside its text.
const NODE_SIZE: usize = 16;

/// `None` for a file with nothing in it. `origin` names the file in errors.
pub fn parse<T: DeserializeOwned>(source: &str, origin: &str, reason: Reason) -> Result<Option<T>> {
    if source.len() > MAX_FILE {
        return Err(Reason::TooLarge.because(format!("{origin} is over the limit of 16 MiB")));
    }
    let source = source.trim_start_matches('\u{feff}');
    // JSON spells characters beyond U+FFFF as surrogate pairs, which YAML parsers refuse.
    if let Ok(value) = serde_json::from_str(source) {
        return Ok(value);
    }
    measure(source).map_err(|error| error.about(origin))?;
    serde_yaml::from_str(source).map_err(|error| {
        let explained = explain(&error, origin, reason);
        let line = error.location().map_or(0, |location| location.line().saturating_sub(1));
        source.lines().nth(line).and_then(pasting_fault).into_iter().fold(explained, Error::hint)
    })
}

/// What pasting leaves in a line, and the parser's own message does not name.
fn pasting_fault(line: &str) -> Option<&'static str> {
    let faults = [
        (line.trim_start_matches(' ').starts_with('\t'), "indent with spaces, not tabs"),
        (line.starts_with("```"), "remove the ``` lines around the file's content"),
        (line.contains('\u{a0}'), "the line holds a no-break space; type a plain one"),
    ];
    faults.into_iter().find_map(|(found, remedy)| found.then_some(remedy))
}

/// Refuses what serde_yaml would choke on: its time grows with the square of the nesting, and it
/// copies all that each alias stands for.
fn measure(source: &str) -> Result<()> {
    let mut parser = libyaml_safer::Parser::new();
    // It panics if the input ends in the middle of a line of a block scalar.
    parser.set_input(source.as_bytes().chain(&b"\n"[..]));
    let mut size = 0;
    let mut open = Vec::new();
    let mut anchors = HashMap::new();
    // serde_yaml meets the same syntax error, and explains it.
    for event in parser.map_while(Result::ok) {
        size += NODE_SIZE;
        match event.data {
            EventData::SequenceStart { anchor, .. } | EventData::MappingStart { anchor, .. } => {
                open.push((anchor, size))
            }
            EventData::SequenceEnd | EventData::MappingEnd => {
                anchors.extend(open.pop().and_then(|(anchor, start)| Some((anchor?, size - start))))
            }
            EventData::Scalar { anchor, value, .. } => {
                size += value.len();
                anchors.extend(anchor.map(|anchor| (anchor, value.len())));
            }
            EventData::Alias { anchor } => size += anchors.get(&anchor).unwrap_or(&0),
            _ => {}
        }
        let line = event.start_mark.line + 1;
        if open.len() > MAX_DEPTH {
            refuse!(TooLarge, "line {line} is nested over the limit of {MAX_DEPTH} levels");
        }
        if size > MAX_EXPANDED {
            refuse!(TooLarge, "at line {line} it is over the limit of 32 MiB, with its aliases expanded");
        }
    }
    Ok(())
}

/// Replaces serde's list of every known key by the nearest one.
fn explain(error: &serde_yaml::Error, origin: &str, reason: Reason) -> Error {
    static UNKNOWN: Pattern = pattern("(?s)^(.*)unknown field `(.*?)`, expected (.*)$");
    let numbers = [
        ("a nonzero usize", "a whole number above 0"),
        ("u32", "a whole number"),
        ("u64", "a whole number, such as 500000"),
        ("i32", "a whole number"),
    ];
    let said = numbers.iter().fold(error.to_string(), |said, (rust, plain)| {
        said.replace(&format!("expected {rust}"), &format!("expected {plain}"))
    });
    let Some((_, [path, key, known])) = UNKNOWN.captures(&said).map(|found| found.extract()) else {
        return reason.because(format!("{origin}: {said}"));
    };
    let nearest = text::nearest(key, known.split('`').skip(1).step_by(2).filter(|known| *known != "<<"))
        .unwrap_or_default();
    let line = error.location().map_or(1, |location| location.line());
    reason.because(format!(
        "{origin}, line {line}: {path}unknown key `{key}`; the nearest known key is `{nearest}`"
    ))
}

/// Declares a mapping whose keys are all optional, and that takes YAML's merge key, `<<`.
///
/// The library resolves merge keys only on an untyped value, which has lost its line numbers and
/// has turned a name such as `1.10` into a number. So we resolve them here.
macro_rules! mapping {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        #[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping of keys to values")]
        pub struct $name {
            $($(#[$field_meta])* pub $field: Option<$type>,)*
            #[serde(rename = "<<")]
            #[schemars(skip)]
            pub merge_keys: Option<$crate::config::yaml::List<$name>>,
        }

        impl $name {
            /// Takes from `under` each key that is not set here.
            pub fn over(self, under: Self) -> Self {
                Self { $($field: self.$field.or(under.$field),)* merge_keys: None }
            }

            pub fn merged(mut self) -> Self {
                let merges = $crate::config::yaml::items(self.merge_keys.take());
                merges.into_iter().fold(self, |own, under| own.over(under.merged()))
            }
        }
    };
}
pub(super) use mapping;

/// A list, or one item standing for a list of one.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

pub fn items<T>(list: Option<List<T>>) -> Vec<T> {
    list.map_or(Vec::new(), |list| list.0)
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("ListOf{}", T::schema_name()).into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let item = generator.subschema_for::<T>();
        schemars::json_schema!({ "anyOf": [{ "type": "array", "items": item }, item] })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list")
            }
            fn visit_seq<A: de::SeqAccess<'de>>(self, seq: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(value::SeqAccessDeserializer::new(seq))
            }
            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(value::MapAccessDeserializer::new(map))?])
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(IntoDeserializer::<E>::into_deserializer(text))?])
            }
            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Vec<T>, E> {
                self.visit_str(&number.to_string())
            }
            // The parser has made 1.1 of a name such as 1.10.
            fn visit_f64<E: de::Error>(self, _: f64) -> Result<Vec<T>, E> {
                Err(E::custom("YAML takes this for a number, so put it in quotes"))
            }
            fn visit_bool<E: de::Error>(self, word: bool) -> Result<Vec<T>, E> {
                self.visit_str(&word.to_string())
            }
        }
        deserializer.deserialize_any(OneOrMany(PhantomData)).map(Self)
    }
}

/// Reads a number or a switch, in quotes or not. The API's JSON quotes large numbers too.
pub fn unquoted<'de, T, D>(deserializer: D) -> Result<Option<T>, D::Error>
where
    T: Deserialize<'de> + FromStr,
    D: Deserializer<'de>,
{
    struct Scalar<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de> + FromStr> Visitor<'de> for Scalar<T> {
        type Value = Option<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a single value")
        }
        fn visit_unit<E: de::Error>(self) -> Result<Option<T>, E> {
            Ok(None)
        }
        fn visit_bool<E: de::Error>(self, switch: bool) -> Result<Option<T>, E> {
            T::deserialize(switch.into_deserializer()).map(Some)
        }
        fn visit_i64<E: de::Error>(self, number: i64) -> Result<Option<T>, E> {
            T::deserialize(number.into_deserializer()).map(Some)
        }
        fn visit_u64<E: de::Error>(self, number: u64) -> Result<Option<T>, E> {
            T::deserialize(number.into_deserializer()).map(Some)
        }
        fn visit_f64<E: de::Error>(self, number: f64) -> Result<Option<T>, E> {
            T::deserialize(number.into_deserializer()).map(Some)
        }
        // If it does not parse, the type's own refusal of a text says what was expected.
        fn visit_str<E: de::Error>(self, text: &str) -> Result<Option<T>, E> {
            text.parse().or_else(|_| T::deserialize(text.into_deserializer())).map(Some)
        }
    }

    deserializer.deserialize_any(Scalar(PhantomData))
}

/// A word, or else a mapping.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub enum NameOr<Name, Mapping> {
    Name(Name),
    Mapping(Mapping),
}

impl<'de, Name: Deserialize<'de>, Mapping: Deserialize<'de>> Deserialize<'de> for NameOr<Name, Mapping> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde's own `untagged` would say only that neither fits.
        struct Either<Name, Mapping>(PhantomData<(Name, Mapping)>);
        impl<'de, Name: Deserialize<'de>, Mapping: Deserialize<'de>> Visitor<'de> for Either<Name, Mapping> {
            type Value = NameOr<Name, Mapping>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a name, or a mapping of keys to values")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Name::deserialize(text.into_deserializer()).map(NameOr::Name)
            }
            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Mapping::deserialize(value::MapAccessDeserializer::new(map)).map(NameOr::Mapping)
            }
        }
        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// A text, or a number or a switch as its text.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "String", inline)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_yaml::Value::deserialize(deserializer)? {
            serde_yaml::Value::String(text) => Ok(Self(text)),
            serde_yaml::Value::Number(number) => Ok(Self(number.to_string())),
            serde_yaml::Value::Bool(switch) => Ok(Self(switch.to_string())),
            // That is what YAML makes of `{port}`.
            _ => Err(de::Error::custom("expected a text; put a value that starts with `{` in quotes")),
        }
    }
}

/// A duration with its unit, such as `90s` or `10m`.
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String", inline)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Failing inside the visitor gives the error the value's own line.
        struct WithUnit;
        impl Visitor<'_> for WithUnit {
            type Value = Span;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a duration above zero with a unit, such as 90s or 10m")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Span, E> {
                let span = humantime::parse_duration(text).ok().filter(|span| !span.is_zero());
                span.map(Span).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
            }
        }
        deserializer.deserialize_str(WithUnit)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn brackets_in_a_prompt_are_no_nesting() {
        measure(&format!("prompt: |\n  {}", "[{".repeat(5000))).unwrap();
    }

    #[test]
    fn errors_name_what_pasting_did_to_a_file() {
        let cases = [
            ("train:\n\tslots: 2\n", "not tabs"),
            ("```yaml\nrepair: 1\n```\n", "remove the ```"),
            ("agent:\u{a0}claude\nrepair: 1\n", "no-break space"),
            ("maxParallel: four\n", "expected a whole number above 0"),
            ("fallback: 1.10\n", "put it in quotes"),
        ];
        for (source, words) in cases {
            let error = parse::<crate::config::ConfigFile>(source, "file", Reason::BadConfig).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
    }

    #[test]
    fn numbers_and_switches_may_be_quoted_or_left_empty() {
        let source = "maxParallel: '4'\nautoCommit: \"false\"\nrepair:\nbudget: {cost: '1.5', tokens: 7}\n";
        let file: crate::config::ConfigFile = parse(source, "file", Reason::BadConfig).unwrap().unwrap();
        assert_eq!(file.max_parallel.map(usize::from), Some(4));
        assert_eq!((file.auto_commit, file.repair), (Some(false), None));
        assert_eq!(file.budget.map(|budget| (budget.cost, budget.tokens)), Some((Some(1.5), Some(7))));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(1000))]
        #[test]
        fn no_short_file_is_too_large(source in r#"([-\[\]{}:,|>&*!%#?'"\\+2a é\t\r\n]|: |\n  |---){0,24}"#) {
            prop_assert!(measure(&source).is_ok());
        }
    }
}
