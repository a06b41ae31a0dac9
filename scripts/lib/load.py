"""A machine under load: a long backlog, a limit on memory, and the dependencies of new worktrees."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from .growth import daemon
from .machine import Machine, until
from .review import await_screen
from .speed import Desk, compare, timed

ROUNDS = 15
MIB = 1 << 20

# It touches each page, so that the memory is really taken.
HUNGRY_AGENT = "python3 -c \"import time; taken = b'x' * (400 << 20); time.sleep(3)\" && touch $MISSION_JOB"

# By lock file: the tool's own install, and the ratio to that which a launch should stay within.
INSTALLS = {
    "package-lock.json": ("npm ci", 0.5),
    "pnpm-lock.yaml": ("pnpm install --frozen-lockfile", 1.0),
    "uv.lock": ("uv sync --locked", 1.0),
}


def cpu_time(pid: int) -> int:
    return sum(int(stat.read_text().split()[0]) for stat in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def reading_times(desk: Desk) -> str:
    def open_dashboard() -> None:
        desk.run("tmux", "respawn-pane", "-k", "-t", "person", "mission dash")
        await_screen(desk, "job-1")

    def close_dashboard() -> None:
        desk.run("tmux", "respawn-pane", "-k", "-t", "person", "sleep 100000")

    listings = [timed(lambda: desk.run("mission", "jobs")) for _ in range(ROUNDS)]
    openings = []
    for _ in range(ROUNDS):
        openings.append(timed(open_dashboard))
        close_dashboard()
    return f"`jobs` {median(listings) * 1000:.1f} ms, dashboard {median(openings) * 1000:.1f} ms"


def backlog(binary: Path) -> Iterator[str]:
    with Desk(binary, 100, "maxJobs: 50") as desk:
        for number in range(50):
            desk.launch(f"job-{number}")
        desk.hear(50)
        yield f"50 running jobs: {reading_times(desk)}"
        before = len(desk.processes())
        for number in range(200):
            desk.launch(f"queued-{number}")
        yield f"and 200 queued: {reading_times(desk)}"
        # Until the daemon's idle threads have ended, and taken their times with them.
        time.sleep(15)
        pid = daemon(desk)
        start = cpu_time(pid)
        time.sleep(20)
        spent = (cpu_time(pid) - start) / 1e6
        yield f"200 queued jobs: {len(desk.processes()) - before} more processes, {spent:.1f} ms CPU in 20 s"


def own_memory_group() -> Path:
    """This process's group of cgroup v1, or else of v2."""
    groups = {
        line.split(":")[1]: line.split(":")[2] for line in Path("/proc/self/cgroup").read_text().split()
    }
    return Path(
        f"/sys/fs/cgroup/memory{groups['memory']}" if "memory" in groups else f"/sys/fs/cgroup{groups['']}"
    )


def crowd(binary: Path) -> Iterator[str]:
    """100 agents of 400 MB in a control group of 4 GB, which it makes under its own."""
    group = own_memory_group() / f"mission-bench-{os.getpid()}"
    try:
        group.mkdir()
        is_v1 = (group / "memory.limit_in_bytes").exists()
        (group / ("memory.limit_in_bytes" if is_v1 else "memory.max")).write_text(str(4096 * MIB))
    except OSError as error:
        yield f"100 agents of 400 MB: not measured, as no control group can be made: {error}"
        return
    try:
        with Machine(binary, "testCommand: 'true'") as machine:
            machine.commit_files(100)
            machine.run(
                "sh", "-c", f"echo $$ > {group}/cgroup.procs; tmux new-session -d; mission daemon start"
            )
            start = time.perf_counter()
            for number in range(100):
                machine.run("mission", "launch", f"job-{number}", HUNGRY_AGENT, "--land")
            machine.attempt("mission", "wait", "--all", "--timeout", "20m")
            taken = time.perf_counter() - start
            jobs = machine.ask("jobs")["jobs"]
        peak = int((group / ("memory.max_usage_in_bytes" if is_v1 else "memory.peak")).read_text()) // MIB
        events = (group / ("memory.oom_control" if is_v1 else "memory.events")).read_text()
        kills = dict(line.split() for line in events.splitlines())["oom_kill"]
        landed = sum(job["state"] == "merged" for job in jobs)
        outcome = f"{landed} landed in {taken:.0f} s, peak {peak} MB, {kills} killed"
        yield f"100 agents of 400 MB in 4096 MB: {outcome}"
    finally:
        until("the group is empty", lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


def dependencies(binary: Path) -> Iterator[str]:
    """A launch in each of the repositories that MISSION_BENCH_PROJECTS lists, as PATH lists folders."""
    projects = os.environ.get("MISSION_BENCH_PROJECTS")
    if not projects:
        yield "Launch with dependencies: not measured, as MISSION_BENCH_PROJECTS names no repository"
        return
    for project in projects.split(":"):
        with Desk(binary, 1) as desk:
            yield launch_with_dependencies(desk, Path(project).resolve())


def launch_with_dependencies(desk: Desk, project: Path) -> str:
    desk.run("git", "fetch", "-q", "--update-shallow", project, "HEAD")
    desk.run("git", "reset", "-q", "--hard", "FETCH_HEAD")
    install, target = next(row for lock, row in INSTALLS.items() if (desk.repo / lock).exists())
    # The tools and their registries are the developer's. Their caches start empty.
    desk.env["PATH"] += ":" + os.environ["PATH"]
    passed_on = ("npm_config_", "uv_", "pip_", "node_extra_", "ssl_")
    desk.env.update({key: value for key, value in os.environ.items() if key.lower().startswith(passed_on)})
    if (settings := Path.home() / ".npmrc").exists():
        shutil.copy(settings, desk.root)
    desk.run("sh", "-c", install)

    def by_hand(name: str) -> None:
        desk.run("git", "worktree", "add", "-q", "-b", name, desk.root / "floor" / name)
        desk.run("sh", "-c", install, cwd=desk.root / "floor" / name)

    def by_mission(name: str) -> None:
        desk.launch(name)
        desk.hear(1)

    def contender(label: str, launch: Callable[[str], None]) -> Callable[[int], float]:
        def take(number: int) -> float:
            desk.clear()
            os.sync()
            taken: float = timed(lambda: launch(f"{label}-{number}"))
            return taken

        return take

    contenders = {"floor": contender("floor", by_hand), "mission": contender("mission", by_mission)}
    row: str = compare(f"launch with `{install}`", target, 3, contenders)
    return row
