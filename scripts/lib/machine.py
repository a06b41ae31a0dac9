"""A scratch machine for the benchmark and the soak: its own HOME, state, git config and tmux server."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


def build(profile):
    """The binary that MISSION_BINARY names, or else a fresh build."""
    if os.environ.get("MISSION_BINARY"):
        return Path(os.environ["MISSION_BINARY"]).resolve()
    subprocess.run(["cargo", "build", "--locked", "--profile", profile], cwd=PROJECT, check=True)
    target = PROJECT / os.environ.get("CARGO_TARGET_DIR", "target")
    return target / {"dev": "debug"}.get(profile, profile) / "mission"


def until(what, probe, limit=120):
    deadline = time.monotonic() + limit
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)
    return found


def kill(pid):
    """Whether there was such a process."""
    try:
        os.kill(pid, signal.SIGKILL)
    except ProcessLookupError:
        return False
    return True


class Machine:
    def __init__(self, binary, config=""):
        # Not $TMPDIR, which may be too long to hold a socket.
        self.root = Path(tempfile.mkdtemp(prefix="mission-", dir="/tmp")).resolve()
        self.repo, self.state, self.bin = (self.root / name for name in ("repo", "state", "bin"))
        for folder in self.repo, self.state, self.bin:
            folder.mkdir()
        (self.bin / "mission").symlink_to(binary)
        for program in "git", "tmux", "workmux":
            if found := shutil.which(program):
                (self.bin / program).symlink_to(found)
        self.env = {
            "HOME": str(self.root),
            "MISSION_HOME": str(self.state),
            "TMUX_TMPDIR": str(self.root),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "SHELL": "/bin/sh",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (self.root / ".gitconfig").write_text(
            "[user]\nname = Tester\nemail = tester@example.invalid\n[gc]\nauto = 0\n"
        )
        self.configure(config)
        self.run("git", "init", "-q", "-b", "main")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        until("its processes end", lambda: not [pid for pid in self.processes() if kill(pid)])
        shutil.rmtree(self.root)

    def configure(self, config):
        (self.state / "config.yaml").write_text(f"agent: shell\n{config}\n")

    def processes(self):
        """Only what descends from this machine has its random folder in the environment."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if f"={self.root}".encode() in (entry / "environ").read_bytes():
                    found.append(int(entry.name))
            except OSError:
                continue
        return found

    def spawn(self, *argv, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.repo, "env": self.env, "text": True, **quiet, **options}
        return subprocess.Popen([str(word) for word in argv], **options)

    def attempt(self, *argv, **options):
        """The exit status, the output and the errors."""
        process = self.spawn(*argv, **options)
        output, errors = process.communicate()
        return process.returncode, output.strip(), errors.strip()

    def run(self, *argv, **options):
        status, output, errors = self.attempt(*argv, **options)
        if status:
            raise RuntimeError(f"{argv[:4]} exited with {status}: {errors or output}")
        return output

    def ask(self, *args):
        return json.loads(self.run("mission", "--json", *args))

    def script(self, name, text):
        (self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o755)

    def commit_files(self, count):
        """Files of about 2 KB, twenty to a folder."""
        for number in range(count):
            path = self.repo / f"src/{number // 400}/{number // 20}/{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"file {number}, line {line}\n" for line in range(100)))
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", "Start")
        self.run("git", "gc", "-q")

    def plan_file(self, plan):
        with tempfile.NamedTemporaryFile("w", suffix=".json", dir=self.root, delete=False) as file:
            json.dump(plan, file)
        return file.name
