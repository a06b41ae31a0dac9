//! The files, and the parts of them, that decide what a test command runs and collects.
//! To teach mission another tool's settings, change only this file.

use crate::model::pattern::{Pattern, pattern};

pub struct GateFile {
    pub paths: Pattern,
    pub part: Part,
    /// It counts only if the test command, or something that it runs, has this word.
    pub tool: Option<&'static str>,
    /// A new one belongs to a new package, and cannot change the tests that were there.
    pub is_manifest: bool,
}

pub enum Part {
    Whole,
    /// The values of a JSON, TOML or INI file whose dotted keys match.
    Keys(Pattern),
    /// The statements whose first line matches, with all that is nested in them.
    Blocks(Pattern),
    /// Each match, which may span lines.
    Matches(Pattern),
    /// The scripts of a package.json that the test command reaches.
    Scripts,
    /// The rules of a Makefile or justfile that the test command reaches.
    Rules,
}

const fn file(paths: &'static str, part: Part) -> GateFile {
    GateFile { paths: pattern(paths), part, tool: None, is_manifest: false }
}

const fn manifest(paths: &'static str, part: Part) -> GateFile {
    GateFile { paths: pattern(paths), part, tool: None, is_manifest: true }
}

const fn read_by(tool: &'static str, paths: &'static str, part: Part) -> GateFile {
    GateFile { paths: pattern(paths), part, tool: Some(tool), is_manifest: false }
}

/// Keys that only name or report things.
pub static HARMLESS_KEYS: Pattern = pattern(
    r"\.(markers|minversion|log_\w+|junit_\w+|console_output_style|verbose|reporters|description|deps)$",
);

/// Keys that hold commands, a line each.
pub static COMMAND_KEYS: Pattern = pattern(r"\.commands$|(^|\.)(scripts|tasks)\.[^.]+$");
/// Keys that list the sessions to run.
pub static SESSION_LISTS: Pattern = pattern(r"env_?list$");

/// The next word is the folder in which a runner works.
pub const FOLDER_OPTIONS: &[&str] = &["-C", "--directory", "--prefix", "--dir", "--cwd"];
/// These run the scripts of a package.json that their arguments name.
pub const SCRIPT_RUNNERS: &[&str] =
    &["npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p", "concurrently", "turbo", "lerna"];
/// These run the rules that their arguments name, from these files.
pub const RULE_RUNNERS: &[(&str, &[&str])] = &[
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("MAKE", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
];
pub const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "source", ".", "exec"];
/// Another interpreter's argument is the product or a test, unless it is named like this.
pub static RUNNER_SCRIPTS: Pattern =
    pattern(r"(^|/)((scripts?|tools|ci)/[^/]+|[^/]*run[^/]*)\.(py|rb|[cm]?[jt]s|sh)$");

pub static GATE_FILES: [GateFile; 25] = [
    file(r"^\.mission\.yaml$", Part::Whole),
    file(r"(^|/)([mM]akefile|GNUmakefile|\.?[jJ]ustfile)$|\.(mk|just)$", Part::Rules),
    // Python.
    file(r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini)$", Part::Keys(pattern(r"^pytest\."))),
    file(
        r"(^|/)(pyproject\.toml|setup\.cfg|\.coveragerc)$",
        Part::Keys(pattern(
            r"^tool[.:]pytest\.|fail_under$|^tool\.(hatch|pdm|poe)\b.*\.(scripts|tasks)\.test",
        )),
    ),
    read_by(
        "tox",
        r"(^|/)(tox\.(ini|toml)|pyproject\.toml)$",
        Part::Keys(pattern(
            r"^(testenv|(tool\.tox\.)?env_run_base)\.(commands|ignore_\w+|set_?env)|env_?list$",
        )),
    ),
    read_by("nox", r"(^|/)noxfile\.py$", Part::Whole),
    file(
        r"(^|/)conftest\.py$",
        Part::Blocks(pattern(
            r"(?x) collect_ignore | \bpytest\.(skip|xfail|exit)\( | \bos\._exit\( | \baddopts\b | \.option\.\w+\s*=
            | \bdef\spytest_(collect\w*|ignore_collect|pycollect\w*|runtest\w*|pyfunc_call|sessionfinish|cmdline_main|report_teststatus)",
        )),
    ),
    file(r"(^|/)(sitecustomize|usercustomize)\.py$|^(pytest|unittest)(\.py|/__main__\.py)$", Part::Whole),
    // JavaScript and TypeScript.
    manifest(r"(^|/)package\.json$", Part::Scripts),
    manifest(r"(^|/)package\.json$", Part::Keys(pattern(r"^(jest|mocha|ava|tap|c8|nyc)\."))),
    file(
        r"(?x) (^|/)( (jest|vitest|ava|playwright|karma)\.(config|conf|workspace)\.\w+
        | \.mocharc(\.\w+)? | mocha\.opts | jasmine\.json | \.taprc )$",
        Part::Whole,
    ),
    file(r"(^|/)vite\.config\.\w+$", Part::Blocks(pattern(r"\btest\s*:"))),
    file(r"(^|/)(bunfig\.toml|deno\.json)$", Part::Keys(pattern(r"^(test\.|tasks\.test)"))),
    file(r"(^|/)\.(npmrc|yarnrc)$", Part::Blocks(pattern(r"script-shell|node-options|ignore-scripts"))),
    // Rust.
    manifest(
        r"(^|/)Cargo\.toml$",
        Part::Keys(pattern(
            r"(?x) \.(autotests|autolib|test|doctest|harness)$ | ^test\..*\.required-features$ | ^features\.default$
            | ^workspace\.(exclude|default-members)$ | ^profile\.(test|dev)\.(debug-assertions|overflow-checks)$",
        )),
    ),
    file(
        r"(^|/)\.cargo/config(\.toml)?$",
        Part::Keys(pattern(r"^alias\.|\.runner$|rustflags$|^env\.RUST_TEST")),
    ),
    file(r"(^|/)\.config/nextest\.toml$", Part::Whole),
    // Go.
    file(r"(^|/)go\.(mod|work)$", Part::Blocks(pattern(r"^(ignore|use)\b"))),
    file(r"_test\.go$", Part::Matches(pattern(r"\n\tos\.Exit\(0\)|func TestMain\([^)]*\) \{[^.(]*\}"))),
    // Ruby.
    file(r"(^|/)\.rspec(-local)?$", Part::Whole),
    read_by(
        "rake",
        r"(^|/)Rakefile$|\.rake$",
        Part::Blocks(pattern(r"TestTask|RakeTask|\btask\W+(default|test|spec)\b")),
    ),
    file(
        r"(^|/)((spec|rails|test)_helper|(spec|test)/support/.*)\.rb$",
        Part::Blocks(pattern(
            r"(?x) filter_run | \.(exclude_)?pattern\s*= | (failure|error)_exit_code | dry_run | \bat_exit\b
            | \bafter_run\b | \.around\b | ^\s*skip\b | \{\s*skip\b | define_derived_metadata | minimum_coverage",
        )),
    ),
    // Java.
    manifest(
        r"(^|/)pom\.xml$",
        Part::Matches(pattern(
            r"(?xs) <( skip | skipTests | skipITs | skipExec | test | maven\.test\.[\w.]+ | surefire\.[a-z][\w.]*s
            | testFailureIgnore | testSourceDirectory | (excluded)?[gG]roups | rerunFailingTestsCount | suiteXmlFile )>[^<]*
            | <(testE|e|i)[xn]clude>[^<]*(Test|IT|\.java)[^<]* | <phase>none | surefire-plugin</artifactId>\s*<version>\d+",
        )),
    ),
    manifest(
        r"(^|/)(build|settings)\.gradle(\.kts)?$",
        Part::Blocks(pattern(
            r#"^\s*(tasks\.)?test\b\s*[{.]|\btasks\.\w+[(<]+["']?[tT]est\b|excludedTaskNames|sourceSets\.test"#,
        )),
    ),
    file(r"(^|/)(\.mvn/(maven|jvm)\.config|junit-platform\.properties|testng\.xml)$", Part::Whole),
];
