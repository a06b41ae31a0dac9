//! Holds our `gh` calls, and the stand-in that answers them, to the real program's own help.

use serde_json::json;

use crate::{
    sandbox::peers,
    workflow::{
        github::{GitHub, flag, ready},
        lead::Lead,
    },
};

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_real_gh_knows_every_flag_and_json_field_that_we_use() {
    let mc = Lead::new();
    let github = GitHub::new(&mc.sb);
    mc.committed("job", "a", "a");
    // One that exists already is looked up.
    github.before("create", "touch open");
    mc.ok("mc_pr", json!({"name": "job", "draft": true}));
    mc.ok("mc_prs", json!({"refresh": true}));
    let calls = github.calls();

    for verb in ["list", "create", "view"] {
        let call = calls.iter().find(|call| call[1] == verb).expect(verb);
        // With --help last, gh parses every argument and then stops short of the network.
        let real = mc.sb.call(peers().join("bin/gh")).args(call).args(["--help"]);
        let help = real.env("GH_NO_UPDATE_NOTIFIER", "1").env("GH_TELEMETRY", "0").run().ok();
        for name in call.iter().filter(|word| word.starts_with("--")) {
            assert!(help.contains(&format!(" {name} ")), "gh pr {verb} has no {name}");
        }
        if verb == "create" {
            assert!(help.contains("the URL of the created pull request will be printed"), "{help}");
            continue;
        }
        let known: Vec<_> = help.split_once("JSON FIELDS").unwrap().1.split([',', ' ', '\n']).collect();
        let mut asked: Vec<_> = flag(call, "--json").split(',').collect();
        assert!(asked.iter().all(|field| known.contains(field)), "{asked:?}");
        if verb == "view" {
            let mut given: Vec<_> = ready().as_object().unwrap().keys().cloned().collect();
            asked.sort();
            given.sort();
            assert_eq!(given, asked);
        }
    }
}
