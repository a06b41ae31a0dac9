"""The benchmark's rows for parked jobs, and for a large transcript."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from pathlib import Path

from .machine import Machine, until

JOBS = 20
TRANSCRIPT_BYTES = 100_000_000
TARGET_MB = 60

CONFIG = """agents:
  scripted:
    command: [sh, -c, "{prompt}"]
    transcript: claude
    hooks: {Stop: stop, Limit: limit}
"""


def launch(machine: Machine, name: str, hook: dict[str, object]) -> None:
    """Starts an agent that fires one hook, and stays open."""
    script = f"echo '{json.dumps(hook)}' | mission hook; exec sleep 1000"
    machine.run("mission", "launch", name, script, "--agent", "scripted")


def parked(binary: Path) -> Iterator[str]:
    """Half of the jobs are parked and half have ended a turn. Each has a transcript."""
    with Machine(binary, CONFIG) as machine:
        machine.env["MISSION_LOG"] = "debug"
        machine.commit_files(100)
        transcript = machine.root / "transcript.jsonl"
        transcript.write_text(reply(0))
        for number in range(JOBS):
            event = "Limit" if number % 2 else "Stop"
            hook = {"hook_event_name": event, "transcript_path": str(transcript)}
            launch(machine, f"job-{number}", {**hook, "resets_at": time.time() + 3600})
            machine.run("mission", "wait", f"job-{number}", "--until", "parked,done")
        # The daemon reads a job's work when the job comes to rest. That must be over before the count starts.
        time.sleep(15)
        log = machine.state / "daemon.log"
        before = log.read_text().count("program=")
        time.sleep(60)
        processes = log.read_text().count("program=") - before
    verdict = "met" if processes == 0 else "MISSED"
    yield f"A minute with {JOBS} parked or idle jobs: {processes} processes  target 0 {verdict}"


def reply(number: int) -> str:
    message = {
        "id": f"msg_{number:024}",
        "content": [{"type": "text", "text": "word " * 160}],
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    return json.dumps({"type": "assistant", "message": message}) + "\n"


def large_transcript(binary: Path) -> Iterator[str]:
    """Every line is a reply of its own, which is the most that mission could have to remember."""
    with Machine(binary, CONFIG) as machine:
        machine.commit_files(100)
        transcript = machine.root / "transcript.jsonl"
        replies = TRANSCRIPT_BYTES // len(reply(0)) + 1
        with transcript.open("w") as file:
            file.writelines(reply(number) for number in range(replies))
        start = time.perf_counter()
        launch(machine, "large", {"hook_event_name": "Stop", "transcript_path": str(transcript)})
        usage = until("it has been read", lambda: machine.ask("status", "large")["job"].get("usage"))
        taken = time.perf_counter() - start
        if int(usage["outputTokens"]) != replies:
            raise RuntimeError(f"{replies} replies were counted as {usage}")
        status = Path(f"/proc/{machine.ask('daemon', 'status')['pid']}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    verdict = "met" if peak < TARGET_MB else "MISSED"
    work = f"A transcript of 100 MB and {replies} replies"
    yield f"{work}: {taken:.1f} s, daemon's peak {peak:.1f} MB  target {TARGET_MB} MB {verdict}"
