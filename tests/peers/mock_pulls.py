"""Pull requests as GitHub treats them: their CI, their base's rules, and their merge. For mock_github.py."""

import json
import subprocess
import time

from mock_graphql import Forbidden, Refused

HOME = "https://ghe.test/acme/app"
ACTIONS = {"slug": "github-actions"}
RUN = {"event": "pull_request", "workflow": {"name": "CI"}, "url": f"{HOME}/actions/runs/1"}
# GitHub makes a suite for each app that may write checks, and this one never uses it.
IDLE_SUITE = {"status": "QUEUED", "app": {"slug": "idle"}}
NO_ACCESS = "Resource not accessible by personal access token"


def check_run(conclusion):
    suite = {"app": ACTIONS, "workflowRun": RUN}
    return {
        "__typename": "CheckRun",
        "databaseId": 77,
        "name": "test",
        "conclusion": conclusion,
        "checkSuite": suite,
    }


def new_pull(head, base, title, body):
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


class Pulls:
    def __init__(self, folder):
        self.folder = folder
        self.all = {}
        self.script = {}
        self.rules = {}
        self.tips = {}
        self.git_answers = {}
        self.pushed_at = {}
        self.queue = []
        self.replies = {}

    def git(self, *args, check=True):
        identity = ["-c", "user.name=GitHub", "-c", "user.email=github@example.invalid"]
        command = ["git", "-C", self.folder / "acme/app.git", *identity, *args]
        done = subprocess.run(command, capture_output=True, text=True, check=check)
        return None if done.returncode else done.stdout.strip()

    def ask_git(self, *args):
        """For a question about objects, whose answer never changes. None means no."""
        if args not in self.git_answers:
            self.git_answers[args] = self.git(*args, check=False)
        return self.git_answers[args]

    def has_file(self, tree, name):
        return self.ask_git("cat-file", "-e", f"{tree}:{name}") is not None

    def refresh(self, script):
        self.script = script
        self.rules = script.get("rules", {})
        for number, changes in script.get("pulls", {}).items():
            if "head" in changes:
                self.all.setdefault(int(number), new_pull(changes["head"], "main", "Theirs", ""))
        for fork in self.folder.glob("*/app.git"):
            self.git("fetch", "-q", "--prune", fork, f"+refs/heads/*:refs/forks/{fork.parent.name}/*")
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/forks")
        self.tips = dict(line.split() for line in listed.splitlines())

    def head_of(self, pull):
        return self.tips.get(f"{pull['headRepositoryOwner']['login']}/{pull['headRefName']}")

    def base_of(self, pull):
        return self.tips[f"acme/{pull['baseRefName']}"]

    def merged_tree(self, pull):
        """None for a conflict."""
        return self.ask_git("merge-tree", "--write-tree", self.base_of(pull), pull["headRefOid"])

    def workflow_run(self, head):
        """None if none is started."""
        ci = self.script.get("ci", 0)
        age = time.time() - self.pushed_at.setdefault(head, time.time())
        if ci == "none" or "[skip ci]" in self.ask_git("log", "-1", "--format=%B", head):
            return None
        if ci == "unapproved":
            return {"status": "COMPLETED", "conclusion": "ACTION_REQUIRED"}
        if age < ci:
            return {"status": "QUEUED", "conclusion": None}
        return {
            "status": "COMPLETED",
            "conclusion": "FAILURE" if self.has_file(head, "ci-red") else "SUCCESS",
        }

    def checks_fields(self, number, head, changes):
        """A run that has not begun has a suite, and is left out of the rollup."""
        run = self.workflow_run(head)
        has_run = run and run["conclusion"] in ("SUCCESS", "FAILURE")
        checks = (
            [{**check_run(run["conclusion"]), **it} for it in changes.get("checks", [{}])] if has_run else []
        )
        suites = [IDLE_SUITE, {**run, "app": ACTIONS, "workflowRun": RUN}] if run else [IDLE_SUITE]
        names = [check["name"] for check in checks]
        if "token" in self.script:
            checks = [Forbidden(NO_ACCESS)] * len(checks)
            suites = [Forbidden(NO_ACCESS)] * len(suites)
        rollup = None
        if checks:
            state = run["conclusion"]
            rollup = {
                "__typename": "StatusCheckRollup",
                "id": f"checks-{number}",
                "state": state,
                "contexts": checks,
            }
        commits = [{"commit": {"oid": head, "checkSuites": suites}}]
        return {"statusCheckRollup": rollup, "commits": commits, "checkNames": names}

    def discussion_fields(self, changes):
        """Without a rule that asks for a review, there is no decision."""
        reviews = changes.get("reviews", [])
        verdicts = {it["author"]["login"]: it for it in reviews if it["state"] != "COMMENTED"}
        states = {it["state"] for it in verdicts.values() if it["authorCanPushToRepository"]}
        decision = next((it for it in ("CHANGES_REQUESTED", "APPROVED") if it in states), "REVIEW_REQUIRED")
        threads = [
            {**it, "comments": it["comments"] + self.replies.get(it["id"], [])}
            for it in changes.get("reviewThreads", [])
        ]
        comments = changes.get("comments", [])
        return {
            "reviews": reviews,
            "comments": comments,
            "reviewThreads": threads,
            "latestOpinionatedReviews": list(verdicts.values()),
            "reviewDecision": changes.get(
                "reviewDecision", decision if self.rules.get("approval", True) else None
            ),
            "totalCommentsCount": len(reviews) + len(comments) + sum(len(it["comments"]) for it in threads),
            "isObjectedTo": "CHANGES_REQUESTED" in states or not all(it["isResolved"] for it in threads),
        }

    def merge_state(self, pull):
        is_level = (
            self.ask_git("merge-base", "--is-ancestor", self.base_of(pull), pull["headRefOid"]) is not None
        )
        lacks_check = not set(self.rules.get("checks", [])) <= set(pull["checkNames"])
        if not self.merged_tree(pull):
            return "DIRTY"
        if self.rules.get("upToDate") and not is_level:
            return "BEHIND"
        if lacks_check or pull["reviewDecision"] not in (None, "APPROVED"):
            return "BLOCKED"
        return "UNSTABLE" if (pull["statusCheckRollup"] or {}).get("state") == "FAILURE" else "CLEAN"

    def rulesets(self):
        checks = [{"context": name} for name in self.rules.get("checks", [])]
        of_checks = {"__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": tuple(checks)}
        of_merges = {"__typename": "PullRequestParameters", "allowedMergeMethods": tuple(self.styles())}
        return [
            {"type": "REQUIRED_STATUS_CHECKS", "parameters": of_checks},
            {"type": "PULL_REQUEST", "parameters": of_merges},
        ]

    def styles(self):
        return self.rules.get("styles", ["SQUASH", "MERGE"])

    def get(self, number):
        if number not in self.all:
            raise Refused(f"Could not resolve to a PullRequest with the number of {number}.")
        stored = self.all[number]
        if stored["state"] == "OPEN":
            stored["state"] = "OPEN" if self.head_of(stored) else "CLOSED"
            stored["headRefOid"] = self.head_of(stored) or stored["headRefOid"]
        changes = self.script.get("pulls", {}).get(str(number), {})
        pull = {
            "__typename": "PullRequest",
            "id": f"pull-{number}",
            "number": number,
            "url": f"{HOME}/pull/{number}",
            "isDraft": False,
            "updatedAt": "2026-01-01T00:00:00Z",
            "baseRef": {"target": {"oid": self.base_of(stored)}, "rules": self.rulesets()},
            "mergeable": "MERGEABLE" if self.merged_tree(stored) else "CONFLICTING",
            "isMergeQueueEnabled": "queue" in self.rules,
            "isInMergeQueue": number in self.queue,
            "timelineItems": [],
            **stored,
            **changes,
            **self.checks_fields(number, stored["headRefOid"], changes),
            **self.discussion_fields(changes),
        }
        return {"mergeStateStatus": self.merge_state(pull), **pull}

    def create(self, input):
        pull = new_pull(input["headRefName"], input["baseRefName"], input["title"], input["body"])
        if not self.head_of(pull):
            raise Refused("Head ref must be a branch")
        if any(it["state"] == "OPEN" and self.head_of(it) == self.head_of(pull) for it in self.all.values()):
            raise Refused("A pull request already exists for that branch.")
        number = max(self.all, default=0) + 1
        self.all[number] = pull
        (self.folder / f"pull-{number}.json").write_text(json.dumps(pull))
        return {"pullRequest": self.get(number)}

    def subject_of(self, input, states=("CLEAN", "UNSTABLE")):
        pull = self.get(int(input["pullRequestId"].split("-")[1]))
        if input["expectedHeadOid"] != pull["headRefOid"]:
            raise Refused("Head branch was modified. Review and try the merge again.")
        if pull["state"] != "OPEN" or pull["mergeStateStatus"] not in states:
            raise Refused("Pull Request is not mergeable")
        return pull

    def merge(self, input):
        pull = self.subject_of(input)
        if self.rules.get("queue"):
            raise Refused("Changes must be made through the merge queue")
        if input["mergeMethod"] not in self.styles():
            raise Refused("The selected merge method is not allowed")
        self.land(pull, input["mergeMethod"])
        return {}

    def land(self, pull, style):
        number, base, head = pull["number"], self.base_of(pull), pull["headRefOid"]
        parents = ["-p", base, "-p", head] if style == "MERGE" else ["-p", base]
        commit = self.git(
            "commit-tree", *parents, "-m", f"{pull['title']} (#{number})", self.merged_tree(pull)
        )
        self.git("update-ref", f"refs/pull/{number}/head", head)
        self.git("update-ref", f"refs/heads/{pull['baseRefName']}", commit, base)
        self.git("update-ref", "-d", f"refs/heads/{pull['headRefName']}")
        self.all[number].update(state="MERGED", mergeCommit={"oid": commit})
        record = {"number": number, "objected": pull["isObjectedTo"], "run": self.workflow_run(head)}
        with (self.folder / "merges.log").open("a") as log:
            print(json.dumps(record), file=log)

    def update_branch(self, input):
        pull = self.subject_of(input, ["BEHIND"])
        parents = ["-p", pull["headRefOid"], "-p", self.base_of(pull)]
        commit = self.git("commit-tree", *parents, "-m", "Merge the base", self.merged_tree(pull))
        self.git("update-ref", f"refs/heads/{pull['headRefName']}", commit, pull["headRefOid"])
        return {}

    def enqueue(self, input):
        self.queue.append(self.subject_of(input)["number"])
        return {}

    def dequeue(self, input):
        self.leave_queue(int(input["id"].split("-")[1]), "manual")
        return {}

    def leave_queue(self, number, reason, checks=()):
        self.queue.remove(number)
        commit = {"statusCheckRollup": {"id": "queued", "contexts": list(checks)}}
        event = {"__typename": "RemovedFromMergeQueueEvent", "reason": reason, "beforeCommit": commit}
        self.all[number]["timelineItems"] = [event]

    def run_queue(self):
        """A failure is on the queue's own commit, so the pull request stays CLEAN."""
        if not self.queue or self.rules.get("queue") == "stuck":
            return
        pull = self.get(self.queue[0])
        if self.has_file(pull["headRefOid"], "queue-red"):
            self.leave_queue(pull["number"], "failed_checks", [check_run("FAILURE")])
        else:
            self.land(pull, "SQUASH")
            self.leave_queue(pull["number"], "merged")

    def reply(self, input):
        replies = self.replies.setdefault(input["pullRequestReviewThreadId"], [])
        review = {"state": "COMMENTED", "authorCanPushToRepository": True}
        reply = {
            "id": f"reply-{time.time()}",
            "url": HOME,
            "body": input["body"],
            "pullRequestReview": review,
        }
        replies.append({**reply, "author": {"__typename": "User", "login": "me"}})
        return {}
