"""mock_github.py FOLDER: GitHub's API for the real gh, on the Unix socket FOLDER/socket.

The project is the bare repository FOLDER/acme/app.git, and a fork is FOLDER/OWNER/app.git. A pull
request's head, conflicts and merge are read from those, or made there. Its one check fails while
its head has a file named `ci-red`.

The test writes FOLDER/script.json, which is read for each request:

    issues    A list of issues, with GraphQL's field names.
    pulls     By number: fields that replace the mock's own. `head` ("OWNER:BRANCH") adds a pull request.
    limited   Until this Unix time, polls meet the rate limit.

Each request adds a line to FOLDER/requests.log.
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

FOLDER = Path(sys.argv[1])
HOME = "https://ghe.test/acme/app"
LOG = """\
2026-01-01T00:00:00.0Z ##[group]Run make deps
2026-01-01T00:00:01.0Z installed everything
2026-01-01T00:00:02.0Z ##[group]Run make check
2026-01-01T00:00:03.0Z \x1b[31mFAILED\x1b[0m tests/test_ci.py::test_no_red_file - ci-red exists
2026-01-01T00:00:04.0Z ##[error]Process completed with exit code 1.
2026-01-01T00:00:05.0Z Post job cleanup.
"""


def git(*args, check=True):
    identity = ["-c", "user.name=GitHub", "-c", "user.email=github@example.invalid"]
    command = ["git", "-C", FOLDER / "acme/app.git", *identity, *args]
    done = subprocess.run(command, capture_output=True, text=True, check=check)
    return None if done.returncode else done.stdout.strip()


class Refused(Exception):
    pass


def page(items, arguments):
    """Like GitHub, it gives at most 100 at once."""
    size = arguments.get("first") or arguments.get("last") or 100
    if size > 100:
        raise Refused("Requesting over 100 records on a connection exceeds the limit.")
    start = int(arguments.get("after") or 0)
    info = {"hasNextPage": start + size < len(items), "endCursor": str(start + size)}
    return {"nodes": items[start : start + size], "pageInfo": info, "totalCount": len(items)}


class Query:
    """Answers a GraphQL document from dicts. A list is a connection, and a function takes arguments."""

    def __init__(self, request):
        definitions = graphql.parse(request["query"]).definitions
        self.variables = request.get("variables") or {}
        self.fragments = {it.name.value: it for it in definitions if it.kind == "fragment_definition"}
        self.operation = next(it for it in definitions if it.kind == "operation_definition")
        self.errors = []

    def select(self, source, selections):
        result = {}
        for node in selections.selections:
            if node.kind == "field":
                result[(node.alias or node.name).value] = self.field(source, node)
                continue
            fragment = self.fragments[node.name.value] if node.kind == "fragment_spread" else node
            wanted = fragment.type_condition.name.value
            if source.get("__typename", wanted) == wanted:
                result.update(self.select(source, fragment.selection_set))
        return result

    def field(self, source, node):
        read = graphql.value_from_ast_untyped
        given = {it.name.value: read(it.value, self.variables) for it in node.arguments or ()}
        arguments = {name: value for name, value in given.items() if value is not graphql.Undefined}
        value = source.get(node.name.value)
        try:
            value = value(**arguments) if callable(value) else value
            if isinstance(value, list) and node.name.value not in ("nodes", "fields"):
                value = page(value, arguments)
        except Refused as refusal:
            self.errors.append({"type": "UNPROCESSABLE", "message": str(refusal)})
            return None
        if value is None or node.selection_set is None:
            return value
        if isinstance(value, list):
            return [self.select(item, node.selection_set) for item in value]
        return self.select(value, node.selection_set)


class GitHub:
    def __init__(self):
        self.pulls = {}
        self.script = {}
        self.tips = {}
        self.merges = {}

    def begin_request(self):
        self.script = json.loads((FOLDER / "script.json").read_text())
        for number, changes in self.script.get("pulls", {}).items():
            if "head" in changes:
                self.pulls.setdefault(int(number), self.new_pull(changes["head"], "main", "Theirs", ""))
        for fork in FOLDER.glob("*/app.git"):
            git("fetch", "-q", "--prune", fork, f"+refs/heads/*:refs/forks/{fork.parent.name}/*")
        listed = git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/forks")
        self.tips = dict(line.split() for line in listed.splitlines())

    def new_pull(self, head, base, title, body):
        owner, _, branch = head.rpartition(":")
        return {
            "headRepositoryOwner": {"__typename": "User", "login": owner or "acme"},
            "headRepository": {"name": "app"},
            "isCrossRepository": owner not in ("", "acme"),
            "headRefName": branch,
            "baseRefName": base,
            "title": title,
            "body": body,
            "state": "OPEN",
        }

    def head_of(self, pull):
        return self.tips.get(f"{pull['headRepositoryOwner']['login']}/{pull['headRefName']}")

    def try_merge(self, base, head):
        """The merged tree, or None for a conflict; and whether the check fails."""
        if (base, head) not in self.merges:
            is_red = git("cat-file", "-e", f"{head}:ci-red", check=False) is not None
            self.merges[base, head] = (git("merge-tree", "--write-tree", base, head, check=False), is_red)
        return self.merges[base, head]

    def pull(self, number):
        if number not in self.pulls:
            raise Refused(f"Could not resolve to a PullRequest with the number of {number}.")
        pull = self.pulls[number]
        if pull["state"] == "OPEN":
            pull["state"] = "OPEN" if self.head_of(pull) else "CLOSED"
            pull["headRefOid"] = self.head_of(pull) or pull["headRefOid"]
        tree, is_red = self.try_merge(self.tips[f"acme/{pull['baseRefName']}"], pull["headRefOid"])
        check = {
            "__typename": "CheckRun",
            "databaseId": 77,
            "name": "test",
            "conclusion": "FAILURE" if is_red else "SUCCESS",
            "checkSuite": {
                "app": {"slug": "github-actions"},
                "workflowRun": {"event": "pull_request", "workflow": {"name": "CI"}},
            },
        }
        changes = self.script.get("pulls", {}).get(str(number), {})
        checks = [{**check, **change} for change in changes.get("checks", [{}])]
        return {
            **pull,
            "__typename": "PullRequest",
            "id": f"pull-{number}",
            "number": number,
            "url": f"{HOME}/pull/{number}",
            "isDraft": False,
            "mergeable": "MERGEABLE" if tree else "CONFLICTING",
            "mergeStateStatus": "DIRTY" if not tree else "UNSTABLE" if is_red else "CLEAN",
            "reviewDecision": "REVIEW_REQUIRED",
            "updatedAt": "2026-01-01T00:00:00Z",
            "totalCommentsCount": sum(len(it["comments"]) for it in changes.get("reviewThreads", [])),
            "statusCheckRollup": {
                "__typename": "StatusCheckRollup",
                "id": f"checks-{number}",
                "contexts": checks,
            },
            "reviewThreads": [],
            "latestOpinionatedReviews": [],
            "commits": [{"commit": {"oid": pull["headRefOid"]}}],
            **changes,
        }

    def pulls_from(self, headRefName=None, **_):
        pulls = [self.pull(number) for number, it in self.pulls.items() if it["headRefName"] == headRefName]
        return [pull for pull in pulls if pull["state"] == "OPEN"]

    def node(self, id):
        for pull in map(self.pull, self.pulls):
            for node in [pull["statusCheckRollup"], *pull["reviewThreads"]]:
                if node["id"] == id:
                    return node
        raise Refused(f"Could not resolve to a node with the global id of '{id}'")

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

    def create(self, input):
        pull = self.new_pull(input["headRefName"], input["baseRefName"], input["title"], input["body"])
        if not self.head_of(pull):
            raise Refused("Head ref must be a branch")
        number = max(self.pulls, default=0) + 1
        self.pulls[number] = pull
        (FOLDER / f"pull-{number}.json").write_text(json.dumps(pull))
        return {"pullRequest": self.pull(number)}

    def merge(self, input):
        number = int(input["pullRequestId"].split("-")[1])
        pull = self.pull(number)
        if input["expectedHeadOid"] != pull["headRefOid"] or input["mergeMethod"] != "SQUASH":
            raise Refused("Head branch was modified, or that merge method is not allowed.")
        base = self.tips[f"acme/{pull['baseRefName']}"]
        tree, _ = self.try_merge(base, pull["headRefOid"])
        commit = git("commit-tree", "-p", base, "-m", f"{pull['title']} (#{number})", tree)
        git("update-ref", f"refs/pull/{number}/head", pull["headRefOid"])
        git("update-ref", f"refs/heads/{pull['baseRefName']}", commit, base)
        git("update-ref", "-d", f"refs/heads/{pull['headRefName']}")
        self.pulls[number].update(state="MERGED", mergeCommit={"oid": commit})
        return {}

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
            "pullRequest": self.pull,
            "pullRequests": self.pulls_from,
            "issue": self.issue,
            "issueOrPullRequest": self.issue,
        }

    def root(self):
        return {
            "repository": self.repository,
            "node": self.node,
            "search": self.search,
            "createPullRequest": self.create,
            "mergePullRequest": self.merge,
            "__type": {"fields": []},
        }


class Handler(BaseHTTPRequestHandler):
    github = GitHub()

    def note(self, operation, **more):
        with (FOLDER / "requests.log").open("a") as log:
            print(json.dumps({"operation": operation, "time": time.time(), **more}), file=log)

    def reply(self, body, kind="application/json", headers=()):
        self.send_response(200)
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
        if self.path.endswith("/actions/jobs/77/logs"):
            self.reply(LOG, "text/plain")
        else:
            self.reply(json.dumps({"installed_version": "3.20.0"}))

    def do_POST(self):
        request = json.loads(self.read_body())
        query = Query(request)
        name = query.operation.name.value if query.operation.name else ""
        self.github.begin_request()
        reset = self.github.script.get("limited", 0)
        is_limited = name == "MissionPoll" and time.time() < reset
        self.note(name, query=request["query"], limited=is_limited)
        if is_limited:
            errors = [{"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."}]
            headers = [("X-RateLimit-Remaining", 0), ("X-RateLimit-Reset", reset)]
            self.reply(json.dumps({"errors": errors}), headers=headers)
            return
        data = query.select(self.github.root(), query.operation.selection_set)
        self.reply(json.dumps({"data": data, **({"errors": query.errors} if query.errors else {})}))

    def log_message(self, *_):
        pass


with socketserver.UnixStreamServer(str(FOLDER / "socket"), Handler) as server:
    print("ready", flush=True)
    server.serve_forever()
