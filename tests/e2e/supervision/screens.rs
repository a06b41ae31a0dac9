//! Screen rules, progress sequences, `explain` and `capture`, on real terminals.

use serde_json::Value;

use super::scripted::{Puppet, sandbox};
use crate::sandbox::{Fields, Sandbox, eventually};

const IDLE_TITLE: &str = "\x1b]0;task - grok\x07";

fn grok(sb: &Sandbox) -> Puppet<'_> {
    sb.stand_in("grok", "exec puppet");
    let grok = Puppet::launch_as(sb, "a", "grok");
    grok.print(&format!("{IDLE_TITLE}⣿⣿⠋ splash\r\n"));
    assert_eq!(grok.becomes("idle")["attention"], "none");
    grok
}

fn explain(sb: &Sandbox) -> Value {
    sb.json(["explain", "a"])
}

#[test]
fn progress_starts_and_ends_a_turn_and_its_evidence_lasts_as_long_as_its_process() {
    let sb = sandbox();
    let grok = grok(&sb);
    grok.print("\x1b]9;4;");
    grok.print("1;-1\x1b\\");
    grok.becomes("working");
    let why = explain(&sb);
    assert_eq!([&why["winner"], &why["progress"], &why["title"]], ["progress", "4;1;-1", "task - grok"]);
    let matched = why.list("rules").iter().filter(|rule| rule["matched"] == true).map(|rule| rule.text("id"));
    assert_eq!((matched.collect::<Vec<_>>(), why.list("rules").len()), (vec!["progress", "title-idle"], 4));

    grok.print("\x1b]9;4;9;x\x07");
    grok.draw("still at it");
    assert_eq!([&explain(&sb)["progress"], &grok.now()["attention"]], ["4;1;-1", "none"]);
    grok.print("\x1b]9;4;0\x07");
    grok.becomes("done");

    grok.print("\x1b]9;4;1;-1\x07");
    grok.becomes("working");
    sb.kill_daemon();
    assert_eq!([&explain(&sb)["progress"], &explain(&sb)["activity"]], ["4;1;-1", "working"]);
    sb.mission(["kill", "a"]).ok();
    assert_eq!([&explain(&sb)["progress"], &explain(&sb)["winner"]], ["", ""]);
    sb.mission(["resume", "a"]).ok();
    assert_eq!([&explain(&sb)["progress"], &explain(&sb)["activity"]], ["", "unknown"]);
}

#[test]
fn hooks_overrule_the_screen_except_for_a_dialog() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Start", "Prompt", "Stop"]);
    puppet.draw("Busy");
    let why = explain(&sb);
    assert_eq!([&why["winner"], &why["activity"], &why["lastHook"]], ["busy", "done", "Stop"]);
    assert_eq!(why["overruledByHooks"], true);
    puppet.draw("Proceed?");
    puppet.becomes("blocked");
    puppet.hooks(["Prompt", "Stop"]);
    assert_eq!(
        (&explain(&sb)["activity"], &explain(&sb)["overruledByHooks"]),
        (&"blocked".into(), &false.into())
    );
}

#[test]
fn capture_gives_what_changed_after_its_cursor_or_says_that_lines_are_gone() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.print("\x1b[?1049h\x1b[Hheader\r\n10%\r\nfooter");
    sb.await_output("a", "footer");
    let cursor = sb.json(["capture", "a"]).text("nextSeq").to_owned();
    puppet.print("\x1b[2;1H\x1b[K\x1b[32m99%\x1b[m");
    sb.await_output("a", "99%");
    assert_eq!(sb.json(["capture", "a"])["text"], "header\n99%\nfooter\n");
    sb.kill_daemon();
    let news = sb.json(["capture", "a", "--after", &cursor]);
    assert_eq!((news.text("text"), &news["dropped"]), ("99%\n", &false.into()));
    assert_eq!(sb.json(["capture", "a", "--after", news.text("nextSeq")])["text"], "");

    let puppet = Puppet::launch(&sb, "b");
    puppet.draw("first");
    let cursor = sb.json(["capture", "b"]).text("nextSeq").to_owned();
    puppet.print(&(1..=6000).map(|number| format!("line {number}\r\n")).collect::<String>());
    sb.await_output("b", "line 6000");
    let late = sb.json(["capture", "b", "--after", &cursor, "--lines", "2"]);
    assert_eq!(late["text"], "line 5999\nline 6000\n");
    assert_eq!([&late["dropped"], &late["truncated"]], [true, true]);
    sb.mission(["kill", "b"]).ok();
    sb.mission(["resume", "b"]).ok();
    assert_eq!(sb.json(["capture", "b", "--after", late.text("nextSeq")])["dropped"], true);
}

#[test]
fn the_screen_follows_the_size_of_the_pane() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    sb.tmux(["resize-window", "-t", puppet.job.text("paneId"), "-x", "30", "-y", "10"]);
    eventually("the last column is the thirtieth", || {
        puppet.print("\x1b[2J\x1b[1;999HX");
        sb.json(["capture", "a"]).text("text").ends_with(&format!("{:>30}\n", "X"))
            && sb.json(["capture", "a"]).text("text").len() == 31
    });
}
