//! The allow-list: the commands that are known to be checks, or harmless. To add a tool, change only this file.
//!
//! A pattern matches a command's words on one line, from the start of its program's name.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

use crate::model::gate::check::CheckKind::{self, *};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Check(CheckKind),
    /// It installs a project's dependencies, as the toolchain of this name does.
    Installs(&'static str),
    /// It writes sources. That is a check only if they are then compared with the commit's.
    Rewrites,
    /// It compares the files with the commit's.
    Compares,
    /// It reads what an earlier command has measured.
    Reports,
    /// It only prints or asks, or does what a slot does by itself.
    Harmless,
}

use Role::{Check, Compares, Harmless, Installs, Reports, Rewrites};

const PYTHON: Option<&str> = Some("python");
const NODE: Option<&str> = Some("node");
const RUST: Option<&str> = Some("rust");
const GO: Option<&str> = Some("go");
const RUBY: Option<&str> = Some("ruby");
const PHP: Option<&str> = Some("php");
const JAVA: Option<&str> = Some("java");
const DOTNET: Option<&str> = Some("dotnet");
const ELIXIR: Option<&str> = Some("elixir");
const CMAKE: Option<&str> = Some("cmake");

/// The first row that matches wins. `~` stands for any words, `%` for any flags, and `CHECK` for a flag that keeps
/// a formatter from writing.
#[rustfmt::skip]
const TOOLS: &[(&str, Role, Option<&str>)] = &[
    (r"\S+ (--version|-V|version|--help|env)$|(node|npm|pnpm|yarn|ruby|php|java|mvn) -(v|version)$", Harmless, None),
    (r"echo|printf|true|false|:|exit|return|set|shopt|unset|trap|shift|wait|break|continue|read|sleep|ls|pwd|cat|date|uname|whoami|id|which|type|hash|command -v|printenv|nproc|df|du|free|tree|stat|file|test|\[|grep|egrep|rg|head|tail|wc|sort|uniq|tr|cut|awk|jq|basename|dirname|realpath|readlink|mktemp|seq|diff|cmp|tee|find|ulimit", Harmless, None),
    (r"git % (diff|diff-index|diff-files) ~ --(exit-code|quiet)", Compares, None),
    (r"git % (diff|status|ls-files|rev-parse|rev-list|log|show|describe|grep|merge-base)", Harmless, None),
    (r"sed ~ (-[a-zA-Z]*i\S*|--in-place\S*)", Rewrites, None),
    (r"sed", Harmless, None),
    (r"mkdir|touch|cp|mv|ln|chmod|rm|rimraf", Check(Prepare), None),
    // Python.
    (r"(pip|uv pip) % install", Installs("pip"), PYTHON),
    (r"uv % sync", Installs("uv"), PYTHON),
    (r"poetry % (install|sync)", Installs("poetry"), PYTHON),
    (r"(pdm|pipenv|rye) (install|sync)( -\S+( [^- ]\S*)?)*$", Check(Prepare), PYTHON),
    (r"venv|virtualenv|uv venv|(uv )?pip (list|freeze|show|check|cache dir)|poetry (show|env info)|coverage erase", Harmless, PYTHON),
    (r"uv lock ~ --(check|locked)|poetry (check|lock --check)|pdm lock --check|pytest ~ --co(llect-only)?", Check(Lint), PYTHON),
    (r"pytest|py\.test|unittest|nose2|nosetests|stestr run|trial|hatch test|(manage\.py|django|django-admin) test", Check(Test), PYTHON),
    (r"(ruff format|black|isort|yapf|autopep8|docformatter|usort|ufmt|hatch fmt) ~ CHECK|(usort|ufmt) check", Check(Format), PYTHON),
    (r"ruff format|black|isort|yapf|autopep8|autoflake|pyupgrade|hatch fmt", Rewrites, PYTHON),
    (r"ruff|flake8|pylint|pyflakes|pycodestyle|pydocstyle|bandit|vulture|deptry|lint-imports|interrogate|djlint|compileall|py_compile|manage\.py (check|makemigrations ~ --check)", Check(Lint), PYTHON),
    (r"d?mypy|pyright|basedpyright|pyrefly check|ty check|pytype|pyre check|mypy\.stubtest", Check(Types), PYTHON),
    (r"(manage\.py|django-admin) (collectstatic|compilemessages)|pybabel compile|maturin develop|setup\.py build_ext|tox ~ --notest", Check(Prepare), PYTHON),
    (r"(uv|poetry|hatch|flit|pdm) build", Check(Build), PYTHON),
    (r"coverage (report|xml|html|json|lcov|combine)", Reports, PYTHON),
    // JavaScript and TypeScript.
    (r"npm % (ci|clean-install|install|i)( --prefix \S+| -\S+)*$", Installs("npm"), NODE),
    (r"pnpm % (install|i)( (--filter|-F|-C|--dir) \S+| -\S+)*$", Installs("pnpm"), NODE),
    (r"yarn( install| --(cwd|network-timeout) \S+| -\S+)*$", Installs("yarn"), NODE),
    (r"bun (install|i|ci)( -\S+)*$", Installs("bun"), NODE),
    (r"vitest|jest|mocha|ava|tap|tape|uvu|jasmine|rstest|borp|bun test|deno test|(node|tsx) ~ --test|(react-scripts|craco|ng) test|vue-cli-service test:unit", Check(Test), NODE),
    (r"(prettier|oxfmt|deno fmt) ~ CHECK|dprint check|biome format( [^-]\S*)*$", Check(Format), NODE),
    (r"prettier|oxfmt|deno fmt|dprint fmt|biome format", Rewrites, NODE),
    (r"eslint|jshint|standard|xo|oxlint|tslint|stylelint|knip|publint|attw|sherif|depcheck|biome (check|ci|lint)|(deno|next|ng|vue-cli-service|expo) lint|(pnpm|yarn) dedupe --check", Check(Lint), NODE),
    (r"(tsc|tsgo|vue-tsc) ~ --noEmit|svelte-check|tsd|flow check|astro check|deno check|nux[ti] typecheck", Check(Types), NODE),
    (r"tsc|tsgo|vue-tsc|tsup|tsdown|unbuild|rollup|webpack|esbuild|(vite|next|nux[ti]|astro|ng|nest|rsbuild|rslib|rspack|remix|react-router|react-scripts|vue-cli-service|parcel|bun) build", Check(Build), NODE),
    (r"prisma generate|nux[ti] prepare|svelte-kit sync|(next|react-router) typegen|graphql-codegen|lingui compile", Check(Prepare), NODE),
    // Rust.
    (r"cargo % (test|t|nextest run|llvm-cov|tarpaulin|insta test|hack ~ test) ~ --no-run", Check(Build), RUST),
    (r"cargo % (fetch|tree|metadata|clean|llvm-cov (report|clean))|rustup show|rustc -vV", Harmless, RUST),
    (r"cargo % (test|t|nextest run|llvm-cov|tarpaulin|insta test|hack ~ test)", Check(Test), RUST),
    (r"(cargo % fmt|rustfmt) ~ --check", Check(Format), RUST),
    (r"cargo % fmt|rustfmt", Rewrites, RUST),
    (r"cargo % (clippy|machete|shear|sort ~ --check|hack ~ clippy)", Check(Lint), RUST),
    (r"cargo % (check|hack ~ check)", Check(Types), RUST),
    (r"cargo % (build|doc|hack ~ build)", Check(Build), RUST),
    // Go.
    (r"go % test|gotestsum|ginkgo|richgo test", Check(Test), GO),
    (r"(gofmt|gofumpt|goimports|golines) ~ -w|go % (fmt|mod tidy( -[^d]\S*)*$)", Rewrites, GO),
    (r"gofmt|gofumpt|goimports|golangci-lint fmt ~ --diff", Check(Format), GO),
    (r"go % (vet|mod (verify|tidy))|golangci-lint run|staticcheck|revive|golint|errcheck|ineffassign", Check(Lint), GO),
    (r"go % build", Check(Build), GO),
    (r"go % generate|(templ|sqlc) generate", Check(Prepare), GO),
    (r"go % (mod download|list|env [A-Z]\S*|tool cover|get( -[vtd])* \./\.\.\.$)", Harmless, GO),
    // Ruby and PHP.
    (r"bundle( install| check)?( -\S+( \d+)?)*$", Installs("bundler"), RUBY),
    (r"rspec|rails (test|spec)", Check(Test), RUBY),
    (r"rubocop|standardrb|brakeman|erb_?lint|haml-lint|slim-lint|reek|rails zeitwerk:check", Check(Lint), RUBY),
    (r"srb tc|steep check", Check(Types), RUBY),
    (r"composer config \S+$", Harmless, PHP),
    (r"composer install", Installs("composer"), PHP),
    (r"phpunit|pest|paratest|simple-phpunit|phpspec run|artisan test", Check(Test), PHP),
    (r"php-cs-fixer (check|fix ~ --dry-run)|pint ~ --test", Check(Format), PHP),
    (r"php-cs-fixer|pint|phpcbf", Rewrites, PHP),
    (r"phpcs|phpmd|parallel-lint|php -l|composer validate|rector ~ --dry-run", Check(Lint), PHP),
    (r"phpstan|psalm", Check(Types), PHP),
    (r"artisan key:generate", Check(Prepare), PHP),
    // Java, .NET, Elixir, C and others.
    (r"(gradlew?|mvnw?) ~ (-x test|-DskipTests\S*)", Check(Build), JAVA),
    (r"gradlew? ~ (\S*:)?(build|check|test\w*|\w+Test)|mvnw? ~ (test|verify|package)", Check(Test), JAVA),
    (r"gradlew? ~ (\S*:)?(\w+Check|lint\w*|detekt\w*|checkstyle\w+)|mvnw? ~ (\S+:check|validate)", Check(Lint), JAVA),
    (r"gradlew? ~ (\S*:)?(assemble\w*|compile\w+|classes)|mvnw? ~ (test-)?compile", Check(Build), JAVA),
    (r"dotnet test", Check(Test), DOTNET),
    (r"dotnet (format ~ --verify-no-changes|csharpier ~ (--)?check)", Check(Format), DOTNET),
    (r"dotnet build", Check(Build), DOTNET),
    (r"dotnet (tool )?restore", Check(Prepare), DOTNET),
    (r"mix deps\.get", Installs("mix"), ELIXIR),
    (r"mix (test|coveralls$)", Check(Test), ELIXIR),
    (r"mix format ~ --check-formatted", Check(Format), ELIXIR),
    (r"mix (credo|dialyzer|deps\.unlock --check-unused)", Check(Lint), ELIXIR),
    (r"mix compile", Check(Build), ELIXIR),
    (r"ctest|meson test|(cmake ~ (--target|-t)|ninja ~) (test|check)", Check(Test), CMAKE),
    (r"cmake ~ --build|meson compile|ninja|g?cc|g\+\+|c\+\+|clang(\+\+)?", Check(Build), CMAKE),
    (r"cmake|meson setup|configure|autoreconf", Check(Prepare), CMAKE),
    (r"bats|(swift|dart|flutter|cabal|stack) test|zig build test", Check(Test), None),
    (r"(clang-format|shfmt|taplo (fmt|format)|stylua|buf format|(terraform|tofu|zig) fmt|mdformat) ~ CHECK", Check(Format), None),
    (r"shellcheck|actionlint|yamllint|hadolint|codespell|typos|cspell|markdownlint(-cli2)?|luacheck|clang-tidy|cppcheck|swiftlint|(buf|helm|sqlfluff) lint|(dart|flutter) analyze", Check(Lint), None),
    (r"(swift|zig) build", Check(Build), None),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| patterns(TOOLS.iter().map(|(pattern, ..)| *pattern)));

/// Compiles patterns that are written as those of this table.
#[expect(clippy::expect_used, reason = "the patterns are our own, and tests compile them")]
pub fn patterns<'a>(short: impl Iterator<Item = &'a str>) -> RegexSet {
    let spell_out = |pattern: &str| {
        let pattern = pattern
            .replace(" ~", "( .*)?")
            .replace(" %", r"( (-C|-c|--(directory|project|prefix|dir|cwd|manifest-path)) \S+| [-+]\S+)*")
            .replace("CHECK", r"(--?check\S*|--diff|--list-different|--dry-run|-[cld])");
        format!("(?-u)^(?:{pattern})( |$)")
    };
    RegexSet::new(short.map(spell_out)).expect("our own patterns are valid")
}

/// What a command does, and for which ecosystem.
pub fn role_of(line: &str) -> Option<(Role, Option<&'static str>)> {
    let (_, role, ecosystem) = TOOLS[PATTERNS.matches(line.as_bytes()).into_iter().next()?];
    Some((role, ecosystem))
}
