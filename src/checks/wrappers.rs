//! Programs that run the command in their arguments.

use super::words::{Arguments, program};

struct Wrapper {
    /// The program, and the words that follow it at once.
    words: &'static str,
    /// Its flags that take the next word.
    valued: &'static str,
    /// How many operands of its own come before the command.
    operands: usize,
    /// The ecosystem from whose packages it takes the command, which then need not be on PATH.
    provides: Option<&'static str>,
}

const fn plain(words: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { words, valued, operands: 0, provides: None }
}

const fn providing(ecosystem: &'static str, words: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { provides: Some(ecosystem), ..plain(words, valued) }
}

const UV_FLAGS: &str = "--extra --group --only-group --no-group --with --with-requirements --with-editable --from \
    --package --python -p --directory --project --env-file --resolution --index --prerelease";

const WRAPPERS: &[Wrapper] = &[
    plain("env", "-u"),
    plain("time", ""),
    plain("exec", ""),
    plain("command", ""),
    plain("nice", "-n"),
    plain("nohup", ""),
    plain("xargs", "-n -P -I -L -d"),
    plain("xvfb-run", "-s -n -e --server-args"),
    Wrapper { operands: 1, ..plain("timeout", "-s -k") },
    plain("mise exec", ""),
    providing("python", "uv run", UV_FLAGS),
    providing("python", "uv tool run", UV_FLAGS),
    providing("python", "uvx", UV_FLAGS),
    providing("python", "pipx run", "--spec --python"),
    providing("python", "poetry run", ""),
    providing("python", "pipenv run", ""),
    providing("python", "rye run", ""),
    providing(
        "python",
        "coverage run",
        "--source --omit --include --rcfile --data-file --concurrency --context",
    ),
    providing("python", "python", "-W -X"),
    providing("node", "npx", "-p --package"),
    providing("node", "pnpx", ""),
    providing("node", "bunx", ""),
    providing("node", "bun x", ""),
    providing("node", "npm exec", "-p --package"),
    providing("node", "pnpm dlx", "--package"),
    providing("node", "yarn dlx", "-p"),
    providing("node", "cross-env", ""),
    providing("node", "dotenv", "-e -v -c"),
    providing("node", "c8", "-r --reporter -x --exclude -n --include --lines --branches --functions"),
    providing("node", "nyc", "-r --reporter -x --exclude -n --include"),
    providing("ruby", "bundle exec", ""),
    providing("php", "composer exec", ""),
    providing("go", "go run", "-tags -modfile -mod"),
];

/// The command that a wrapper runs.
pub struct Wrapped<'a> {
    pub words: &'a [String],
    pub provides: Option<&'static str>,
    /// The folder that it runs in, or whose project it uses.
    pub folder: Option<&'a str>,
}

pub fn unwrap(words: &[String]) -> Option<Wrapped<'_>> {
    let (wrapper, length) = WRAPPERS.iter().find_map(|wrapper| {
        let mut expected = wrapper.words.split(' ');
        let is_program = expected.next() == Some(program(words));
        let verbs: Vec<_> = expected.collect();
        (is_program && words.get(1..=verbs.len())? == verbs).then_some((wrapper, verbs.len() + 1))
    })?;
    let arguments = Arguments::read_until(&words[length..], wrapper.valued, wrapper.operands);
    // These flags make the next word something other than a command.
    if arguments.has("-v -V") && wrapper.words == "command"
        || arguments.has("-c") && wrapper.words == "python"
    {
        return None;
    }
    let variables = arguments.rest.iter().take_while(|word| word.contains('=')).count();
    let inner = &arguments.rest[variables..];
    let folder = arguments.value("--directory --project");
    (!inner.is_empty()).then_some(Wrapped { words: inner, provides: wrapper.provides, folder })
}
