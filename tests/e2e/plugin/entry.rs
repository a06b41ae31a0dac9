//! What mission.tmux says when it has no binary. `peers::install` has it build one.

use std::fs;

use crate::sandbox::{Sandbox, Terminal, project, quote};

fn without_a_binary(sb: &Sandbox) -> Terminal<'_> {
    fs::remove_file(sb.bin.join("mission")).unwrap();
    let plugin = sb.executable(sb.root.join("my plugins/mission.tmux"), &sb.read(project("mission.tmux")));
    sb.write(sb.home.join(".tmux.conf"), format!("run-shell \"{}\"\n", quote(plugin)));
    sb.attach("work")
}

#[test]
fn a_build_runs_in_the_background_and_its_failure_names_the_log() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.stand_in("cargo", &format!("{gate}; echo no linker; exit 1"));
    let terminal = without_a_binary(&sb);
    terminal.shows("mission: building in the background");
    gate.open();
    terminal.shows("my plugins/build.log");
    assert_eq!(sb.read(sb.root.join("my plugins/build.log")), "no linker\n");
}
