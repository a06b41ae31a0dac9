//! Python. What pip installs is in `pip.rs`.

use super::{BLANK, NOTHING};
use crate::{
    model::gate::check::CheckKind::{Format, Lint, Types},
    toolchain::{
        BuildFolder,
        Condition::{self, *},
        Ecosystem, Nesting, PythonEnvironment, Toolchain,
        pip::IS_PACKAGE,
    },
};

const PYPROJECT: &str = "pyproject.toml";
const PROJECT: Condition = Any(&[
    Exists(PYPROJECT),
    Exists("setup.py"),
    Exists("requirements*.txt"),
    Exists("requirements/*.txt"),
    Exists("pytest.ini"),
    Exists("conftest.py"),
    Exists("manage.py"),
]);
const HAS_VIRTUALENV: Condition =
    Any(&[InCheckout(".venv/pyvenv.cfg"), InCheckout("venv/pyvenv.cfg"), InCheckout("env/pyvenv.cfg")]);
const USES_VIRTUALENV: Condition = Any(&[HAS_VIRTUALENV, Variable("VIRTUAL_ENV")]);

const NAMES_PYTEST: Condition = Any(&[
    Exists("pytest.ini"),
    Exists("**/conftest.py"),
    Mentions(PYPROJECT, "pytest"),
    Mentions("setup.cfg", "pytest"),
    Mentions("tox.ini", "pytest"),
    Mentions("*requirements*.txt", "pytest"),
    Mentions("requirements/*", "pytest"),
]);
const HAS_TESTS: Condition = Any(&[
    Exists("**/test_*.py"),
    Exists("**/*_test.py"),
    Exists("**/tests.py"),
    Exists("tests/test*.py"),
    Mentions(PYPROJECT, "python_files"),
    Mentions("*.ini", "python_files"),
]);
const DJANGO: Condition = All(&[Exists("manage.py"), HAS_TESTS, Not(&NAMES_PYTEST)]);
/// pytest runs unittest's tests too. So unittest is chosen only where it would collect every test.
const UNITTEST: Condition = All(&[
    Exists("tests/test*.py"),
    Not(&Any(&[
        NAMES_PYTEST,
        Lacks("**/test_*.py", "TestCase"),
        HasLine("**/test_*.py", "def test"),
        Mentions("**/test_*.py", "pytest"),
        Exists("tests/*/**/test_*.py"),
        Exists("**/*_test.py"),
    ])),
]);

pub const UV: Toolchain = Toolchain {
    name: "uv",
    ecosystem: &PYTHON,
    // People who only have pip also work on projects that have a uv.lock.
    detect: Any(&[
        All(&[Exists("uv.lock"), Any(&[OnPath("uv"), Not(&USES_VIRTUALENV)])]),
        All(&[
            HasKey(PYPROJECT, "project"),
            OnPath("uv"),
            Any(&[InCheckout("uv.lock"), HasKey(PYPROJECT, "tool.uv"), CiMentions("uv sync")]),
        ]),
    ]),
    tests: &[
        (DJANGO, "uv run python manage.py test"),
        (UNITTEST, "uv run python -m unittest discover -s tests"),
        (HAS_TESTS, "uv run pytest"),
    ],
    installed: Any(&[HAS_VIRTUALENV, Variable("UV_PROJECT_ENVIRONMENT")]),
    install: &[
        (
            All(&[Exists("uv.lock"), HasKey(PYPROJECT, "tool.uv.workspace")]),
            "uv sync --locked --all-packages",
        ),
        (Exists("uv.lock"), "uv sync --locked"),
        (Always, "uv sync"),
    ],
    install_arguments: &[
        (HasKey(PYPROJECT, "project.optional-dependencies.dev"), "--extra dev"),
        (HasKey(PYPROJECT, "project.optional-dependencies.test"), "--extra test"),
        (HasKey(PYPROJECT, "project.optional-dependencies.tests"), "--extra tests"),
        (HasKey(PYPROJECT, "project.optional-dependencies.testing"), "--extra testing"),
        (HasKey(PYPROJECT, "dependency-groups.test"), "--group test"),
        (HasKey(PYPROJECT, "dependency-groups.tests"), "--group tests"),
    ],
    ci_flags: &["--all-extras", "--all-groups", "--all-packages", "--extra=", "--group="],
    env: UV_COPIES,
    relock: &[(Always, "uv lock")],
    python: Some(PythonEnvironment::MadeByTool),
    ..BLANK
};

pub const POETRY: Toolchain = Toolchain {
    name: "poetry",
    ecosystem: &PYTHON,
    detect: All(&[Any(&[Exists("poetry.lock"), HasKey(PYPROJECT, "tool.poetry")]), OnPath("poetry")]),
    tests: &[
        (DJANGO, "poetry run python manage.py test"),
        (UNITTEST, "poetry run python -m unittest discover -s tests"),
        (HAS_TESTS, "poetry run pytest"),
    ],
    // Its environments usually lie in its own cache, where the checkout shows no sign of them.
    installed: Always,
    install: &[(Always, "poetry install")],
    install_arguments: &[
        (HasKey(PYPROJECT, "project.optional-dependencies.test"), "--extras test"),
        (HasKey(PYPROJECT, "project.optional-dependencies.tests"), "--extras tests"),
    ],
    ci_flags: &["--all-extras", "--all-groups", "--no-root", "--extras=", "-E=", "--with="],
    // Poetry 1 upgrades every package without the option, and Poetry 2 does not know it.
    relock: &[(Always, "{ poetry lock --no-update || poetry lock; }")],
    python: Some(PythonEnvironment::MadeByTool),
    ..BLANK
};

/// A virtualenv that uv made has no pip in it.
pub const UV_PIP: Toolchain = Toolchain {
    name: "uv pip",
    detect: All(&[PROJECT, InCheckoutMentions(".venv/pyvenv.cfg", "\nuv ="), OnPath("uv")]),
    install: &[(Always, "uv pip install")],
    python: Some(PythonEnvironment::MadeBy(r#"uv venv --quiet --python "$1" "$2""#)),
    ..PIP
};

pub const PIP: Toolchain = Toolchain {
    name: "pip",
    ecosystem: &PYTHON,
    detect: PROJECT,
    tests: &[
        (DJANGO, "python3 manage.py test"),
        (UNITTEST, "python3 -m unittest discover -s tests"),
        // Only this form finds code that is not installed.
        (All(&[HAS_TESTS, Exists("*requirements*.txt"), Not(&IS_PACKAGE)]), "python3 -m pytest"),
        (HAS_TESTS, "pytest"),
    ],
    installed: Any(&[USES_VIRTUALENV, InCheckout("*.egg-info"), InCheckout("src/*.egg-info")]),
    install: &[(Always, "python -m pip install")],
    env: UV_COPIES,
    python: Some(PythonEnvironment::MadeBy(r#""$1" -m venv "$2""#)),
    ..BLANK
};

/// On Linux, uv's default is hard links to its cache. On macOS it is clones, which share no writes.
const UV_COPIES: &[(&str, &str)] =
    &[("UV_LINK_MODE", if cfg!(target_os = "macos") { "clone" } else { "copy" })];

const RUFF: Condition = Any(&[Exists("ruff.toml"), Exists(".ruff.toml"), HasKey(PYPROJECT, "tool.ruff")]);
const FORMATS_WITH_RUFF: Condition = Any(&[
    HasKey(PYPROJECT, "tool.ruff.format"),
    HasKey("ruff.toml", "format"),
    Mentions(".pre-commit-config.yaml", "ruff-format"),
    CiMentions("ruff format"),
]);
const MYPY: Condition = Any(&[
    Exists("mypy.ini"),
    Exists(".mypy.ini"),
    HasKey(PYPROJECT, "tool.mypy"),
    HasLine("setup.cfg", "[mypy]"),
]);
const MYPY_NAMES_FILES: Condition =
    Any(&[HasKey(PYPROJECT, "tool.mypy.files"), HasLine("*mypy.ini", "files")]);

pub const PYTHON: Ecosystem = Ecosystem {
    name: "python",
    markers: &[
        PYPROJECT,
        "setup.py",
        "*requirements.txt",
        "requirements-dev.txt",
        "pytest.ini",
        "conftest.py",
        "manage.py",
    ],
    nesting: Nesting::Member(&[(PYPROJECT, "tool.uv.workspace.members")]),
    boundaries: &[PYPROJECT, "setup.py"],
    has_tests: HAS_TESTS,
    checks: &[
        (Lint, RUFF, "ruff check ."),
        (
            Lint,
            Any(&[Exists(".flake8"), HasLine("setup.cfg", "[flake8]"), HasLine("tox.ini", "[flake8]")]),
            "flake8 --extend-exclude .venv,venv,env",
        ),
        (Format, FORMATS_WITH_RUFF, "ruff format --check ."),
        (Format, HasKey(PYPROJECT, "tool.black"), "black --check ."),
        (Types, MYPY_NAMES_FILES, "mypy"),
        (Types, All(&[MYPY, Exists("src")]), "mypy src"),
        (Types, MYPY, "mypy ."),
        (
            Types,
            Any(&[Exists("pyrightconfig.json"), HasKey(PYPROJECT, "tool.pyright"), CiMentions("pyright")]),
            "pyright",
        ),
    ],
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
        ("UV_FROZEN", ""),
        ("CONDA_PREFIX", ""),
        ("VIRTUAL_ENV", ""),
    ],
    search_path: Some("PYTHONPATH"),
    // An install also compiles the project's own extension modules, so their sources count.
    manifests: &[
        "**/pyproject.toml",
        "**/setup.{py,cfg}",
        "**/*{requirements,constraints}*.txt",
        "requirements/*.txt",
        "{uv,poetry}.toml",
        ".python-version",
        "**/*.{c,cc,cpp,h,hpp,pyx,pxd,rs}",
    ],
    lock_files: &["uv.lock", "poetry.lock"],
    dependency_folders: &[".venv", "venv", "env"],
    installed_files: &["*.egg-info", "_version.py", "*.so"],
    generated: &["__pycache__/"],
    generated_by_install: &["*.egg-info/"],
    build_folders: &[
        BuildFolder { variables: &["UV_PROJECT_ENVIRONMENT"], flag: None, setting: None, usual: ".venv" },
        BuildFolder { variables: &["PYTHONPYCACHEPREFIX"], flag: None, setting: None, usual: "__pycache__" },
    ],
    tool_paths: &[
        ".pyenv",
        ".local/share/uv/python",
        ".local/share/uv/tools",
        ".config/uv/uv.toml",
        ".config/pip/pip.conf",
        "$PYENV_ROOT",
        "$UV_PYTHON_INSTALL_DIR",
        "$VIRTUAL_ENV",
        "$CONDA_PREFIX",
        "$PIP_CERT",
        "$REQUESTS_CA_BUNDLE",
        "$PIP_CONFIG_FILE",
        "$UV_CONFIG_FILE",
        "$PIP_FIND_LINKS",
        "$UV_FIND_LINKS",
    ],
    cache_variables: &["UV_CACHE_DIR", "PIP_CACHE_DIR", "POETRY_CACHE_DIR"],
    sources: &["py"],
    ..NOTHING
};
