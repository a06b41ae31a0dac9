//! Every toolchain that mission knows. docs/setup.md has the same table for people.
//!
//! The order matters. The first toolchain with a test command gives the project's, and within one
//! ecosystem the first that is detected hides the rest. Rows of one ecosystem stand together.

use super::{
    BuildFolder,
    Condition::{self, *},
    Ecosystem, PythonEnvironment, Setting, Toolchain,
};

pub static TOOLCHAINS: &[Toolchain] = &[
    Toolchain {
        name: "cargo",
        ecosystem: &RUST,
        detect: Exists("Cargo.toml"),
        // Without the flag, a workspace with a root package tests that package alone.
        tests: &[(Always, "cargo test --workspace")],
        relock: &[(Always, "cargo update --workspace")],
        ..BLANK
    },
    Toolchain {
        name: "bun",
        detect: All(&[PACKAGE, Any(&[Exists("bun.lock"), Exists("bun.lockb")])]),
        tests: &[
            (TEST_SCRIPT, "bun run test"),
            (All(&[WORKSPACES, MEMBER_TEST_SCRIPT]), "bun run --filter '*' test"),
            (Any(&[Exists("*.test.[jt]s"), Exists("*/*.test.[jt]s")]), "bun test"),
        ],
        install: &[(Exists("bun.lock*"), "bun install --frozen-lockfile"), (Always, "bun install --no-save")],
        build: &[(BUILD_SCRIPT, "bun run build")],
        relock: &[(Always, "bun install --lockfile-only --ignore-scripts")],
        ..NODE_TOOL
    },
    Toolchain {
        name: "pnpm",
        detect: All(&[PACKAGE, Any(&[Exists("pnpm-lock.yaml"), Exists("pnpm-workspace.yaml")])]),
        tests: &[
            (TEST_SCRIPT, "pnpm test"),
            (All(&[Exists("pnpm-workspace.yaml"), MEMBER_TEST_SCRIPT]), "pnpm --recursive test"),
        ],
        install: &[
            (Exists("pnpm-lock.yaml"), "pnpm install --frozen-lockfile"),
            (Always, "pnpm install --no-lockfile"),
        ],
        build: &[(BUILD_SCRIPT, "pnpm run build"), (MEMBER_BUILD_SCRIPT, "pnpm --recursive run build")],
        relock: &[(Always, "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts")],
        ..NODE_TOOL
    },
    Toolchain {
        name: "yarn",
        detect: All(&[PACKAGE, Exists("yarn.lock")]),
        tests: &[(TEST_SCRIPT, "yarn test")],
        installed: Any(&[Exists("node_modules"), Exists(".pnp.cjs")]),
        install: &[
            (Mentions("yarn.lock", "__metadata:"), "yarn install --immutable"),
            (Exists("yarn.lock"), "yarn install --frozen-lockfile"),
            (Always, "yarn install --no-immutable"),
        ],
        build: &[(BUILD_SCRIPT, "yarn run build")],
        relock: &[
            (Mentions("yarn.lock", "__metadata:"), "yarn install --mode=update-lockfile"),
            (Always, "yarn install --ignore-scripts"),
        ],
        ..NODE_TOOL
    },
    Toolchain {
        name: "npm",
        detect: PACKAGE,
        tests: &[
            (TEST_SCRIPT, "npm test"),
            (All(&[WORKSPACES, MEMBER_TEST_SCRIPT]), "npm test --workspaces --if-present"),
        ],
        install: &[
            (Any(&[Exists("package-lock.json"), Exists("npm-shrinkwrap.json")]), "npm ci"),
            (Always, "npm install --no-package-lock"),
        ],
        // `npm ci` would start by deleting every dependency.
        rerun: Some("npm install --no-save"),
        copies_local_folders: false,
        relock: &[(Always, "npm install --package-lock-only --ignore-scripts --no-audit --no-fund")],
        build: &[
            (BUILD_SCRIPT, "npm run build"),
            (All(&[WORKSPACES, MEMBER_BUILD_SCRIPT]), "npm run build --workspaces --if-present"),
        ],
        ..NODE_TOOL
    },
    // Go's caches lie outside the project and go by content, so there is nothing to install or keep.
    Toolchain {
        name: "go",
        ecosystem: &Ecosystem { name: "go", lock_files: &["go.sum"], sources: &["go"], ..NOTHING },
        detect: Exists("go.mod"),
        tests: &[(Always, "go test ./...")],
        relock: &[(Always, "go mod tidy")],
        ..BLANK
    },
    Toolchain {
        name: "make",
        ecosystem: &Ecosystem { name: "make", ..NOTHING },
        detect: HasLine("Makefile", "test:"),
        tests: &[(Always, "make test")],
        build: &[(HasLine("Makefile", "build:"), "make build"), (HasLine("Makefile", "all:"), "make all")],
        ..BLANK
    },
    Toolchain {
        name: "just",
        ecosystem: &Ecosystem { name: "just", ..NOTHING },
        detect: HasLine("justfile", "test:"),
        tests: &[(Always, "just test")],
        build: &[(HasLine("justfile", "build:"), "just build")],
        ..BLANK
    },
    Toolchain {
        name: "uv",
        ecosystem: &PYTHON,
        // People who only have pip also work on projects that have a uv.lock.
        detect: All(&[Exists("uv.lock"), Any(&[OnPath("uv"), Not(&USES_VIRTUALENV)])]),
        tests: &[(PYTEST, "uv run pytest"), (UNITTEST, "uv run python -m unittest discover -s tests")],
        installed: Any(&[HAS_VIRTUALENV, Variable("UV_PROJECT_ENVIRONMENT")]),
        install: &[(Exists("uv.lock"), "uv sync --frozen"), (Always, "uv sync")],
        install_arguments: &[
            (HasKey(PYPROJECT, "project.optional-dependencies.dev"), "--extra dev"),
            (HasKey(PYPROJECT, "project.optional-dependencies.test"), "--extra test"),
            (HasKey(PYPROJECT, "project.optional-dependencies.tests"), "--extra tests"),
            (HasKey(PYPROJECT, "project.optional-dependencies.testing"), "--extra testing"),
            (HasKey(PYPROJECT, "dependency-groups.test"), "--group test"),
            (HasKey(PYPROJECT, "dependency-groups.tests"), "--group tests"),
        ],
        relock: &[(Always, "uv lock")],
        python: Some(PythonEnvironment::MadeByTool),
        ..BLANK
    },
    Toolchain {
        name: "poetry",
        ecosystem: &PYTHON,
        detect: All(&[Exists("poetry.lock"), OnPath("poetry")]),
        tests: &[
            (PYTEST, "poetry run pytest"),
            (UNITTEST, "poetry run python -m unittest discover -s tests"),
        ],
        // Its environments usually lie in its own cache, where the checkout shows no sign of them.
        installed: Always,
        install: &[(Always, "poetry install")],
        install_arguments: &[
            (HasKey(PYPROJECT, "project.optional-dependencies.test"), "--extras test"),
            (HasKey(PYPROJECT, "project.optional-dependencies.tests"), "--extras tests"),
        ],
        relock: &[(Always, "poetry lock")],
        python: Some(PythonEnvironment::MadeByTool),
        ..BLANK
    },
    // A virtualenv that uv made has no pip in it.
    Toolchain {
        name: "uv pip",
        detect: All(&[PYTHON_PROJECT, HasLine(".venv/pyvenv.cfg", "uv ="), OnPath("uv")]),
        install: &[(PIP_HAS_WORK, "uv pip install")],
        ..PIP
    },
    PIP,
    Toolchain {
        name: "mix",
        ecosystem: &ELIXIR,
        detect: Exists("mix.exs"),
        tests: &[(Always, "mix test")],
        installed: Exists("deps"),
        install: &[(Always, "mix deps.get")],
        relock: &[(Always, "mix deps.get")],
        ..BLANK
    },
    Toolchain {
        name: "gradle",
        ecosystem: &JAVA,
        detect: Exists("gradlew"),
        tests: &[(Always, "./gradlew test")],
        ..BLANK
    },
    Toolchain {
        name: "maven",
        ecosystem: &JAVA,
        detect: Exists("pom.xml"),
        tests: &[(Always, "mvn test")],
        ..BLANK
    },
];

/// The extensions of source files in languages that have no toolchain here.
pub const OTHER_SOURCES: &[&str] =
    &["c", "cc", "cpp", "cs", "h", "hpp", "hs", "lua", "php", "pl", "rb", "sh", "swift", "zig"];

// Rust

const RUST: Ecosystem = Ecosystem {
    name: "rust",
    lock_files: &["Cargo.lock"],
    // Not the whole of `target`, where the program of a target that was removed would stay.
    caches: &["/target/**/.fingerprint/", "/target/**/build/", "/target/**/deps/", "/target/**/incremental/"],
    generated: &[(Always, "/target/")],
    build_folders: &[
        BuildFolder {
            variables: &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"],
            flag: Some("--target-dir"),
            setting: Some(Setting { key: "build.target-dir", ..CARGO_CONFIG }),
            usual: "target",
        },
        BuildFolder {
            variables: &["CARGO_BUILD_BUILD_DIR"],
            flag: None,
            setting: Some(Setting { key: "build.build-dir", ..CARGO_CONFIG }),
            usual: "target",
        },
    ],
    sources: &["rs"],
    ..NOTHING
};

const CARGO_CONFIG: Setting =
    Setting { folder: ".cargo", home: "CARGO_HOME", files: &["config", "config.toml"], key: "" };

// JavaScript and TypeScript

const NODE: Ecosystem = Ecosystem {
    name: "node",
    installers: &["npm", "pnpm", "yarn", "bun"],
    // The last two keep install scripts from rewriting the git hooks that all worktrees share.
    install_env: &[("CI", "true"), ("HUSKY", "0"), ("SKIP_INSTALL_SIMPLE_GIT_HOOKS", "1")],
    manifests: &[
        "**/package.json",
        "**/.npmrc",
        ".yarnrc*",
        ".pnpmfile.*",
        "pnpm-workspace.yaml",
        "bunfig.toml",
        "**/*.patch",
        "**/*.tgz",
    ],
    lock_files: &[
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ],
    dependency_folders: &["node_modules"],
    // Builds leave records in the two folders that are left out, and trust them when their output has gone.
    installed_files: &[
        "**/node_modules/*",
        "!**/node_modules/.cache",
        "!**/node_modules/.tmp",
        "/.pnp.*",
        "/.yarn/",
    ],
    generated: &[(Always, "node_modules/")],
    sources: &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts", "vue", "svelte"],
    ..NOTHING
};

const NODE_TOOL: Toolchain = Toolchain {
    ecosystem: &NODE,
    installed: Exists("node_modules"),
    install_scripts: &["install", "postinstall", "prepublish", "prepare"],
    copies_local_folders: true,
    ..BLANK
};

const PACKAGE: Condition = Exists("package.json");
const WORKSPACES: Condition = Mentions("package.json", "\"workspaces\"");
const TEST_SCRIPT: Condition = HasScript("package.json", "test");
const BUILD_SCRIPT: Condition = HasScript("package.json", "build");
const MEMBER_TEST_SCRIPT: Condition =
    Any(&[HasScript("*/package.json", "test"), HasScript("*/*/package.json", "test")]);
const MEMBER_BUILD_SCRIPT: Condition =
    Any(&[HasScript("*/package.json", "build"), HasScript("*/*/package.json", "build")]);

// Python

pub const PYTHON: Ecosystem = Ecosystem {
    name: "python",
    install_env: &[
        ("POETRY_VIRTUALENVS_CREATE", "true"),
        ("POETRY_VIRTUALENVS_IN_PROJECT", "true"),
        ("POETRY_NO_INTERACTION", "1"),
        ("PIP_NO_INPUT", "1"),
        ("PIP_USER", "0"),
        ("PIP_PREFIX", ""),
        ("PIP_TARGET", ""),
        ("PIP_PYTHON", ""),
        ("UV_SYSTEM_PYTHON", ""),
        ("CONDA_PREFIX", ""),
    ],
    // An install also compiles the project's own extension modules, so their sources count.
    manifests: &[
        "**/pyproject.toml",
        "**/setup.{py,cfg}",
        "**/*requirements*.txt",
        "requirements/*.txt",
        "{uv,poetry}.toml",
        ".python-version",
        "**/*.{c,cc,cpp,h,hpp,pyx,pxd,rs}",
    ],
    lock_files: &["uv.lock", "poetry.lock"],
    dependency_folders: &[".venv", "venv", "env"],
    installed_files: &["/.venv/", "/venv/", "/env/", "*.egg-info/", "_version.py", "*.so"],
    generated: &[
        (Always, "__pycache__/"),
        (Any(&[Mentions(PYPROJECT, "setuptools"), Not(&HasKey(PYPROJECT, "build-system"))]), "*.egg-info/"),
        // uv's virtualenvs and our layers ignore themselves.
        (Exists("poetry.lock"), "/.venv/"),
    ],
    build_folders: &[
        BuildFolder { variables: &["UV_PROJECT_ENVIRONMENT"], flag: None, setting: None, usual: ".venv" },
        BuildFolder { variables: &["PYTHONPYCACHEPREFIX"], flag: None, setting: None, usual: "__pycache__" },
    ],
    sources: &["py"],
    ..NOTHING
};

const PIP: Toolchain = Toolchain {
    name: "pip",
    ecosystem: &PYTHON,
    detect: PYTHON_PROJECT,
    tests: &[(PYTEST, "pytest"), (UNITTEST, "python3 -m unittest discover -s tests")],
    installed: Any(&[USES_VIRTUALENV, Exists("*.egg-info"), Exists("src/*.egg-info")]),
    install: &[(PIP_HAS_WORK, "python -m pip install")],
    install_arguments: &[
        (IS_PACKAGE, "-e ."),
        (HasKey(PYPROJECT, "project.optional-dependencies.test"), "-e '.[test]'"),
        (HasKey(PYPROJECT, "project.optional-dependencies.tests"), "-e '.[tests]'"),
        (HasKey(PYPROJECT, "project.optional-dependencies.testing"), "-e '.[testing]'"),
        (Exists("requirements.txt"), "-r requirements.txt"),
        (Exists("requirements-dev.txt"), "-r requirements-dev.txt"),
        (Exists("requirements-test.txt"), "-r requirements-test.txt"),
    ],
    python: Some(PythonEnvironment::Active),
    ..BLANK
};

const PYPROJECT: &str = "pyproject.toml";
const PYTHON_PROJECT: Condition = Any(&[
    Exists(PYPROJECT),
    Exists("setup.py"),
    Exists("requirements.txt"),
    Exists("requirements-dev.txt"),
    Exists("pytest.ini"),
    Exists("conftest.py"),
]);
const HAS_VIRTUALENV: Condition =
    Any(&[Exists(".venv/pyvenv.cfg"), Exists("venv/pyvenv.cfg"), Exists("env/pyvenv.cfg")]);
const USES_VIRTUALENV: Condition = Any(&[HAS_VIRTUALENV, Variable("VIRTUAL_ENV")]);
const IS_PACKAGE: Condition =
    Any(&[Exists("setup.py"), HasKey(PYPROJECT, "project"), HasKey(PYPROJECT, "build-system")]);
const PIP_HAS_WORK: Condition = Any(&[
    IS_PACKAGE,
    Exists("requirements.txt"),
    Exists("requirements-dev.txt"),
    Exists("requirements-test.txt"),
]);
const PYTEST: Condition = Any(&[
    Exists("pytest.ini"),
    Exists("conftest.py"),
    Exists("tests/conftest.py"),
    Mentions(PYPROJECT, "pytest"),
    Mentions("setup.cfg", "pytest"),
    Mentions("tox.ini", "pytest"),
    Mentions("requirements*.txt", "pytest"),
    // Only pytest runs tests that are plain functions.
    HasLine("test*/test_*.py", "def test"),
    HasLine("test_*.py", "def test"),
]);
const UNITTEST: Condition = Mentions("tests/test*.py", "unittest");

// Elixir and Java

const ELIXIR: Ecosystem = Ecosystem {
    name: "elixir",
    installers: &["mix"],
    manifests: &["**/mix.exs"],
    lock_files: &["mix.lock"],
    dependency_folders: &["deps"],
    installed_files: &["/deps/"],
    caches: &["/_build/"],
    generated: &[(Always, "/deps/"), (Always, "/_build/")],
    build_folders: &[
        BuildFolder { variables: &["MIX_BUILD_ROOT"], flag: None, setting: None, usual: "_build" },
        BuildFolder { variables: &["MIX_BUILD_PATH"], flag: None, setting: None, usual: "_build" },
        BuildFolder { variables: &["MIX_DEPS_PATH"], flag: None, setting: None, usual: "deps" },
    ],
    sources: &["ex"],
    ..NOTHING
};

const JAVA: Ecosystem = Ecosystem {
    name: "java",
    caches: &["/.gradle/"],
    sources: &["java", "kt", "scala", "groovy"],
    ..NOTHING
};

// What a row has unless it says otherwise

const BLANK: Toolchain = Toolchain {
    name: "",
    ecosystem: &NOTHING,
    detect: Never,
    tests: &[],
    installed: Never,
    install: &[],
    install_arguments: &[],
    rerun: None,
    install_scripts: &[],
    copies_local_folders: false,
    python: None,
    relock: &[],
    build: &[],
};

const NOTHING: Ecosystem = Ecosystem {
    name: "",
    installers: &[],
    install_env: &[],
    manifests: &[],
    lock_files: &[],
    dependency_folders: &[],
    installed_files: &[],
    caches: &[],
    generated: &[],
    build_folders: &[],
    sources: &[],
};
