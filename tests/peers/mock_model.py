#!/usr/bin/env python3
"""mock_model.py LOG

A scripted model for Claude Code, Codex, OpenCode and Gemini CLI, on
127.0.0.1:8099. Run it inside `isolated`, where that port is always free.
It prints `ready` once it listens, and appends each request to LOG as a JSON
line with `path`, `model` and `body`. `mock_script.py` describes the markers,
and `mock_queue.py` a script with errors in it. Each reply of that script adds
a line with `served`, and counts 10 tokens in and 10 out.
"""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Keeps __pycache__ out of the checkout.
sys.dont_write_bytecode = True

from mock_queue import Queue, Refusal
from mock_script import Say, next_move
from mock_wire import Anthropic, Chat, Gemini, Responses

ADDRESS = ("127.0.0.1", 8099)

# By the end of the request's path.
FORMATS = {
    "/messages": Anthropic(),
    "/responses": Responses(),
    "/chat/completions": Chat(),
    ":streamGenerateContent": Gemini(),
    ":generateContent": Gemini(),
}
TOKEN_COUNTS = {
    "/count_tokens": {"input_tokens": 10},
    ":countTokens": {"totalTokens": 10},
}


def by_ending(table, route):
    return next((value for ending, value in table.items() if route.endswith(ending)), None)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, log):
        super().__init__(ADDRESS, Handler)
        self.log = log
        self.queue = Queue(log.name)
        self.log_lock = threading.Lock()

    def record(self, **request):
        with self.log_lock:
            self.log.write(json.dumps(request).encode() + b"\n")

    def handle_error(self, request, client_address):
        # An interrupted agent hangs up on a slow reply, which is no fault.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        model_in_route = re.search(r"/models/([^:]+)", route)
        model = model_in_route[1] if model_in_route else body.get("model")
        self.server.record(path=self.path, model=model, body=body)

        if count := by_ending(TOKEN_COUNTS, route):
            self.reply("application/json", json.dumps(count))
        elif wire := by_ending(FORMATS, route):
            if body.get("tools") and self.server.queue.is_in_use():
                move = self.server.queue.next_move(wire)
                if isinstance(move, Refusal):
                    return self.reply("application/json", json.dumps(move.body), move.status, move.headers)
                self.server.record(served=type(wire).__name__)
            else:
                move = self.play(list(wire.history(body)), bool(body.get("tools")))
            if body.get("stream") or route.endswith(":streamGenerateContent"):
                self.reply("text/event-stream", "".join(wire.events(move, model)))
            else:
                self.reply("application/json", json.dumps(wire.whole(move, model)))
        else:
            self.send_error(404)

    def play(self, history, has_tools):
        try:
            delay, move = next_move(history, has_tools)
            time.sleep(delay)
            return move
        except ValueError as error:
            # Agents retry an HTTP error for minutes; text shows on screen at once.
            return Say(f"Bad marker: {error}")

    def reply(self, content_type, text, status=200, headers=None):
        payload = text.encode()
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        """Silent: LOG has the requests."""


def main():
    if len(sys.argv) != 2:
        print("usage: mock_model.py LOG", file=sys.stderr)
        sys.exit(2)
    # Unbuffered, so a test that polls the log sees a request before its reply.
    with open(sys.argv[1], "ab", buffering=0) as log, Server(log) as server:
        print("ready", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
