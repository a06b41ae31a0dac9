"""mock_github.py FOLDER SCHEMA: GitHub's API for the real gh, on the Unix socket FOLDER/socket.

The project is the bare repository FOLDER/acme/app.git, and a fork is FOLDER/OWNER/app.git. A pull
request's head, conflicts and merge are read from those, or made there. Its one check fails while
its head has a file named `ci-red`, and the merge queue's while it has `queue-red`.

SCHEMA is GitHub's public schema, as JSON. A query of mission's that breaks it is refused.

The test writes FOLDER/script.json, which is read for each request:

    issues    A list of issues, with GraphQL's field names.
    pulls     By number: fields that replace the mock's own. `head` ("OWNER:BRANCH") adds a pull request.
    ci        For how many seconds a workflow run is queued. Or "none", or "unapproved".
    rules     The base's: `approval` (on by default), `upToDate`, `checks`,  `styles`, `queue`.
              A queue that is "stuck" takes pull requests, and merges none.
    token     "actions" may read workflow runs and no checks. "bare" may read neither.
    limited   Until this Unix time, polls meet the rate limit.
    outages   One request in this many meets a 502. Half of those take effect first.

Just after a poll, the script FOLDER/after-poll is run and removed.
Each request adds a line to FOLDER/requests.log, and each merge one to FOLDER/merges.log.
"""

import json
import re
import socketserver
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import graphql
from mock_graphql import Query, Refused, page
from mock_pulls import HOME, NO_ACCESS, RUN, Pulls

FOLDER = Path(sys.argv[1])
SCHEMA = graphql.build_client_schema(json.loads(Path(sys.argv[2]).read_text()), assume_valid=True)
LOG = """\
2026-01-01T00:00:00.0Z ##[group]Run make deps
2026-01-01T00:00:01.0Z installed everything
2026-01-01T00:00:02.0Z ##[group]Run make check
2026-01-01T00:00:03.0Z \x1b[31mFAILED\x1b[0m tests/test_ci.py::test_no_red_file - ci-red exists
2026-01-01T00:00:04.0Z ##[error]Process completed with exit code 1.
2026-01-01T00:00:05.0Z Post job cleanup.
"""


class GitHub:
    def __init__(self):
        self.pulls = Pulls(FOLDER)
        self.script = {}
        self.requests = 0

    def begin_request(self):
        self.requests += 1
        self.script = json.loads((FOLDER / "script.json").read_text())
        self.pulls.refresh(self.script)

    def after_poll(self):
        self.pulls.run_queue()
        script = FOLDER / "after-poll"
        if script.exists():
            subprocess.run(["sh", "-e", script], cwd=FOLDER, check=True)
            script.unlink()

    def pulls_from(self, headRefName=None, **_):
        numbers = [number for number, it in self.pulls.all.items() if it["headRefName"] == headRefName]
        return [pull for pull in map(self.pulls.get, numbers) if pull["state"] == "OPEN"]

    def node(self, id):
        for pull in map(self.pulls.get, self.pulls.all):
            for node in [pull["statusCheckRollup"], *pull["reviewThreads"]]:
                if node and node["id"] == id:
                    return node
        raise Refused(f"Could not resolve to a node with the global id of '{id}'")

    def workflow_runs(self, head):
        run = self.pulls.workflow_run(head)
        known = {"name": "CI", "event": RUN["event"], "html_url": RUN["url"]}
        return [{**known, **{key: word and word.lower() for key, word in run.items()}}] if run else []

    def issues(self):
        known = {"__typename": "Issue", "state": "OPEN", "comments": [], "blockedBy": [], "labels": []}
        return [
            {**known, "url": f"{HOME}/issues/{it['number']}", **it} for it in self.script.get("issues", [])
        ]

    def issue(self, number):
        for issue in self.issues():
            if issue["number"] == number:
                return issue
        raise Refused(f"Could not resolve to an issue or pull request with the number of {number}.")

    def search(self, query, **arguments):
        label = re.search(r'label:"?([^" ]+)', query).group(1)
        found = [issue for issue in self.issues() if {"name": label} in issue["labels"]]
        return {**page(found, arguments), "issueCount": len(found)}

    def repository(self, owner, name):
        if (owner, name) != ("acme", "app"):
            raise Refused(f"No pull request belongs on {owner}/{name}.")
        return {
            "id": "app",
            "name": name,
            "owner": {"login": owner},
            "hasIssuesEnabled": True,
            "defaultBranchRef": {"name": "main"},
            "viewerDefaultMergeMethod": "SQUASH",
            "pullRequest": self.pulls.get,
            "pullRequests": self.pulls_from,
            "issue": self.issue,
            "issueOrPullRequest": self.issue,
        }

    def root(self):
        return {
            "repository": self.repository,
            "node": self.node,
            "search": self.search,
            "createPullRequest": self.pulls.create,
            "mergePullRequest": self.pulls.merge,
            "updatePullRequestBranch": self.pulls.update_branch,
            "enqueuePullRequest": self.pulls.enqueue,
            "dequeuePullRequest": self.pulls.dequeue,
            "addPullRequestReviewThreadReply": self.pulls.reply,
            "requestReviews": {},
            "__type": {"fields": []},
        }


class Handler(BaseHTTPRequestHandler):
    github = GitHub()

    def note(self, operation, **more):
        with (FOLDER / "requests.log").open("a") as log:
            print(json.dumps({"operation": operation, "time": time.time(), **more}), file=log)

    def reply(self, body, kind="application/json", headers=(), status=200):
        self.send_response(status)
        for name, value in [("Content-Type", kind), ("Content-Length", len(body.encode())), *headers]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def read_body(self):
        """gh sends in chunks what it has read from its standard input."""
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def do_GET(self):
        self.note(self.path)
        self.github.begin_request()
        if "/actions/" not in self.path:
            self.reply(json.dumps({"installed_version": "3.20.0"}))
        elif self.github.script.get("token") == "bare":
            self.reply(json.dumps({"message": NO_ACCESS}), status=403)
        elif self.path.endswith("/jobs/77/logs"):
            self.reply(LOG, "text/plain")
        else:
            runs = self.github.workflow_runs(self.path.rpartition("head_sha=")[2])
            self.reply(json.dumps({"workflow_runs": runs}))

    def do_POST(self):
        request = json.loads(self.read_body())
        query = Query(request)
        github = self.github
        github.begin_request()
        reset = github.script.get("limited", 0)
        is_limited = query.name == "MissionPoll" and time.time() < reset
        mistakes = query.mistakes(SCHEMA) if query.name.startswith("Mission") else []
        self.note(query.name, **request, limited=is_limited, mistakes=mistakes)
        if is_limited:
            errors = [{"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."}]
            headers = [("X-RateLimit-Remaining", 0), ("X-RateLimit-Reset", reset)]
            self.reply(json.dumps({"errors": errors}), headers=headers)
            return
        if mistakes:
            self.reply(json.dumps({"errors": [{"message": mistake} for mistake in mistakes]}))
            return
        outages, since_last = divmod(github.requests, github.script.get("outages", sys.maxsize))
        data = None
        if since_last or outages % 2:
            data = query.select(github.root(), query.operation.selection_set)
        if query.name == "MissionPoll":
            github.after_poll()
        if since_last:
            self.reply(json.dumps({"data": data, **({"errors": query.errors} if query.errors else {})}))
        else:
            self.reply("Bad Gateway", "text/html", status=502)

    def log_message(self, *_):
        pass


with socketserver.UnixStreamServer(str(FOLDER / "socket"), Handler) as server:
    print("ready", flush=True)
    server.serve_forever()
