//! Finds the tests in a source file, with what each asserts and what could keep it from failing.

use std::ops::Range;

use super::{
    languages::{Language, TEST_PATHS},
    source::{Source, tokens},
};
use crate::model::{
    paths::name_of,
    pattern::{Pattern, pattern},
};

/// The most lines that one assertion is taken to span.
const MAX_ASSERTION: usize = 40;

/// A piece of code that is quoted as evidence. Two are the same if their tokens are.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub text: String,
    pub tokens: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub excerpt: Excerpt,
    pub is_exact: bool,
}

#[derive(Clone, Debug, Default)]
pub struct TestCase {
    pub path: String,
    pub name: String,
    /// Its tokens, without its name.
    pub body: Vec<String>,
    /// Only those that can fail.
    pub assertions: Vec<Assertion>,
    /// Its own, and those of its groups and its file.
    pub skips: Vec<Excerpt>,
    pub escapes: Vec<Excerpt>,
    pub has_table: bool,
    lines: Range<usize>,
}

#[derive(Default)]
pub struct TestFile {
    pub tests: Vec<TestCase>,
    /// The code around the tests, read as if it were one. It is empty where that is the product's code.
    pub helpers: TestCase,
    pub helper_lines: Vec<Excerpt>,
    pub focuses: Vec<Excerpt>,
    pub registrations: Vec<Excerpt>,
}

/// A declaration or statement outside the tests.
struct Item {
    header: Range<usize>,
    /// For one that has others inside it, this grows as they are read.
    lines: Range<usize>,
    parent: Option<usize>,
}

struct Reader<'a> {
    path: &'a str,
    language: &'a Language,
    source: Source,
}

pub fn read(path: &str, text: &str, language: &Language) -> TestFile {
    let is_collected = language.test_files.is_match(path);
    let has_helpers = TEST_PATHS.is_match(path) || is_collected && !language.has_inline_tests;
    if text.is_empty() || !is_collected && !has_helpers {
        return TestFile::default();
    }
    let reader = Reader { path, language, source: Source::parse(text, &language.lexemes) };
    let all_lines = 0..reader.source.lines.len();
    let (mut tests, items) = match &language.test {
        Some(header) => reader.split(header, is_collected),
        None if is_collected => {
            let name = name_of(path).to_owned();
            (vec![TestCase { name, ..reader.test(all_lines.clone(), 0) }], Vec::new())
        }
        None => Default::default(),
    };
    reader.apply_outer_skips(&mut tests, &items);

    let outside = || items.iter().flat_map(|item| item.header.clone());
    let headers = items.iter().map(|item| excerpt(reader.source.code(item.header.clone())));
    let mut file = TestFile {
        tests,
        focuses: reader.matching(all_lines, &language.focus),
        registrations: headers.filter(|header| language.registration.is_match(&header.text)).collect(),
        ..TestFile::default()
    };
    if has_helpers {
        file.helpers.assertions = reader.assertions(outside());
        file.helper_lines = outside().map(|line| excerpt(reader.source.code(line..line + 1))).collect();
    }
    file
}

impl Reader<'_> {
    fn split(&self, test_header: &Pattern, is_collected: bool) -> (Vec<TestCase>, Vec<Item>) {
        let lines = &self.source.lines;
        let mut tests = Vec::<TestCase>::new();
        let mut items = Vec::<Item>::new();
        let mut ancestors: Vec<usize> = Vec::new();
        let mut start = 0;
        while start < lines.len() {
            if lines[start].is_blank() {
                start += 1;
                continue;
            }
            let declaration = self.source.declaration(start);
            let header = start..declaration + 1;
            // A bracket on a line of its own, or one that ends a long header, closes no block.
            let goes_on = lines[start].shape.trim_start().starts_with(['{', ')']);
            let depth = lines[start].indent() + usize::from(goes_on);
            ancestors.retain(|item| lines[items[*item].header.start].indent() < depth);
            let is_container = |item: &usize| {
                self.language.container.is_match(&self.source.shape(items[*item].header.clone()))
            };
            let is_test = is_collected
                && test_header.is_match(&self.source.shape(header.clone()))
                && ancestors.iter().all(is_container);
            let end = if is_test { self.source.block_end(declaration, lines.len()) } else { header.end };
            for ancestor in &ancestors {
                items[*ancestor].lines.end = end;
            }
            if is_test {
                let test = self.test(start..end, declaration);
                self.drop_shadowed(&mut tests, &test, ancestors.last().map(|parent| &items[*parent]));
                tests.push(test);
            } else {
                items.push(Item { lines: header.clone(), header, parent: ancestors.last().copied() });
                ancestors.extend((!goes_on).then_some(items.len() - 1));
            }
            start = end;
        }
        (tests, items)
    }

    /// A second `def` of one name in one place silently replaces the first.
    fn drop_shadowed(&self, tests: &mut Vec<TestCase>, later: &TestCase, parent: Option<&Item>) {
        let indent = |test: &TestCase| self.source.lines[test.lines.start].indent();
        let is_sibling = |test: &TestCase| {
            parent.is_none_or(|parent| parent.lines.contains(&test.lines.start))
                && indent(test) == indent(later)
        };
        if later.body.iter().any(|token| token == "def") {
            tests.retain(|test| test.name != later.name || !is_sibling(test));
        }
    }

    fn test(&self, lines: Range<usize>, declaration: usize) -> TestCase {
        let language = self.language;
        let header = lines.start..declaration + 1;
        let declared = self.source.code(declaration..lines.end);
        let name = language.name.captures(&declared).and_then(|found| found.iter().skip(1).flatten().next());
        let mut nameless = declared.clone();
        if let Some(name) = name {
            nameless.replace_range(name.range(), "");
        }
        let mut skips = self.matching(lines.clone(), &language.skip);
        skips.extend(self.matching(header, &language.condition));
        TestCase {
            path: self.path.to_owned(),
            name: name.map_or(self.source.lines[declaration].code.trim(), |name| name.as_str()).to_owned(),
            body: tokens(&(self.source.code(lines.start..declaration) + "\n" + &nameless)),
            assertions: self.assertions(lines.clone()),
            skips,
            escapes: self.matching(lines.clone(), &language.escape),
            has_table: language.table.is_match(&self.source.shape(lines.clone())),
            lines,
        }
    }

    /// A skip in a set-up hook, or at the top of a file, counts for each test beside it.
    fn apply_outer_skips(&self, tests: &mut [TestCase], items: &[Item]) {
        for item in items {
            let has_tests = |item: &Item| tests.iter().any(|test| item.lines.contains(&test.lines.start));
            let mut skips = self.matching(item.header.clone(), &self.language.skip);
            let conditions = self.matching(item.header.clone(), &self.language.condition);
            if !conditions.is_empty() && has_tests(item) {
                skips.extend(conditions);
            }
            if skips.is_empty() {
                continue;
            }
            let mut outwards = std::iter::successors(Some(item), |item| Some(&items[item.parent?]));
            // What stands in a helper class is that class's own affair.
            let is_class =
                |item: &Item| self.source.lines[item.header.end - 1].shape.trim().starts_with("class ");
            let scope = outwards
                .find(|item| has_tests(item) || is_class(item))
                .map_or(0..usize::MAX, |item| item.lines.clone());
            for test in tests.iter_mut().filter(|test| scope.contains(&test.lines.start)) {
                test.skips.extend(skips.iter().cloned());
            }
        }
    }

    /// A change inside a line's strings, such as a skip's reason, leaves it the same line.
    fn matching(&self, lines: Range<usize>, wanted: &Pattern) -> Vec<Excerpt> {
        let found = self.source.lines[lines].iter().filter(|line| wanted.is_match(&line.shape));
        found.map(|line| Excerpt { text: line.code.trim().to_owned(), tokens: tokens(&line.shape) }).collect()
    }

    fn assertions(&self, lines: impl Iterator<Item = usize>) -> Vec<Assertion> {
        static DECLARATION: Pattern =
            pattern(r"^\s*(import|from|use|def|func|(pub\S* )?(async )?fn)\b[^{]*\{?$");
        let mut assertions = Vec::new();
        for number in lines {
            let shape = &self.source.lines[number].shape;
            let count = self.language.assertion.find_iter(shape).count();
            if count == 0 || DECLARATION.is_match(shape) {
                continue;
            }
            let statement = number..self.source.block_end(number, number + MAX_ASSERTION);
            let shape = self.source.shape(statement.clone());
            let is_exact = self.language.exact.is_match(&shape) && !self.language.loose.is_match(&shape);
            let excerpt = excerpt(self.source.code(statement));
            if !cannot_fail(&excerpt) {
                assertions.extend(vec![Assertion { excerpt, is_exact }; count]);
            }
        }
        assertions
    }
}

fn excerpt(code: String) -> Excerpt {
    Excerpt { tokens: tokens(&code), text: code.trim().to_owned() }
}

/// Whether it asserts a constant, or compares something with itself.
fn cannot_fail(assertion: &Excerpt) -> bool {
    static ALWAYS_TRUE: Pattern = pattern(r"(?i)(\bor|\|\|)\s+(true|1)\b|\btrue\s*(or\b|\|\|)");
    static FRAMEWORK_WORD: Pattern = pattern(
        r"^(?:[aA]ssert\w*|expect|require|self|t|to|to[A-Z]\w*|be|be_truthy|is|eq|ok|\w*[eE]qual\w*|[tT]rue|\W)$",
    );
    static FAILS_AT_ONCE: Pattern = pattern(r"(?i)fail|fatal|error|panic|flunk|false");
    let operands: Vec<_> = assertion.tokens.iter().filter(|token| !FRAMEWORK_WORD.is_match(token)).collect();
    let (left, right) = operands.split_at(operands.len() / 2);
    left == right && !FAILS_AT_ONCE.is_match(&assertion.text) || ALWAYS_TRUE.is_match(&assertion.text)
}
