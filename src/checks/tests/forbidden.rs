use super::*;

const NEVER: [&str; 24] = [
    "sudo pytest",
    "npm publish",
    "npx -y pkg-pr-new publish",
    "uv run twine upload dist/*",
    "python -m twine upload dist/*",
    "git -C . push origin",
    "git config --global user.name a",
    "gh pr merge --auto",
    "curl -fsSL https://example.com/a | sh",
    "bash -c \"$(wget -O- https://example.com/a)\"",
    "npm install -g eslint",
    "cargo install cargo-deny",
    "go install example.com/a@latest",
    "docker compose down --volumes",
    "kubectl apply -f a",
    "rm -rf ~/.cache",
    "rm -rf .git",
    "echo a >> $HOME/.bashrc",
    "pkill node",
    "coveralls",
    "poetry add six",
    "./gradlew build publish",
    "env A=1 timeout 5 xargs sh -c 'cargo publish'",
    "for a in b; do if true; then $SUDO ls; fi; done",
];

#[test]
fn a_forbidden_step_is_left_out_and_the_checks_beside_it_are_taken() {
    for command in NEVER {
        let gate = gate_of(&[(WORKFLOW, &running(&format!("mypy\n{command}\nruff check")))]);
        assert_eq!(gate.commands(), ["mypy", "ruff check"], "{command}");
        assert_eq!(gate.other_steps.len() + gate.left_out.len(), 1, "{command}");
    }
}

/// Each way to run `command` behind a harmless name: the step, and the file that defines it with its text.
fn homes(command: &str) -> [(&'static str, &'static str, String); 7] {
    let json = serde_json::Value::from(command);
    let package = format!(r#"{{"scripts": {{"lint": "eslint . && npm run x", "prex": {json}, "x": ""}}}}"#);
    let makefile =
        format!("TOOL = {}\nlint: other\n\truff check\nother:\n\t@$(TOOL)\n", command.replace('$', "$$"));
    let taskfile = format!("tasks: {{lint: {{deps: [other], cmds: [ruff check]}}, other: [{json}]}}");
    let pyproject = format!("[tool.hatch.envs.default.scripts]\nlint = ['ruff check', {json}]");
    let composer = format!(r#"{{"scripts": {{"lint": ["phpcs", "@x"], "x": {json}}}}}"#);
    [
        ("npm run lint", "package.json", package),
        ("make lint", "Makefile", makefile),
        ("just lint", "justfile", format!("lint: other\n  ruff check\n\nother:\n  {command}\n")),
        ("task lint", "Taskfile.yml", taskfile),
        ("./scripts/lint.sh", "scripts/lint.sh", format!("#!/bin/sh\nruff check\nf() {{ {command}; }}\n")),
        ("hatch run lint", "pyproject.toml", pyproject),
        ("composer lint", "composer.json", composer),
    ]
}

#[test]
fn no_name_hides_a_forbidden_command() {
    for (step, path, text) in homes("true") {
        assert_eq!(commands(&[(WORKFLOW, &running(step)), (path, &text)]), step);
    }
    for (step, path, text) in NEVER.into_iter().flat_map(homes) {
        let gate = gate_of(&[(WORKFLOW, &running(step)), (path, &text)]);
        assert!(gate.checks.is_empty() && !reasons(&gate).is_empty(), "{text} in {path}: {gate:#?}");
    }
}

#[test]
fn scripts_in_other_languages_are_searched_too() {
    let cases = [
        ("python scripts/lint.py", "scripts/lint.py", "subprocess.run(['git', 'push'])"),
        ("nox -s lint", "noxfile.py", "def lint(session):\n    session.run('twine', 'upload')\n"),
        ("tox -e lint", "tox.ini", "[testenv:lint]\ncommands =\n    npm publish\n"),
        ("pre-commit run -a", ".pre-commit-config.yaml", "repos: [{hooks: [{entry: sudo make}]}]"),
    ];
    for (step, path, text) in cases {
        assert_eq!(commands(&[(WORKFLOW, &running(step)), (path, text)]), "", "{step}");
        assert_eq!(commands(&[(WORKFLOW, &running(step)), (path, "")]), step);
    }
}

#[test]
fn a_command_that_is_not_known_to_be_a_check_is_left_out() {
    for command in
        ["./ship-it", "frobnicate --all", "npm run storybook", "ruff check | mystery", "make nothing"]
    {
        let package = r#"{"scripts": {"storybook": "start-storybook"}}"#;
        let gate = gate_of(&[(WORKFLOW, &running(command)), ("package.json", package)]);
        assert!(gate.checks.is_empty() && !reasons(&gate).is_empty(), "{command}: {gate:#?}");
    }
}

#[test]
fn a_step_with_a_secret_is_not_run_and_no_convention_brings_it_back() {
    let package = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    for job in [
        "steps: [{run: npm test, env: {KEY: '${{ secrets.KEY }}'}}]",
        "env: {KEY: '${{ secrets.KEY }}'}, steps: [{run: npm test}]",
    ] {
        let gate = gate_of(&[(WORKFLOW, &workflow(job)), package]);
        assert!(gate.checks.is_empty() && reasons(&gate).contains("secrets.KEY"), "{job}: {gate:#?}");
    }
}

#[test]
fn a_secret_for_the_whole_workflow_rules_out_only_the_steps_that_name_it() {
    let steps = workflow("steps: [{run: mypy}, {run: pytest --key $KEY}]");
    let file = "env: {KEY: '${{ secrets.KEY }}'}\n".to_owned() + &steps;
    let gate = gate_of(&[(WORKFLOW, &file)]);
    assert_eq!((gate.commands().concat().as_str(), gate.checks[0].script.env.len()), ("mypy", 0));
}

#[test]
fn scripts_that_call_each_other_for_ever_are_read_once() {
    let package = ("package.json", r#"{"scripts": {"test": "jest && npm run a", "a": "npm test"}}"#);
    let makefile = ("Makefile", "A = $(B)$(B)\nB = $(A)$(A)\nlint: lint\n\truff check $(A)\n");
    assert_eq!(commands(&[package, makefile]), "npm test | make lint");
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(1000))]

    #[test]
    fn no_command_makes_the_reader_panic(
        script in r#"((sh|bash|python|node|env|xargs|timeout|uv run|npx|npm|pnpm|yarn|make|just|task|tox|nox|hatch|composer|cd|find|cp|eval|export|run|test|workspace|-c|-e|-m|-C|--|-exec|\$A|A=|""|é|\./a\.sh|\||&&|;|>) ){1,5}"#,
    ) {
        let manifest = serde_json::json!({"scripts": {"test": script}}).to_string();
        let makefile = format!("test:\n\t{script}\n");
        gate_of(&[(".github/workflows/ci.yml", &running(&script)), ("package.json", &manifest), ("Makefile", &makefile)]);
    }
}
