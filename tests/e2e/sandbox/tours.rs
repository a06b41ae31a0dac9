//! Checks that many tests repeat, each in different surroundings.

use std::path::PathBuf;

use super::{Fields, Referee, Sandbox, eventually};

impl Sandbox {
    /// No job, and no branch, worktree or session of one.
    #[track_caller]
    pub fn assert_nothing_created(&self) {
        assert!(self.jobs().is_empty());
        assert_eq!(self.git(["for-each-ref", "refs/heads/mc/"]), "");
        assert_eq!(self.worktree_count(), 1);
        assert_eq!(self.tmux_sessions(), [""; 0]);
        let folders = self.state.join("worktrees").read_dir().into_iter().flatten();
        let left: Vec<_> = folders.flat_map(|repo| repo.unwrap().path().read_dir().unwrap()).collect();
        assert!(left.is_empty(), "{left:?}");
    }

    /// Takes a job through its diff, the trash and the train onto `main`, and cleans it up.
    pub fn whole_life(&self, referee: &Referee) {
        self.mission([
            "launch",
            "api",
            "echo work > café; echo more >> README.md",
            "--touch",
            "{café,README.md}",
        ])
        .ok();
        self.await_state("api", "completed");
        let diff = self.json(["diff", "api"]);
        assert!(diff["filesChanged"] == 2 && diff.text("diff").contains("\n+work\n"), "{diff}");

        self.mission(["cleanup", "api", "--delete-branch"]).ok();
        let worktree = PathBuf::from(self.json(["restore", "api"])["job"].text("worktree"));
        assert_eq!(self.read(worktree.join("café")), "work\n");

        self.land(&["api"], 0);
        assert_eq!(self.read("café"), "work\n");
        assert_eq!(self.git(["status", "--porcelain", "--no-branch", "-unormal"]), "");
        referee.approves(self, "main");

        self.mission(["cleanup", "--merged", "--delete-branch"]).ok();
        eventually("the slots go", || self.worktree_count() == 1);
    }

    /// Jobs in both placements start in their worktrees, give their status and output, and go.
    pub fn panes_behave(&self) {
        self.tmux(["new-session", "-d", "-s", "own", "sleep 1000", ";", "set", "destroy-unattached", "off"]);
        let own = self.tmux(["list-panes", "-t", "=own", "-F", "#{pane_id}"]);
        let before = self.tmux(["list-panes", "-a", "-F", "#{pane_id}"]);
        for placement in ["session", "window"] {
            for (name, script) in
                [("quick", "seq 100; cat README.md; exit 3"), ("slow", "echo up; sleep 1000")]
            {
                let launch = self.mission_call(["launch", name, script, "--placement", placement]);
                launch.env("TMUX", self.tmux_variable()).env("TMUX_PANE", &own).run().ok();
            }
            assert_eq!(self.await_state("quick", "failed")["exitCode"], 3);
            self.mission(["capture", "quick"]).says("\n50\n").says("100\nhello");
            self.await_output("slow", "up");
            assert_eq!(self.json(["kill", "slow"])["job"]["state"], "stopped");
            self.mission(["cleanup", "--all"]).ok();
            assert_eq!(self.tmux(["list-panes", "-a", "-F", "#{pane_id}"]), before);
        }
    }
}
