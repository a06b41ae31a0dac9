//! Reads a command's words: its program, its flags and its operands.

/// The program's name, without its folder.
pub fn program(words: &[String]) -> &str {
    let name = words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
    let is_versioned = |stem: &str| {
        name.strip_prefix(stem).is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '.'))
    };
    // A package may be run at a version, as in `npx prettier@3`.
    let plain = name.split('@').next().unwrap_or_default();
    let plain = if plain == "bundler" { "bundle" } else { plain };
    ["python", "pip", "php"].into_iter().find(|stem| is_versioned(stem)).unwrap_or(plain)
}

/// The words on one line, with the program by its plain name. The tables' patterns match this.
pub fn line(words: &[String]) -> String {
    let arguments = words.iter().skip(1).map(String::as_str);
    Vec::from_iter([program(words)].into_iter().chain(arguments)).join(" ")
}

/// The names and values of the words that read `NAME=value`.
pub fn assignments(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    words.iter().filter_map(|word| word.split_once('='))
}

/// A command's arguments, taken apart.
#[derive(Default)]
pub struct Arguments<'a> {
    flags: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// The words from the first one that was not read.
    pub rest: &'a [String],
}

impl<'a> Arguments<'a> {
    /// Reads up to `--`. `valued` are the flags that take the next word, with spaces between them.
    pub fn read(words: &'a [String], valued: &str) -> Self {
        Self::read_until(words, valued, usize::MAX)
    }

    /// Stops before the operand that follows the first `operands`.
    pub fn read_until(mut words: &'a [String], valued: &str, operands: usize) -> Self {
        let mut read = Self::default();
        while let [word, rest @ ..] = words {
            if !word.starts_with('-') && read.operands.len() == operands {
                break;
            }
            words = rest;
            match word.split_once('=') {
                _ if word == "--" => break,
                _ if !word.starts_with('-') => read.operands.push(word),
                Some((flag, value)) => read.flags.push((flag, Some(value))),
                None if valued.split(' ').any(|flag| flag == word) => {
                    read.flags.push((word, rest.first().map(String::as_str)));
                    words = rest.get(1..).unwrap_or_default();
                }
                None => read.flags.push((word, None)),
            }
        }
        Self { rest: words, ..read }
    }

    /// `names` has spaces between the spellings.
    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| names.split(' ').any(|name| name == *flag))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        let given = self.flags.iter().filter(|(flag, _)| names.split(' ').any(|name| name == *flag));
        given.filter_map(|(_, value)| *value).collect()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }
}
