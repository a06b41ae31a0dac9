"""The benchmark's rows for a large plan whose jobs are cleaned up as they merge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .speed import Desk, timed

USUAL_JOBS = 30
# One test run more or less changes the small plan's time a lot.
USUAL_ROUNDS = 5
TARGET_RATIO = 12


@dataclass
class Seconds:
    plan: float
    # `jobs` checks that each merge is still on the plan's branch.
    first_listing: float
    listing_after_a_commit: float


def time_plan(binary: Path, count: int) -> Seconds:
    """The jobs are those of the plan in the `growth` part."""
    folders = [f"out/{number // 50}" for number in range(count)]
    jobs = [
        {"name": f"job-{number}", "prompt": f"mkdir -p {folder}; touch {folder}/{number}"}
        for number, folder in enumerate(folders)
    ]
    with Desk(binary, 100, "autoCleanup: true") as desk:
        file = desk.plan_file({"testCommand": "sleep 1", "finish": "branch", "jobs": jobs})
        plan = timed(lambda: desk.run("mission", "plan", "run", file, "--wait"))
        first_listing = timed(lambda: desk.run("mission", "jobs"))
        desk.run("git", "switch", "-q", desk.ask("plan", "status")["plan"]["integrationBranch"])
        desk.run("git", "commit", "-q", "--allow-empty", "-m", "Later")
        return Seconds(plan, first_listing, timed(lambda: desk.run("mission", "jobs")))


def tenfold_plan(binary: Path) -> Iterator[str]:
    usual = median(time_plan(binary, USUAL_JOBS).plan for _ in range(USUAL_ROUNDS))
    large = time_plan(binary, USUAL_JOBS * 10)
    ratio = large.plan / usual
    verdict = "met" if ratio <= TARGET_RATIO else "MISSED"
    yield (
        f"A plan of {USUAL_JOBS * 10} jobs takes at most {TARGET_RATIO} times as long as one of "
        f"{USUAL_JOBS}: {large.plan:.1f} s, {usual:.1f} s  ratio {ratio:.1f} {verdict}"
    )
    yield (
        f"`jobs` with {USUAL_JOBS * 10:,} merged: {large.first_listing * 1000:.0f} ms at first, "
        f"{large.listing_after_a_commit * 1000:.0f} ms after a commit on their target"
    )
