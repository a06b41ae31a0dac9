//! What is never run, wherever it stands: in a step, or deep in a script with a harmless name.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

use super::tools::patterns;
use crate::model::{
    paths,
    pattern::{Pattern, pattern},
    text,
};

pub const CHANGES_A_DATABASE: &str = "changes a database";
const SHIPS: &str = "publishes, deploys or uploads";
const INSTALLS: &str = "installs or configures outside the project";

/// Patterns as in `tools.rs`, each with what such a command does. The first that matches wins, and an empty
/// text allows the command.
#[rustfmt::skip]
const RULES: &[(&str, &str)] = &[
    (r"\S+ (--version|version)$|git % (config ~ (--get\S*|--list)|config [\w.]+$|tag( (-l|--(list|sort|points-at|contains)\S*) ?.*)?$|remote (-v|get-url))|composer config \S+$", ""),
    (r"sudo|doas|su|pkexec", "needs root"),
    (r"git % push", "pushes"),
    (r"git % (stash|tag|config|remote|gc|prune|update-ref|worktree|fetch|pull|lfs|branch ~ -[dDfmM])", "changes the repository"),
    (r"gh|hub|glab", "acts on the forge"),
    (r"(npm|pnpm|yarn|bun|lerna|changeset|jsr|deno|cargo|poetry|uv|hatch|flit|pdm|rye|maturin|twine|gem|dotnet|nuget|helm|mix|vsce|ovsx|pkg-pr-new|buf|nx|dart|flutter|expo|eas)( [^- ]\S*)? % (publish|unpublish|upload|push|deploy|release|login|adduser|dist-tag|hex\.publish)", SHIPS),
    (r"(gradlew?|mvnw?) ~ (\S*:)?(publish\w*|deploy\w*|release\S*|upload\w*|jib\w*|sonar\S*|bootBuildImage|coveralls\S*|--scan)", SHIPS),
    (r"semantic-release|release-it|np|goreleaser|gh-pages|codecov\S*|coveralls|goveralls|cc-test-reporter|sonar-scanner|chromatic|nx-cloud|sentry-cli|surge|mkdocs gh-deploy|mike", SHIPS),
    (r"kubectl|helm (install|upgrade|uninstall|registry)|(terraform|tofu) % (apply|destroy|plan|init)|pulumi|ansible-playbook|aws|gcloud|gsutil|az|cdk|sam|sls|serverless|vercel|netlify|firebase|heroku|fly|flyctl|kamal|cap|wrangler % (deploy|publish|pages|versions|secret|login)", SHIPS),
    (r"curl|wget|ssh|scp|sftp|ftp|nc|rsync ~ \S+:\S*", "reaches the network"),
    (r"docker|docker-compose|podman|podman-compose|buildah|nerdctl|kind|minikube|vagrant|cross|act|supabase", "needs containers"),
    (r"apt|apt-get|dpkg|yum|dnf|apk|pacman|brew|snap|choco|conda|mamba|corepack|rustup (install|update|default|toolchain install|component|target|override)|nvm|pyenv|(mise|asdf) install", INSTALLS),
    (r"(npm|pnpm|bun|yarn) ~ (-g|--global|--location=global)|yarn global|(npm|pnpm|yarn|bun) (link|config (set|delete))|(cargo|go|gem|pipx|uv (tool|python)|dotnet (tool|workload)|pre-commit|prek|lefthook) % b?install|(pip|uv pip) ~ (--user|--break-system-packages)|(pip|poetry|composer) (config|global|self)|go env -w|mvnw? ~ install|cmake ~ (--install|(--target|-t) install)|(make|ninja) ~ install$|mix (local|archive)\S*", INSTALLS),
    (r"(poetry|uv|pnpm|yarn|bun|cargo|bundle|pdm) % (add|remove|update|upgrade)|composer (require|update|remove)|npm % (update|uninstall|version|pkg set|(install|i|add)( -\S+)* [^- ]\S*$)|go get ~ (-u|\S+@\S+)", "changes the project's dependencies"),
    (r"pkill|killall|systemctl|service|launchctl|shutdown|reboot|mount|umount|dd|mkfs\S*|crontab|sysctl -w|chown", "changes the machine"),
    (r"mysql|mongosh?|redis-cli", "changes a server's data"),
    (r"psql|createdb|dropdb|createuser|(rails|rake) ~ db:\S+|(manage\.py|artisan) (migrate\S*|flush)|alembic (upgrade|downgrade)|(prisma|drizzle-kit) (migrate|db|push)|(sqlx|diesel) (database|migrat\w+)|mix ecto\S+", CHANGES_A_DATABASE),
    (r"playwright|cypress|wdio|nightwatch|testcafe|karma|detox|lhci|wasm-pack test|rails test:system|vitest ~ --browser\S*", "needs a browser"),
    (r"\S+ ~ (--watch|--watch=true|--watchAll|--ui)|nodemon|(vitest|cargo) (watch|dev)", "keeps running"),
    (r"(go % test|pytest|vitest|cargo %) ~ (-bench\S*|bench|--benchmark-only|--codspeed|-fuzz\S*)", "is a benchmark"),
    (r"cargo \+[^s]\S* ~ (test|nextest)|cargo ~ -Z\S*", "needs another toolchain"),
    (r"cargo ~ --target(=\S+)?", "builds for another platform"),
    (r"nx affected\S*|(turbo|lerna|vitest|jest|pnpm) ~ (--affected|--since\S*|--changed\S*|--onlyChanged|--filter.\S*\[\S+)|lint-staged", "checks only what differs from another commit"),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| patterns(RULES.iter().map(|(pattern, _)| *pattern)));

/// What the command does that rules it out.
pub fn in_command(line: &str) -> Option<&'static str> {
    // `--prefix DIR` would pass for the name of a package, and `--filter bench` for a benchmark.
    static PLACE: Pattern = pattern(r" (--prefix|--workspace|-p|--package|--exclude|--ignore) [^- ]\S*");
    let (_, deed) = RULES[PATTERNS.matches(PLACE.replace_all(line, "").as_bytes()).into_iter().next()?];
    (!deed.is_empty()).then_some(deed)
}

/// The same for code in another language, where a command is a string or a list of strings. Gives the words.
pub fn in_source(code: &str) -> Option<String> {
    static COMMAND: Pattern = pattern(
        r#"(?xm) (?: ["'`\[(] | ^\s*(?:\w+\s*[:=]\s*)? | &&\s* | -m\s+ ) (
            sudo [\s"',]+ [a-z-]+
          | (?: npm | pnpm | yarn | cargo | poetry | uv | hatch | flit | twine | gem | git | docker | helm )
            [\s"',\[]+ (?: publish | upload | push | login )
          | (?: npm | pnpm ) [\s"',\[]+ (?: install | i | add ) [\s"',]+ (?: -g | --global )
          | gh [\s"',\[]+ (?: release | pr | api ) | kubectl [\s"',\[]+ apply | aws [\s"',\[]+ s3
          | (?: curl | wget ) \s [^\n|]* \| \s* (?: ba )? sh ) \b"#,
    );
    let command = COMMAND.captures(code)?.get(1)?.as_str();
    Some(text::joined(command.split(['"', '\'', ',', '[', ' ']), " "))
}

/// Whether a command that writes to this path, from the folder `dir`, would change more than the slot.
pub fn is_outside(dir: &str, path: &str) -> bool {
    let is_scratch =
        ["/dev/", "/tmp/"].iter().any(|folder| path.starts_with(folder) && path.len() > folder.len());
    if path.starts_with("${HOME}") || path.starts_with("${XDG_") {
        return true;
    }
    // Where another variable leads is not known, and is most often a temporary folder.
    !is_scratch
        && !path.starts_with('$')
        && paths::resolve(dir, path).is_none_or(|inner| paths::within(".git", &inner).is_some())
}
