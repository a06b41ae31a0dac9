//! Gives a worktree a Python environment of its own, layered over the user's.
//!
//! A layer is a small virtualenv that borrows the user's packages without writing to them, and in
//! which an editable install of the checkout means the worktree. `layer.py` builds it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{Isolation, Site};
use crate::{
    model::{Env, Reason, Result, id::stable_hash, text},
    sandbox::{Network, PYTHON_LAYERS},
    system::wildcards::paths_matching,
    toolchain::{self, PYTHON, PythonEnvironment},
};

const LAYER_SCRIPT: &str = include_str!("layer.py");
/// The exit status with which that script says that it could not make a layer.
const FAILED: i32 = 11;
/// The folder that only a layer has.
const BORROWED: &str = "borrowed";
const TOOL_VIRTUALENV: &str = ".venv";

/// Any folder of the project that pip could have installed.
const PACKAGES: [&str; 3] = ["*/pyproject.toml", "*/setup.py", "*/*/pyproject.toml"];

pub(super) fn activate(env: &mut Env, virtualenv: &Path) {
    env.set("VIRTUAL_ENV", virtualenv.display());
    env.prepend_to_path(&virtualenv.join("bin"));
}

pub fn is_virtualenv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// Where a worktree's private folder holds the layers that are not in the worktree itself.
pub fn private_layers(private: &Path) -> PathBuf {
    private.join(PYTHON_LAYERS)
}

#[derive(Clone, Copy, PartialEq)]
enum When {
    Always,
    /// Only if the interpreter has something installed from the checkout.
    Needed,
}

impl Isolation {
    /// A copy of a virtualenv would keep the checkout's paths, and a link would let writes through.
    pub(super) fn layer_provided_virtualenvs(&mut self) -> Result<()> {
        let Some(checkout) = self.site.checkouts.first() else { return Ok(()) };
        for name in &self.site.virtualenvs {
            let python = checkout.join(name).join("bin/python");
            self.layer(&python, &self.site.worktree.join(name), When::Always)?;
        }
        Ok(())
    }

    /// pip projects get the tools of the checkout's virtualenv even if the person has not activated it.
    pub(super) fn activate_checkouts_virtualenv(&mut self) {
        let mut rows = toolchain::rows(&self.site.toolchains).filter(|(one, _)| one.dir.is_empty());
        let is_pips = rows.any(|(_, row)| matches!(row.python, Some(PythonEnvironment::MadeBy(_))));
        let is_wanted = is_pips && !self.site.has_commands && self.env.get("VIRTUAL_ENV").is_none();
        if is_wanted && let Some(found) = self.checkouts_virtualenv("") {
            activate(&mut self.env, &found);
        }
    }

    fn checkouts_virtualenv(&self, dir: &str) -> Option<PathBuf> {
        let project = self.site.checkouts.first()?.join(dir);
        PYTHON.dependency_folders.iter().map(|name| project.join(name)).find(|folder| is_virtualenv(folder))
    }

    /// For pip's install of the project in `dir`: the interpreter to make its virtualenv from, and the place. That
    /// has the name of the user's own, which their commands may use.
    pub fn virtualenv_to_make(&self, dir: &str) -> (PathBuf, PathBuf) {
        let users = self.checkouts_virtualenv(dir);
        let name = users.as_deref().and_then(Path::file_name).unwrap_or(TOOL_VIRTUALENV.as_ref());
        let place = self.site.worktree.join(dir).join(name);
        let interpreter = users.as_ref().map(|folder| folder.join("bin/python")).or_else(|| self.python());
        (interpreter.unwrap_or_else(|| "python3".into()), place)
    }

    /// The virtualenv that the install of the project in `dir` has made.
    pub(super) fn installed_virtualenv(&self, dir: &str) -> Option<PathBuf> {
        let place = match self.installs_into(dir)? {
            PythonEnvironment::MadeBy(_) => self.virtualenv_to_make(dir).1,
            PythonEnvironment::MadeByTool => self.site.worktree.join(dir).join(TOOL_VIRTUALENV),
        };
        is_virtualenv(&place).then_some(place)
    }

    /// Call it once the installs have run. It activates the virtualenv of the root's project, or of the only one.
    pub fn activate_installed(&mut self) {
        let projects: Vec<_> =
            toolchain::installing(&self.site.toolchains).filter(|(_, row)| row.python.is_some()).collect();
        let dir = if let [(only, _)] = projects[..] { only.dir.as_str() } else { "" };
        if let Some(made) = self.installed_virtualenv(dir) {
            activate(&mut self.env, &made);
        }
    }

    /// Replaces an interpreter that lies inside the checkout. This must come before PATH is redirected.
    pub(super) fn replace_checkouts_python(&mut self) -> Result<()> {
        let Some(python) = self.python().filter(|python| !self.site.holds(python)) else { return Ok(()) };
        let Some(prefix) = python.ancestors().nth(2) else { return Ok(()) };
        let Some(inner) = self.site.leads_into_checkout(prefix) else { return Ok(()) };
        if !is_virtualenv(prefix) && !prefix.join("conda-meta").is_dir() {
            return Ok(());
        }
        let is_tools_own = self.installs_into("") == Some(PythonEnvironment::MadeByTool);
        if is_tools_own && inner == Path::new(TOOL_VIRTUALENV) {
            return Ok(());
        }
        let is_provided = self.site.virtualenvs.iter().any(|name| inner == Path::new(name));
        let is_usual = PYTHON.dependency_folders.iter().any(|name| inner == Path::new(name));
        let in_worktree = self.site.worktree.join(&inner);
        if is_provided {
            activate(&mut self.env, &in_worktree);
        } else if is_usual && !self.site.has_commands && self.installs_into("").is_none() {
            self.layer(&python, &in_worktree, When::Always)?;
            activate(&mut self.env, &in_worktree);
        } else {
            // The install or the set-up commands may make a virtualenv in that place, which then comes first.
            let layer = self.site.private_layer(&python);
            self.layer(&python, &layer, When::Always)?;
            activate(&mut self.env, &layer);
            self.env.prepend_to_path(&in_worktree.join("bin"));
        }
        Ok(())
    }

    /// Layers over an interpreter elsewhere, if it leads to the checkout or may be installed into.
    pub(super) fn replace_outside_python(&mut self) -> Result<()> {
        let is_python_project = toolchain::rows(&self.site.toolchains).any(|(_, row)| row.python.is_some());
        let is_activated = self.env.get("VIRTUAL_ENV").is_some();
        let Some(python) = self.python() else { return Ok(()) };
        if self.site.holds(&python) || self.harmless.contains(&python) {
            return Ok(());
        }
        let is_installed_into =
            self.installs_into("").is_none() && is_python_project && (is_activated || self.site.has_commands);
        let when = if is_installed_into { When::Always } else { When::Needed };
        let may_matter = is_python_project
            || is_activated
            || PACKAGES.iter().any(|glob| !paths_matching(&self.site.worktree, glob).is_empty());
        let layer = self.site.private_layer(&python);
        if may_matter && self.layer(&python, &layer, when)? {
            activate(&mut self.env, &layer);
        } else {
            self.harmless.insert(python);
        }
        Ok(())
    }

    fn installs_into(&self, dir: &str) -> Option<PythonEnvironment> {
        toolchain::installing(&self.site.toolchains)
            .filter(|(one, _)| one.dir == dir)
            .find_map(|(_, row)| row.python)
    }

    /// The first interpreter on PATH, by either of its names.
    fn python(&self) -> Option<PathBuf> {
        let folders = self.env.get("PATH")?.split(':').map(|folder| self.site.worktree.join(folder));
        folders.flat_map(|folder| [folder.join("python"), folder.join("python3")]).find(|path| path.is_file())
    }

    /// Makes or refreshes the layer over `python` at `place`. Returns whether there is one now.
    fn layer(&self, python: &Path, place: &Path, when: When) -> Result<bool> {
        if is_virtualenv(place) && !place.join(BORROWED).is_dir() {
            // Someone has since made a whole virtualenv there.
            return Ok(true);
        }
        let request = serde_json::json!({
            "checkouts": self.site.checkouts,
            "worktree": self.site.worktree,
            "layer": place,
            "always": when == When::Always,
        });
        let mut command = Command::new(python);
        command.args(["-B", "-E", "-c", LAYER_SCRIPT, &request.to_string()]);
        command.env_clear().envs(self.env.iter()).current_dir(&self.site.worktree);
        // A version manager takes the interpreter from the worktree's files. A wrapper could not write the layer.
        if let Some(sandbox) = self.sandbox.as_ref().filter(|sandbox| !sandbox.is_a_wrapper()) {
            command = sandbox.confine(&command, Network::None, &[])?;
        }
        command.stdin(Stdio::null());
        // An interpreter that cannot run the script, such as a version manager's shim for a version
        // that is not installed, runs no tests either.
        let Ok(output) = command.output() else { return Ok(false) };
        match output.status.code() {
            Some(0) => Ok(true),
            Some(FAILED) => {
                let cause = text::tail(&String::from_utf8_lossy(&output.stderr), 1);
                let error = format!("cannot point {} at the worktree: {cause}", python.display());
                Err(Reason::BadConfig.because(error).hint(MAKE_YOUR_OWN))
            }
            _ => Ok(false),
        }
    }
}

pub(super) const MAKE_YOUR_OWN: &str = "make a virtualenv in `worktreeSetup.commands`: \
     `python3 -m venv .venv && . .venv/bin/activate && pip install -e .`";

impl Site {
    fn private_layer(&self, python: &Path) -> PathBuf {
        private_layers(&self.private)
            .join(format!("{:016x}", stable_hash(python.as_os_str().as_encoded_bytes())))
    }

    /// Whether `program` belongs to a virtualenv that would import the checkout's code.
    pub(super) fn imports_checkout(&self, program: &Path) -> bool {
        let Some(prefix) = program.ancestors().nth(2).filter(|prefix| is_virtualenv(prefix)) else {
            return false;
        };
        if prefix.join(BORROWED).is_dir() {
            return false;
        }
        let packages = format!("{}/lib/*/site-packages", glob::Pattern::escape(&prefix.to_string_lossy()));
        let patterns = ["*.pth", "__editable__*.py"].map(|name| format!("{packages}/{name}"));
        let files = patterns.iter().filter_map(|pattern| glob::glob(pattern).ok()).flatten().flatten();
        // A copied script still names the interpreter that it was installed with.
        let mut texts = files.chain([program.to_owned()]).filter_map(|file| small_text(&file));
        texts.any(|text| self.redirect_text(text.trim_start_matches("#!")) != text.trim_start_matches("#!"))
    }
}

/// `None` for a large or binary file, such as an interpreter.
fn small_text(file: &Path) -> Option<String> {
    let is_small = file.metadata().ok()?.len() < 1 << 20;
    if is_small { fs::read_to_string(file).ok() } else { None }
}
