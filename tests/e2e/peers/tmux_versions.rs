//! The plugin's scenarios on the oldest tmux that we support and on the newest.

use crate::sandbox::{Sandbox, peers};

fn with_tmux(folder: &str) -> Sandbox {
    let sb = Sandbox::new();
    sb.use_program("tmux", peers().join(folder).join("bin/tmux"));
    sb
}

mod oldest {
    crate::plugin::scenarios!(
        [#[ignore = "needs scripts/test --peers"]]
        super::with_tmux("tmux-3.2a")
    );
}

mod newest {
    crate::plugin::scenarios!(
        [#[ignore = "needs scripts/test --peers"]]
        super::with_tmux("tmux-newest")
    );
}
