//! Splits `npm ci` into the part that its lock file alone decides, and the scripts that must run in each worktree.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use serde::Deserialize;

use super::SplitInstall;
use crate::model::{paths, settings::inner_path, text};

const INSTALL: &str = "npm ci";
const FOLDER: &str = "node_modules";
const OWN_SCRIPTS: [&str; 7] =
    ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];

#[derive(Deserialize)]
struct LockFile {
    /// By folder. Those outside `node_modules` are the project's own.
    packages: BTreeMap<String, Locked>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Locked {
    has_install_script: bool,
    link: bool,
    resolved: String,
    integrity: String,
}

/// `None` unless the install is `npm ci`, and its lock file tells all that it will bring.
pub fn split(project: &Path, install: &str) -> Option<SplitInstall> {
    let flags = install.strip_prefix(INSTALL)?;
    let lock_name =
        ["npm-shrinkwrap.json", "package-lock.json"].into_iter().find(|name| project.join(name).exists())?;
    let lock: LockFile = serde_json::from_slice(&fs::read(project.join(lock_name)).ok()?).ok()?;

    let mut inputs = vec![lock_name.to_owned(), ".npmrc".to_owned()];
    let mut folders = BTreeSet::new();
    let mut with_scripts = BTreeSet::new();
    let mut has_own_scripts = false;
    for (path, locked) in &lock.packages {
        // A copy of a local folder changes with its sources, and a path may lead out of the project.
        let is_local_copy =
            locked.resolved.starts_with("file:") && locked.integrity.is_empty() && !locked.link;
        let path = inner_path(path).filter(|_| !is_local_copy)?;
        match path.split_once("node_modules/") {
            Some((above, _)) => {
                folders.insert(format!("{above}{FOLDER}"));
                let name = path.rsplit("node_modules/").next().map(str::to_owned);
                with_scripts.extend(name.filter(|_| locked.has_install_script));
            }
            None => {
                let manifest = paths::join(&path, "package.json");
                has_own_scripts |= has_scripts(&project.join(&manifest))?
                    || project.join(&path).join("binding.gyp").exists();
                inputs.push(manifest);
            }
        }
    }

    let rebuild = format!("npm rebuild -- {}", text::shell_line(with_scripts.iter().cloned()));
    let rerun = format!("npm install --no-save --no-audit --no-fund{flags}");
    let mut scripts = Vec::new();
    if !flags.contains("--ignore-scripts") {
        scripts.extend((!with_scripts.is_empty()).then_some(rebuild));
        scripts.extend(has_own_scripts.then_some(rerun));
    }
    Some(SplitInstall {
        fetch: if scripts.is_empty() { install.to_owned() } else { format!("{install} --ignore-scripts") },
        scripts,
        folders: folders.into_iter().collect(),
        inputs,
        probe: PROBE,
        variables: &["npm_config_", "node_env"],
        index: "node_modules/.package-lock.json",
    })
}

/// npm's version is in the file beside its program, which spares starting it.
const PROBE: &str = r#"node -p 'process.version + process.arch' &&
{ grep '"version"' "$(dirname "$(realpath "$(command -v npm)")")/../package.json" || npm --version; } &&
{ cat "$HOME/.npmrc" || true; }"#;

fn has_scripts(manifest: &Path) -> Option<bool> {
    let package: serde_json::Value =
        serde_json::from_str(fs::read_to_string(manifest).ok()?.trim_start_matches('\u{feff}')).ok()?;
    Some(OWN_SCRIPTS.iter().any(|name| package["scripts"][name].is_string()))
}
