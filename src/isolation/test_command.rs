//! Reads a test command for ways back to the checkout that no variable can override.

use std::path::{Path, PathBuf};

use super::{Isolation, python::MAKE_YOUR_OWN};
use crate::{
    model::{Reason, Result, text},
    system::process,
    toolchain,
};

/// The words after which a shell expects a program.
const BEFORE_A_PROGRAM: &[&str] = &["&&", "||", "|", ";", "!", "then", "else", "do", "exec", "env", "time"];

impl Isolation {
    /// The command with the checkout's path replaced. An error if it would test other code anyway.
    pub fn test_command(&self, command: &str) -> Result<String> {
        let redirected = self.site.redirect_text(command);
        let slot = self.site.worktree.to_string_lossy();
        if redirected != command && text::shell_word(&slot) != slot {
            let error = Reason::BadConfig.because("the test command names your checkout");
            return Err(error.hint("use a relative path in it"));
        }
        // What the shell's own parser alone can read is left to `doctor --tests`.
        let words = shlex::split(&redirected.replace(['\n', ';'], " ; ")).unwrap_or_default();
        self.refuse_shared_build_folders(&words)?;
        for program in programs(&words) {
            self.refuse_checkouts_program(program)?;
        }
        Ok(redirected)
    }

    fn refuse_shared_build_folders(&self, words: &[String]) -> Result<()> {
        let folders = toolchain::ecosystems().flat_map(|ecosystem| ecosystem.build_folders);
        for name in folders.flat_map(|folder| folder.variables.iter().chain(&folder.flag)) {
            let joined = words.iter().filter_map(|word| word.strip_prefix(name)?.strip_prefix('='));
            let apart = words.windows(2).filter(|pair| pair[0] == *name).map(|pair| pair[1].as_str());
            if let Some(place) = joined.chain(apart).find(|place| self.site.is_shared(&self.expand(place))) {
                let message = format!("the test command builds in {place}, which other worktrees share");
                let fix =
                    format!("take {name} out of `testCommand`; each slot keeps a build folder of its own");
                return Err(Reason::BadConfig.because(message).hint(fix));
            }
        }
        Ok(())
    }

    fn refuse_checkouts_program(&self, word: &str) -> Result<()> {
        let found = match word.contains('/') {
            true => Some(self.expand(word)),
            false => process::find(word, &self.env, &self.site.worktree),
        };
        let Some(program) = found else { return Ok(()) };
        let real = program.canonicalize().unwrap_or_else(|_| program.clone());
        // A layer links to the programs in the checkout's virtualenv, which are no project code.
        if self.site.in_checkout(&real).is_some_and(|inner| !self.is_borrowed(&program, inner)) {
            let real = real.display();
            let message =
                format!("`{word}` is a link to {real}, so the tests would run your checkout's code");
            let fix = "name it in `testCommand` by its path in the project";
            return Err(Reason::BadConfig.because(message).hint(fix));
        }
        if self.site.imports_checkout(&program) || self.site.imports_checkout(&real) {
            let message = format!("`{word}` belongs to a virtualenv that imports your checkout's code");
            let fix = format!(
                "activate that virtualenv and leave its path out of `testCommand`, or {MAKE_YOUR_OWN}"
            );
            return Err(Reason::BadConfig.because(message).hint(fix));
        }
        Ok(())
    }

    fn is_borrowed(&self, program: &Path, in_checkout: &Path) -> bool {
        let is_in_layer = program.ancestors().nth(2).is_some_and(super::is_virtualenv);
        self.site.holds(program) && (is_in_layer || toolchain::is_inside_tool_folder(in_checkout))
    }

    /// A word as the path that the shell would make of it, as far as the home folder goes.
    fn expand(&self, word: &str) -> PathBuf {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
        match in_home.zip(self.env.get("HOME")) {
            Some((rest, home)) => Path::new(home).join(rest),
            None => self.site.worktree.join(word),
        }
    }
}

/// The words that stand where a program's name does.
fn programs(words: &[String]) -> Vec<&str> {
    let mut found = Vec::new();
    let mut expects_program = true;
    for word in words {
        if BEFORE_A_PROGRAM.contains(&word.as_str()) {
            expects_program = true;
        } else if expects_program && !word.contains('=') {
            found.push(word.as_str());
            expects_program = false;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{isolation::Site, model::Env};

    /// Judges a command on a machine in `ROOT`, which has a virtualenv with an editable install of
    /// the checkout, and a link on PATH to a script in the checkout.
    fn judge(command: &str) -> Result<String, String> {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        for folder in ["repo", "slot", "bin", "env/bin", "env/lib/python3.11/site-packages"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        fs::write(root.join("env/pyvenv.cfg"), "").unwrap();
        let editable = root.join("env/lib/python3.11/site-packages/a.pth");
        fs::write(editable, root.join("repo/src").to_str().unwrap()).unwrap();
        fs::copy("/bin/sh", root.join("repo/check")).unwrap();
        std::os::unix::fs::symlink(root.join("repo/check"), root.join("bin/check")).unwrap();
        let site = Site {
            checkouts: vec![root.join("repo")],
            worktree: root.join("slot"),
            private: root.join("private"),
            ..Site::default()
        };
        let mut env = Env::default();
        env.set("HOME", root.display());
        env.set("PATH", root.join("bin").display());
        let root = root.to_str().unwrap();
        let judged = Isolation::new(site, env).unwrap().test_command(&command.replace("ROOT", root));
        judged.map(|command| command.replace(root, "ROOT")).map_err(|error| error.to_string())
    }

    #[test]
    fn the_checkouts_path_in_a_command_means_the_slot() {
        assert_eq!(judge("cd ROOT/repo && make check").unwrap(), "cd ROOT/slot && make check");
    }

    #[test]
    fn a_command_that_would_test_other_code_is_refused_with_the_cause() {
        for (command, cause) in [
            ("make; CI=1 check --all", "is a link to"),
            ("~/env/bin/pytest", "imports your checkout's code"),
            ("true && ROOT/env/bin/python -m pytest", "imports your checkout's code"),
            ("CARGO_TARGET_DIR=$HOME/target cargo test", "take CARGO_TARGET_DIR out"),
            ("cargo test --target-dir /shared", "take --target-dir out"),
        ] {
            let refusal = judge(command).unwrap_err();
            assert!(refusal.contains(cause), "{command}: {refusal}");
        }
    }

    #[test]
    fn a_build_folder_in_the_slot_is_fine() {
        judge("CARGO_TARGET_DIR=out cargo test --target-dir=target/ci").unwrap();
    }
}
