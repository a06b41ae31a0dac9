//! The plugin's scenarios on the oldest tmux that we support and on the newest.

use crate::sandbox::{Sandbox, peers};

fn with_tmux(folder: &str) -> Sandbox {
    let sb = Sandbox::new();
    sb.use_program("tmux", peers().join(folder).join("bin/tmux"));
    sb
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_client_that_is_older_than_its_server_is_named_as_the_cause() {
    let sb = with_tmux("tmux-newest");
    sb.tmux(["new-session", "-d", "-s", "person"]);
    sb.use_program("tmux", peers().join("tmux-3.2a/bin/tmux"));
    let refused = sb.mission(["launch", "api", "true"]);
    sb.use_program("tmux", peers().join("tmux-newest/bin/tmux"));
    refused.exits(1).says("probably another version");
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
