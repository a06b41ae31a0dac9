//! The suite never touches the developer's own tmux, and leaves nothing running.

use crate::sandbox::{Sandbox, eventually, is_alive};

#[test]
fn a_sandbox_ends_its_own_processes_and_no_others() {
    let (bystander, sb) = (Sandbox::new(), Sandbox::new());
    let person = bystander.attach("work");
    let gate = sb.gate();
    let pane = sb.tmux(["new-session", "-dP", "-F", "#{pane_pid}", &format!("trap '' HUP; {gate}")]);
    gate.reached();
    assert_eq!(sb.tmux(["display-message", "-p", "#{socket_path}"]), sb.tmux_socket().to_str().unwrap());
    let root = sb.root.clone();

    drop(sb);

    eventually("the pane's process ends", || !is_alive(pane.parse().unwrap()));
    assert!(!root.exists());
    person.type_text("echo $((6 * 7))!");
    person.keys(["Enter"]);
    person.shows("42!");
    assert_eq!(person.client("#{session_name}").unwrap(), "work");
}
