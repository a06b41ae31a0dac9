//! Runs a program to a deadline, and judges what it said.

use std::{
    ffi::OsStr,
    fs::File,
    io::{Seek, Write},
    os::unix::{fs::FileExt, process::ExitStatusExt},
    path::Path,
    process::{Child, Command, Stdio},
};

use serde_json::Value;

use super::{Args, wait::poll};

#[must_use]
pub struct Call(Command);

impl Call {
    pub(super) fn new(mut command: Command) -> Self {
        command.stdin(Stdio::null());
        Self(command)
    }

    pub fn args(mut self, args: impl Args) -> Self {
        self.0.args(args);
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        let dir = self.0.get_current_dir().unwrap().join(dir);
        self.0.current_dir(dir);
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(key, value);
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.0.stdin(file);
        self
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().finish()
    }

    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let words = [self.0.get_program()].into_iter().chain(self.0.get_args());
        let line = words.map(|word| format!("{:.200}", word.to_string_lossy())).collect::<Vec<_>>().join(" ");
        // Files, not pipes: they never fill up, and can be read while the program runs.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        self.0.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        Running { child: self.0.spawn().expect(&line), line, stdout, stderr }
    }
}

/// A program in the background. Dropping it kills it.
#[must_use]
pub struct Running {
    child: Child,
    line: String,
    stdout: File,
    stderr: File,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        contents(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        contents(&self.stderr)
    }

    #[track_caller]
    pub fn finish(mut self) -> Output {
        let Some(status) = poll(|| self.child.try_wait().unwrap()) else {
            panic!("`{}` did not end\n{}{}", self.line, self.stdout(), self.stderr());
        };
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        Output { line: self.line.clone(), code, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[derive(Debug)]
#[must_use]
pub struct Output {
    line: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "exit status of `{}`\n{}", self.line, self.text());
        self
    }

    /// Expects success, and gives the output without its last newline.
    #[track_caller]
    pub fn ok(&self) -> String {
        self.exits(0).stdout.trim_end_matches('\n').to_owned()
    }

    /// Expects exit status 1 with this reason, and gives the message.
    #[track_caller]
    pub fn refused(&self, reason: &str) -> String {
        self.exits(1).says(reason).text()
    }

    /// Expects these words on either stream.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "`{}` did not say {words:?}:\n{}", self.line, self.text());
        self
    }

    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// The output as one JSON value, whatever the exit status.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("`{}` printed no JSON ({error}):\n{}", self.line, self.text()),
        }
    }

    /// The messages of a stream.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}
