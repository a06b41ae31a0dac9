"""A script for the mock model that goes on across errors, turns and agents.

If the file LOG.queue exists, it takes the place of the markers in the
conversation. Each request that offers tools gets the move of its next marker.
It knows the markers RUN, MCP and SAY of `mock_script`, and two more:

    AGENT<<prompt>>         Claude Code starts a sub-agent, which gets the next moves
    FAIL<<kind seconds>>    the API fails, with a reset in that many seconds

The kinds are limit, overload and loop. A failure lasts until the file
LOG.recovered appears, or until a request comes in another API's format.
"""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from mock_script import DONE, MARKER, Say, Subagent, tool_call


@dataclass
class Refusal:
    status: int
    body: dict
    headers: dict


class Queue:
    def __init__(self, log):
        self.script = Path(f"{log}.queue")
        self.recovered = Path(f"{log}.recovered")
        self.place = 0
        self.failing_format = None
        self.resets_at = 0
        self.lock = threading.Lock()

    def is_in_use(self):
        return self.script.exists()

    def next_move(self, wire):
        with self.lock:
            for kind, argument in MARKER.findall(self.script.read_text())[self.place :]:
                if kind == "FAIL" and (refusal := self.refuse(type(wire).__name__, *argument.split())):
                    return refusal
                self.place += 1
                if kind == "SAY":
                    return Say(argument)
                if kind == "AGENT":
                    return Subagent(argument)
                if kind != "FAIL":
                    return tool_call(kind, argument)
            return Say(DONE)

    def refuse(self, wire_format, kind, seconds="0"):
        if self.failing_format is None:
            self.failing_format = wire_format
            self.resets_at = int(time.time()) + int(seconds)
        elif self.recovered.exists() or wire_format != self.failing_format:
            self.recovered.unlink(missing_ok=True)
            self.failing_format = None
            return None
        return REFUSALS[wire_format](kind, self.resets_at)


def anthropic(kind, resets_at):
    if kind == "overload":
        error = {"type": "overloaded_error", "message": "Overloaded"}
        return Refusal(529, {"type": "error", "error": error}, {})
    limits = {
        "status": "rejected",
        "reset": resets_at,
        "representative-claim": "five_hour",
        "5h-status": "rejected",
        "5h-utilization": "1.0",
        "5h-reset": resets_at,
        "overage-status": "rejected",
        "overage-disabled-reason": "org_level_disabled",
    }
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limits.items()}
    error = {"type": "rate_limit_error", "message": "Limit reached"}
    return Refusal(429, {"type": "error", "error": error}, headers)


def responses(kind, resets_at):
    if kind == "overload":
        return Refusal(503, {"error": {"code": "server_is_overloaded", "message": "Overloaded"}}, {})
    limits = {"used-percent": "100.0", "window-minutes": 300, "reset-at": resets_at}
    headers = {f"x-codex-primary-{name}": value for name, value in limits.items()}
    error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets_at}
    return Refusal(429, {"error": error}, headers)


def chat(kind, resets_at):
    if kind == "overload":
        error = {"type": "overloaded_error", "message": "Overloaded"}
        return Refusal(529, {"error": error}, {"retry-after-ms": 50})
    error = {"type": "rate_limit_error", "message": "Rate limit reached"}
    return Refusal(429, {"error": error}, {"retry-after": max(resets_at - int(time.time()), 1)})


def gemini(kind, resets_at):
    if kind == "overload":
        error = {"code": 503, "status": "UNAVAILABLE", "message": "The model is overloaded."}
        return Refusal(503, {"error": error}, {})
    rpc = "type.googleapis.com/google.rpc"
    delay = resets_at - int(time.time())
    message = "You exceeded your current quota."
    details = [{"@type": f"{rpc}.RetryInfo", "retryDelay": f"{delay}s"}]
    if kind == "loop":
        message = "You have exhausted your capacity on this model."
        details.append(
            {
                "@type": f"{rpc}.ErrorInfo",
                "reason": "QUOTA_EXHAUSTED",
                "domain": "cloudcode-pa.googleapis.com",
            }
        )
    elif delay <= 300:
        # Gemini sits out a short delay by itself. A daily quota ends its turn, and has no reset time.
        details = [{"@type": f"{rpc}.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}]
    error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}
    return Refusal(429, {"error": error}, {})


REFUSALS = {"Anthropic": anthropic, "Responses": responses, "Chat": chat, "Gemini": gemini}
