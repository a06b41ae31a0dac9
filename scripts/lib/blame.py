"""The benchmark's rows for finding a culprit among 32 jobs, and for landing a job that has been tried."""

from __future__ import annotations

import json
import random
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .gate import set_up_project
from .machine import PROJECT, Machine
from .speed import SETTLE, Desk, timed

JOBS = 32
TESTS = 100
MOST_SUITES = {0: 1.0, 1: 2.5, 3: 3.0}
TRIED_ROUNDS = 15
TRIED_TARGET_IN_MS = 200


@dataclass
class Suite:
    """Test N notes that it has run, and fails while a file holds N. Its failure names no such file."""

    command: str
    path: str
    start: str
    test: str
    other_files: dict[str, str]


SUITES = {
    "pytest": Suite(
        "pytest -q",
        "test_rules.py",
        """import os, pathlib
def rule(number):
    with open(os.environ["EXECUTED"], "a") as file:
        file.write(".")
    holds = all(path.read_text().strip() != number for path in pathlib.Path("data").iterdir())
    assert holds
""",
        'def test_NUMBER(): rule("NUMBER")\n',
        {},
    ),
    "vitest": Suite(
        "npm test",
        "rules.test.js",
        """import fs from "fs";
function rule(number) {
  fs.appendFileSync(process.env.EXECUTED, ".");
  const texts = fs.readdirSync("data").map((name) => fs.readFileSync(`data/${name}`, "utf8").trim());
  expect(texts.includes(number)).toBe(false);
}
""",
        'test("rule NUMBER", () => rule("NUMBER"));\n',
        {"package.json": '{"type": "module", "scripts": {"test": "vitest run --globals"}}'},
    ),
    "cargo test": Suite(
        "cargo test",
        "src/lib.rs",
        """use std::{fs, io::Write};
pub fn rule(number: &str) {
    fs::File::options().append(true).open(std::env::var("EXECUTED").unwrap()).unwrap().write_all(b".").unwrap();
    let mut files = fs::read_dir("data").unwrap().flatten();
    assert!(files.all(|file| fs::read_to_string(file.path()).unwrap().trim() != number));
}
""",
        '#[test] fn rule_NUMBER() { rule("NUMBER") }\n',
        {"Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'},
    ),
    "go test": Suite(
        "go test ./...",
        "rules_test.go",
        """package app
import ("os"; "strings"; "testing")
func rule(t *testing.T, number string) {
    log, _ := os.OpenFile(os.Getenv("EXECUTED"), os.O_APPEND|os.O_WRONLY, 0)
    log.WriteString(".")
    files, _ := os.ReadDir("data")
    for _, file := range files {
        text, _ := os.ReadFile("data/" + file.Name())
        if strings.TrimSpace(string(text)) == number { t.Fail() }
    }
}
""",
        'func TestRuleNUMBER(t *testing.T) { rule(t, "NUMBER") }\n',
        {"go.mod": "module example.com/app\n\ngo 1.24\n"},
    ),
}


def output_of(*argv: str | Path) -> str:
    return subprocess.check_output(argv, text=True).strip()


def commit_suite(machine: Machine, suite: Suite) -> None:
    peers = Path(output_of(PROJECT / "scripts/install-peers"))
    tools = [
        peers / "node-checks/bin",
        peers / "go/bin",
        Path(output_of("rustc", "--print", "sysroot")) / "bin",
    ]
    npm = Path(output_of("sh", "-c", "command -v npm")).parent
    machine.env["PATH"] += "".join(f":{folder}" for folder in [*tools, npm])
    machine.env["EXECUTED"] = str(machine.root / "executed")
    if suite.command.startswith("pytest"):
        machine.run("python3", "-m", "venv", "../venv")
        machine.run(
            "../venv/bin/pip", "install", "-q", "--no-index", "--find-links", peers / "wheels", "pytest"
        )
        (machine.bin / "pytest").symlink_to(machine.root / "venv/bin/pytest")
    files = {
        suite.path: suite.start
        + "".join(suite.test.replace("NUMBER", str(number)) for number in range(TESTS)),
        "data/start": "",
        ".gitignore": "__pycache__\nnode_modules\ntarget\nCargo.lock\n",
        ".mission.yaml": json.dumps({"testCommand": suite.command, "worktreeSetup": {"commands": []}}),
        **suite.other_files,
    }
    for path, text in files.items():
        (machine.repo / path).parent.mkdir(exist_ok=True)
        (machine.repo / path).write_text(text)
    machine.run("sh", "-ec", "git add -A; git commit -qm Start")


def land_all(machine: Machine, scripts: dict[str, str], culprits: set[str]) -> float:
    """Lands a job for each script in one request. Returns the seconds that the landing took."""
    for name, script in scripts.items():
        machine.run("mission", "launch", name, script)
    machine.run("mission", "wait", *scripts)
    taken: float = timed(lambda: machine.attempt("mission", "land", *scripts, "--wait"))
    jobs = machine.ask("jobs")["jobs"]
    left_out = {job["name"] for job in jobs if job["name"] in scripts and job["state"] != "merged"}
    if left_out != culprits:
        raise RuntimeError(f"{left_out} were left out, and the culprits are {culprits}")
    return taken


def suites_run(binary: Path) -> Iterator[str]:
    dice = random.Random(1)
    for runner, suite in SUITES.items():
        with Machine(binary) as machine:
            commit_suite(machine, suite)
            executed = Path(machine.env["EXECUTED"])
            for count, target in MOST_SUITES.items():
                executed.write_text("")
                names = [f"job-{count}-{at}" for at in range(JOBS)]
                broken = dict(zip(dice.sample(names, count), dice.sample(range(TESTS), count)))
                scripts = {name: f"echo {broken.get(name, 'none')} > data/{name}" for name in names}
                taken = land_all(machine, scripts, set(broken))
                suites = len(executed.read_text()) / TESTS
                verdict = "met" if suites <= target else "MISSED"
                cost = f"{suites:.2f} suites in {taken:.1f} s"
                yield f"{runner}, {count} red: {cost}  target {target} {verdict}"


def beside_a_serial_queue(binary: Path) -> Iterator[str]:
    """On click's own suite. The serial queue merges each job, runs pytest, and takes a red one out again."""
    breaks = [
        r"sed -i 's/Got unexpected extra/Found extra/' src/click/core.py",
        r"sed -i 's/Usage:/Use:/' src/click/formatting.py",
        r"sed -i 's/Invalid value for/Bad value for/' src/click/exceptions.py",
    ]
    with Machine(binary, "testCommand: pytest -q") as machine:
        set_up_project(machine)
        machine.run("mission", "test")
        for count in 1, 3:
            start = machine.run("git", "rev-parse", "main")
            names = [f"job-{count}-{at}" for at in range(JOBS)]
            culprits = dict(zip(random.Random(count).sample(names, count), breaks))
            scripts = {name: culprits.get(name, f"touch docs/{name}.txt") for name in names}
            ours = land_all(machine, scripts, set(culprits))
            test = ".venv/bin/pytest -q || git reset -q --hard HEAD^"
            merges = "".join(f"git merge -q --no-ff --no-edit mc/{name}; {test}\n" for name in names)
            machine.run("git", "switch", "-q", "--detach", start)
            began = time.perf_counter()
            machine.run("sh", "-ec", merges)
            serial = time.perf_counter() - began
            machine.run("git", "switch", "-q", "main")
            yield f"click, {count} red: mission {ours:.1f} s, a serial queue {serial:.1f} s"


def tried_landing(binary: Path) -> Iterator[str]:
    times = []
    with Desk(binary, 2000, "testCommand: sleep 1") as desk:
        for number in range(TRIED_ROUNDS):
            name = f"job-{number}"
            desk.run("mission", "launch", name, f"touch {name}", "--auto")
            desk.run("mission", "wait", name)
            time.sleep(SETTLE)
            times.append(timed(lambda name=name: desk.run("mission", "land", name, "--wait")) * 1000)
    verdict = "met" if median(times) < TRIED_TARGET_IN_MS else "MISSED"
    yield f"land --wait after a trial: {median(times):.0f} ms  target {TRIED_TARGET_IN_MS} ms {verdict}"
