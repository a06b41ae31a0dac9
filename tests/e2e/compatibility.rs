//! What has been released keeps working: the API, the commands, the tools, the config keys and
//! stored databases.

use std::{collections::BTreeSet, fs};

use prost::Message;
use prost_types::{DescriptorProto, FileDescriptorSet};
use serde_json::{Value, json};

use crate::{
    sandbox::{Fields, Sandbox, project},
    workflow::lead::Lead,
};

/// One line for each thing that a client can depend on.
fn promises() -> BTreeSet<String> {
    fn of_message(scope: &str, message: &DescriptorProto, lines: &mut BTreeSet<String>) {
        let scope = format!("{scope}{}.", message.name());
        for field in &message.field {
            let kind = field.type_name.as_deref().unwrap_or(field.r#type().as_str_name());
            let label = if field.proto3_optional() { "LABEL_PRESENCE" } else { field.label().as_str_name() };
            lines.insert(format!("{scope}{} = {} {label} {kind}", field.name(), field.number()));
        }
        for kind in &message.enum_type {
            lines.extend(
                kind.value
                    .iter()
                    .map(|value| format!("{scope}{}.{} = {}", kind.name(), value.name(), value.number())),
            );
        }
        message.nested_type.iter().for_each(|nested| of_message(&scope, nested, lines));
    }
    let mut lines = BTreeSet::new();
    for file in FileDescriptorSet::decode(mission::proto::DESCRIPTORS)
        .unwrap()
        .file
        .iter()
        .filter(|file| file.package() == "mission.v1")
    {
        file.message_type.iter().for_each(|message| of_message("", message, &mut lines));
        for service in &file.service {
            lines.extend(service.method.iter().map(|rpc| {
                let stream = if rpc.server_streaming() { "stream " } else { "" };
                format!(
                    "{}/{}({}) {stream}{}",
                    service.name(),
                    rpc.name(),
                    rpc.input_type(),
                    rpc.output_type()
                )
            }));
        }
    }
    lines
}

/// Each line in the fixture must still be among those of `now`, and each new one must be recorded.
#[track_caller]
fn only_grows(fixture: &str, now: &BTreeSet<String>) {
    let path = project(fixture);
    let released: BTreeSet<_> = fs::read_to_string(&path).unwrap().lines().map(str::to_owned).collect();
    let broken: Vec<_> = released.difference(now).collect();
    assert!(broken.is_empty(), "these break clients: {broken:#?}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, now.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    assert!(*now == released, "record the additions: UPDATE_DOCS=1 scripts/test compatibility");
}

#[test]
fn the_api_only_grows() {
    only_grows("tests/fixtures/api.txt", &promises());
}

/// A line for the command, each of its arguments, and each word that an argument takes.
fn list_command(path: &str, command: &clap::Command, lines: &mut BTreeSet<String>) {
    lines.insert(path.to_owned());
    for (at, argument) in command.get_positionals().enumerate() {
        lines.insert(format!("{path} ARGUMENT{}", at + 1));
        lines.extend(argument.get_possible_values().iter().map(|word| format!("{path} {}", word.get_name())));
    }
    for option in command.get_arguments() {
        let long = option.get_long().map(|long| format!("{path} --{long}"));
        for flag in long.into_iter().chain(option.get_short().map(|short| format!("{path} -{short}"))) {
            lines.extend(
                option.get_possible_values().iter().map(|word| format!("{flag} {}", word.get_name())),
            );
            lines.insert(flag);
        }
    }
    for inner in command.get_subcommands() {
        list_command(&format!("{path} {}", inner.get_name()), inner, lines);
    }
}

/// A line for each key of a JSON Schema and of the types that it defines.
fn list_keys(owner: &str, schema: &Value, lines: &mut BTreeSet<String>) {
    let entries = |field: &str| schema[field].as_object().into_iter().flatten();
    lines.extend(entries("properties").map(|(key, _)| format!("{owner} {key}")));
    for (name, inner) in entries("$defs") {
        list_keys(&format!("{owner} {name}"), inner, lines);
    }
}

#[test]
fn commands_flags_tools_and_config_keys_only_grow() {
    let mut lines = BTreeSet::new();
    list_command("mission", &mission::cli::command(), &mut lines);
    let lead = Lead::new();
    for tool in lead.request("tools/list", json!({}))["result"].list("tools") {
        let name = format!("tool {}", tool.text("name"));
        list_keys(&name, &tool["inputSchema"], &mut lines);
        lines.insert(name);
    }
    for file in ["config", "plan"] {
        list_keys(file, &lead.sb.mission(["schema", file]).json(), &mut lines);
    }
    only_grows("tests/fixtures/interface.txt", &lines);
}

#[test]
fn a_database_of_format_1_opens_whole() {
    let sb = Sandbox::new();
    let dump = fs::read_to_string(project("tests/fixtures/format-1.sql"))
        .unwrap()
        .replace("@ROOT@", sb.root.to_str().unwrap());
    rusqlite::Connection::open(sb.state.join("mission.db")).unwrap().execute_batch(&dump).unwrap();

    let states: Vec<_> =
        sb.jobs().iter().map(|job| format!("{} {}", job.text("name"), job.text("state"))).collect();
    assert_eq!(states, ["solo completed", "good merged", "red failed", "after waiting_deps"]);
    assert_eq!(sb.job("solo")["report"]["message"], "all done");
    let plan = sb.plan();
    assert_eq!((plan.text("state"), plan["checkpoints"][0].text("failureKind")), ("paused", "test_failure"));
    assert_eq!(sb.job("after")["dependsOn"], json!(["red"]));
    assert_eq!(sb.json(["trash"])["entries"][0]["name"], "binned");
    assert_eq!(sb.verdicts(), ["failed", "passed"]);
    let events = sb.mission(["events", "--after", "0", "--json"]).json_lines();
    assert_eq!(events[0]["coverage"], "complete");
    // The dump's worktrees do not exist, and the daemon may have added events that say so.
    let stored = events[1..].iter().filter(|event| !event.text("message").contains("worktree"));
    assert_eq!(stored.count(), dump.matches("INSERT INTO \"events\"").count());
}
