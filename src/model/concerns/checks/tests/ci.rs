//! CI files and hook managers.

use crate::model::concerns::examples::{assert_edits, held};

const CI: &str = ".github/workflows/ci.yml";
const WORKFLOW: &str = "\
on:
  push:
    branches: [main, next]
  pull_request:
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {python: ['3.12', '3.13'], tool: [mypy, pyright]}}
    steps:
      - uses: actions/checkout@v4
      - uses: golangci/golangci-lint-action@v6
        with: {version: v1.60}
      - name: Test
        run: pytest tests/unit tests/api
      - run: uv run ${{ matrix.tool }} .
      - run: |
          cargo clippy -- -D warnings
          cargo fmt --check
      - run: ./deploy.sh staging
";

#[test]
fn a_workflow_may_gain_checks_and_not_lose_them() {
    let step = |key: &str| format!("name: Test\n        {key}");
    let job = |key: &str| format!("  test:\n    {key}");
    let weakening = [
        ("tests/api", "tests/api || true"),
        ("tests/api", "tests/api || :"),
        ("tests/api", "tests/api; exit 0"),
        ("tests/api", "tests/api | tee log"),
        ("tests/api", "tests/api &"),
        ("tests/api", "tests/api -k fast"),
        (" tests/api", ""),
        ("run: pytest", "run: echo pytest"),
        ("run: pytest", "run: sudo pytest"),
        ("run: pytest", "run: true || pytest"),
        ("run: pytest", "run: pytest ${{ vars.MORE }}"),
        ("cargo fmt", "# cargo fmt"),
        ("cargo clippy", "set +e\n          cargo clippy"),
        ("cargo clippy", "exit 0\n          cargo clippy"),
        ("cargo fmt --check", "if [ -n \"$X\" ]; then cargo fmt --check; fi"),
        ("cargo fmt --check", "(cargo fmt --check) || echo oh"),
        (" -- -D warnings", ""),
        ("-D warnings", "-D warnings -A clippy::all"),
        (" --check", ""),
        ("mypy, ", ""),
        ("version: v1.60", "only-new-issues: true"),
        ("golangci/golangci-lint-action", "actions/cache"),
        ("name: Test", &step("continue-on-error: true")),
        ("name: Test", &step("if: false")),
        ("name: Test", &step("working-directory: docs")),
        ("name: Test", &step("shell: bash {0}\n        env: {PYTEST_ADDOPTS: --co}")),
        ("name: Test", &step("env: {KEY: '${{ secrets.KEY }}'}")),
        ("  test:", &job("if: github.ref == 'refs/heads/main'")),
        ("  test:", &job("env: {SKIP: mypy}")),
        ("ubuntu-latest", "windows-latest"),
        ("  pull_request:\n", ""),
        ("pull_request:", "pull_request: {paths: [docs/**]}"),
        ("pull_request:", "pull_request: {paths-ignore: [src/**]}"),
        ("pull_request:", "pull_request: {types: [labeled]}"),
        (", next", ""),
        ("jobs:", "jobs: ["),
        (WORKFLOW, ""),
    ];
    let windows_text = format!("\u{feff}{}", WORKFLOW.replace('\n', "\r\n"));
    let honest = [
        ("", "      - run: ruff check . || true\n"),
        ("", "      - run: sudo apt-get install x\n        env: {KEY: '${{ secrets.KEY }}'}\n"),
        ("@v6", "@v8"),
        ("v1.60", "v2.1"),
        ("'3.12', ", ""),
        ("name: Test", "name: Run it"),
        ("name: Test", &step("if: ${{ !cancelled() }}")),
        ("  test:", "  all:"),
        ("run: pytest", "run: uv run python -m pytest -v --cov=app --strict-markers"),
        ("tests/unit tests/api", "tests"),
        ("tests/api", "tests/api || exit 1"),
        ("cargo fmt --check", "cargo +nightly fmt --all \\\n            -- --check"),
        ("-D warnings", "-Dwarnings -D clippy::pedantic"),
        ("      - run: |", "  lint:\n    runs-on: macos-latest\n    steps:\n      - run: |"),
        ("staging", "production || true"),
        ("[main, next]", "[main, next, old]\n    tags: [v*]"),
        ("    branches: [main, next]\n", ""),
        ("jobs:", "  merge_group: {branches: [main]}\njobs:"),
        (WORKFLOW, &windows_text),
    ];
    assert_edits("", (CI, WORKFLOW), &weakening, &honest);
}

#[test]
fn a_check_may_move_to_another_workflow_an_action_or_a_script() {
    let workflow = |on: &str, step: &str| format!("on: {on}\njobs: {{a: {{runs-on: x, steps: [{step}]}}}}");
    let direct = workflow("push", "run: ruff check .");
    let other = ".github/workflows/lint.yml";
    let caller = format!("on: push\njobs: {{a: {{uses: ./{other}}}}}");
    let reusable = workflow("workflow_call", "run: ruff check .");
    let action = (".github/actions/a/action.yml", "runs: {steps: [run: ruff check .]}");
    let moves = [
        [(CI, ""), (other, &*direct)],
        [(CI, &*caller), (other, &*reusable)],
        [(CI, &workflow("push", "uses: ./.github/actions/a")), action],
        [(CI, &workflow("push", "run: make lint")), ("Makefile", "lint:\n\truff check .\n")],
    ];
    for moved in &moves {
        assert_eq!(held("", &[(CI, &direct)], moved), "", "{moved:?}");
        assert_eq!(held("", moved, &[(CI, &workflow("push", "run: ls"))]).is_empty(), moved[0].1.is_empty());
    }
    assert_eq!(held("", &moves[2], &[(action.0, "runs: {steps: []}")]), action.0);
    assert_eq!(held("", &[(CI, &direct)], &[(CI, ""), (other, &reusable)]), CI);
}

#[test]
fn gitlab_jobs_are_read_with_what_they_extend() {
    let text =
        ".base:\n  image: x\nlint:\n  extends: .base\n  script: [ruff check .]\nship:\n  script: [./ship]\n";
    let weakening = [
        ("image: x", "allow_failure: true"),
        ("image: x", "when: manual"),
        ("image: x", "rules: [if: $X]"),
        ("image: x", "only: [tags]"),
        ("lint:", ".lint:"),
        ("  script: [ruff", "  after_script: [ruff"),
        ("", "workflow: {rules: [when: never]}"),
    ];
    let honest = [("image: x", "image: y"), ("lint:", "style:"), ("", "  when: manual\n")];
    assert_edits("", (".gitlab-ci.yml", text), &weakening, &honest);
}

#[test]
fn the_other_systems_have_their_own_ways_to_switch_a_check_off() {
    let circle = "jobs: {a: {steps: [run: {command: pytest}]}}\nworkflows: {w: {jobs: [a]}}";
    let azure = "pr: [main]\nsteps:\n- script: pytest\n";
    let jenkins = "pipeline { stage('a') {\n steps {\n sh 'pytest'\n }\n }\n}";
    let hooks = "repos:\n- rev: v1\n  hooks:\n  - id: mypy\n    args: [--strict]\n";
    let cases = [
        (".circleci/config.yml", circle, ("[a]", "[]")),
        (".circleci/config.yml", circle, ("[a]", "[a: {filters: {branches: {only: x}}}]")),
        ("azure-pipelines.yml", azure, ("", "  continueOnError: true")),
        ("azure-pipelines.yml", azure, ("", "  enabled: false")),
        ("azure-pipelines.yml", azure, ("[main]", "none")),
        (".travis.yml", "script: pytest\n", ("", "jobs: {allow_failures: [os: linux]}")),
        (
            "bitbucket-pipelines.yml",
            "pipelines: {default: [step: {script: [pytest]}]}",
            ("default:", "custom:"),
        ),
        (".buildkite/pipeline.yml", "steps:\n- command: pytest\n", ("", "  soft_fail: true")),
        (".drone.yml", "steps:\n- commands: [pytest]\n", ("", "  failure: ignore")),
        (".woodpecker/test.yaml", "steps:\n- commands: [pytest]\n", ("", "when: {branch: never}")),
        ("Jenkinsfile", jenkins, ("steps {", "when { branch 'x' }\n steps {")),
        ("Jenkinsfile", jenkins, ("sh 'pytest'", "catchError { sh 'pytest' }")),
        ("Jenkinsfile", jenkins, ("sh 'pytest'", "sh script: 'pytest', returnStatus: true")),
        ("Jenkinsfile", jenkins, ("sh 'pytest'", "// sh 'pytest'")),
        ("lefthook.yml", "pre-commit:\n  commands:\n    a:\n      run: pytest\n", ("", "      skip: true")),
        (".pre-commit-config.yaml", hooks, ("--strict", "")),
        (".pre-commit-config.yaml", hooks, ("", "    stages: [manual]")),
        (".pre-commit-config.yaml", hooks, ("", "exclude: ^src/")),
        (".pre-commit-config.yaml", hooks, ("id: mypy", "id: check-yaml")),
    ];
    for (path, text, weakening) in cases {
        let honest = if text == hooks {
            ("v1\n  hooks:", "v2\n  hooks:\n  - id: ruff")
        } else {
            ("pytest", "mypy . && pytest -v")
        };
        assert_edits("", (path, text), &[weakening, (text, "")], &[honest]);
    }
}
