//! Finds a repository's test command from the files at its root.

use std::{fs, path::Path};

pub fn test_command(checkout: &Path) -> Option<String> {
    let has = |name: &str| checkout.join(name).is_file();
    let read = |name: &str| fs::read_to_string(checkout.join(name)).unwrap_or_default();
    let has_recipe = |name: &str| read(name).lines().any(|line| line.starts_with("test:"));

    let package: serde_json::Value =
        serde_json::from_str(read("package.json").trim_start_matches('\u{feff}')).unwrap_or_default();
    // `npm init` writes a test script that only fails.
    let scripted =
        package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let pytest = has("pytest.ini") || has("conftest.py") || read("pyproject.toml").contains("pytest");

    let choices = [
        (has("Cargo.toml"), "cargo test"),
        (scripted && (has("bun.lock") || has("bun.lockb")), "bun run test"),
        (scripted && has("pnpm-lock.yaml"), "pnpm test"),
        (scripted && has("yarn.lock"), "yarn test"),
        (scripted, "npm test"),
        (has("go.mod"), "go test ./..."),
        (has_recipe("Makefile"), "make test"),
        (has_recipe("justfile"), "just test"),
        (pytest && has("uv.lock"), "uv run pytest"),
        (pytest, "pytest"),
        (has("mix.exs"), "mix test"),
        (has("gradlew"), "./gradlew test"),
        (has("pom.xml"), "mvn test"),
    ];
    choices.into_iter().find(|(found, _)| *found).map(|(_, command)| command.to_owned())
}
