//! The dashboard's review view, in a real terminal of 80 by 24.

use super::{DROPS_A_TEST, project};

#[test]
fn a_person_reads_comments_asks_for_changes_sees_what_is_new_and_approves() {
    let sb = project("review: {hold: all}");
    sb.commit("long.py", &(1..=90).map(|number| format!("value_{number} = {number}\n")).collect::<String>());
    let first =
        format!("{DROPS_A_TEST}; sed -i 's/= 5$/= \"five\"/; s/= 80$/= eighty/' long.py; seq 40 > a.txt");
    let again = "cp $MISSION_FEEDBACK ~/heard; echo second round > news.txt";
    sb.completed("api", &format!("if [ -z \"$MISSION_FEEDBACK\" ]; then {first}; else {again}; fi; mission report completed 'All done'"));
    let dash = sb.terminal("mission dash", 80, 24);
    dash.shows("tests_weakened");
    dash.keys(["v"]);
    let top = dash.shows("3 files changed");
    for words in
        ["Task", "All done", "! tests_weakened: tests/test_vat.py", "A a.txt +40 -0", "M long.py +2 -2"]
    {
        assert!(top.contains(words), "no {words} in\n{top}");
    }

    dash.keys(["]", "]"]);
    dash.shows("2/3 long.py");
    let coloured = dash.tmux(["capture-pane", "-p", "-e"]);
    assert!(coloured.contains("m\"five\""), "{coloured}");
    dash.keys(["}", "}"]);
    dash.shows("▌@@ -77,7 +77,7 @@");
    dash.keys(["g", "/", "eighty", "Enter"]);
    dash.shows("/= eighty/");
    dash.keys(["n"]);
    dash.shows("▌   80 +value_80 = eighty");
    dash.keys(["c"]);
    dash.shows("Comment on long.py:80");
    dash.keys(["Not defined", "Enter"]);
    let page = dash.shows("┃ Not defined");
    assert!(page.contains("▌   80 +value_80"), "{page}");

    dash.keys(["R"]);
    dash.shows("Send 1 comment to api");
    dash.keys(["Enter"]);
    dash.shows("Sent the review to api");
    sb.await_state("api", "completed");
    assert!(sb.read(sb.home.join("heard")).contains("long.py:80\n    value_80 = eighty\nNot defined"));

    dash.keys(["v"]);
    dash.shows("i shows what is new");
    dash.keys(["i"]);
    dash.shows("1 file changed since you last looked");
    dash.keys(["f", "Enter"]);
    dash.shows("+second round");
    dash.keys(["a"]);
    dash.shows("Commit: ");
    dash.keys(["y"]);
    sb.await_state("api", "merged");
}
