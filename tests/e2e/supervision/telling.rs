//! What mission says unasked: to a person through `notifyCommand`, and to an agent about the radar.

use super::scripted::{Puppet, sandbox};
use crate::sandbox::{Sandbox, eventually_shows};

#[test]
fn the_notify_command_gets_what_needs_a_person_as_text_and_as_an_item_with_its_actions() {
    let sb = Sandbox::new();
    let told = sb.write(sb.home.join("told"), "");
    sb.user_config(
        "agent: shell\nnotifyCommand: cat > ~/item; printf '%s|%s\\n' \"$MISSION_JOB\" \"$1\" >> ~/told",
    );
    sb.launch("api", "mission report blocked 'is $(touch ~/ran) safe?'; sleep 1000");
    eventually_shows("api|Job 'api' is waiting: is $(touch ~/ran) safe?", || sb.read(&told));
    assert!(!sb.home.join("ran").exists());

    sb.launch("a", "exit 3");
    eventually_shows("\na|", || sb.read(&told));
    let item: serde_json::Value = serde_json::from_str(&sb.read(sb.home.join("item"))).unwrap();
    assert_eq!(item, sb.json(["attention"])["items"][0]);
    assert_eq!(item["actions"][0]["command"], "mission resume a");
}

#[test]
fn an_agent_hears_of_a_forecast_once_its_turn_is_over() {
    let sb = sandbox();
    sb.config("radar: {tell: true}");
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Prompt"]);
    sb.write(sb.worktree("a").join("README.md"), "mine\n");
    sb.commit("README.md", "theirs\n");

    sb.await_job("a", "queuedMessages", 1);
    assert_eq!(puppet.typed(), "");
    puppet.hooks(["Stop"]);
    puppet.receives("will conflict with main in README.md");
}
