use super::*;
use crate::{
    checks::ToolSupply,
    model::{CheckKind, Script, gate::check::Shell},
};

fn of_job(job: &str) -> Gate {
    gate_of(&[(WORKFLOW, &workflow(job)), ("a/x", ""), ("b/x", "")])
}

fn commands_of_job(job: &str) -> String {
    of_job(job).commands().join(" | ")
}

#[test]
fn only_workflows_that_new_commits_of_a_pull_request_start_are_read() {
    let cases = [
        ("pull_request", true),
        ("[push, pull_request]", true),
        ("{pull_request: {types: [opened, synchronize]}}", true),
        ("{pull_request: {branches: ['ma*']}}", true),
        ("merge_group", true),
        ("push", false),
        ("pull_request_target", false),
        ("{pull_request: {types: [closed]}}", false),
    ];
    for (on, is_read) in cases {
        let file = format!("\u{feff}on: {on}\r\njobs: {{a: {{steps: [{{run: ruff check .}}]}}}}\r\n");
        assert_eq!(commands(&[(".github/workflows/.a.yaml", &file)]) == "ruff check .", is_read, "{on}");
    }
}

#[test]
fn a_branch_that_no_workflow_names_gets_the_checks_of_the_main_one() {
    let only_for = |branch, run| {
        format!("on: {{pull_request: {{branches: [{branch}]}}}}\njobs: {{a: {{steps: [{{run: {run}}}]}}}}")
    };
    let files = [
        (WORKFLOW, &*only_for("main", "ruff check")),
        (".github/workflows/b.yml", &only_for("release", "mypy")),
    ];
    let for_branch = |branch| gate_for(&files, branch, ToolSupply::Visible).commands().concat();
    assert_eq!(["main", "release", "mc/integration-1"].map(for_branch), ["ruff check", "mypy", "ruff check"]);
}

#[test]
fn folders_and_variables_are_followed() {
    let gate = of_job(
        "env: {A: '1', DIR: b}, defaults: {run: {working-directory: a, shell: bash}}, steps: [
           {run: 'echo C=3 >> $GITHUB_ENV'},
           {run: ruff check ., env: {B: '${{ env.A }}2', ROOT: '${{ github.workspace }}/x'}},
           {run: 'cd ../${{ env.DIR }} && export D=4 && mypy .'}]",
    );
    let [ruff, mypy] = &gate.checks[..] else { panic!("{gate:#?}") };
    let variables = text::joined(ruff.script.env.iter().map(|(name, value)| format!("{name}={value}")), " ");
    assert_eq!(variables, format!("A=1 B=12 C=3 DIR=b ROOT={}/x", Script::ROOT));
    assert_eq!((ruff.script.dir.as_str(), ruff.script.shell), ("a", Shell::StrictBash));
    assert_eq!((mypy.script.dir.as_str(), mypy.script.command.as_str()), ("b", "export D=4\nmypy ."));
}

#[test]
fn of_a_matrix_of_versions_one_row_is_taken() {
    let versions = "strategy: {matrix: {python: [pypy3.10, '3.12', '3.13'], db: [postgres, sqlite]}}, steps: [
        {run: 'pytest ${{ matrix.db }} ${{ matrix.python }}'}, {if: matrix.python == '3.13', run: ruff check}]";
    assert_eq!(commands_of_job(versions), "pytest sqlite 3.12 | ruff check");
}

#[test]
fn of_a_matrix_of_work_every_row_is_taken() {
    let folders = "strategy: {matrix: {package: [a, b, c], exclude: [{package: c}], include: [{package: b, flag: -x}]}},
        steps: [{run: 'pytest ${{ matrix.flag }}', working-directory: '${{ matrix.package }}'}]";
    assert_eq!(commands_of_job(folders), "(cd a && pytest) | (cd b && pytest -x)");
    let listed = "strategy: {matrix: {include: [{run: ruff check}, {run: mypy}]}}, steps: [{run: '${{ matrix.run }}'}]";
    assert_eq!(commands_of_job(listed), "ruff check | mypy");
}

#[test]
fn rows_for_other_systems_and_steps_that_may_fail_are_not_taken() {
    let file = "on: pull_request\njobs:\n  a:\n    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [windows-latest, ubuntu-latest]}}
    steps:
      - {if: runner.os == 'Windows', run: pytest windows}
      - {if: runner.os == 'Linux', run: pytest linux}
      - {run: mypy, continue-on-error: true}
      - {run: ruff check || true}";
    assert_eq!(commands(&[(WORKFLOW, file)]), "pytest linux");
}

#[test]
fn conditions_are_those_of_an_ordinary_pull_request() {
    let cases = [
        ("false", false),
        ("\"github.event_name == 'push'\"", false),
        ("\"startsWith(github.ref, 'refs/tags/') && vars.X\"", false),
        ("\"contains(github.event.pull_request.labels.*.name, 'full')\"", false),
        ("failure()", false),
        ("vars.RUN_IT", false),
        ("'${{ !github.event.pull_request.draft }}'", true),
        ("\"github.repository == 'o/r' && github.actor != 'dependabot[bot]'\"", true),
        ("\"needs.changes.outputs.python == 'true'\"", true),
    ];
    for (condition, runs) in cases {
        let found = commands_of_job(&format!("if: {condition}, steps: [{{run: mypy}}]"));
        assert_eq!(found == "mypy", runs, "{condition}");
    }
}

#[test]
fn nothing_unknown_is_taken_as_empty() {
    let cases = [
        ("steps: [{run: 'pytest ${{ vars.ARGS }}'}]", "vars.ARGS"),
        ("steps: [{run: 'pytest ${{ steps.a.outputs.b }}'}]", "steps.a.outputs.b"),
        ("steps: [{run: 'pytest ${{ nonsense( }}'}]", "nonsense("),
        ("steps: [{run: pytest, working-directory: '${{ vars.DIR }}'}]", "vars.DIR"),
        ("env: {MODE: '${{ vars.MODE }}'}, steps: [{run: pytest}]", "vars.MODE"),
        ("steps: [{run: pytest $GITHUB_SHA}]", "GITHUB_SHA"),
        ("steps: [{run: 'echo K=$(date) >> $GITHUB_ENV'}, {run: pytest -k $K}]", "env.K"),
        ("steps: [{run: pytest, novel: 1}]", "unknown key `novel`"),
        ("novel: 1, steps: [{run: pytest}]", "unknown key `novel`"),
        ("steps: [{run: pytest, shell: pwsh}]", "pwsh"),
        ("steps: [{uses: astral-sh/ruff-action@v3, with: {novel: 1}}]", "unknown input `novel`"),
        (
            "strategy: {matrix: '${{ fromJSON(needs.a.outputs.b) }}'}, steps: [{run: 'pytest ${{ matrix.dir }}'}]",
            "matrix.dir",
        ),
    ];
    for (job, cause) in cases {
        let gate = of_job(job);
        assert!(gate.checks.is_empty() && reasons(&gate).contains(cause), "{job}: {gate:#?}");
    }
}

#[test]
fn local_workflows_and_actions_are_followed_with_their_inputs() {
    let caller = "on: pull_request\njobs: {a: {uses: ./.github/workflows/b.yml, with: {dir: web}}}";
    let called =
        "on: {workflow_call: {inputs: {dir: {type: string}, flag: {type: string, default: --strict}}}}
jobs: {b: {steps: [{uses: ./.github/actions/types, with: {args: '${{ inputs.flag }} ${{ inputs.dir }}'}}]}}";
    let action = "inputs: {args: {}}\nruns: {using: composite, steps: [{run: 'mypy ${{ inputs.args }}', shell: bash}]}";
    let files = [
        (WORKFLOW, caller),
        (".github/workflows/b.yml", called),
        (".github/actions/types/action.yml", action),
    ];
    assert_eq!(commands(&files), "mypy --strict web");
}

#[test]
fn an_action_that_is_a_check_becomes_its_command() {
    let steps = "steps: [{uses: actions/checkout@v4}, {uses: pre-commit/action@v3},
        {uses: golangci/golangci-lint-action@v9, with: {version: '${{ vars.V }}', working-directory: a, args: -v}}]";
    assert_eq!(commands_of_job(steps), "pre-commit run --all-files | (cd a && golangci-lint run -v)");
}

#[test]
fn a_check_needs_the_builds_and_preparations_before_it_and_no_later_ones() {
    let ci = running("ruff check\nmkdir -p dist\ngo build ./...\ngo test ./...\ntouch done");
    let gate = gate_of(&[(WORKFLOW, &ci)]);
    let needs: Vec<_> = gate.checks.iter().map(|check| (check.name.as_str(), check.needs.len())).collect();
    assert_eq!(needs, [("ruff check", 0), ("mkdir", 0), ("go build ./...", 1), ("go test ./...", 2)]);
}

#[test]
fn a_formatter_counts_only_if_its_changes_are_then_looked_for() {
    assert_eq!(commands(&[(WORKFLOW, &running("gofmt -w ."))]), "");
    let gate = gate_of(&[(WORKFLOW, &running("gofmt -w .\ngit diff --exit-code"))]);
    assert_eq!(gate.commands(), ["gofmt -w . && git diff --exit-code"]);
    assert_eq!(gate.checks[0].kind, CheckKind::Lint);
}

#[test]
fn a_workflows_paths_go_with_its_checks() {
    let filtered = |filter: &str| {
        let file = format!("on: {{pull_request: {{{filter}}}}}\njobs: {{a: {{steps: [{{run: mypy}}]}}}}");
        let gate = gate_of(&[(WORKFLOW, &file)]);
        ["a.py", "src/a.py", "docs/a.md"].map(|path| gate.checks[0].applies_to(&[path.to_owned()]))
    };
    assert_eq!(filtered("paths: ['**.py']"), [true, true, false]);
    assert_eq!(filtered("paths: ['*.py', 'docs/**', '!**/*.md']"), [true, false, false]);
    assert_eq!(filtered("paths-ignore: ['docs/**']"), [true, true, false]);
}

#[test]
fn only_the_address_of_a_service_that_we_give_is_passed_on() {
    let gate = of_job(
        "services: {db: {image: postgres}}, env: {URL: 'postgres://localhost/app', MAIL: 'localhost:25', A: b}, steps: [{run: pytest}]",
    );
    assert_eq!(Vec::from_iter(gate.checks[0].script.env.keys()), ["A", "URL"]);
    assert_eq!(Vec::from_iter(&gate.checks[0].services), ["postgres"]);
}

#[test]
fn a_migration_runs_only_where_ci_has_a_postgres_that_we_give() {
    let steps = "steps: [{run: python manage.py migrate}, {run: pytest}]";
    let with = |image: &str| of_job(&format!("services: {{db: {{image: {image}}}}}, {steps}")).commands();
    assert_eq!(with("postgres"), ["python manage.py migrate", "pytest"]);
    assert_eq!(with("mysql"), ["pytest"]);
}

#[test]
fn a_malformed_or_huge_workflow_is_left_out_with_its_cause_and_conventions_fill_in() {
    let bomb: String = (0..9)
        .map(|level| format!("a{}: &a{} [{}]\n", level + 1, level + 1, format!("*a{level},").repeat(9)))
        .collect();
    let cases = [
        ("on: pull_request\njobs: [".to_owned(), "cannot be read"),
        ("on: pull_request\n".to_owned(), "no `jobs`"),
        (format!("on: pull_request\n{}", "#".repeat(2 << 20)), "1 MiB"),
        (format!("on: pull_request\na0: &a0 x\n{bomb}"), "aliases"),
        (running(&"(".repeat(5000)), "nested too deeply"),
        (running("echo 'open"), "cannot be read"),
        (
            workflow(&format!(
                "strategy: {{matrix: {{a: {0:?}, b: {0:?}}}}}, steps: [{{run: 'mypy ${{{{ matrix.a }}}}'}}]",
                [0; 99]
            )),
            "matrix.a",
        ),
        (
            "on: pull_request\njobs: {a: {uses: ./.github/workflows/ci.yml}}".to_owned(),
            "cannot be read from here",
        ),
    ];
    for (file, cause) in cases {
        let gate = gate_of(&[(WORKFLOW, &file), ("go.mod", ""), ("a_test.go", "")]);
        assert!(gate.commands() == ["go test ./..."] && reasons(&gate).contains(cause), "{cause}: {gate:#?}");
    }
}
