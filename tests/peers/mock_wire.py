"""The four wire formats of the mock model, one class for each agent's API.

`history` reads a request into the terms of `mock_script`. `events` writes a
move as server-sent events, and `whole` as one JSON reply where an agent also
calls without streaming.
"""

import json
import re
import uuid

from mock_script import Mcp, OwnTool, Prompt, Result, Say, Shell, Subagent, TurnEnd

SERVER = "mission"


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def blocks(content):
    """Content is a bare string or a list of blocks; this gives the list."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content or []


def text_of(content):
    return "\n".join(block.get("text", "") for block in blocks(content))


def prompts(content):
    # Agents join a cancelled prompt and the next one into one message, so
    # each block counts on its own.
    return [Prompt(block["text"]) for block in blocks(content) if "text" in block]


def typed_event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def data_event(data):
    return f"data: {json.dumps(data)}\n\n"


class Anthropic:
    """Claude Code."""

    DENIED = re.compile(r"The user doesn't want to proceed")

    def history(self, body):
        called = []
        for message in body["messages"]:
            content = blocks(message["content"])
            if message["role"] == "user":
                for block in content:
                    if block["type"] == "tool_result":
                        yield Result(self.denied(block, called))
                yield from prompts(content)
            elif message["role"] == "assistant":
                called = [block["name"] for block in content if block["type"] == "tool_use"]
                if not called:
                    yield TurnEnd()

    def denied(self, result, called):
        if not result.get("is_error"):
            return False
        text = text_of(result.get("content"))
        # A hook words its denial freely, so go by whether the command ran.
        if "Bash" in called:
            return not text.startswith("Exit code")
        return bool(self.DENIED.search(text))

    def whole(self, move, model):
        match move:
            case Say(text):
                block = {"type": "text", "text": text}
            case Shell(command):
                block = self.tool_use("Bash", {"command": command})
            case Mcp(tool, arguments):
                block = self.tool_use(f"mcp__{SERVER}__{tool}", arguments)
            case OwnTool(tool, arguments):
                block = self.tool_use(tool, arguments)
            case Subagent(prompt):
                task = {"description": "Scripted task", "prompt": prompt, "run_in_background": False}
                block = self.tool_use("Agent", {**task, "subagent_type": "general-purpose"})
        return {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [block],
            "stop_reason": "end_turn" if isinstance(move, Say) else "tool_use",
            "usage": {"input_tokens": 10, "output_tokens": 10},
        }

    def tool_use(self, name, arguments):
        return {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": arguments}

    def events(self, move, model):
        message = self.whole(move, model)
        [block] = message["content"]
        if isinstance(move, Say):
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield typed_event("message_start", message={**message, "content": [], "stop_reason": None})
        yield typed_event("content_block_start", index=0, content_block=empty)
        yield typed_event("content_block_delta", index=0, delta=delta)
        yield typed_event("content_block_stop", index=0)
        yield typed_event(
            "message_delta", delta={"stop_reason": message["stop_reason"]}, usage=message["usage"]
        )
        yield typed_event("message_stop")


class Responses:
    """Codex."""

    DENIED = re.compile(r"aborted by user|reject|user cancelled", re.IGNORECASE)

    def history(self, body):
        for item in body["input"]:
            if item.get("type") == "function_call_output":
                # What a command printed says nothing about permission.
                verdict = text_of(item["output"]).partition("Output:")[0]
                yield Result(bool(self.DENIED.search(verdict)))
            elif item.get("role") == "user":
                yield from prompts(item["content"])
            elif item.get("role") == "assistant":
                yield TurnEnd()

    def events(self, move, model):
        match move:
            case Say(text):
                content = [{"type": "output_text", "text": text}]
                item = {"type": "message", "role": "assistant", "content": content}
            case Shell(command, escalate):
                # By default Codex moves on after ten seconds, command running or not.
                arguments = {"cmd": command, "yield_time_ms": 30_000}
                if escalate:
                    arguments["sandbox_permissions"] = "require_escalated"
                    arguments["justification"] = "The script asks for it."
                item = self.call("exec_command", arguments)
            case Mcp(tool, arguments):
                item = {**self.call(tool, arguments), "namespace": f"mcp__{SERVER}"}
        response = {"id": new_id("resp"), "model": model}
        usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
        yield typed_event("response.created", response=response)
        yield typed_event("response.output_item.done", item=item)
        yield typed_event("response.completed", response={**response, "usage": usage})

    def call(self, name, arguments):
        return {
            "type": "function_call",
            "call_id": new_id("call"),
            "name": name,
            "arguments": json.dumps(arguments),
        }


class Chat:
    """OpenCode."""

    DENIED = re.compile(r"The user rejected permission|The user has specified a rule")

    def history(self, body):
        for message in body["messages"]:
            if message["role"] == "tool":
                yield Result(bool(self.DENIED.search(text_of(message["content"]))))
            elif message["role"] == "user":
                # An interrupted turn leaves no other trace.
                yield TurnEnd()
                yield from prompts(message["content"])

    def events(self, move, model):
        match move:
            case Say(text):
                delta = {"content": text}
            case Shell(command):
                delta = self.call("bash", {"command": command, "description": "Scripted command"})
            case Mcp(tool, arguments):
                delta = self.call(f"{SERVER}_{tool}", arguments)
            case OwnTool(tool, arguments):
                delta = self.call(tool, arguments)
        reason = "stop" if isinstance(move, Say) else "tool_calls"
        chunk = {"id": new_id("chat"), "model": model}
        yield data_event({**chunk, "choices": [{"index": 0, "delta": delta}]})
        yield data_event({**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
        usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
        yield data_event({**chunk, "choices": [], "usage": usage})
        yield "data: [DONE]\n\n"

    def call(self, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        return {"tool_calls": [call]}


class Gemini:
    """Gemini CLI."""

    DENIED = re.compile(r"\[Operation Cancelled\]|Tool execution (denied|blocked)")

    def history(self, body):
        for message in body["contents"]:
            if message.get("role") != "user":
                continue
            for part in message["parts"]:
                if "functionResponse" in part:
                    error = part["functionResponse"]["response"].get("error", "")
                    yield Result(bool(self.DENIED.match(str(error))))
                elif "text" in part and not part["text"].startswith("<hook_context>"):
                    # A denied call is erased from the history, so only the
                    # next prompt shows that its turn is over.
                    yield TurnEnd()
                    yield Prompt(part["text"])

    def whole(self, move, model):
        match move:
            case Say(text):
                part = {"text": text}
            case Shell(command):
                part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
            case Mcp(tool, arguments):
                part = {"functionCall": {"name": f"mcp_{SERVER}_{tool}", "args": arguments}}
            case OwnTool(tool, arguments):
                part = {"functionCall": {"name": tool, "args": arguments}}
        return {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20},
            "modelVersion": model,
        }

    def events(self, move, model):
        yield data_event(self.whole(move, model))
