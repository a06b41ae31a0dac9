//! Other people's clients: the MCP SDK, and the examples of docs/api.md exactly as they are written.

use crate::{
    sandbox::{Fields, Sandbox, eventually_shows, peers, project, quote},
    workflow::examples,
};

/// The shell examples of the API's page that hold these words, after the one that finds the socket.
fn api_script(words: &str) -> String {
    let blocks = examples("docs/api.md", "sh");
    let wanted = blocks.iter().find(|block| block.contains(words)).expect(words);
    format!("{}{wanted}", blocks[0])
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_official_python_mcp_sdk_lists_the_tools_and_lands_a_job() {
    let sb = Sandbox::new();
    sb.config("testCommand: test -e README.md\n");
    let seen =
        sb.run(peers().join("venv/bin/python"), [project("tests/peers/mcp_client.py")]).exits(0).json();

    let documented = sb.read(project("docs/mcp.md")).matches("\n| `mc_").count();
    assert_eq!(seen.list("tools").len(), documented);
    assert_eq!(seen["wait"]["json"]["outcome"], "completed");
    assert!(seen["land"].text("text").starts_with("Landed."), "{seen:#}");
    assert!(sb.exists("made"));
    assert_eq!(seen["missing"]["error"], true);
    assert_eq!(seen["missing"]["json"]["error"]["reason"], "JOB_NOT_FOUND");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_python_client_generated_from_the_protos_runs_a_plan_to_completion() {
    let mut sb = Sandbox::new();
    sb.set_env("MISSION_SRC", project(""));
    sb.stand_in("python3", &format!("exec {} \"$@\"", quote(peers().join("venv/bin/python"))));
    sb.write("plan.py", &examples("docs/api.md", "python")[0]);

    let said = sb.sh(&format!("{}python3 plan.py", api_script("protoc")));

    let branch = said.lines().last().and_then(|line| line.strip_prefix("completed ")).expect(&said);
    assert_eq!(sb.git(["show", &format!("{branch}:greeting")]), "hello\nworld");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn grpcurl_launches_a_job_and_streams_its_events_by_reflection_alone() {
    let sb = Sandbox::new();
    sb.use_program("grpcurl", peers().join("bin/grpcurl"));
    let session = sb.call("sh").args(["-ec", &api_script("grpcurl")]).spawn();
    let shows = |words| eventually_shows(words, || session.stdout() + &session.stderr());

    let said = shows(r#""value": "completed""#);
    assert!(said.contains("mission.v1.PlanService") && said.contains(r#""branch": "mc/hello""#), "{said}");
    assert_eq!(sb.read(sb.worktree("hello").join("hello.txt")), "hello\n");
    sb.mission(["cleanup", "hello"]).ok();
    shows("job.removed");

    let request = serde_json::json!({"dir": sb.repo, "name": "hello"}).to_string();
    let socket = format!("unix://{}", sb.socket().display());
    let refused = sb.run("grpcurl", ["-plaintext", "-d", &request, &socket, "mission.v1.JobService/GetJob"]);
    refused.says(r#""reason": "JOB_NOT_FOUND""#);
}
