//! Task runners, Go, Elixir, Java, Ruby, PHP, .NET and CMake.

use super::{BLANK, NOTHING};
use crate::{
    model::gate::check::CheckKind::{Build, Format, Lint, Types},
    toolchain::{
        BuildFolder,
        Condition::{self, *},
        Ecosystem, Nesting, Toolchain,
    },
};

pub const MAKE: Toolchain = Toolchain {
    name: "make",
    ecosystem: &Ecosystem { name: "make", markers: &["Makefile"], ..NOTHING },
    detect: Any(&[HasLine("Makefile", "test"), HasLine("Makefile", "check"), HasLine("Makefile", "lint")]),
    scripts: &[(Always, "make {name}")],
    ..BLANK
};

pub const JUST: Toolchain = Toolchain {
    name: "just",
    ecosystem: &Ecosystem { name: "just", markers: &["justfile", "Justfile"], ..NOTHING },
    scripts: &[(Always, "just {name}")],
    ..BLANK
};

pub const TASK: Toolchain = Toolchain {
    name: "task",
    ecosystem: &Ecosystem { name: "task", markers: &["Taskfile.yml", "Taskfile.yaml"], ..NOTHING },
    scripts: &[(Always, "task {name}")],
    ..BLANK
};

const GO_TESTS: Condition = Exists("**/*_test.go");

/// Go's caches lie outside the project and go by content, so there is nothing to install or keep.
pub const GO: Toolchain = Toolchain {
    name: "go",
    ecosystem: &Ecosystem {
        name: "go",
        markers: &["go.mod"],
        nesting: Nesting::Apart,
        boundaries: &["go.mod"],
        has_tests: GO_TESTS,
        checks: &[
            (Lint, Exists(".golangci.*"), "golangci-lint run"),
            (Lint, CiMentions("go vet"), "go vet ./..."),
            (Build, All(&[Exists("**/*.go"), Not(&GO_TESTS)]), "go build ./..."),
        ],
        // The cache of test results does not see what a test's child process reads.
        check_env: &[("GOFLAGS", "-count=1")],
        lock_files: &["go.sum"],
        fetch: Some("go mod download"),
        tool_paths: &[".config/go/env", "$GOROOT"],
        cache_variables: &["GOPATH", "GOMODCACHE", "GOCACHE"],
        sources: &["go"],
        ..NOTHING
    },
    tests: &[(GO_TESTS, "go test ./...")],
    relock: &[(Always, "go mod tidy")],
    ..BLANK
};

pub const MIX: Toolchain = Toolchain {
    name: "mix",
    ecosystem: &Ecosystem {
        name: "elixir",
        markers: &["mix.exs"],
        has_tests: Exists("**/*_test.exs"),
        checks: &[
            (Format, Exists(".formatter.exs"), "mix format --check-formatted"),
            (Lint, Exists(".credo.exs"), "mix credo"),
        ],
        installers: &["mix"],
        manifests: &["**/mix.exs"],
        lock_files: &["mix.lock"],
        dependency_folders: &["deps"],
        caches: &["/_build/"],
        generated: &["/deps/", "/_build/"],
        build_folders: &[
            BuildFolder { variables: &["MIX_BUILD_ROOT"], flag: None, setting: None, usual: "_build" },
            BuildFolder { variables: &["MIX_BUILD_PATH"], flag: None, setting: None, usual: "_build" },
            BuildFolder { variables: &["MIX_DEPS_PATH"], flag: None, setting: None, usual: "deps" },
        ],
        tool_paths: &[".mix"],
        cache_variables: &["HEX_HOME"],
        sources: &["ex"],
        ..NOTHING
    },
    tests: &[(Always, "mix test")],
    installed: InCheckout("deps"),
    install: &[(Always, "mix deps.get")],
    relock: &[(Always, "mix deps.get")],
    ..BLANK
};

const JAVA: Ecosystem = Ecosystem {
    name: "java",
    markers: &["gradlew", "pom.xml"],
    has_tests: Exists("**/src/test/**/*"),
    checks: &[(Lint, Exists("gradlew"), "./gradlew check -x test")],
    check_env: &[("GRADLE_OPTS", "-Dorg.gradle.caching=false")],
    caches: &["/.gradle/"],
    tool_paths: &[".sdkman", "$JAVA_HOME"],
    cache_variables: &["GRADLE_USER_HOME"],
    sources: &["java", "kt", "scala", "groovy"],
    ..NOTHING
};

pub const GRADLE: Toolchain = Toolchain {
    name: "gradle",
    ecosystem: &JAVA,
    detect: Exists("gradlew"),
    tests: &[(Always, "./gradlew test")],
    ..BLANK
};

pub const MAVEN: Toolchain = Toolchain {
    name: "maven",
    ecosystem: &JAVA,
    detect: Exists("pom.xml"),
    tests: &[(Exists("mvnw"), "./mvnw test"), (Always, "mvn test")],
    ..BLANK
};

const RSPEC: Condition = Exists("spec/**/*_spec.rb");
const MINITEST: Condition = Any(&[Exists("test/**/*_test.rb"), Exists("test/**/test_*.rb")]);

pub const BUNDLER: Toolchain = Toolchain {
    name: "bundler",
    ecosystem: &Ecosystem {
        name: "ruby",
        markers: &["Gemfile"],
        nesting: Nesting::Apart,
        has_tests: Any(&[RSPEC, MINITEST]),
        checks: &[
            (Lint, Exists(".standard.yml"), "bundle exec standardrb"),
            (Lint, Exists(".rubocop.yml"), "bundle exec rubocop"),
        ],
        installers: &["bundle"],
        manifests: &["Gemfile", "*.gemspec", ".ruby-version"],
        lock_files: &["Gemfile.lock"],
        installed_files: &[".bundle", "vendor"],
        generated_by_install: &["/.bundle/", "/vendor/bundle/"],
        tool_paths: &[".rbenv", ".rvm", "$GEM_HOME"],
        cache_variables: &["BUNDLE_USER_HOME"],
        sources: &["rb"],
        ..NOTHING
    },
    tests: &[
        (RSPEC, "bundle exec rspec"),
        (All(&[MINITEST, Exists("bin/rails")]), "bundle exec rails test"),
        (MINITEST, "bundle exec rake test"),
    ],
    installed: InCheckout("vendor/bundle"),
    // Bundler loads only the gems that a project declares, so those that the user has will do.
    install: &[(
        Always,
        "bundle check || { bundle config set --local path vendor/bundle && bundle install; }",
    )],
    relock: &[(Always, "bundle lock")],
    ..BLANK
};

const PHPUNIT: Condition = Exists("phpunit*.xml*");

pub const COMPOSER: Toolchain = Toolchain {
    name: "composer",
    ecosystem: &Ecosystem {
        name: "php",
        markers: &["composer.json"],
        has_tests: Any(&[PHPUNIT, Exists("tests/**/*Test.php")]),
        checks: &[
            (Format, Exists("pint.json"), "vendor/bin/pint --test"),
            (Format, Exists(".php-cs-fixer*.php"), "vendor/bin/php-cs-fixer fix --dry-run"),
            (Lint, Exists("*phpcs.xml*"), "vendor/bin/phpcs"),
            (Types, Exists("phpstan*.neon*"), "vendor/bin/phpstan analyse"),
            (Types, Exists("psalm.xml*"), "vendor/bin/psalm"),
        ],
        installers: &["composer"],
        // The install also maps each class to its file.
        manifests: &["composer.json", "**/*.php"],
        lock_files: &["composer.lock"],
        dependency_folders: &["vendor"],
        generated_by_install: &["/vendor/"],
        cache_variables: &["COMPOSER_HOME"],
        sources: &["php"],
        ..NOTHING
    },
    tests: &[
        (HasKey("composer.json", "scripts.test"), "composer run test"),
        (Exists("tests/Pest.php"), "vendor/bin/pest"),
        (PHPUNIT, "vendor/bin/phpunit"),
    ],
    scripts: &[(Always, "composer run {name}")],
    installed: InCheckout("vendor/autoload.php"),
    install: &[(Always, "composer install --no-interaction")],
    ci_flags: &["--ignore-platform-reqs"],
    relock: &[(Always, "composer update --minimal-changes --no-install --no-scripts --no-interaction")],
    ..BLANK
};

const DOTNET_TESTS: Condition = Any(&[Mentions("**/*proj", "Test.Sdk"), Exists("**/*Tests.?sproj")]);

pub const DOTNET: Toolchain = Toolchain {
    name: "dotnet",
    ecosystem: &Ecosystem {
        name: "dotnet",
        markers: &["*.sln", "*.slnx", "*.csproj", "*.fsproj"],
        has_tests: DOTNET_TESTS,
        checks: &[(Build, Not(&DOTNET_TESTS), "dotnet build {file}")],
        lock_files: &["packages.lock.json"],
        tool_paths: &[".dotnet"],
        cache_variables: &["NUGET_PACKAGES", "DOTNET_CLI_HOME"],
        sources: &["cs", "fs"],
        ..NOTHING
    },
    tests: &[(DOTNET_TESTS, "dotnet test {file}")],
    relock: &[(Always, "dotnet restore --force-evaluate")],
    ..BLANK
};

const CTEST: Condition =
    Any(&[Mentions("CMakeLists.txt", "enable_testing"), Mentions("CMakeLists.txt", "include(CTest)")]);

pub const CMAKE: Toolchain = Toolchain {
    name: "cmake",
    ecosystem: &Ecosystem {
        name: "cmake",
        markers: &["CMakeLists.txt"],
        has_tests: CTEST,
        checks: &[(Build, Not(&CTEST), "cmake -S . -B build && cmake --build build")],
        sources: &["c", "cc", "cpp", "h", "hpp"],
        ..NOTHING
    },
    detect: Mentions("CMakeLists.txt", "cmake_minimum_required"),
    tests: &[(
        CTEST,
        "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure",
    )],
    ..BLANK
};
