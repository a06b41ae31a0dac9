//! A sandbox in which one real agent talks to the mock model.
//!
//! The daemon and the tmux server start in the mock's network namespace, so every agent does too.

use std::{collections::BTreeMap, fs, ops::Deref, path::PathBuf, thread, time::Duration};

use serde_json::Value;

use crate::sandbox::{Fields, Running, Sandbox, eventually_shows, peers, project, quote};

pub struct Bench {
    pub agent: &'static str,
    sb: Sandbox,
    _mock: Running,
    /// The agents are heavy, so tests take turns, also across processes.
    _turn: fs::File,
}

impl Deref for Bench {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sb
    }
}

impl Bench {
    pub fn new(agent: &'static str, trusted: bool) -> Self {
        Self::with_agents(&[agent], trusted)
    }

    /// From now on the model follows this script, whatever it is told. See `mock_queue.py`.
    pub fn queue(&self, markers: &str) {
        self.write(self.root.join("model.log.queue"), markers);
    }

    /// The first is the default agent.
    pub fn with_agents(agents: &[&'static str], trusted: bool) -> Self {
        let agent = agents[0];
        let turn = fs::File::open(project("tests/peers/mock_model.py")).unwrap();
        turn.lock().unwrap();
        let mut sb = Sandbox::new();
        sb.use_program("node", which::which("node").unwrap());
        for agent in agents {
            sb.use_program(agent, peers().join("agents/bin").join(agent));
            let set_up = sb.call(project("tests/peers/agent-home")).args([*agent]).args([&sb.home]);
            for line in set_up.args(trusted.then_some(&sb.repo)).run().ok().lines() {
                let (key, value) = line.split_once('=').unwrap();
                sb.set_env(key, value);
            }
        }
        if agents.contains(&"codex") {
            // The sandbox is in /tmp, all of which Codex would otherwise let its commands write.
            sb.sh(
                "printf '\\n[sandbox_workspace_write]\\nexclude_slash_tmp = true\\n' >> ~/.codex/config.toml",
            );
        }
        sb.user_config(&format!("{{agent: {agent}, testCommand: 'true'}}"));
        let script = format!(
            "tmux new-session -d -s person -x 120 -y 40 && mission daemon start && exec python3 {} {}",
            quote(project("tests/peers/mock_model.py")),
            quote(sb.root.join("model.log")),
        );
        let mock = sb.call(project("tests/peers/isolated")).args(["sh", "-c", &script]).spawn();
        eventually_shows("ready\n", || mock.stdout() + &mock.stderr());
        if agent == "gemini" {
            sb.mission(["integrate", agent]).ok();
        }
        Self { agent, sb, _mock: mock, _turn: turn }
    }

    /// Launches a job, and does what a person does once on a new machine.
    pub fn start(&self, name: &str, args: &[&str]) {
        self.mission(["launch", name].iter().chain(args)).ok();
        if self.agent == "codex" {
            self.await_dialog(name, "review mission's hooks");
            self.trust_hooks(self.job(name).text("paneId"));
        }
    }

    pub fn trust_hooks(&self, pane: &str) {
        self.press_until(pane, "Hooks need review", "2", "› 2. Trust all");
        self.tmux(["send-keys", "-t", pane, "Enter"]);
    }

    /// Claude Code guards this dialog against type-ahead by the clock, and shows no sign of it: a quick
    /// Enter goes back to "No", or is taken for it. So this goes at a person's pace.
    pub fn trust_repository(&self, pane: &str) {
        let pause = || thread::sleep(Duration::from_secs(1));
        eventually_shows("Trust this", || self.screen(pane));
        pause();
        self.press_until(pane, "Trust this", "End", "❯ Yes");
        pause();
        self.tmux(["send-keys", "-t", pane, "Enter"]);
    }

    /// Dialogs ignore keys in their first moments, so this presses the key until it has had its effect.
    /// It must be one that does no more when pressed twice.
    fn press_until(&self, pane: &str, dialog: &str, key: &str, effect: &str) {
        eventually_shows(dialog, || self.screen(pane));
        eventually_shows(effect, || {
            let screen = self.screen(pane);
            if !screen.contains(effect) {
                self.tmux(["send-keys", "-t", pane, key]);
            }
            screen
        });
    }

    pub fn screen(&self, pane: &str) -> String {
        self.tmux(["capture-pane", "-p", "-t", pane])
    }

    #[track_caller]
    pub fn await_dialog(&self, name: &str, words: &str) -> Value {
        eventually_shows(words, || self.job(name).text("attentionReason").to_owned());
        let job = self.job(name);
        assert_eq!(job["activity"], "blocked");
        job
    }

    /// Every request that the model has had.
    pub fn requests(&self) -> Vec<Value> {
        let log = self.read(self.root.join("model.log"));
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The files of the user's agent config that name us.
    pub fn our_config(&self) -> BTreeMap<PathBuf, usize> {
        let configs = [
            ".claude.json",
            ".claude/settings.json",
            ".codex/config.toml",
            ".codex/hooks.json",
            ".config/opencode/opencode.json",
            ".config/opencode/plugins/mission.js",
            ".gemini/settings.json",
        ];
        let mentions = |path: PathBuf| {
            let text = self.read_or_empty(&path);
            (
                path,
                ["/mission\"", "MISSION_BIN", "mission hook"]
                    .iter()
                    .map(|word| text.matches(word).count())
                    .sum(),
            )
        };
        configs.into_iter().map(|name| mentions(self.home.join(name))).collect()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for pane in self.run("tmux", ["list-panes", "-a", "-F", "#{pane_id}"]).stdout.lines() {
                let screen = self.run("tmux", ["capture-pane", "-p", "-t", pane]).stdout;
                let lines: Vec<_> = screen.lines().filter(|line| !line.trim().is_empty()).collect();
                eprintln!("--- pane {pane}\n{}", lines.join("\n"));
            }
            eprintln!("--- events\n{}", self.mission(["events"]).text());
        }
    }
}
