"""The rows that compare mission with a floor. Each contender is a function of the round that returns seconds."""

import itertools
import json
import os
import select
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from .machine import Machine, until

# Lets the last contender's background work end, outside the timing.
SETTLE = 0.1


def compare(work, target, rounds, contenders, note=lambda: ""):
    times = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name in sorted(contenders, reverse=number % 2 == 1):
            time.sleep(SETTLE)
            taken = contenders[name](number)
            # The first round warms the caches.
            if number and taken is not None:
                times[name].append(taken)
    floor, ours = (median(times[name]) for name in ("floor", "mission"))
    verdict = "met" if ours / floor <= target else "MISSED"
    line = f"{work:<34} floor {floor * 1000:8.1f} ms  mission {ours * 1000:8.1f} ms  {ours / floor:5.2f}x  target {target}x {verdict}"
    peer = f"  workmux {median(times['workmux']) / floor:.1f}x" if "workmux" in times else ""
    return line + peer + note()


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Desk(Machine):
    """With a tmux server and the daemon up, as on a working day, and a FIFO on which agents signal."""

    def __init__(self, binary, files, config=""):
        super().__init__(binary, config)
        self.commit_files(files)
        self.run("tmux", "new-session", "-d", "-s", "person", "sleep 100000")
        self.env["TMUX"], self.env["TMUX_PANE"] = self.run("tmux", "display", "-p", "#{socket_path},#{pid},0 #{pane_id}").split()
        self.run("mission", "daemon", "start")
        os.mkfifo(self.root / "signal")
        self.signals = os.open(self.root / "signal", os.O_RDWR)
        self.agent = f"echo > {self.root}/signal; exec sleep 100000"

    def hear(self, count):
        while count:
            if not select.select([self.signals], [], [], 120)[0]:
                raise TimeoutError("an agent never started")
            count -= len(os.read(self.signals, count))

    def floor_launch(self, name):
        path = self.root / "floor" / name
        # git's own worktrees can trip over each other when they are added at once.
        until("git adds the worktree", lambda: not self.attempt("git", "worktree", "add", "-q", "-B", name, path)[0])
        self.run("tmux", "new-session", "-d", "-s", name, "-c", path, self.agent)

    def launch(self, name):
        self.run("mission", "launch", name, self.agent)

    def workmux_launch(self, name):
        until("workmux adds the worktree", lambda: not self.attempt("workmux", "add", name, "--background")[0])

    def clear(self):
        for job in self.ask("jobs")["jobs"]:
            self.run("mission", "kill", job["name"], "--force")
        self.run("mission", "cleanup", "--all", "--delete-branch")
        self.run("tmux", "kill-session", "-a", "-t", "=person")
        self.run("tmux", "kill-window", "-a", "-t", self.env["TMUX_PANE"])
        for folder in "floor", "repo__worktrees":
            shutil.rmtree(self.root / folder, ignore_errors=True)
        self.run("git", "worktree", "prune")


def launch_row(binary, work, target, files, rounds, at_once=1, spares=0):
    with Desk(binary, files, f"spares: {spares}") as desk, ThreadPoolExecutor(at_once) as pool:
        launchers = {"floor": desk.floor_launch, "mission": desk.launch}
        if shutil.which("workmux"):
            (desk.repo / ".workmux.yaml").write_text(json.dumps({"nerdfont": False, "panes": [{"command": desk.agent}]}))
            launchers["workmux"] = desk.workmux_launch
        if spares:
            desk.run("mission", "launch", "opener", "true")

        def contender(label):
            def take(number):
                until("the spare is ready", lambda: len(list(desk.state.glob("spares/*/*.ready"))) == spares)
                desk.clear()
                os.sync()
                start = time.perf_counter()
                launched = pool.map(launchers[label], [f"{label}-{number}-{at}" for at in range(at_once)])
                try:
                    desk.hear(at_once)
                    return time.perf_counter() - start
                finally:
                    list(launched)

            return take

        return compare(work, target, rounds, {label: contender(label) for label in launchers})


def launches(binary):
    yield launch_row(binary, "Launch, 100 files", 2, 100, 21)
    yield launch_row(binary, "Launch, 2,000 files", 1.2, 2000, 21)
    yield launch_row(binary, "Launch, 20,000 files, with a spare", 0.25, 20000, 5, spares=1)
    yield launch_row(binary, "20 launches at once, 100 files", 2, 100, 7, at_once=20)


def exit_to_wait(binary):
    with Desk(binary, 100) as desk:
        os.mkfifo(desk.root / "leave")
        leave = os.open(desk.root / "leave", os.O_RDWR)
        agent = f"echo > {desk.root}/signal; read line < {desk.root}/leave"

        def release(*waiter):
            desk.hear(1)
            waiting = desk.spawn(*waiter)
            time.sleep(0.7)
            start = time.perf_counter()
            os.write(leave, b"\n")
            # Some builds of tmux lose pane-died now and then. Those rounds do not count against the floor.
            ended = select.select([os.pidfd_open(waiting.pid)], [], [], 2)[0]
            taken = time.perf_counter() - start
            waiting.kill()
            waiting.communicate()
            return taken if ended or waiter[0] == "mission" else None

        def floor(number):
            name = f"floor-{number}"
            hook = ["set", "-p", "remain-on-exit", "on", ";", "set-hook", "-p", "pane-died", f"wait-for -S {name}"]
            desk.run("tmux", "new-session", "-d", "-s", name, agent, ";", *hook[:2], "-t", f"={name}:", *hook[2:7], "-t", f"={name}:", *hook[7:])
            return release("tmux", "wait-for", name)

        def mission(number):
            desk.run("mission", "launch", f"job-{number}", agent)
            return release("mission", "wait", f"job-{number}")

        yield compare("Agent exits to `wait` returning", 5, 21, {"floor": floor, "mission": mission})


def listing(binary):
    with Desk(binary, 100) as desk:
        for number in range(50):
            desk.launch(f"job-{number}")
        desk.hear(50)
        time.sleep(2)
        contenders = {
            "floor": lambda _: timed(lambda: (desk.run("git", "worktree", "list"), desk.run("tmux", "list-panes", "-a"))),
            "mission": lambda _: timed(lambda: desk.run("mission", "jobs")),
        }
        if shutil.which("workmux"):
            contenders["workmux"] = lambda _: timed(lambda: desk.run("workmux", "list"))
        yield compare("`jobs` with 50 running", 0.7, 41, contenders)


def plan_row(binary, work, target, count, rounds, chained):
    with Desk(binary, 100) as desk:
        fresh, runs = itertools.count(), []

        def floor(_):
            """The least that any serial queue does. The branches are made outside the timing."""
            label, place = f"floor-{next(fresh)}", desk.root / "floor"
            desk.run("git", "worktree", "add", "-q", "--detach", place)
            for at in range(count):
                script = f"git switch -qc {label}-{at} main; echo {label} > {label}-{at}; git add -A; git commit -qm job"
                desk.run("sh", "-ec", script, cwd=place)
            desk.run("git", "switch", "-qc", label, "main", cwd=place)
            merges = "".join(f"git merge -q --no-ff -m merge {label}-{at}; sleep 1\n" for at in range(count))
            taken = timed(lambda: desk.run("sh", "-ec", merges, cwd=place))
            desk.clear()
            return taken

        def mission(_):
            label = f"plan-{next(fresh)}"
            jobs = [
                {"name": f"{label}-{at}", "prompt": f"echo {label} > {label}-{at}", "dependsOn": [f"{label}-{at - 1}"] if chained and at else []}
                for at in range(count)
            ]
            file = desk.plan_file({"name": label, "testCommand": "sleep 1", "finish": "branch", "jobs": jobs})
            taken = timed(lambda: desk.run("mission", "plan", "run", file, "--wait"))
            runs.append(desk.ask("plan", "status")["plan"]["testRuns"])
            desk.clear()
            return taken

        return compare(work, target, rounds, {"floor": floor, "mission": mission}, lambda: f"  {median(runs[1:]):g} test runs")


def plans(binary):
    yield plan_row(binary, "Plan: 8 independent jobs", 0.35, 8, 3, chained=False)
    yield plan_row(binary, "Plan: 32 independent jobs", 0.15, 32, 3, chained=False)
    yield plan_row(binary, "Plan: chain of 4", 1.1, 4, 5, chained=True)
