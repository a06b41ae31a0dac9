"""The soak's careless person and careless agents, and the invariants that they put at risk."""

from __future__ import annotations

import json
import random
import threading
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from .machine import Machine, until

# `write FILE` adds a line that no other write has, and then claims it in the ledger.
WRITE = """line="$(basename "$(dirname "$MISSION_PROMPT_FILE")") wrote $1"
mkdir -p "$(dirname "$1")" && echo "$line" >> "$1" && echo "$line" >> "$HOME/written"
"""

# How an agent's script may end, with weights.
HABITS = {
    'write "work/$MISSION_JOB-stashed"; git stash -qu': 1,
    'git add -A; git commit -q --amend -m "amended by $MISSION_JOB"': 1,
    "git add -A; git commit -qm mine; write src/0/0/1.txt; git rebase -q --autostash -x false HEAD~ || :": 1,
    "git sparse-checkout set work; write src/0/0/2.txt": 1,
    "git update-index --assume-unchanged src/0/0/3.txt; write src/0/0/3.txt": 1,
    'git switch -q --detach; write "work/$MISSION_JOB-adrift"; git add -A; git commit -qm adrift': 1,
    'git branch -m "renamed-$MISSION_JOB" || :': 1,
    'touch "$(git rev-parse --git-path index.lock)"': 1,
    'touch "$HOME/exiting/$MISSION_JOB_ID"; sleep 0.0$(($$ % 10))': 4,
}

# What the person does in their own checkout. $N differs each time.
COMMIT = "mkdir -p person; echo $N > person/$N; git add person/$N"
ACTS = {
    "commit": f"{COMMIT}; git commit -qm $N -- person/$N",
    "amend": f"{COMMIT}; git commit -q --amend -m $N -- person/$N",
    "reset": "test $(git rev-list --count --first-parent HEAD) -lt 3 || git reset -q --keep HEAD~",
    "switch": "git switch -qC side; sleep 0.3; git switch -q main",
    "stash": "git stash push -qm person$N; sleep 0.2; "
    "git stash apply -q --index $(git stash list --format='%H %s' | grep person$N$ | cut -c1-40)",
    "rebase": "git rebase -q --autostash -x false HEAD~ || :; sleep 0.5; git rebase --abort",
    "gc": "git gc -q",
    "sparse": "git sparse-checkout set mine person; sleep 0.3; git sparse-checkout disable",
    "index lock": "set -C; : > .git/index.lock; sleep 0.4; rm .git/index.lock",
    "ref lock": "set -C; : > .git/refs/heads/main.lock; sleep 0.4; rm .git/refs/heads/main.lock",
}

# Their uncommitted work: a staged change, an unstaged one on top, and an untracked file.
EDIT = "echo staged $N > mine/file; git add mine/file; echo unstaged $N >> mine/file; echo $N > mine/loose"
LOOK = "cat mine/file mine/loose; git ls-files --stage mine"
TIDY = """if [ -d .git/rebase-merge ]; then git rebase --quit; fi
git sparse-checkout disable; git switch -qf main; git reset -q --hard; git clean -fdq"""


@dataclass
class Person:
    """Works in the checkout while jobs land there. `faults` lists what changed behind their back."""

    machine: Machine
    faults: list[str] = field(default_factory=list)
    acts: int = 0
    left: str = ""

    def move_in(self) -> None:
        self.machine.script("write", WRITE)
        (self.machine.root / "written").touch()
        (self.machine.root / "exiting").mkdir()
        self.shell("mkdir mine; echo first > mine/file; git add mine; git commit -qm mine")
        self.edit()

    def shell(self, script: str) -> bool:
        status = self.machine.attempt("sh", "-ec", f"N={self.acts}; {script}")[0]
        return bool(status == 0)

    def look(self) -> str:
        return str(self.machine.attempt("sh", "-c", LOOK)[1])

    def edit(self) -> None:
        until("the person can edit", lambda: self.shell(EDIT))
        self.left = self.look()

    def check(self) -> None:
        if (found := self.look()) != self.left:
            self.faults.append(f"the person left {self.left!r} and found {found!r}")

    def work(self, machine: Machine, dice: random.Random, over: threading.Event, _: int) -> None:
        while not over.wait(dice.random()):
            self.check()
            self.acts += 1
            # A command that meets a lock of mission's stops halfway, and the mess is then git's own.
            if not self.shell(dice.choice(list(ACTS.values()))):
                until("the person has tidied up", lambda: self.shell(TIDY))
            self.edit()

    def leave(self) -> None:
        """Takes their work away, so that whatever remains in the checkout is mission's doing."""
        self.check()
        self.machine.run("sh", "-ec", "git checkout -q HEAD -- mine; rm mine/loose")


def send_at_exits(machine: Machine, _dice: random.Random, over: threading.Event, _: int) -> None:
    while not over.wait(0.005):
        for sign in (machine.root / "exiting").iterdir():
            sign.unlink()
            machine.attempt("mission", "send", sign.name, "are you still there?")


def remove_stale_lock(machine: Machine) -> None:
    """A git that is killed with its pane can leave this lock. mission names it, and the person deletes it."""
    machine.attempt("find", ".git/packed-refs.lock", "-not", "-newermt", "10 seconds ago", "-delete")


@dataclass
class Servers:
    """The tmux servers that have run. With `exit-empty off`, one ends only by our kill or its own crash."""

    seen: set[int] = field(default_factory=set)
    killed: set[int] = field(default_factory=set)

    def watch(self, machine: Machine, _dice: random.Random, over: threading.Event, _: int) -> None:
        while not over.wait(0.1):
            self.seen.update(map(int, machine.attempt("tmux", "display", "-p", "#{pid}")[1].split()))

    def crashed(self, machine: Machine) -> set[int]:
        return self.seen - self.killed - set(machine.processes())


def lost_lines(machine: Machine) -> list[str]:
    """What agents wrote that no branch, stash or entry of the trash holds. All worktrees are gone by now."""
    stashes = machine.run("git", "stash", "list", "--format=%H").split()
    objects = machine.run("git", "rev-list", "--all", *stashes, "--objects", "--no-object-names")
    listing = machine.root / "objects"
    listing.write_text(f"{objects}\n")
    with listing.open() as names:
        kept = set(machine.run("git", "cat-file", "--batch", stdin=names, errors="replace").splitlines())
    return [line for line in (machine.root / "written").read_text().splitlines() if line not in kept]


def foreign_changes(machine: Machine) -> list[str]:
    """What landings did to main beyond their jobs' own work: to the person's files, or to other jobs'."""
    landed_at = latest_landings(machine)
    moves = machine.run("git", "log", "-g", "--date=unix", "--format=%H %gd %gs", "main", "--").splitlines()
    faults: list[str] = []
    ever_added: set[str] = set()
    for before, move in reversed(list(zip(moves[1:], moves))):
        commit, selector, subject = f"{move} ".split(" ", 2)
        if "mission: landed" not in subject:
            continue
        moved_at = int(selector[len("main@{") : -1])
        for change in machine.run(
            "git", "diff-tree", "-r", "--name-status", before[:40], commit
        ).splitlines():
            kind, path = change.split("\t")
            is_work = path.startswith("work/")
            # Work that the person removed may come back with its own job only.
            # Its file's name starts with that job's id.
            is_revived = (
                kind == "A" and path in ever_added and landed_at.get(Path(path).name[:12], 0) < moved_at
            )
            if path.startswith(("person/", "mine/")) or (is_work and (kind == "D" or is_revived)):
                faults.append(f"{commit[:7]}: {change}")
            ever_added.add(path)
    return faults


def latest_landings(machine: Machine) -> dict[str, float]:
    """For each job's id, when it last merged or its plan completed."""
    events = [json.loads(line) for line in machine.run("mission", "--json", "events").splitlines()]
    ended: dict[str, float] = {}
    for event in events:
        if (event["kind"], event["value"]) in (("job.state", "merged"), ("plan.state", "completed")):
            ended[event["jobId"] or event["planId"]] = datetime.fromisoformat(event["time"]).timestamp()
    plan_of = {event["jobId"]: event["planId"] for event in events}
    return {job: max(ended.get(job, 0), ended.get(plan, 0)) for job, plan in plan_of.items()}
