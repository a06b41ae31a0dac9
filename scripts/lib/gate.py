"""The benchmark's rows for the gate: running it, and listing it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .machine import PROJECT, Machine
from .speed import compare, timed

SOURCE = "click==8.2.1"
TOOLS = ["flit_core==3.12.0", "mypy==1.15.0", "pytest==8.3.5", "ruff==0.11.9"]
CHECKS = ["ruff check --no-fix", "mypy", "pytest -q"]
EDITED = "src/click/core.py"
ROUNDS = 5
TARGET = 1.15
LIST_ROUNDS = 11
LIST_TARGET = 0.2


def warm_gate(binary: Path) -> Iterator[str]:
    """Times three checks of a real project, beside the same commands in its checkout."""
    with Machine(binary) as machine:
        set_up_project(machine)
        edits = iter(range(10 * ROUNDS))

        def edit() -> str:
            return f"echo '# Edit {next(edits)}.' >> {EDITED}; git commit -qam Edit"

        def by_hand(_: int) -> float:
            # A slot keeps the virtualenv, and none of the tools' caches.
            machine.run("sh", "-ec", f"{edit()}; git clean -qfdx --exclude=.venv")
            script = "; ".join([". .venv/bin/activate", "export CI=true", *CHECKS])
            return float(timed(lambda: machine.run("sh", "-ec", script)))

        def test(_: int) -> float:
            machine.run("sh", "-ec", edit())
            return float(timed(lambda: machine.run("mission", "test")))

        def land(number: int) -> float:
            machine.run("mission", "launch", f"job-{number}", edit())
            machine.run("mission", "wait", f"job-{number}")
            return float(timed(lambda: machine.run("mission", "land", f"job-{number}", "--wait")))

        for name, contender in ("test", test), ("land --wait", land):
            yield compare(f"{name}, 3 checks", TARGET, ROUNDS, {"floor": by_hand, "mission": contender})
        gate = machine.ask("test", "--list")
        if [check["command"] for check in gate["checks"]] != CHECKS:
            raise RuntimeError(f"the gate did not run the floor's commands: {gate}")


def set_up_project(machine: Machine) -> None:
    """Downloads with the caller's pip settings. The machine then installs from that folder alone."""
    wheels, source = machine.root / "wheels", machine.root / "source"
    machine.run(sys.executable, "-m", "venv", ".venv")
    download = [str(machine.repo / ".venv/bin/pip"), "download", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*download, "--dest", wheels, *TOOLS], check=True)
    subprocess.run([*download, "--dest", source, "--no-deps", "--no-binary", "click", SOURCE], check=True)
    machine.env.update(PIP_FIND_LINKS=str(wheels), PIP_NO_INDEX="1")
    machine.run("tar", "-xzf", next(source.iterdir()), "--strip-components=1", "--exclude=uv.lock")
    install = "pip install -e . -r requirements-dev.txt"
    steps = [{"run": command} for command in [install, *CHECKS]]
    workflow = {"on": "pull_request", "jobs": {"checks": {"runs-on": "ubuntu-latest", "steps": steps}}}
    (machine.repo / ".github/workflows").mkdir(parents=True)
    (machine.repo / ".github/workflows/ci.yml").write_text(json.dumps(workflow))
    (machine.repo / "requirements-dev.txt").write_text("\n".join(TOOLS))
    (machine.repo / ".gitignore").write_text(".venv/\n__pycache__/\n")
    machine.run("sh", "-ec", f".venv/bin/{install}; git add -A; git commit -qm Start")


def listing(binary: Path) -> Iterator[str]:
    """Times `test --list` in the repository that MISSION_BENCH_REPOSITORY names, or else in mission's own."""
    with Machine(binary) as machine:
        source = Path(os.environ.get("MISSION_BENCH_REPOSITORY", PROJECT)).resolve()
        machine.run("git", "pull", "-q", "--depth=1", source.as_uri())
        files = len(machine.run("git", "ls-files").splitlines())
        times = []
        for _ in range(LIST_ROUNDS):
            # A new daemon remembers nothing of the repository.
            machine.run("mission", "daemon", "start")
            times.append(timed(lambda: machine.run("mission", "test", "--list")))
            machine.run("mission", "daemon", "stop")
    taken = median(times)
    verdict = "met" if taken < LIST_TARGET else "MISSED"
    work = f"test --list, {files} files"
    yield f"{work:<34} mission {taken * 1000:8.1f} ms  target {LIST_TARGET * 1000:.0f} ms {verdict}"
