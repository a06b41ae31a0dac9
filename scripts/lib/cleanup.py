"""The benchmark's row for a large plan whose jobs are cleaned up as they merge."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .speed import Desk

USUAL_JOBS = 100
# One test run more or less changes the small plan's time by a tenth.
USUAL_ROUNDS = 5
TARGET_RATIO = 12


def time_plan(binary: Path, count: int) -> float:
    """The jobs are those of the plan in the `growth` part."""
    folders = [f"out/{number // 50}" for number in range(count)]
    jobs = [
        {"name": f"job-{number}", "prompt": f"mkdir -p {folder}; touch {folder}/{number}"}
        for number, folder in enumerate(folders)
    ]
    with Desk(binary, 100, "autoCleanup: true") as desk:
        file = desk.plan_file({"testCommand": "sleep 1", "finish": "branch", "jobs": jobs})
        start = time.perf_counter()
        desk.run("mission", "plan", "run", file, "--wait")
        return time.perf_counter() - start


def tenfold_plan(binary: Path) -> Iterator[str]:
    usual = median(time_plan(binary, USUAL_JOBS) for _ in range(USUAL_ROUNDS))
    large = time_plan(binary, USUAL_JOBS * 10)
    ratio = large / usual
    verdict = "met" if ratio <= TARGET_RATIO else "MISSED"
    work = f"A plan with autoCleanup, of {USUAL_JOBS} and of {USUAL_JOBS * 10:,} jobs"
    yield f"{work}: {usual:.1f} s, {large:.1f} s  ratio {ratio:.1f}  target {TARGET_RATIO} {verdict}"
