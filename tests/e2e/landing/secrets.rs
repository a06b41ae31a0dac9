//! No secret leaves, and none is stored or printed.

use super::{COMMIT, sandbox};

const TOKEN: &str = "made-up-7f3a9c1e5b2d4086";

#[test]
fn a_secret_in_any_commit_or_message_holds_even_a_script_and_is_never_printed() {
    let mut sb = sandbox();
    sb.set_env("PAYMENTS_API_KEY", TOKEN);
    sb.commit_files(&[(".gitignore", ".env\n"), ("app", "old\n")]);
    sb.write(".env", "PORT=80\r\nDATABASE_URL=\"postgres://app:hunter2-db@localhost/app\"\r\n");
    let key = "printf -- '-----BEGIN %s KEY-----\\nMIIEvQIBADANBgkqhkiG9w0B\\n' PRIVATE";
    let cases = [
        ("variable", "echo $PAYMENTS_API_KEY >> app".to_owned(), "app adds the secret in PAYMENTS_API_KEY"),
        ("copied", "grep URL .env >> app".to_owned(), "the secret in DATABASE_URL"),
        ("name", "touch $PAYMENTS_API_KEY.txt".to_owned(), "whose name has"),
        ("key", format!("{key} >> app"), "a private key"),
        (
            "history",
            format!("echo $PAYMENTS_API_KEY >> app; {COMMIT}; echo new > app"),
            "stay in the history",
        ),
        (
            "message",
            "touch m; git add m; git commit -qm \"Use $PAYMENTS_API_KEY\"".to_owned(),
            "the message of",
        ),
    ];
    for (name, script, words) in cases {
        sb.mission(["launch", name, &script, "--copy", ".env"]).ok();
        sb.await_state(name, "completed");
        let said = sb.held_for(name, "suspect_file");
        assert!(said.contains(words), "{said}");
        for verb in ["status", "diff", "review", "merge"] {
            let printed = sb.mission([verb, name]).text();
            assert!(!printed.contains(TOKEN) && !printed.contains("hunter2-db"), "{printed}");
        }
    }
    // `merge` squashes, so it has taken the job whose secret is only in an earlier commit.
    assert_eq!(sb.read("app"), "new\n");
    assert!(!sb.git(["log", "--patch", "main"]).contains(TOKEN));
    sb.mission(["launch", "port", "grep PORT .env >> app", "--copy", ".env"]).ok();
    sb.await_state("port", "completed");
    sb.land(&["port"], 0);
}

#[test]
fn reports_messages_and_logs_that_we_write_leave_the_value_out() {
    let mut sb = sandbox();
    sb.set_env("PAYMENTS_API_KEY", TOKEN);
    sb.config("testCommand: 'echo using $PAYMENTS_API_KEY'");
    sb.completed("a", "touch a; mission report completed \"Checked with $PAYMENTS_API_KEY\"");
    sb.land(&["a"], 0);
    let texts = [sb.git(["log", "main"]), sb.job("a").to_string(), sb.mission(["train", "log", "a"]).ok()];
    for (text, words) in texts.iter().zip(["Checked with [secret]", "Checked with [secret]", "using ***"]) {
        assert!(text.contains(words) && !text.contains(TOKEN), "{text}");
    }
}
