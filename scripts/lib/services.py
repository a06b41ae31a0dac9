"""Services and the sandbox: the time that they add, and what they may leave behind."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from .machine import Machine
from .speed import SETTLE, Desk, timed

SOAK_CONFIG = "services: [postgres, redis]"
ROUNDS = 15
PLAIN = {"testCommand": "true", "agents": {"shell": {"sandboxArgs": ["sh"]}}}
SETTINGS: dict[str, dict[str, object]] = {
    "plain": {},
    "Postgres": {"services": ["postgres"]},
    "the sandbox": {"sandbox": True},
}
TARGETS_IN_MS = {"Postgres": 500, "the sandbox": 50}


def leftovers(machine: Machine) -> list[str]:
    """Data folders, and the processes that could hold a port. Servers overwrite their environment."""
    found = [str(folder) for folder in machine.state.glob("**/services/*/data*")]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            place = str((process / "cwd").readlink())
            is_keeper = b"__keeper" in (process / "cmdline").read_bytes()
        except OSError:
            continue
        if place.startswith(str(machine.state)) or is_keeper and int(process.name) in machine.processes():
            found.append(f"process {process.name}")
    return found


def time_launch(desk: Desk, name: str) -> float:
    def until_the_agent_runs() -> None:
        desk.run("mission", "launch", name, f"echo > {desk.root}/signal; touch {name}")
        desk.hear(1)

    taken: float = timed(until_the_agent_runs)
    desk.run("mission", "wait", name)
    return taken


def time_landing(desk: Desk, name: str) -> float:
    taken: float = timed(lambda: desk.run("mission", "land", name, "--wait"))
    return taken


def added_time(binary: Path) -> Iterator[str]:
    works = {"a launch": time_launch, "a test run": time_landing}
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    with ExitStack() as stack:
        desks = {setting: stack.enter_context(Desk(binary, 100)) for setting in SETTINGS}
        for setting, desk in desks.items():
            config = {"agent": "shell", **PLAIN, **SETTINGS[setting]}
            (desk.state / "config.yaml").write_text(json.dumps(config))
        # The first round makes the empty database, and the slot.
        for number in range(ROUNDS + 1):
            for setting, desk in desks.items():
                for work, time_it in works.items():
                    time.sleep(SETTLE)
                    times[setting, work].append(time_it(desk, f"job-{number}"))
    for setting, target in TARGETS_IN_MS.items():
        for work in works:
            plain, with_it = (median(times[key, work][1:]) * 1000 for key in ("plain", setting))
            verdict = "met" if with_it - plain < target else "MISSED"
            yield (
                f"{work} takes {plain:.0f} ms, and {with_it - plain:.0f} ms more with {setting}"
                f"  target {target} ms {verdict}"
            )
