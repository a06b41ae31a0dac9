"""The benchmark's row for the dashboard's review view."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .machine import Machine

FILES = 200
LINES = 100
ROUNDS = 9
TARGET = 0.5


def open_review(binary: Path) -> Iterator[str]:
    """Times the key that opens a review, up to its list of files on the screen of a real tmux."""
    with Machine(binary) as machine:
        machine.commit_files(100)
        machine.script(
            "work",
            f"for file in $(seq {FILES}); do "
            f'seq -f "value_%g = compute(\\"part $file\\", 42)  # a remark" {LINES} > part_$file.py; done',
        )
        machine.run("tmux", "new-session", "-d", "-s", "person", "-x", "80", "-y", "24", "mission dash")
        machine.run("mission", "launch", "large", "work")
        machine.run("mission", "wait", "large")
        times = []
        for _ in range(ROUNDS + 1):
            await_screen(machine, "v review")
            start = time.perf_counter()
            machine.run("tmux", "send-keys", "-t", "person", "v")
            await_screen(machine, f"{FILES} files changed")
            times.append(time.perf_counter() - start)
            machine.run("tmux", "send-keys", "-t", "person", "q")
    # The first round warms the caches.
    taken = median(times[1:])
    verdict = "met" if taken < TARGET else "MISSED"
    work = f"review {FILES} files, {FILES * LINES} lines"
    yield f"{work:<34} mission {taken * 1000:8.1f} ms  target {TARGET * 1000:.0f} ms {verdict}"


def await_screen(machine: Machine, words: str) -> None:
    """Polls with no pause, because a pause would add to the measured time."""
    deadline = time.monotonic() + 60
    while words not in machine.run("tmux", "capture-pane", "-p", "-t", "person"):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the dashboard never showed {words!r}")
