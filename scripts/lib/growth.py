"""The rows that count: idle cost, memory, test runs, and growth at ten times the size."""

import json
import random
import sqlite3
import subprocess
import threading
import time
from pathlib import Path
from statistics import median

from .machine import until
from .speed import Desk, timed


def daemon(desk):
    return desk.ask("daemon", "status")["pid"]


def helpers(desk):
    """The runner and the `cat` of each pane."""
    words = {pid: Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0") for pid in desk.processes()}
    return [pid for pid, argv in words.items() if argv[0] == b"cat" or argv[1:2] == [b"__runner"]]


def megabytes(pid, *fields):
    lines = [line.split() for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(words[1]) for words in lines if words[0][:-1] in fields) / 1024


def idle(binary):
    with Desk(binary, 100) as desk:
        desk.run("mission", "daemon", "stop")
        desk.env["MISSION_LOG"] = "debug"
        desk.run("mission", "tmux-init")
        for number in range(20):
            desk.launch(f"job-{number}")
        desk.hear(20)
        # Until the daemon's idle threads have ended, and taken their times with them.
        time.sleep(15)
        pids = [daemon(desk), *helpers(desk)]

        def spent():
            threads = (stat for pid in pids for stat in Path(f"/proc/{pid}/task").glob("*/schedstat"))
            return sum(int(stat.read_text().split()[0]) for stat in threads), (desk.state / "daemon.log").read_text().count("program=")

        before = spent()
        time.sleep(60)
        cpu, processes = (after - earlier for after, earlier in zip(spent(), before))
        verdict = "met" if processes == 0 and cpu <= 50e6 else "MISSED"
        yield f"Idle minute with 20 jobs: {processes} processes, {cpu / 1e6:.1f} ms CPU  target 0 and 50 ms {verdict}"


def memory(binary):
    with Desk(binary, 100) as desk:
        for number in range(50):
            desk.run("mission", "launch", f"job-{number}", f"seq -f %0100g 20000; {desk.agent}")
        desk.hear(50)
        for number in range(50):
            until("its history is full", lambda: "20000" in desk.run("mission", "capture", f"job-{number}", "--lines", 5000))
        own = megabytes(daemon(desk), "Rss")
        each = sum(megabytes(pid, "Private_Clean", "Private_Dirty") for pid in helpers(desk)) / 50
        verdict = "met" if own <= 40 and each <= 2 else "MISSED"
        yield f"Memory with 50 full histories: daemon {own:.1f} MB, helpers {each:.2f} MB a pane  target 40 and 2 MB {verdict}"


def test_runs(binary):
    logs = {
        "names their files": "! ls bad*",
        "says nothing": "! ls bad* >/dev/null",
        "names innocent files": "! ls bad* >/dev/null || { echo FAILED $(ls job* | head -n 2); false; }",
    }

    def count(culprits, slots, seed, log):
        with Desk(binary, 20, f"testCommand: sleep 0.3; {logs[log]}\ntrain: {{slots: {slots}}}") as desk:
            bad = random.Random(seed).sample(range(32), culprits)
            names = [f"{'bad' if at in bad else 'job'}-{at}" for at in range(32)]
            for name in names:
                desk.run("mission", "launch", name, f"touch {name}")
            desk.run("mission", "wait", *names)
            desk.attempt("mission", "land", *names, "--wait")
            merged = [job["name"] for job in desk.ask("jobs", "--state", "merged")["jobs"]]
            if merged != [name for name in names if name.startswith("job")]:
                raise RuntimeError(f"the wrong jobs merged: {merged}")
            return len(desk.run("mission", "--json", "events", "--kind", "train.started").splitlines())

    for log, culprits in [("says nothing", 0)] + [(log, culprits) for log in logs for culprits in (1, 3)]:
        cells = [f"{median(count(culprits, slots, seed, log) for seed in range(3)):g} with {slots}" for slots in (1, 4)]
        yield f"Test runs for 32 jobs, {culprits} red, and a log that {log}: {' slot, '.join(cells)} slots  (a serial queue: 32)"


def under_watch(desk, work):
    """Times the work while `status` is asked again and again."""
    desk.run("mission", "launch", "watched", "true")
    over, delays = threading.Event(), []

    def watch():
        while not delays or not over.wait(0.1):
            delays.append(timed(lambda: desk.run("mission", "status", "watched")))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        taken = timed(work)
    finally:
        over.set()
        watcher.join()
    return f"{taken:7.2f} s, daemon {megabytes(daemon(desk), 'Rss'):5.1f} MB, status {median(delays) * 1000:.0f} ms (slowest {max(delays) * 1000:.0f})"


def many_jobs(binary, count):
    with Desk(binary, 100, "maxJobs: 600") as desk:
        return under_watch(desk, lambda: [desk.launch(f"job-{number}") for number in range(count)])


def many_worktrees(binary, count):
    with Desk(binary, 100) as desk:
        return f"{timed(lambda: [desk.floor_launch(f'job-{number}') for number in range(count)]):7.2f} s"


def large_plan(binary, count):
    with Desk(binary, 100) as desk:
        jobs = [{"name": f"job-{at}", "prompt": f"mkdir -p out/{at // 50}; touch out/{at // 50}/{at}"} for at in range(count)]
        file = desk.plan_file({"testCommand": "sleep 1", "finish": "branch", "jobs": jobs})
        return under_watch(desk, lambda: desk.run("mission", "plan", "run", file, "--wait"))


def long_journal(binary, count):
    """The daemon keeps fewer than this, so the journal is filled behind its back, and then replayed."""
    with Desk(binary, 20) as desk:
        desk.run("mission", "launch", "first", "true")
        desk.run("mission", "wait", "first")
        desk.run("mission", "daemon", "stop")
        with sqlite3.connect(desk.state / "mission.db") as database:
            last, text = database.execute("SELECT seq, doc FROM events ORDER BY seq DESC").fetchone()
            copies = ((seq, json.dumps({**json.loads(text), "seq": seq})) for seq in range(last + 1, count + 1))
            database.executemany("INSERT INTO events VALUES (?, ?)", copies)
        database.close()
        return under_watch(desk, lambda: subprocess.run(["mission", "--json", "events"], cwd=desk.repo, env=desk.env, stdout=subprocess.DEVNULL, check=True))


def wide_radar(binary, count):
    """From an edit to the same line in every pair's worktrees, until the radar has found each pair."""
    with Desk(binary, 20000) as desk:
        worktrees = [Path(desk.ask("launch", f"job-{number}", desk.agent)["job"]["worktree"]) for number in range(count)]
        desk.hear(count)
        desk.ask("radar")

        def edit():
            for number, worktree in enumerate(worktrees):
                (worktree / f"src/0/{number // 40}/{number // 2}.txt").write_text(f"job {number}\n")
            until("the radar finds them", lambda: sum(bool(job["radar"]) for job in desk.ask("jobs")["jobs"]) == count // 2 * 2)

        return under_watch(desk, edit)


def tenfold(binary):
    sizes = [
        ("Launch {:,} jobs", many_jobs, 50),
        ("  the floor for {:,}", many_worktrees, 50),
        ("Run a plan of {:,} jobs", large_plan, 30),
        ("Replay {:,} events", long_journal, 100_000),
        ("Radar over {:,} jobs on 20,000 files", wide_radar, 5),
    ]
    for work, measure, usual in sizes:
        for size in usual, usual * 10:
            yield f"{work.format(size):<36}{measure(binary, size)}"
