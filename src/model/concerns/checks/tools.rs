//! Which commands are checks, and which of their options make them stricter or more lenient.
//! To teach mission another command, change only this file.

use crate::model::pattern::{Pattern, pattern};

/// Test runners, linters and type checkers, and formatters that are asked to check. The match names the tool.
pub static CHECKS: Pattern = pattern(
    r"(?x) ^( pytest | py\.test | unittest | tox | nox | (manage\.py|django-admin)\s(test|check) | coverage\sreport
    | ruff(\scheck)? | flake8 | pylint | pyflakes | pycodestyle | pydocstyle | bandit | mypy | (based)?pyright | pyrefly | ty\scheck
    | pre-commit\srun | prek\srun | lefthook\srun | codespell | typos | hatch\stest
    | jest | vitest | mocha | ava | jasmine | karma | playwright\stest | cypress\srun | node\s--test | bun\stest
    | (vue-|svelte-)?tsc | tsgo | svelte-check | (astro|flow)\scheck | deno\s(test|lint|check) | knip | publint
    | eslint | oxlint | stylelint | xo | biome\s(check|lint|ci) | (next|ng|react-scripts|vue-cli-service)\s(lint|test)
    | cargo\s(test|nextest|clippy|check|deny|miri|hack|llvm-cov) | cross\stest
    | go\s(test|vet) | gotestsum | golangci-lint | staticcheck | revive | golint | buf\s(lint|breaking)
    | rspec | rubocop | standardrb | brakeman | rails\stest | srb\stc
    | phpunit | pest | phpstan | psalm | phpcs | artisan\stest
    | (dotnet|swift|mix|dart|flutter|bazel|zig|sbt)\stest | (dart|flutter)\sanalyze | mix\s(credo|dialyzer) | ctest
    | swiftlint | ktlint | clang-tidy | cppcheck | shellcheck | bats | hadolint | yamllint | actionlint | markdownlint(-cli2)?
    | tflint | terraform\svalidate ) (\s|$)",
);
/// These are checks only with one of `CHECK_MODES`. Otherwise they rewrite or show files.
pub static FORMATTERS: Pattern = pattern(
    r"(?x) ^( (ruff|biome|dotnet|mix|dart|buf)\sformat | (cargo|deno|terraform|taplo|zig)\sfmt | black | isort | prettier | oxfmt
    | rustfmt | gofmt | gofumpt | goimports | shfmt | clang-format | dprint | php-cs-fixer | pint | git\sdiff
    | go\smod\stidy ) (\s|$)",
);
pub static CHECK_MODES: Pattern = pattern(
    r"^(-?-?check(-only|-formatted)?|-[cld]|-?-diff|--list-different|--verify-no-changes|--dry-run|--test|--exit-code|--set-exit-if-changed)$",
);
pub static BUILDS: Pattern = pattern(
    r"(?x) ^( (cargo|cross|go|dotnet|swift|bazel|zig|vite|next|nuxt|astro|ng|react-scripts)\sbuild | mix\scompile
    | cmake\s--build | webpack | rollup | tsup | tsdown | ninja | msbuild | xcodebuild ) (\s|$)",
);

/// These run a tool that stands later in the command.
pub static WRAPPERS: Pattern = pattern(
    r"(?x) ^( sudo | env | time | timeout | nice | exec | xargs | find | xvfb-run | cross-env | dotenv | retry | uvx? | pipx | poetry | pipenv
    | pdm | hatch | rye | pixi | conda | python[\d.]* | coverage | npx | npm | pnpm | pnpx | yarn | bunx? | node | c8 | nyc | bundle | php
    | composer | go | rustup | mise | nix | docker(-compose)? | (ba|z)?sh | source | ruby | tsx | \$.* )$",
);
/// After one of these, a tool's name is not a run of it.
pub static INSTALLS: Pattern =
    pattern(r"^(install|i|add|get|remove|uninstall|update|upgrade|sync|pull|build|pip)$");
/// These run the tasks that their arguments name.
pub static TASK_RUNNERS: Pattern = pattern(
    r"^(make|just|task|rake|poe|mvnw?|gradlew?|turbo|nx|run-[sp]|npm-run-all|(?<one>npm|pnpm|yarn|bun|composer|pdm|hatch|deno|lerna))$",
);
pub static RUN_WORDS: Pattern = pattern(r"^(run|run-script|run-many|affected|task|workspaces|foreach)$");
/// These run the sessions that an option names, or else their usual ones.
pub static SESSION_OPTIONS: Pattern = pattern(r"^(tox -e|nox (-s|-e|--sessions?))$");
pub static FOLDER_OPTIONS: Pattern = pattern(r"^(-C|--(prefix|cwd|dir|directory|working-directory))$");
/// Commands that prepare or report, and are no check wherever they stand.
pub static PLUMBING: Pattern = pattern(
    r"(?x) ^( echo | printf | cd | pushd | popd | set | export | unset | local | readonly | shift | trap | true | : | \. | source | sleep | wait
    | rm | rimraf | mkdir | cp | mv | ln | ls | cat | tee | touch | chmod | sed | awk | tr | cut | sort | head | tail | tar | curl | wget | git | gh
    | find | which | command | pwd | env | kill | return | exit | \[\[? | test | docker(-compose)? | apt(-get)? | brew | pip3? | rustup | corepack
    | uv | poetry | bundle | cargo | go | sudo | \w+=(?s:.*) )$",
);

/// A task, script or step with such a word in its name does something else with the checks that it runs.
pub static OTHER_NAMES: Pattern = pattern(
    r"(?ix) (^|[^a-z]) ( fix | write | watch | update | clean | (un)?install | setup | set\sup | prepare | (pre)?publish\w*
    | upload | download | cache | report(er)? | results? | debug ) ($|[^a-z])",
);
/// The same, unless the name also has one of `CHECK_NAMES`, as `lint:docs` does.
pub static SIDE_NAMES: Pattern = pattern(
    r"(?ix) (^|[^a-z]) ( dev | start | serve | preview | (pre)?release | deploy | docs? | docker | images? | bench\w*
    | gen(erate)? ) ($|[^a-z])",
);
pub static CHECK_NAMES: Pattern = pattern(
    r"(?ix) (^|[^a-z]) (pre|post)? ( (py|unit|doc)?test(s|ing)? | runtests | specs? | unit | e2e | \w*lint(s|er|ers|ing)? | type[\s_:-]?check\w* | typing
    | tsc | mypy | pyright | ruff | flake8 | clippy | vet | rubocop | pre-commit | (fmt|format|formatting|style)[\s_:-]check ) ($|[^a-z])",
);
/// As a task's name these mean a check. In a step's title they often do not, as in "Check the tag".
pub static VAGUE_CHECK_NAMES: Pattern =
    pattern(r"(?i)(^|[^a-z])(checks?|verify|validate|ci|types|style|analy[sz]e|qa)($|[^a-z])");
pub static BUILD_NAMES: Pattern = pattern(r"(?i)(^|[^a-z])(build|compile|assemble|package|all)($|[^a-z])");
/// Ready-made steps that are checks, beside those with one of `CHECK_NAMES`.
pub static CHECK_ACTIONS: Pattern = pattern(
    r"(?i)black|biome|prettier|shellcheck|staticcheck|rustfmt|typos|codespell|buf-action|prek-action|actions-rs/cargo",
);

// The patterns for options see the tool, a space and the option, such as `pytest -k`.

/// Taking one of these away weakens a check.
pub static STRICT_OPTIONS: Pattern = pattern(
    r"(?x) \s( --?(strict|deny|forbid|disallow|warn|error|fail-(on|if)|pedantic|race|check|verify|exit-(code|non)|set-exit|Werror|warnaserror)[\w-]*
    | --(extend-)?select | --enable(-all)? | --(all|all-(targets|features|files)|workspace|recursive|tests|features|ext|doctest-modules)
    | --(frozen-lockfile|list-different|diff|report-unused-disable-directives|noImplicit\w+|noUnused\w+|include-ignored) | -tags | -[DWE] )$
    | ^(pnpm|yarn)\s-r$",
);
/// Adding one of these, or changing its value, weakens a check.
pub static LENIENT_OPTIONS: Pattern = pattern(
    r"(?x) \s( --?[\w-]*(ignore|exclude|skip|Skip|Ignore|disable|suppress)[\w.-]* | -D[\w.]*(skip|ignore|test)[\w.]*
    | --(exit-zero|pass-?[wW]ith-?[nN]o-?[tT]ests|if-present|no-(error|strict|warn|check|run|verify|exit)[\w-]*|noCheck|allow[\w-]*|cap-lints
    | deselect|grep|filter|only[\w-]*|test(Name|Path)Patterns?|test-name-pattern|tag|shard|changed\w*|since|lf|last-failed|new[\w-]*|from-ref|files
    | collect-only|co|list|listTests|dry-run|help|version|issues-exit-code|no-fail|fail-level|severity|level|follow-imports|errors-only|reruns|retries
    | fix|fix-only|write|update-?[sS]napshots?|snapshot-update|continue-on-error|config(-file|uration)?|rcfile|project|isolated|no-eslintrc
    | lib|bins?|doc|test|package) | -(k|A|run|short|list) )$
    | ^(pytest\s-[mcop] | (jest|vitest|mocha|playwright\stest)\s-[tguf] | (es|style)lint\s(--quiet|--rule|-c) | \S*tsc\s-p | cargo\s\w+\s-p
    | make\s-[in] | gradlew?\s-x | mvnw?\s-(fn|pl) | (rspec|shellcheck)\s-[eSt] | pylint\s-[dE] | pnpm\s-F | npm\s(-w|--workspace))$",
);
/// These look lenient or strict, and are neither.
pub static NEUTRAL_OPTIONS: Pattern = pattern(
    r"cache|install|--(skip-missing-interpreters|ignore-scripts|ignore-engines|disable-warnings|include-ignored)$|make --no-",
);
/// These have a number that is the most, or the least, that passes.
pub static CEILINGS: Pattern = pattern(r" --(max-(warnings|complexity|line-length)|line-length)$");
pub static FLOORS: Pattern = pattern(r"fail-under(-\w+)?$|phpstan --level$");
/// The next word is the value of these.
pub static OPTIONS_WITH_VALUE: Pattern = pattern(
    r"(?x) \s( -[kDWAECFjo] | -(run|skip|tags|timeout|count|coverprofile|covermode|ldflags)
    | --[\w-]*(select|ignore|exclude|deselect|disable|enable|deny|allow|skip|filter|grep|features|ext|rule|level|severity|project|package|prefix|cwd
        |config|configuration|dir|directory|path|file|format|formatter|reporter|report|target|profile|timeout|color|tb|python|[Pp]atterns?|shard|tag
        |junit-?xml|jobs|[wW]orkers|durations|-version|output|logger|verbosity|warnings|complexity|length|under|retries|reruns|sessions?) )$
    | ^(pytest\s-[mncp] | (jest|vitest|mocha)\s-[tg] | \S*(lint|tsc)\s-[cpf] | cargo\s\w+\s-p | go\s\w+\s-p | dotnet\s\w+\s-c | tox\s-e | nox\s-[se]
    | gradlew?\s-x | mvnw?\s-(pl|f) | make\s-f | npm\s(-w|--workspace) | (rspec|shellcheck)\s-[eSt] | pylint\s-d)$",
);

/// Variables that hold more options for a tool.
pub static OPTION_VARIABLES: Pattern = pattern(
    r"^(PYTEST_ADDOPTS|RUST(DOC)?FLAGS|GOFLAGS|MAKEFLAGS|MAVEN_(OPTS|ARGS)|SPEC_OPTS|SHELLCHECK_OPTS)$",
);
/// Variables that switch checks off. Those for downloads and installs do not.
pub static SKIP_VARIABLES: Pattern = pattern(
    r"(?x) ^( SKIP | TOXENV | TOX_SKIP_ENV | NOXSESSION | HUSKY | LEFTHOOK(_EXCLUDE)? | (INSTA|SNAPSHOTS?)_UPDATE | UPDATE_(SNAPSHOTS?|EXPECT)
    | \w*(SKIP|DISABLE|IGNORE|NO)_\w*(TEST|LINT|CHECKS|TYPE|SLOW|INTEGRATION|E2E)\w* | \w*(TESTS?|LINT)_(SKIP|FILTER)\w* )$",
);
