//! A lead's whole loop over three workers, with a daemon that dies in the middle of it.

use super::scripted::sandbox;
use crate::sandbox::Fields;

#[test]
fn three_workers_are_started_followed_up_read_and_finished_across_a_restart() {
    let sb = sandbox();
    let (start, finish) = (sb.gate(), sb.gate());
    let report = |name| format!("echo {name} > {name}.txt; mission report completed 'wrote {name}'");
    sb.launch("a", &format!("$ {start}; {}", report("a")));
    sb.launch("b", &format!("$ {start}; {finish}; {}", report("b")));
    sb.launch("c", &format!("$ {start}; echo which file?"));
    sb.mission(["wait", "a", "b", "c", "--until", "working"]).ok();
    start.open();

    let asked = sb.mission(["--json", "wait", "c"]).exits(3).json();
    assert_eq!(asked["outcome"], "input_required");
    assert_eq!((asked["job"].text("state"), asked["job"].text("lastMessage")), ("running", "which file?"));
    sb.await_output("c", "said: which file?");
    let cursor = sb.json(["capture", "c"]).text("nextSeq").to_owned();
    sb.mission(["send", "c", &format!("$ {}; echo wrote it", report("c"))]).ok();
    sb.mission(["wait", "a", "c"]).ok();
    sb.await_output("c", "said: wrote it");
    let news = sb.json(["capture", "c", "--after", &cursor]);
    assert!(news.text("text").contains("said: wrote it") && !news.text("text").contains("which file?"));

    finish.reached();
    let pane = sb.job("b")["paneId"].clone();
    sb.kill_daemon();
    let adopted = sb.job("b");
    assert_eq!((adopted.text("state"), adopted.text("activity")), ("running", "working"));
    assert_eq!(adopted["paneId"], pane);
    assert_eq!(sb.job("a")["report"]["message"], "wrote a");
    finish.open();
    sb.mission(["wait", "a", "b", "c"]).ok();

    let diff = sb.mission(["diff", "a"]).ok();
    assert!(diff.contains("+a") && !diff.contains("b.txt"), "{diff}");
    sb.mission(["wait", "a", "b", "c", "--until", "done"]).ok();
    sb.mission(["merge", "a"]).ok();
    sb.mission(["land", "b", "--wait"]).ok();
    let discarded = sb.worktree("c");
    sb.mission(["cleanup", "c", "--delete-branch"]).ok();
    assert_eq!(sb.git(["ls-tree", "--name-only", "main"]), "README.md\na.txt\nb.txt");
    assert!(!discarded.exists() && sb.worktree("a").exists());
}
