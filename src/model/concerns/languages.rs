//! How tests are written in each language. To teach mission another framework, change only this file.

use crate::model::pattern::{Pattern, nothing, pattern};

/// A declaration's header is its first line, with the attributes or decorators above it.
/// Patterns see no comments. They see no strings' contents either, except where that is said.
pub struct Language {
    pub files: Pattern,
    /// The paths from which the frameworks collect tests.
    pub test_files: Pattern,
    /// The part of such a path that may decide whether, or by which command, its tests are run.
    pub suffix: Pattern,
    /// Tests stand among the product's code, so the rest of such a file is no test helper.
    pub has_inline_tests: bool,
    /// Finds each `comment` and each `string`.
    pub lexemes: Pattern,
    /// The header of a test. `None`: a whole file is one test.
    pub test: Option<Pattern>,
    /// Captures a test's name in its text, strings included.
    pub name: Pattern,
    /// The header of a block in which tests are still collected.
    pub container: Pattern,
    /// Keeps a test, a group or a file from running, or from counting.
    pub skip: Pattern,
    /// Makes the test or the group that it heads run only sometimes.
    pub condition: Pattern,
    /// Runs some tests to the exclusion of the others.
    pub focus: Pattern,
    /// Lets a test end well although an assertion fails, or before one is reached.
    pub escape: Pattern,
    /// A line outside the tests without which they do not run. It sees strings.
    pub registration: Pattern,
    pub assertion: Pattern,
    /// An assertion pins down a value if it matches `exact`, and not `loose`.
    pub exact: Pattern,
    pub loose: Pattern,
    /// Marks a test that runs for each row of a table.
    pub table: Pattern,
}

pub fn of(path: &str) -> Option<&'static Language> {
    LANGUAGES.iter().find(|language| language.files.is_match(path))
}

/// Tests, and the helpers, fixtures and snapshots that go with them.
pub static TEST_PATHS: Pattern = pattern(
    r"(?x) (^|/)(tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)/
    | (^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$ | [._-](tests?|spec)\.\w+$ | \.(snap|bats)$",
);

/// Folders into which tests are moved so that they do not run.
pub static SHELVES: Pattern = pattern(
    r"(?xi) (^|/)(_[^_/][^/]*|\.[^/]+|testdata|node_modules|build|dist|docs?|scripts|examples)/
    | (^|[/_.-])(disabled|skip(ped)?|ignored?|quarantined?|archived?|old|legacy|broken|wip|manual|attic|pending)/",
);

static LANGUAGES: [Language; 7] = [
    // pytest and unittest.
    Language {
        files: pattern(r"\.py$"),
        test_files: pattern(r"(^|/)(test[^/]*|[^/]*_test)\.py$"),
        suffix: nothing(),
        has_inline_tests: false,
        lexemes: pattern(
            r##"(?x) (?<comment>\#.*)
            | (?<string>"""(?s:\\.|.)*?""" | '''(?s:\\.|.)*?''' | "(\\.|[^"\\\n])*" | '(\\.|[^'\\\n])*')"##,
        ),
        test: Some(pattern(r"(?m)^\s*(async\s+)?def test")),
        name: pattern(r"def (\w+)"),
        container: pattern(r"(?m)^\s*class (Test|\w*(Mixin|Base)|\w+\(.*\w)"),
        skip: pattern(
            r"(?x) \b(skip|skipif|skipIf|skipUnless|skipTest|SkipTest|importorskip|xfail|expectedFailure)\b\s*(\(|$|\n)
            | \bmark\.(skip|xfail) | __test__\s*= | \bdef\s(load_tests|__init__) | ^del\s | \b(sys\.exit|os\._exit)\(0?\)",
        ),
        condition: pattern(
            r"@(pytest\.)?(fixture|mark\.(slow|flaky|manual|integration))|@(property|nottest)",
        ),
        focus: pattern(r"\bmark\.(only|focus)\b"),
        escape: pattern(
            r"(?x) \breturn(\s+(None|True))?\s*$ | ^\s*(except\b|continue\b|break\b) | \bsuppress\(
            | ^\s*if\b | \bwhile\s+False\b",
        ),
        registration: pattern(r"TestCase\s*[,)]|unittest\.main\(|\.addTests?\("),
        assertion: pattern(r"\b_?(assert|check_|verify_)\w*[\s(]|\b(raises|warns|fail|deprecated_call)\("),
        exact: pattern(r"==|Equals?\(|\bis (True|False|None)\b|IsNone\(|[rR]aises|_with\("),
        loose: pattern(r"approx\(|Almost|NotEqual|\bor\b|[rR]aises\(\(?(Base)?Exception\b"),
        table: pattern(r"parametrize|parameterized|subTest|\bfor\b"),
    },
    // Jest, Vitest, Mocha, Jasmine, AVA, Playwright, and the runners of Node, Bun and Deno.
    Language {
        files: pattern(r"\.[cm]?[jt]sx?$"),
        test_files: pattern(r"(^|/)(__tests__|tests?|spec)/|(^|[/._-])(test|spec|cy)\.\w+$|(^|/)test-[^/]*$"),
        suffix: pattern(r"\.(cy|e2e|int|integration)\."),
        has_inline_tests: false,
        lexemes: pattern(
            r#"(?x) (?<comment>//.* | /\*(?s:.*?)\*/)
            | (?<string>`(?s:\\.|[^`\\])*` | "(\\.|[^"\\\n])*" | '(\\.|[^'\\\n])*')
            | [(,=]\s*(?<regex>/(\\.|[^/*\\\n])(\\.|[^/\\\n])*/)"#,
        ),
        test: Some(pattern(
            r"(?x) ^\s*(await\s+)?([xf]?(it|test|specify)|Deno\.test)
            (\.(skip|only|todo|each|for|concurrent|serial|failing|fails|fixme|skipIf|runIf))*\s*[(\x22<]",
        )),
        name: pattern(r#"\(\s*["'`](.*?)["'`]\s*(?:,\s*(?:async|function|\(|\{|\w+\s*=>)|\)\s*;?\s*$)"#),
        container: pattern(""),
        skip: pattern(
            r"(?x) \b(it|test|specify|describe|context|suite|this|t|ctx)(\.\w+)*\.(skip|todo|failing|fails|fixme|skipIf|runIf)\b
            | \bx(it|test|describe|context|specify)\b | \b(skip|todo|ignore)\s*:\s*[^f\s] | ^\s*pending\(
            | \bprocess\.exit\(0?\) | \bprocess\.exitCode\s*=\s*0",
        ),
        condition: pattern(r"^\s*(if|function|const \w+ = (async )?\(\) =>)[\s(]"),
        focus: pattern(
            r"\b(it|test|describe|context|suite)(\.\w+)*\.only\b|^\s*f(it|describe)\(|\bonly:\s*true",
        ),
        escape: pattern(r"\breturn\s*;?\s*\}?\s*$|\bcatch\b|\bif\s*\(|\bcontinue\b|\bsetTimeout\("),
        registration: nothing(),
        assertion: pattern(
            r"\b(expect|assert|verify|check[A-Z])\w*(\.\w+)*\s*[(<]|\.should\b|\bt\.(is|not|true|false|ok|\w*[eE]qual|throws\w*|snapshot|like)\(",
        ),
        exact: pattern(
            r"(?i)\.(toBe|toBeNull|is|eql|\w*equals?|\w*snapshot|toHaveLength|\w*With|\w*throw\w*)\(|===",
        ),
        loose: pattern(r"\.not\b|\.any(thing)?\(|\btypeof\b|\|\||[tT]hrow\w*\(\)|notEqual|notStrict"),
        table: pattern(r"\.each|\.for\b|\bfor\b|forEach"),
    },
    // The built-in harness, with the attributes of tokio, rstest and test-case.
    Language {
        files: pattern(r"\.rs$"),
        test_files: pattern(r"\.rs$"),
        suffix: nothing(),
        has_inline_tests: true,
        lexemes: pattern(
            r###"(?xm) //[/!]\s```(rust)?$ | (?<comment>//.* | /\*(?s:.*?)\*/)
            | (?<string>\bb?r\#\#"(?s:.*?)"\#\# | \bb?r\#"(?s:.*?)"\# | \bb?r"[^"]*" | "(?s:\\.|[^"\\])*" | '(\\.|[^'\\])')"###,
        ),
        test: Some(pattern(r"(?s)#\[(\w+::)*(test|rstest|test_case|quickcheck)\b.*\bfn\s")),
        name: pattern(r"\bfn\s+(\w+)"),
        container: pattern(r"\bmod\s|!"),
        skip: pattern(r"#\[(ignore|should_panic|cfg_attr\(.*\bignore)|#!\[cfg\(([^t]|t[^e])"),
        condition: pattern(r"#\[cfg\(([^t]|t[^e])"),
        focus: nothing(),
        escape: pattern(r"\breturn(\s+Ok\(\(\)\))?\s*[;}]|catch_unwind|^\s*if\b|\bcontinue\b|\bexit\(0\)"),
        registration: pattern(
            r"\bmod\s+\w*test\w*\s*;|^\s*#\[cfg\(test\)\]\s*(pub )?mod\s+\w+\s*;|^//[/!] ```",
        ),
        assertion: pattern(r"\b(\w*assert\w*|panic|check\w*|verify\w*)!?\s*[(\[{]|\.(unwrap|expect)_err\("),
        exact: pattern(r"_eq!|==|snapshot!|matches!"),
        loose: pattern(r"\|\|"),
        table: pattern(r"\bfor\b|#\[(test_)?case"),
    },
    // `go test`, and testify.
    Language {
        files: pattern(r"\.go$"),
        test_files: pattern(r"(^|/)[^_./][^/]*_test\.go$"),
        suffix: pattern(
            r"_(windows|linux|darwin|\w+bsd|plan9|solaris|aix|android|ios|js|wasm|386|amd64|arm|arm64)_test",
        ),
        has_inline_tests: false,
        lexemes: pattern(
            r#"(?x) //go:build.* | //\s\+build.* | //\s(Unordered\so|O)utput: | (?<comment>//.* | /\*(?s:.*?)\*/)
            | (?<string>`[^`]*` | "(\\.|[^"\\\n])*" | '(\\.|[^'\\\n])*')"#,
        ),
        test: Some(pattern(
            r"^func\s+(\([^)]*\)\s*)?(Test|Fuzz|Example)([^a-z(]\w*)?\((\)|\w+ \*testing\.[TF])",
        )),
        name: pattern(r"func\s+(?:\([^)]*\)\s*)?(\w+)"),
        container: nothing(),
        skip: pattern(r"\.Skip(f|Now)?\(|^//(go:| \+)build|\bos\.Exit\(0\)"),
        condition: nothing(),
        focus: pattern(r"\bF(It|Describe|Context)\("),
        escape: pattern(
            r"\breturn\s*\}?\s*$|\brecover\(\)|\bfalse\s*&&|&&\s*false\b|\bif\s+false\b|\b(continue|break)\b",
        ),
        registration: pattern(r"\bm\.Run\(\)|\bsuite\.Run\(|os\.Exit\(\w"),
        assertion: pattern(
            r"\b(t|tb|b|f)\.(Error|Fatal|Fail)\w*\(|\b(assert|require|check|verify)\w*[.(]|\b(s|suite)\.(Equal|True|NoError|Require)|\bExpect\(|//.*utput:",
        ),
        exact: pattern(r"\.(Equal\w*|Exactly|ErrorIs|Len|JSONEq|ElementsMatch)\("),
        loose: nothing(),
        table: pattern(r"\brange\b"),
    },
    // RSpec and Minitest.
    Language {
        files: pattern(r"\.rb$"),
        test_files: pattern(r"(^|/)(spec|test)/(.*/)?([^/]*_(spec|test)|test_[^/]*)\.rb$"),
        suffix: pattern(r"_(spec|test)\.rb$"),
        has_inline_tests: false,
        lexemes: pattern(
            r##"(?xm) (?<comment>\#.* | ^=begin(?s:.*?)^=end | ^__END__(?s:.*))
            | (?<string><<[~-][A-Z]+(?s:.*?)^\s*[A-Z]+$ | "(\\.|[^"\\\n])*" | '(\\.|[^'\\\n])*')"##,
        ),
        test: Some(pattern(
            r#"^\s*(def test_|[xf]?(it|its|specify|example|scenario|test)(\s*[("{]|\s+do\b))"#,
        )),
        name: pattern(r#"^\s*(?:def (\w+)|\w+[\s(]+["'](.*?)["'])"#),
        container: pattern(""),
        skip: pattern(
            r"(?x) (^|;|\{|\bdo)\s*(skip|pending|omit)\b | \bx(it|describe|context|specify|example|scenario)\b
            | :(skip|pending)\b | \b(skip|pending): | ,\s*(if|unless): | \bexit!?[\s(]+(0|true) | ^\s*(private|undef\w*)\b",
        ),
        condition: pattern(r"^\s*(if|unless|shared_examples\w*)\b|,\s*(:\w+|\w+: true)\s+do\b"),
        focus: pattern(
            r"^\s*(RSpec\.)?f(it|describe|context)\b|:focus\b.*\bdo\b|\bfocus: true.*\bdo\b|^\s*focus$",
        ),
        escape: pattern(r"^\s*(return|next)\b|\brescue\b|\b(if|unless)\b"),
        registration: pattern(
            r"<\s*\S*(Test|TestCase|Spec)\b|minitest/autorun|it_behaves_like|include_examples",
        ),
        assertion: pattern(
            r"\b(expect\s*[({]|is_expected|(assert|refute)\w*|flunk)|\.(should|must_\w+|wont_\w+)\b",
        ),
        exact: pattern(
            r"\b(eq|eql|equal|match_array|contain_exactly|raise_error\()|_(equal|raises|same)\b|==",
        ),
        loose: pattern(r"not_to|to_not|refute_equal|\.or\b|\((Exception|StandardError)\)"),
        table: pattern(r"\.each\b"),
    },
    // JUnit 4 and 5, and TestNG.
    Language {
        files: pattern(r"\.java$"),
        test_files: pattern(r"(^|/)\w*[tT]ests?/(java/)?(.*/)?(Test\w*|\w*(Tests?|TestCase|IT))\.java$"),
        suffix: pattern(r"IT\.java$"),
        has_inline_tests: false,
        lexemes: pattern(
            r#"(?x) (?<comment>//.* | /\*(?s:.*?)\*/)
            | (?<string>"""(?s:.*?)""" | "(\\.|[^"\\\n])*" | '(\\.|[^'\\\n])*')"#,
        ),
        test: Some(pattern(
            r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate)\b|public void test\w*\(\)",
        )),
        name: pattern(r"(?:void|>)\s+(\w+)\s*\("),
        container: pattern(r"\b(class|interface)\s"),
        skip: pattern(
            r"@(\w+\.)*(Disabled|Enabled|Ignore)\w*|\b[aA]ssum(e[A-Z]\w*|ingThat)\(|\babort\(|enabled\s*=\s*false|System\.exit\(0",
        ),
        condition: pattern(
            r"@(Tag|Category)\(|\babstract\s+class|\b(private|static)\s+void|@Test\s*\(\s*expected",
        ),
        focus: nothing(),
        escape: pattern(r"\breturn\s*;|\bcatch\s*\(|\bif\s*\(|\bcontinue\s*;"),
        registration: pattern(r"@Nested\b|@RunWith\b|extends TestCase\b"),
        assertion: pattern(r"\b(assert|verify|check[A-Z]|fail)\w*\s*\(|^\s*assert\s"),
        exact: pattern(r"Equals\(|EqualTo\(|equalTo\(|assert(Same|Null|Throws\w*)\(|Exactly\(|\bis\("),
        loose: pattern(r"NotEquals|NotEqualTo|\((Exception|Throwable|RuntimeException)\.class"),
        table: pattern(r"Source\b|\bfor\b"),
    },
    // Shell scripts that are named as tests.
    Language {
        files: pattern(r"\.(sh|bash|bats)$"),
        test_files: pattern(r"(^|/)(tests?/|test[^/]*$)|[._-]test\.\w+$|\.bats$"),
        suffix: nothing(),
        has_inline_tests: false,
        lexemes: pattern(r#"(^|\s)(?<comment>#.*)|(?<string>"(\\.|[^"\\\n])*"|'[^'\n]*')"#),
        test: None,
        name: nothing(),
        container: nothing(),
        skip: pattern(r"^\s*skip\b"),
        condition: nothing(),
        focus: nothing(),
        escape: pattern(r"\bexit 0|\|\|\s*(true|:)|\bset \+e"),
        registration: nothing(),
        assertion: pattern(r"(^|[;&|!]|\bif)\s*(test|\[\[?|grep|diff|cmp|assert\w*|false|exit [1-9])(\s|$)"),
        exact: nothing(),
        loose: nothing(),
        table: nothing(),
    },
];
