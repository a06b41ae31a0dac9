//! An MCP client that speaks raw JSON-RPC lines, so that a test can also send wrong ones.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use serde_json::{Value, json};

use crate::sandbox::{DEADLINE, Fields};

pub struct Bridge {
    pub child: Child,
    incoming: Receiver<String>,
    /// Responses that came while another was awaited.
    early: RefCell<HashMap<u64, Value>>,
    last_id: Cell<u64>,
}

impl Bridge {
    /// Runs `mission mcp`, and sends nothing yet.
    pub fn spawn(mut mission: Command) -> Self {
        let mut child = mission.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, incoming, early: RefCell::default(), last_id: Cell::default() }
    }

    pub fn initialize(self, client: &str) -> Self {
        let info = json!({"name": client, "version": "1"});
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
        assert_eq!(self.request("initialize", hello)["result"]["serverInfo"]["name"], "mission");
        self.notify("notifications/initialized", json!({}));
        self
    }

    pub fn write_line(&self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.write_line(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    fn send(&self, method: &str, params: Value) -> u64 {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        self.write_line(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#));
        id
    }

    #[track_caller]
    fn response(&self, id: u64) -> Value {
        let mut early = self.early.borrow_mut();
        while !early.contains_key(&id) {
            let line = self.incoming.recv_timeout(DEADLINE).expect("a response from the bridge");
            let message: Value = serde_json::from_str(&line).expect(&line);
            early.extend(message["id"].as_u64().map(|id| (id, message)));
        }
        early.remove(&id).unwrap()
    }

    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        self.response(self.send(method, params))
    }

    /// Starts a call, and gives the id for `finish`.
    pub fn begin(&self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn finish(&self, id: u64) -> Answer {
        let mut result = self.response(id)["result"].take();
        let text = result["content"][0].text("text").to_owned();
        Answer { text, is_error: result["isError"] == true, json: result["structuredContent"].take() }
    }

    #[track_caller]
    pub fn ok(&self, tool: &str, arguments: Value) -> Answer {
        self.finish(self.begin(tool, arguments)).ok()
    }

    #[track_caller]
    pub fn refused(&self, tool: &str, arguments: Value, reason: &str) -> Answer {
        let answer = self.finish(self.begin(tool, arguments));
        assert!(answer.is_error, "{tool} was not refused:\n{}", answer.text);
        answer.says(&format!("Error ({reason})"))
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub struct Answer {
    pub text: String,
    pub json: Value,
    is_error: bool,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(!self.is_error, "{}", self.text);
        self
    }

    /// Expects these words, in any letter case.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.to_lowercase().contains(&words.to_lowercase()), "no {words:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn omits(self, words: &str) -> Self {
        assert!(!self.text.contains(words), "{words:?} is in:\n{}", self.text);
        self
    }
}
