//! Random sequences of what people and agents do around landings, judged by which lines should be on each branch.
//!
//! Each job writes lines that start with its name. So a landing must leave the branch with that job's present lines,
//! and with everyone else's as they were. `MISSION_SEQUENCES=FROM..TO` chooses the seeds.

use std::collections::BTreeSet;

use super::{COMMIT, sandbox};
use crate::sandbox::{Fields, Sandbox};

const JOBS: [&str; 3] = ["ann", "bob", "cyd"];
const STEPS: usize = 12;

type Lines = BTreeSet<String>;

#[derive(Default)]
struct Job {
    name: &'static str,
    worktree: String,
    /// Its latest commit is its own, and has its latest line.
    can_amend: bool,
    /// It was held, and only a person could say what is right for it now.
    is_held: bool,
    /// The branch that it last landed on, and its lines then.
    landed: Option<(&'static str, Lines)>,
    /// The lines that its agent's own `git merge` has dropped or brought back, which it may want or not.
    unsure: Lines,
}

struct Run {
    sb: Sandbox,
    random: fastrand::Rng,
    jobs: Vec<Job>,
    /// Where main has been since its last rebase.
    tips: Vec<String>,
    written: usize,
    story: Vec<String>,
    landings: usize,
    holds: usize,
}

impl Run {
    fn new(seed: u64) -> Self {
        let sb = sandbox();
        let history = ["merge", "squash", "rebase"][(seed % 3) as usize];
        sb.config(&format!("{{testCommand: '', radar: {{enabled: false}}, train: {{history: {history}}}}}"));
        let slots: String = JOBS.iter().map(|name| format!("slot {name}\n1\n2\n3\n4\n5\n6\n")).collect();
        sb.commit("shared", &slots);
        sb.sh("git branch release && git clone -q . ../origin && git remote add origin ../origin");
        let story = vec![format!("seed {seed}, {history}")];
        let random = fastrand::Rng::with_seed(seed);
        Self { sb, random, jobs: Vec::new(), tips: Vec::new(), written: 0, story, landings: 0, holds: 0 }
    }

    fn lines(&self, revision: &str) -> Vec<String> {
        let listed = self.sb.run("git", ["grep", "-h", ": line", revision]).stdout;
        let mut lines: Vec<_> = listed.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    }

    fn lines_of(&self, name: &str, revision: &str) -> Lines {
        self.lines(revision).into_iter().filter(|line| line.starts_with(name)).collect()
    }

    /// Runs a script that may fail, and then undoes what it has left half done.
    fn shell(&mut self, dir: &str, script: &str) {
        let undo = "git merge --abort; git rebase --abort; git revert --abort; git reset -q --hard";
        let run = |script: &str| {
            self.sb.call("sh").args(["-c", script]).dir(self.sb.repo.join(dir)).run().code == 0
        };
        let done = if run(script) {
            "done"
        } else if run(undo) {
            "undone"
        } else {
            "broken"
        };
        self.story.push(format!("{}: {script} [{done}]", dir.rsplit('/').next().unwrap()));
    }

    fn mission(&mut self, args: &[&str]) -> bool {
        let output = self.sb.mission(args);
        self.story.push(format!("mission {}: {}", args.join(" "), output.text().replace('\n', " | ")));
        output.code == 0
    }

    fn new_line(&mut self, name: &str) -> String {
        self.written += 1;
        let line = format!("{name}: line {}", self.written);
        match self.random.u8(..3) {
            0 => format!("sed -i '/^slot {name}/a {line}' shared"),
            1 => format!("echo '{line}' >> {name}"),
            _ => format!("echo '{line}' > file-{}", self.written),
        }
    }

    fn launch(&mut self) {
        let name = JOBS[self.jobs.len()];
        let parent = self.jobs.last().filter(|_| self.random.u8(..3) == 0);
        let base = parent.map_or("main".to_owned(), |parent| format!("mc/{}", parent.name));
        let script = format!("{} && {COMMIT}", self.new_line(name));
        assert!(self.mission(&["launch", name, &script, "--base", &base]), "{}", self.story.join("\n"));
        self.sb.mission(["wait", name]).ok();
        let worktree = self.sb.worktree(name).display().to_string();
        self.jobs.push(Job { name, worktree, can_amend: true, ..Job::default() });
    }

    fn write(&mut self, at: usize) {
        let (name, dir) = (self.jobs[at].name, self.jobs[at].worktree.clone());
        let own = self.lines_of(name, &format!("mc/{name}"));
        let mut script = self.new_line(name);
        if let Some(old) = self.random.choice(own).filter(|_| self.random.bool()) {
            script = format!("sed -i '/^{old}$/d' * && {script}");
        }
        let amends = self.jobs[at].can_amend && self.random.u8(..3) == 0;
        self.shell(&dir, &format!("{script} && {COMMIT}{}", if amends { " --amend" } else { "" }));
        self.jobs[at].can_amend = true;
    }

    /// Does what may move the branch. If it succeeds, the job's lines there must be `own`.
    fn change_branch(&mut self, name: &str, branch: &str, own: &Lines, args: &[&str]) -> bool {
        let mut expected = self.lines(branch);
        self.tips.push(self.sb.git(["rev-parse", "main"]));
        let is_done = self.mission(args);
        if is_done {
            expected.retain(|line| !line.starts_with(name));
            expected.extend(own.iter().cloned());
            expected.sort();
        }
        let mut found = self.lines(branch);
        let unsure = &self.jobs.iter().find(|job| job.name == name).unwrap().unsure;
        [&mut found, &mut expected].into_iter().for_each(|lines| lines.retain(|line| !unsure.contains(line)));
        assert_eq!(found, expected, "on {branch}, after\n{}", self.story.join("\n"));
        is_done
    }

    fn revert(&mut self, name: &str, branch: &str) {
        self.change_branch(name, branch, &Lines::new(), &["revert", name, "--wait"]);
    }

    fn land(&mut self, at: usize) {
        let name = self.jobs[at].name;
        let branch = if self.random.u8(..4) == 0 { "release" } else { "main" };
        let own = self.lines_of(name, &format!("mc/{name}"));
        let args = match self.random.u8(..4) {
            0 => vec!["merge", name, "--into", branch],
            _ => vec!["land", name, "--into", branch, "--wait"],
        };
        let had_all = self.lines_of(name, branch) == own;
        if self.change_branch(name, branch, &own, &args) {
            self.landings += 1;
            self.jobs[at].landed = Some((branch, &own - &self.jobs[at].unsure));
        } else if !had_all && !self.story.last().unwrap().contains("was reverted") {
            self.holds += 1;
            self.jobs[at].is_held = true;
            self.mission(&["land", name, "--cancel"]);
        }
    }

    fn step(&mut self) {
        if self.jobs.is_empty() || self.jobs.len() < JOBS.len() && self.random.u8(..7) == 0 {
            return self.launch();
        }
        let at = self.random.usize(..self.jobs.len());
        let (name, dir) = (self.jobs[at].name, self.jobs[at].worktree.clone());
        match (self.random.u8(..20), self.jobs[at].landed.as_ref().map(|(branch, _)| *branch)) {
            _ if self.jobs[at].is_held => {}
            (0..4, _) => self.write(at),
            (4, _) => {
                let before = self.lines_of(name, &format!("mc/{name}"));
                self.shell(&dir, "git merge --no-edit main");
                let after = self.lines_of(name, &format!("mc/{name}"));
                self.jobs[at].unsure.extend(&before ^ &after);
                self.jobs[at].can_amend = false;
            }
            (5, _) => {
                self.mission(&["sync", name]);
                self.jobs[at].can_amend = false;
            }
            (6..8, Some(branch)) => self.revert(name, branch),
            (8, Some(_)) if let Some(tip) = self.tips.last().cloned() => {
                self.shell(".", &format!("git revert --no-edit -m 1 $(git rev-list --first-parent {tip}..)"))
            }
            (9..11, Some(_)) if let Some(tip) = self.tips.pop() => {
                self.shell(".", &format!("git reset --hard {tip}"))
            }
            (11..13, Some(_)) => {
                self.written += 1;
                let number = self.written;
                self.shell("../origin", &format!("echo 'other: line {number}' > other-{number} && {COMMIT}"));
                self.shell(".", "git pull --rebase origin main");
                self.tips.clear();
            }
            (13..16, Some(_)) => {
                self.write(at);
                self.land(at);
            }
            _ => self.land(at),
        }
    }

    /// A job is called merged only while the branch has what it landed.
    fn check_states(&self) {
        for listed in
            self.sb.jobs().iter().filter(|job| job["state"] == "merged" && job.text("revertedBy").is_empty())
        {
            let job = self.jobs.iter().find(|job| listed["name"] == job.name);
            if let Some(Job { name, landed: Some((branch, lines)), .. }) = job {
                let there = self.lines_of(name, branch);
                assert!(lines.is_subset(&there), "{name} is called merged after\n{}", self.story.join("\n"));
            }
        }
    }
}

#[test]
fn each_branch_has_the_lines_that_it_should_after_any_sequence() {
    let seeds = std::env::var("MISSION_SEQUENCES").unwrap_or("0..18".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mut landings, mut holds) = (0, 0);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut run = Run::new(seed);
        for _ in 0..STEPS {
            run.step();
        }
        run.check_states();
        landings += run.landings;
        holds += run.holds;
        if run.holds > 0 {
            println!("{}\n", run.story.join("\n"));
        }
    }
    println!("{landings} landings, {holds} holds");
    assert!(holds * 8 < landings, "a hold is safe, but must be the exception");
}
