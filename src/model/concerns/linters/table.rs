//! The config files of linters, formatters and type checkers, and which way each setting is stricter.
//! To teach mission another tool's settings, change only this file.
//!
//! Keys are dotted, in lower case, with `-` for `_`. What a pattern matches names the setting, so
//! `lint.extend-select` and `select` are one setting to the pattern `select$`.

use self::Sense::{Ceiling, Covers, Enabled, Exempts, Floor, Lenient, Level, Selects, Strict};
use crate::model::pattern::{Pattern, nothing, pattern};

pub struct Linter {
    /// Finds a mention of the tool.
    pub name: Pattern,
    /// The files that are the tool's alone.
    pub files: Pattern,
    /// Its keys in `SHARED_FILES`.
    pub section: Pattern,
    /// A file nearer to the code is read in place of one further up, and not on top of it.
    pub nearest_wins: bool,
    pub settings: &'static [Setting],
}

impl Linter {
    /// The key as the tool's own file has it, so that a setting keeps its name when it moves.
    pub fn own_key<'a>(&self, key: &'a str) -> &'a str {
        let rest = self.section.find(key).map(|section| key[section.end()..].trim_start_matches('.'));
        rest.filter(|rest| !rest.is_empty()).unwrap_or(key)
    }
}

pub struct Setting(pub Pattern, pub Sense);

#[derive(Clone, Copy)]
pub enum Sense {
    /// Lists what is not checked.
    Exempts,
    /// Lists rules to check. The value is the default list.
    Selects(&'static [&'static str]),
    /// Lists paths to check. All are checked when it is not set.
    Covers,
    /// A switch that is stricter when on. Switching it off counts even where it was not set, as a preset may set it.
    Strict,
    /// A switch that is on unless it is switched off.
    Enabled,
    /// A switch that is stricter when off.
    Lenient,
    /// One of `LEVELS`. The value is the default level.
    Level(&'static str),
    /// The most, or the least, that passes. The value is the default limit.
    Ceiling(f64),
    Floor(f64),
    /// Any change may loosen it. A key that has no row counts as this.
    Unknown,
}

const NO_LIMIT: f64 = f64::INFINITY;
/// The tool has a limit of its own that we do not know, so setting one may raise it.
const UNKNOWN_LIMIT: f64 = 0.0;

/// From the most lenient to the strictest.
pub const LEVELS: &[&[&str]] = &[
    &["off", "0", "none", "false", "null", "allow", "ignore", "silent", "suppress", "skip", "disable"],
    &["info", "information", "hint", "suggestion", "basic"],
    &["warn", "warning", "1", "standard"],
    &["error", "2", "true", "on", "deny", "strict", "all"],
    &["forbid"],
];
pub static SHARED_FILES: Pattern = pattern(
    r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|package\.json|Cargo\.toml|\.cargo/config\.toml|\.editorconfig|[^/]*\.csproj)$",
);
/// A new one of these in a folder starts a new package, whose configs override nothing.
pub static MANIFESTS: Pattern =
    pattern(r"^(package\.json|pyproject\.toml|Cargo\.toml|go\.mod|Gemfile|composer\.json|.*\.csproj)$");
/// These keys of a list's item say which files or modules its other keys are for.
pub const TARGET_KEYS: &[&str] = &["files", "module", "includes", "include", "root", "path"];
/// Leaving these out of a check loses nothing.
pub static GENERATED: Pattern = pattern(
    r"^[*/.]*(node_modules|dist|coverage|venv|next|git|tox|__pycache__|pnpm-lock\.yaml|package-lock\.json|CHANGELOG\.md)[*/]*$",
);

/// These keys say nothing of how strict a check is. Those of TypeScript say what the code is built for, and how.
pub static NEUTRAL: Pattern = pattern(
    r"(?x) (^|\.) ( \$schema | (required|minimum)-?version | cache-dir | output-format | run\.(timeout|deadline)
    | compileroptions\.( target | lib | module | moduleresolution | resolvejsonmodule | outdir | (source|declaration)map | incremental ) )$",
);

const fn set(keys: &'static str, sense: Sense) -> Setting {
    Setting(pattern(keys), sense)
}

const fn linter(
    name: &'static str,
    files: &'static str,
    section: &'static str,
    settings: &'static [Setting],
) -> Linter {
    let section = if section.is_empty() { nothing() } else { pattern(section) };
    Linter { name: pattern(name), files: pattern(files), section, nearest_wins: true, settings }
}

const fn cascading(mut linter: Linter) -> Linter {
    linter.nearest_wins = false;
    linter
}

pub static LINTERS: [Linter; 21] = [
    linter("ruff", r"(^|/)\.?ruff\.toml$", r"^tool\.ruff\.", &RUFF),
    linter("flake8|pycodestyle", r"(^|/)\.flake8$", r"^(tool\.)?(flake8|pycodestyle)\.", &FLAKE8),
    linter("pylint", r"(^|/)\.?pylintrc(\.toml)?$", r"^(tool\.)?pylint\b", &PYLINT),
    linter("mypy", r"(^|/)\.?mypy\.ini$", r"^(tool\.)?mypy\b", &MYPY),
    linter("pyright", r"(^|/)pyrightconfig\.json$", r"^tool\.((based)?pyright|ty|pyrefly)\.", &PYRIGHT),
    linter("black|isort", r"(^|/)\.isort\.cfg$", r"^(tool\.)?(black|isort)\.", &EXCLUDES),
    cascading(linter(
        "eslint",
        r"(^|/)(\.eslintrc(\.\w+)?|eslint\.config\.\w+)$",
        r"^eslint(config\.|ignore)",
        &ESLINT,
    )),
    linter("oxlint", r"(^|/)\.oxlintrc\.jsonc?$", "", &ESLINT),
    linter("stylelint", r"(^|/)(\.stylelintrc(\.\w+)?|stylelint\.config\.\w+)$", r"^stylelint\.", &ESLINT),
    cascading(linter(
        "lint|prettier",
        r"(^|/)\.(eslint|prettier|stylelint|markdownlint)ignore$",
        "",
        &EXCLUDES,
    )),
    linter("prettier", r"(^|/)(\.prettierrc(\.\w+)?|prettier\.config\.\w+)$", r"^prettier\b", &[]),
    linter("biome", r"(^|/)biome\.jsonc?$", "", &BIOME),
    linter("tsc|typescript", r"(^|/)[tj]sconfig[\w.-]*\.json$", "", &TYPESCRIPT),
    cascading(linter("Cargo|cargo", r"(^|/)\.?clippy\.toml$", r"^(workspace\.)?lints\.", &CLIPPY)),
    cascading(linter("Cargo|cargo", r"(^|/)\.?rustfmt\.toml$", "", &RUSTFMT)),
    linter("golangci", r"(^|/)\.golangci\.(ya?ml|toml|json)$", "", &GOLANGCI),
    cascading(linter("rubocop|standard", r"(^|/)\.(rubocop|standard)(_todo)?\.yml$", "", &RUBOCOP)),
    linter("phpstan", r"(^|/)phpstan[\w.-]*\.neon(\.dist)?$", "", &PHPSTAN),
    linter("psalm", r"(^|/)psalm\.xml(\.dist)?$", "", &PSALM),
    linter("shellcheck", r"(^|/)\.?shellcheckrc$", "", &SHELLCHECK),
    cascading(linter(
        "dotnet|csproj|Directory",
        r"(^|/)Directory\.Build\.props$",
        r"dotnet-\w+.*\.severity$|^project\..*propertygroup\.\w*(warn|analy|nullable|codestyle)\w*$",
        &DOTNET,
    )),
];

static RUFF: [Setting; 9] = [
    set(r"(aliases|banned-api)\..*|(banned-[\w-]+|required-imports)$", Selects(&[])),
    set(r"\bextend$", Selects(&[])),
    set(r"per-file-ignores\..*|ignore$|(format\.)?exclude$|(ignore-names|allowed-\w+|builtins)$", Exempts),
    set(r"select$", Selects(&["E4", "E7", "E9", "F"])),
    set(r"(^|\.)include$", Covers),
    set(r"line-length$", Ceiling(88.0)),
    set(r"max-complexity$", Ceiling(10.0)),
    set(r"max-(args|branches|returns|statements|locals)$", Ceiling(UNKNOWN_LIMIT)),
    set(r"fix-only$", Lenient),
];
static FLAKE8: [Setting; 5] = [
    set(r"per-file-ignores$|ignore$|exclude$", Exempts),
    set(r"\.select$|filename$", Covers),
    set(r"extend-select$", Selects(&[])),
    set(r"max-line-length$", Ceiling(79.0)),
    set(r"max-complexity$", Ceiling(NO_LIMIT)),
];
static PYLINT: [Setting; 5] = [
    set(r"disable$|ignored?(-(paths|patterns|modules|classes))?$", Exempts),
    set(r"(enable|load-plugins|fail-on)$", Selects(&[])),
    set(r"max-[\w-]+$", Ceiling(UNKNOWN_LIMIT)),
    set(r"fail-under$", Floor(10.0)),
    set(r"(exit-zero|errors-only)$", Lenient),
];
static MYPY: [Setting; 6] = [
    set(r"(mypy-.*)?\b(strict|disallow|warn|check-untyped|no-implicit|extra-checks)[\w-]*$", Strict),
    set(r"(mypy-.*)?\b(ignore-|allow-|implicit-optional)[\w-]*$", Lenient),
    set(r"(mypy-.*)?(exclude|disable-error-code)$", Exempts),
    set(r"enable-error-code$", Selects(&[])),
    set(r"\.(files|packages|modules)$", Covers),
    set(r"(mypy-.*)?follow-imports$", Level("error")),
];
static PYRIGHT: [Setting; 6] = [
    set(r"(excludes?|ignore)$", Exempts),
    set(r"includes?$", Covers),
    set(r"\bstrict$", Selects(&[])),
    set(r"\bstrict\w+$", Strict),
    set(r"typecheckingmode$", Level("standard")),
    set(r"\b(report\w+|(rules|errors)\.[\w-]+)$", Level("error")),
];
static EXCLUDES: [Setting; 2] = [set(r"(exclude|ignore|skip|skip-glob)$", Exempts), set(r"include$", Covers)];
static ESLINT: [Setting; 5] = [
    set(r"rules\.(max-[\w-]+|complexity)(\.\w+)?$", Ceiling(NO_LIMIT)),
    set(r"(rules|categories)\.[^.]+$", Level("error")),
    set(r"rules\..*(ignore|allow|except)\w*$|(ignores?|ignorepatterns|ignorefiles|excludedfiles)$", Exempts),
    set(r"extends$", Selects(&[])),
    set(r"(defaultseverity|reportunuseddisabledirectives)$", Level("warn")),
];
static BIOME: [Setting; 5] = [
    set(r"(\w+\.enabled|rules\.(\w+\.)?recommended)$", Enabled),
    set(r"rules\.\w+(\.\w+)?(\.level)?$", Level("error")),
    set(r"(\w+\.)?ignores?$", Exempts),
    set(r"^(files|linter|formatter)\.includes?$", Covers),
    set(r"^extends$", Selects(&[])),
];
static TYPESCRIPT: [Setting; 6] = [
    set(
        r"(?x) \.( strict\w* | alwaysstrict | no(implicit|unused|unchecked|fallthrough|propertyaccess)\w+ | noemitonerror | checkjs
        | exactoptionalpropertytypes | useunknownincatchvariables )$",
        Strict,
    ),
    set(r"\.(nocheck|suppress\w+|allowun(reachablecode|usedlabels)|nostrictgenericchecks)$", Lenient),
    set(r"^exclude$", Exempts),
    set(r"^(include|files)$", Covers),
    set(r"^references(\.path)?$", Selects(&[])),
    set(r"^extends$", Selects(&[])),
];
static CLIPPY: [Setting; 6] = [
    set(r"lints\.\w+\.[\w-]+\.priority$", Ceiling(0.0)),
    set(r"lints\.\w+\.[\w-]+(\.level)?$", Level("warn")),
    set(r"lints\.workspace$", Strict),
    set(r"^[\w-]*(threshold|max-[\w-]+|size-limit)$", Ceiling(UNKNOWN_LIMIT)),
    set(r"^(allow|ignore)[\w-]*$", Exempts),
    set(r"^disallowed-[\w.-]+$", Selects(&[])),
];
static RUSTFMT: [Setting; 2] = [set(r"^ignore$", Exempts), set(r"^disable-all-formatting$", Lenient)];
static GOLANGCI: [Setting; 8] = [
    set(r"(\w+\.)?disabled?(-checks)?$|\b(exclu|skip-|ignore)[\w.-]*$", Exempts),
    set(r"\b(enable|enabled-checks|presets)$", Selects(&[])),
    set(r"enable-all$", Strict),
    set(r"(disable-all|fast(-only)?|issues\.new[\w-]*)$", Lenient),
    set(r"linters\.default$", Level("standard")),
    set(r"run\.tests$", Enabled),
    set(r"issues-exit-code$", Floor(1.0)),
    set(
        r"\w+\.(min-complexity|max-complexity|line-length|lines|statements|threshold)$",
        Ceiling(UNKNOWN_LIMIT),
    ),
];
static RUBOCOP: [Setting; 6] = [
    set(r"^.*\.(exclude|allowed\w+)$|^ignore\b.*", Exempts),
    set(r"^.*\.enabled$", Level("warn")),
    set(r"^.*\.max$", Ceiling(UNKNOWN_LIMIT)),
    set(r"^.*\.include$", Covers),
    set(r"disabledbydefault$", Lenient),
    set(r"^(require|plugins|inherit-gem\..*)$", Selects(&[])),
];
static PHPSTAN: [Setting; 4] = [
    set(r"\.level$", Floor(0.0)),
    set(r"(ignoreerrors|excludepaths)\b.*", Exempts),
    set(r"parameters\.paths$", Covers),
    set(r"\.check\w+$", Strict),
];
static PSALM: [Setting; 3] = [
    set(r"^psalm\.errorlevel$", Ceiling(2.0)),
    set(r"(ignorefiles|issuehandlers|errorbaseline)\b.*", Exempts),
    set(r"projectfiles\.directory\.name$", Covers),
];
static SHELLCHECK: [Setting; 2] = [set(r"disable$", Exempts), set(r"enable$", Selects(&[]))];
static DOTNET: [Setting; 4] = [
    set(r"^.*\.severity$|\.nullable$", Level("warn")),
    set(r"(treatwarningsaserrors|enforcecodestyleinbuild|enablenetanalyzers|runanalyzers\w*)$", Strict),
    set(r"(nowarn|warningsnotaserrors)$", Exempts),
    set(r"\.warningsaserrors$", Selects(&[])),
];
