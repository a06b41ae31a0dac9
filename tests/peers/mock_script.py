"""Decides the mock model's next move from markers in the conversation.

The latest user message that has markers is the script. Its markers run in
order, one tool call per request:

    RUN<<command>>       the agent's shell tool
    ASK<<command>>       the same, but Codex is made to ask for permission
    MCP<<tool {json}>>   a tool of the MCP server `mission`
    TOOL<<tool {json}>>  one of the agent's own tools, by the name that it has there
    SLOW<<seconds>>      a delay before the next move
    SAY<<text>>          the turn's final text, in place of "Done."

A marker ends at the first `>>` with no white space before it, so that
`RUN<<echo a >> file>>` works. Markers inside MCP arguments are written with
the JSON escapes \\u003c and \\u003e. A denied call ends the turn; a call that
merely fails does not. A script whose turn has ended, or was interrupted, is
never taken up again.

Nothing is remembered between requests: the history says how far a script has
got, so any number of agents can share one server.
"""

import json
import re
from dataclasses import dataclass

MARKER = re.compile(r"(RUN|ASK|MCP|TOOL|SLOW|SAY|AGENT|FAIL)<<(.*?)(?<!\s)>>", re.DOTALL)

DONE = "Done."
TITLE = "Mock conversation"
SUMMARY = "The earlier conversation held nothing worth keeping."

# Phrases of the prompts with which the agents ask for a summary.
COMPACTION = re.compile(
    r"create a (detailed|new anchored) summary|CONTEXT CHECKPOINT COMPACTION",
    re.IGNORECASE,
)
# What Claude Code and Codex leave in the history when a turn is interrupted.
INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>")


@dataclass
class Prompt:
    """Text from the user, or added in the user's name."""

    text: str


@dataclass
class Result:
    """The outcome of one tool call."""

    denied: bool


class TurnEnd:
    """Whatever came before belongs to an earlier turn."""


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    command: str
    escalate: bool


@dataclass
class Subagent:
    prompt: str


@dataclass
class Mcp:
    tool: str
    arguments: dict


@dataclass
class OwnTool:
    tool: str
    arguments: dict


def next_move(history, has_tools):
    """Returns the delay and the move that come after Prompts, Results and TurnEnds."""
    if any(COMPACTION.search(prompt.text) for prompt in newest_prompts(history)):
        return 0, Say(f"<summary>{SUMMARY}</summary>")
    if not has_tools:
        return 0, Say(TITLE)

    markers, calls_made = open_script(history)
    delay, final_text = 0, DONE
    for kind, argument in markers:
        if kind == "SAY":
            final_text = argument
        elif kind == "SLOW":
            # Delays ahead of a call that was already made have been served.
            delay += 0 if calls_made else float(argument)
        elif calls_made:
            calls_made -= 1
        else:
            return delay, tool_call(kind, argument)
    return delay, Say(final_text)


def newest_prompts(history):
    for entry in reversed(history):
        if not isinstance(entry, Prompt):
            return
        yield entry


def open_script(history):
    """Returns the markers of the unfinished script, and its calls so far."""
    calls_made = 0
    for entry in reversed(history):
        if isinstance(entry, TurnEnd):
            break
        if isinstance(entry, Result):
            if entry.denied:
                break
            calls_made += 1
        # Codex keeps old prompts ahead of a summary, without their results.
        elif SUMMARY in entry.text or entry.text.startswith(INTERRUPTIONS):
            break
        elif markers := MARKER.findall(entry.text):
            return markers, calls_made
    return [], 0


def tool_call(kind, argument):
    if kind in ("MCP", "TOOL"):
        tool, _, arguments = argument.strip().partition(" ")
        return (Mcp if kind == "MCP" else OwnTool)(tool, json.loads(arguments or "{}"))
    return Shell(argument, escalate=kind == "ASK")
