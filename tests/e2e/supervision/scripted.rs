//! Two scripted agents. `talker` takes turns by itself. `puppet` only records and acknowledges keys,
//! while the test fires its hooks and draws its screen.

use std::{fs, io::Write};

use serde_json::{Value, json};

use crate::sandbox::{Call, Fields, Sandbox, eventually, eventually_shows};

const CONFIG: &str = r#"
agent: talker
testCommand: "true"
agents:
  talker:
    command: [talker]
    promptArgs: ["--", "{prompt}"]
    modelArgs: [--model, "{model}"]
    autoArgs: [--yes]
    resumeArgs: [--resume, "{session}"]
    interactive: true
    hooks:
      {Start: start, Prompt: prompt, Tool: work, PermissionRequest: permission, Ask: question, Stop: stop, Fail: error,
       Limit: limit}
  puppet:
    extends: talker
    command: [puppet]
    allowKeys: [y]
    denyKeys: [n]
    interruptKeys: [i]
    waitingWhen: ^Waiting
    rules:
      - {id: dialog, state: blocked, priority: 2, match: ['^Proceed'], always: [Always]}
      - {id: trust, state: blocked, dialog: trust, priority: 2, match: ['^Trust'], advice: Answer it yourself.}
      - {id: busy, state: working, priority: 1, match: ['^Busy']}
      - {id: ready, state: idle, match: ['^Ready']}
  second: {extends: talker, brief: true}
  hooked: {extends: puppet, answersByHook: true}
"#;

/// A message that starts with `$ ` is run, and its output is the turn's last message. Any other runs
/// the script `~/JOB.next`, if there is one.
const TALKER: &str = r#"
echo "$*" >> "$HOME/$MISSION_JOB.args"
session=session-$$
while [ $# -gt 0 ]; do
  case $1 in --resume) session=$2 ;; --) first=$2; break ;; esac
  shift
done
hook() {
  printf '{"hook_event_name":"%s","session_id":"%s","last_assistant_message":"%s"}' "$1" "$session" "$2" | mission hook
}
turn() {
  printf '%s\n' "$1" >> "$HOME/$MISSION_JOB.heard"
  hook Prompt
  case $1 in '$ '*) said=$(eval "${1#??}" < /dev/null | tail -n 1 | tr -d '"\\') ;; *) said=$(sh "$HOME/$MISSION_JOB.next" 2> /dev/null < /dev/null > /dev/null; echo heard) ;; esac
  echo "said: $said"
  hook Stop "$said"
}
hook Start
[ -z "$first" ] || turn "$first"
while IFS= read -r line; do
  [ "$line" != quit ] || exit 0
  turn "$line"
done
"#;

/// `tell NAME FIELDS` fires a hook with these fields of JSON.
const TELL: &str = r#"printf '{"hook_event_name":"%s"%s}' "$1" "${2:+,$2}" | mission hook"#;

const PUPPET: &str = r#"
stty raw -echo
printf '\033[?2004h'
while dd bs=65536 count=1 status=none >> "$HOME/$MISSION_JOB.typed"; do printf '.\r\n'; done
"#;

pub fn sandbox() -> Sandbox {
    let sb = Sandbox::new();
    install(&sb);
    sb
}

pub fn install(sb: &Sandbox) {
    sb.user_config(CONFIG);
    sb.stand_in("talker", TALKER);
    sb.stand_in("puppet", PUPPET);
    sb.stand_in("tell", TELL);
}

/// The lines of one of the files in which scripted agents keep their `args` and what they `heard`.
pub fn record(sb: &Sandbox, job: &str, kind: &str) -> Vec<String> {
    let text = sb.read_or_empty(sb.home.join(format!("{job}.{kind}")));
    text.lines().map(str::to_owned).collect()
}

/// Launches a talker with no prompt, and waits until it is idle.
pub fn idle_talker(sb: &Sandbox, name: &str) -> Value {
    sb.launch(name, "");
    sb.await_job(name, "activity", "idle")
}

/// A command run as that job's agent would run it.
pub fn as_job<const N: usize>(sb: &Sandbox, job: &Value, args: [&str; N]) -> Call {
    sb.mission_call(args)
        .dir(job.text("worktree"))
        .env("MISSION_JOB", job.text("name"))
        .env("MISSION_JOB_ID", job.text("id"))
        .env("MISSION_SOCKET", sb.socket())
}

/// A message as it arrives at a puppet.
pub fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~\r")
}

pub struct Puppet<'a> {
    sb: &'a Sandbox,
    pub job: Value,
}

impl<'a> Puppet<'a> {
    pub fn launch(sb: &'a Sandbox, name: &str) -> Self {
        Self::launch_as(sb, name, "puppet")
    }

    pub fn launch_as(sb: &'a Sandbox, name: &str, agent: &str) -> Self {
        let puppet = Self { sb, job: sb.json(["launch", name, "--agent", agent])["job"].take() };
        eventually("the puppet listens", || sb.home.join(format!("{name}.typed")).exists());
        puppet
    }

    pub fn hook_call(&self, payload: Value) -> Call {
        as_job(self.sb, &self.job, ["hook"]).stdin(payload.to_string())
    }

    /// Returns once the daemon has taken them all in.
    pub fn hooks<const N: usize>(&self, names: [&str; N]) {
        for name in names {
            self.hook_call(json!({"hook_event_name": name, "last_assistant_message": "my last word"}))
                .run()
                .ok();
        }
    }

    pub fn session(&self, id: &str) {
        self.hook_call(json!({"hook_event_name": "Start", "session_id": id})).run().ok();
    }

    pub fn permission(&self, command: &str) -> Call {
        let input = json!({"command": command});
        self.hook_call(
            json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": input}),
        )
    }

    /// Each question has the options Red and Blue, and says whether both may be chosen.
    pub fn questions(&self, questions: &[(&str, bool)]) -> Call {
        let options =
            json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]);
        let asked = questions
            .iter()
            .map(|(text, multiple)| json!({"question": text, "options": options, "multiSelect": multiple}));
        let input = json!({"questions": asked.collect::<Vec<_>>()});
        self.hook_call(json!({"hook_event_name": "PermissionRequest", "tool_name": "AskUserQuestion", "tool_input": input}))
    }

    /// Prints on its terminal.
    pub fn print(&self, text: &str) {
        let tty = self.sb.tmux(["display-message", "-p", "-t", self.now().text("paneId"), "#{pane_tty}"]);
        fs::File::options().write(true).open(tty).unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Replaces its screen, and waits until that has been recorded.
    pub fn draw(&self, line: &str) {
        self.print(&format!("\x1b[2J\x1b[H{line}\r\n"));
        self.sb.await_output(self.job.text("name"), line);
    }

    pub fn now(&self) -> Value {
        self.sb.job(self.job.text("name"))
    }

    #[track_caller]
    pub fn becomes(&self, activity: &str) -> Value {
        self.sb.await_job(self.job.text("name"), "activity", activity)
    }

    pub fn typed_so_far(&self) -> String {
        self.sb.read(self.sb.home.join(format!("{}.typed", self.job.text("name")))).replace('¶', "")
    }

    /// All that has been typed at it. A mark is typed last, so that nothing can still be on its way.
    pub fn typed(&self) -> String {
        let path = self.sb.home.join(format!("{}.typed", self.job.text("name")));
        let marks = self.sb.read(&path).matches('¶').count();
        self.sb.tmux(["send-keys", "-t", self.now().text("paneId"), "-l", "¶"]);
        eventually("the mark arrives", || self.sb.read(&path).matches('¶').count() > marks);
        self.typed_so_far()
    }

    #[track_caller]
    pub fn receives(&self, text: &str) {
        eventually_shows(text, || self.typed_so_far());
    }
}
