//! A source file as lines and blocks. Brackets and indentation tell where a block ends, in any language.

use std::ops::Range;

use crate::model::{
    pattern::{Pattern, pattern},
    text,
};

static TOKEN: Pattern = pattern(r#""[^"\n]*"|'[^'\n]*'|\w+|\S"#);
/// These go on with the block above, though they are not indented.
static CONTINUATION: Pattern = pattern(r"^\s*(\{|(end|rescue|ensure|where)\b)");

pub struct Line {
    /// Without comments.
    pub code: String,
    /// Also without what its strings hold. Each string leaves one `"`.
    pub shape: String,
    starts_in_string: bool,
}

impl Line {
    pub fn is_blank(&self) -> bool {
        self.starts_in_string || self.shape.trim().is_empty()
    }

    pub fn indent(&self) -> usize {
        self.shape.len() - self.shape.trim_start().len()
    }

    fn open_brackets(&self) -> isize {
        let step = |byte| isize::from(b"([{".contains(&byte)) - isize::from(b")]}".contains(&byte));
        self.shape.bytes().map(step).sum()
    }
}

pub struct Source {
    pub lines: Vec<Line>,
}

impl Source {
    pub fn parse(text: &str, lexemes: &Pattern) -> Self {
        /// Stands for a line break inside a string, until the text is split into lines.
        const IN_STRING: char = '\0';
        let mut code = String::new();
        let mut shape = String::new();
        let mut copied = 0;
        for found in lexemes.captures_iter(text) {
            let comment = found.name("comment");
            let Some(lexeme) = comment.or(found.name("string")).or(found.name("regex")) else { continue };
            code.push_str(&text[copied..lexeme.start()]);
            shape.push_str(&text[copied..lexeme.start()]);
            copied = lexeme.end();
            let breaks = lexeme.as_str().matches('\n').count();
            if comment.is_some() {
                code.push_str(&"\n".repeat(breaks));
                shape.push_str(&"\n".repeat(breaks));
            } else {
                code.push_str(lexeme.as_str());
                shape.push('"');
                shape.push_str(&format!("\n{IN_STRING}").repeat(breaks));
            }
        }
        code.push_str(&text[copied..]);
        shape.push_str(&text[copied..]);
        let line = |(code, shape): (&str, &str)| Line {
            code: code.trim_end().to_owned(),
            shape: shape.trim_end().to_owned(),
            starts_in_string: shape.starts_with(IN_STRING),
        };
        Self { lines: code.split('\n').zip(shape.split('\n')).map(line).collect() }
    }

    /// The line after the block or statement that starts at `start`, and at most `limit`.
    pub fn block_end(&self, start: usize, limit: usize) -> usize {
        let indent = self.lines[start].indent();
        let mut open = self.lines[start].open_brackets();
        let mut end = start + 1;
        for (number, line) in self.lines.iter().enumerate().take(limit).skip(start + 1) {
            if line.is_blank() && !line.starts_in_string {
                continue;
            }
            let continues = line.indent() == indent && CONTINUATION.is_match(&line.shape);
            if open <= 0 && line.indent() <= indent && !continues && !line.starts_in_string {
                break;
            }
            open += line.open_brackets();
            end = number + 1;
        }
        end
    }

    /// The line that the attributes or decorators from `start` on belong to. Without any, that is `start`.
    pub fn declaration(&self, start: usize) -> usize {
        static ATTRIBUTE: Pattern = pattern(r"^\s*(@[\w.]+\s*(\(.*)?$|#\[.*[^{};]$)");
        let mut open = 0;
        for (number, line) in self.lines.iter().enumerate().skip(start) {
            if open <= 0 && !line.is_blank() {
                let has_body = line.open_brackets() == 1 && line.shape.ends_with(") {");
                if !ATTRIBUTE.is_match(&line.shape) || has_body {
                    return number;
                }
            }
            open += line.open_brackets();
        }
        start
    }

    pub fn code(&self, lines: Range<usize>) -> String {
        self.lines[lines].iter().map(|line| &*line.code).collect::<Vec<_>>().join("\n")
    }

    pub fn shape(&self, lines: Range<usize>) -> String {
        self.lines[lines].iter().map(|line| &*line.shape).collect::<Vec<_>>().join("\n")
    }
}

/// The words and signs of some code, without those that a formatter adds, removes or swaps.
pub fn tokens(code: &str) -> Vec<String> {
    let all = TOKEN.find_iter(code).map(|token| token.as_str());
    let telling = all.filter(|token| !matches!(*token, "," | ";" | "(" | ")"));
    telling.map(|token| token.replace('\'', "\"")).collect()
}

/// The statements of a settings file whose first line matches, each with all that is nested in it.
pub fn blocks(text: &str, first_line: &Pattern) -> Vec<String> {
    static COMMENTS: Pattern =
        pattern(r#"(?m)(^|\s)(?<comment>(#|//).*)|(?<string>"(\\.|[^"\\\n])*"|'[^'\n]*')"#);
    let source = Source::parse(text, &COMMENTS);
    let mut found = Vec::new();
    let mut start = 0;
    while start < source.lines.len() {
        let is_wanted = first_line.is_match(&source.lines[start].code);
        let end = if is_wanted { source.block_end(start, usize::MAX) } else { start + 1 };
        found.extend(is_wanted.then(|| source.code(start..end)));
        start = end;
    }
    found
}

/// Code as a message shows it.
pub fn quoted(code: &str) -> String {
    format!("`{}`", text::one_line(text::start(code, 2000), 160))
}

/// Whether two values differ in nothing but their layout.
pub fn are_alike(a: &str, b: &str) -> bool {
    tokens(a) == tokens(b)
}
