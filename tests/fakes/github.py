"""A GitHub with one repository, team/greeter, whose branches are those of a real bare repository.

usage: github.py BARE-REPOSITORY LOG URL-FILE

The token "token-of-LOGIN" is that user's. `host`, `reviewer` and `overseer` can push, and anyone
else can only read. Tests play these people through the API itself, and the rest through POSTs:

    /_/run     {sha, status, conclusion, workflow, log}: a workflow runs; with `id`, that run changes
    /_/ci      {command}: from now on, each commit that is asked about is judged by this command
    /_/refuse  {match, status, headers, message, times}: the next requests whose "METHOD PATH"
               matches get this answer; with `after: true` they are carried out first
    /_/set     {quota, reset, rules}: the requests left, the seconds until there are more, and the
               mergeable_state of a pull request with no conflict
    /_/state   gives {quota, issues, comments, reviews}

As on GitHub, a 304 costs no quota, an ETag covers the body alone, and a log is served from another
address, which refuses a token. The log gets a line for each exchange:
    {method, path, query, headers, request, user, status, response_headers, response, forced}
"""

import hashlib
import json
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import github_shapes as shapes

BARE, LOG, URL_FILE = sys.argv[1:]
ROOT = "/repos/team/greeter"
WRITERS = {"host": "admin", "reviewer": "write", "overseer": "write"}

issues, comments, reviews, runs, refusals, routes = [], [], [], [], [], []
settings = {"quota": 5000, "reset": time.time() + 3600, "rules": "clean", "ci": None}
lock = threading.Lock()


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.answer = status, {"message": message, "documentation_url": shapes.SITE}, headers or {}


def git(*words, check=True):
    identity = ["-c", "user.name=GitHub", "-c", "user.email=github@example.invalid"]
    done = subprocess.run(
        ["git", "-C", BARE, *identity, *words], capture_output=True, text=True, check=check
    )
    return done.stdout.strip() if done.returncode == 0 else None


def tip(branch):
    return git("rev-parse", "--verify", "-q", f"refs/heads/{branch}", check=False)


def route(method, pattern):
    path = pattern if pattern.startswith("/_/") else ROOT + pattern
    return lambda function: routes.append((method, re.compile(path + "$"), function))


def item(items, number):
    if not 0 < int(number) <= len(items):
        raise Refusal(404, "Not Found")
    return items[int(number) - 1]


def add(items, **members):
    items.append({"id": len(items) + 1, **members})
    return items[-1]


def need_push(call):
    if call.user not in WRITERS:
        raise Refusal(403, "Resource not accessible by personal access token")


def paged(call, items, shape, member=None):
    size, number = min(int(call.query.get("per_page", 30)), 100), int(call.query.get("page", 1))
    page = [shape(each) for each in items[(number - 1) * size : number * size]]
    link = (
        f'<{call.origin}{call.route}?{urlencode({**call.query, "page": number + 1})}>; rel="next"'
    )
    body = {"total_count": len(items), member: page} if member else page
    return 200, body, {"Link": link} if number * size < len(items) else {}


@route("GET", "")
def _(call):
    return 200, shapes.repository(push=call.user in WRITERS)


@route("GET", "/collaborators/([^/]+)/permission")
def _(call, login):
    if login == "ghost":
        raise Refusal(404, "ghost is not a user")
    role = WRITERS.get(login, "read")
    return 200, {
        "permission": role,
        "role_name": role,
        "user": {**shapes.user(login), "role_name": role},
    }


# Issues. A pull request is one too.


def new_issue(call, **members):
    return add(
        issues,
        user=call.user,
        title=call.body["title"],
        body=call.body.get("body"),
        state="open",
        labels=call.body.get("labels", []),
        comments=0,
        **members,
    )


@route("POST", "/issues")
def _(call):
    return 201, shapes.issue(new_issue(call))


@route("GET", "/issues")
def _(call):
    wanted = {name.lower() for name in call.query.get("labels", "").split(",") if name}
    found = [
        each
        for each in issues
        if each["state"] == call.query.get("state", "open")
        and wanted <= {name.lower() for name in each["labels"]}
    ]
    return paged(call, found if call.query.get("direction") == "asc" else found[::-1], shapes.issue)


@route("GET", r"/issues/(\d+)")
def _(call, number):
    return 200, shapes.issue(item(issues, number))


@route("PATCH", r"/issues/(\d+)")
def _(call, number):
    need_push(call)
    if call.body.get("state") == "open":
        item(issues, number)["state_reason"] = "reopened"
    item(issues, number).update(call.body)
    return 200, shapes.issue(item(issues, number))


@route("POST", r"/issues/(\d+)/labels")
def _(call, number):
    need_push(call)
    labels = item(issues, number)["labels"]
    labels += [name for name in call.body["labels"] if name not in labels]
    return 200, [shapes.label(name) for name in labels]


@route("DELETE", r"/issues/(\d+)/labels/([^/]+)")
def _(call, number, name):
    need_push(call)
    issue = item(issues, number)
    kept = [each for each in issue["labels"] if each.lower() != name.lower()]
    if kept == issue["labels"]:
        raise Refusal(404, "Label does not exist")
    issue["labels"] = kept
    return 200, [shapes.label(each) for each in kept]


@route("POST", r"/issues/(\d+)/comments")
def _(call, number):
    item(issues, number)["comments"] += 1
    return 201, shapes.comment(
        add(comments, issue=int(number), user=call.user, body=call.body["body"])
    )


@route("GET", r"/issues/(\d+)/comments")
def _(call, number):
    return paged(call, [each for each in comments if each["issue"] == int(number)], shapes.comment)


@route("PATCH", r"/issues/comments/(\d+)")
def _(call, number):
    item(comments, number)["body"] = call.body["body"]
    return 200, shapes.comment(item(comments, number))


# Pull requests.


def refresh(pull):
    """Follows the branches, as long as it is open."""
    if "head" not in pull:
        raise Refusal(404, "Not Found")
    if pull["state"] != "open":
        return pull
    tips = git("rev-parse", pull["base"], pull["head"]).split()
    if tips != [pull.get("base_sha"), pull.get("sha")]:
        pull["base_sha"], pull["sha"] = tips
        pull["tree"] = git("merge-tree", "--write-tree", *tips, check=False)
        git("update-ref", f"refs/pull/{pull['id']}/head", pull["sha"])
    pull["mergeable_state"] = settings["rules"] if pull["tree"] else "dirty"
    return pull


def open_pulls(branch):
    return [each for each in issues if each["state"] == "open" and each.get("head") == branch]


@route("POST", "/pulls")
def _(call):
    head, base = call.body["head"], call.body["base"]
    if open_pulls(head) or not tip(head) or tip(head) == tip(base):
        raise Refusal(422, "Validation Failed")
    return 201, shapes.pull(refresh(new_issue(call, head=head, base=base)))


@route("GET", "/pulls")
def _(call):
    owner, _, branch = call.query["head"].partition(":")
    return paged(
        call, [refresh(each) for each in open_pulls(branch) if owner == "team"], shapes.pull_in_list
    )


@route("GET", r"/pulls/(\d+)")
def _(call, number):
    return 200, shapes.pull(refresh(item(issues, number)))


@route("PATCH", r"/pulls/(\d+)")
def _(call, number):
    need_push(call)
    pull = refresh(item(issues, number))
    pull.update(call.body)
    return 200, shapes.pull(pull)


@route("PUT", r"/pulls/(\d+)/merge")
def _(call, number):
    need_push(call)
    pull = refresh(item(issues, number))
    if pull["state"] != "open" or pull["mergeable_state"] != "clean":
        raise Refusal(405, "Pull Request is not mergeable")
    if call.body.get("sha", pull["sha"]) != pull["sha"]:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    parents = ["-p", pull["base_sha"]] + (
        [] if call.body.get("merge_method") == "squash" else ["-p", pull["sha"]]
    )
    message = (
        call.body.get("commit_title", pull["title"]) + "\n\n" + call.body.get("commit_message", "")
    )
    pull.update(state="closed", merged=git("commit-tree", pull["tree"], *parents, "-m", message))
    git("update-ref", f"refs/heads/{pull['base']}", pull["merged"], pull["base_sha"])
    return 200, {
        "merged": True,
        "sha": pull["merged"],
        "message": "Pull Request successfully merged",
    }


@route("POST", r"/pulls/(\d+)/reviews")
def _(call, number):
    pull, states = (
        refresh(item(issues, number)),
        {"APPROVE": "APPROVED", "COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED"},
    )
    state = states.get(call.body.get("event"), "PENDING")
    if call.user == pull["user"] and state in ("APPROVED", "CHANGES_REQUESTED"):
        raise Refusal(422, "Can not review your own pull request")
    review = add(
        reviews,
        pull=int(number),
        user=call.user,
        state=state,
        body=call.body.get("body", ""),
        commit=call.body.get("commit_id", pull["sha"]),
        comments=call.body.get("comments", []),
    )
    return 200, shapes.review(review)


@route("GET", r"/pulls/(\d+)/reviews")
def _(call, number):
    return paged(call, [each for each in reviews if each["pull"] == int(number)], shapes.review)


@route("PUT", r"/pulls/\d+/reviews/(\d+)/dismissals")
def _(call, number):
    need_push(call)
    item(reviews, number)["state"] = "DISMISSED"
    return 200, shapes.review(item(reviews, number))


@route("GET", r"/pulls/\d+/reviews/(\d+)/comments")
def _(call, number):
    review = item(reviews, number)

    def shape(comment):
        lines = git("show", f"{review['commit']}:{comment['path']}").splitlines()[: comment["line"]]
        return shapes.line_comment(review, comment, lines)

    return paged(call, review["comments"], shape)


# Actions. A run has one job, with the run's id.


@route("POST", "/_/run")
def _(call):
    run = item(runs, call.body["id"]) if "id" in call.body else add(runs)
    run.update(
        {"status": "completed", "conclusion": None, "workflow": 1, "log": "", **run, **call.body}
    )
    return 200, run


def run_ci(sha):
    script = f'cd "$(mktemp -d -p "$0/..")" && git -C "$0" archive "$1" | tar x && {settings["ci"]}'
    done = subprocess.run(
        ["sh", "-c", script, BARE, sha], capture_output=True, text=True, check=False
    )
    add(
        runs,
        sha=sha,
        status="completed",
        workflow=1,
        conclusion="failure" if done.returncode else "success",
        log=done.stdout + done.stderr,
    )


@route("GET", "/actions/runs")
def _(call):
    sha = call.query["head_sha"]
    if (
        settings["ci"]
        and all(run["sha"] != sha for run in runs)
        and git("cat-file", "-t", sha, check=False)
    ):
        run_ci(sha)
    return paged(
        call, [run for run in runs[::-1] if run["sha"] == sha], shapes.run, "workflow_runs"
    )


@route("GET", r"/actions/runs/(\d+)")
def _(call, number):
    return 200, shapes.run(item(runs, number))


@route("GET", r"/actions/runs/(\d+)/jobs")
def _(call, number):
    return paged(call, [item(runs, number)], shapes.job, "jobs")


@route("GET", r"/actions/jobs/(\d+)/logs")
def _(call, number):
    return 302, None, {"Location": f"http://127.0.0.1:{storage.server_port}/_/log/{number}"}


@route("GET", r"/_/log/(\d+)")
def _(call, number):
    if "Authorization" in call.headers:
        raise Refusal(401, "a signed link takes no token")
    lines = [
        "Set up job",
        *item(runs, number)["log"].splitlines(),
        "##[error]Process completed with exit code 1.",
        "Post job cleanup.",
    ]
    return 200, "\ufeff" + "".join(f"2027-01-01T00:00:00.0000000Z {line}\r\n" for line in lines)


# The rest of what tests control.


@route("POST", "/_/ci")
def _(call):
    settings["ci"] = call.body["command"]
    return 200, {}


@route("POST", "/_/refuse")
def _(call):
    refusals.extend([call.body] * call.body.get("times", 1))
    return 200, {}


@route("POST", "/_/set")
def _(call):
    settings.update(call.body, reset=time.time() + call.body.get("reset", 3600))
    return 200, {}


@route("POST", "/_/state")
def _(call):
    return 200, {
        "quota": settings["quota"],
        "issues": issues,
        "comments": comments,
        "reviews": reviews,
    }


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def dispatch(self):
        for method, pattern, function in routes:
            if method == self.command and (match := pattern.match(self.route)):
                return (*function(self, *map(unquote, match.groups())), {})[:3]
        raise Refusal(404, "Not Found")

    def serve_api(self):
        if not self.user or "User-Agent" not in self.headers:
            raise Refusal(401, "Bad credentials for " + self.headers.get("Authorization", ""))
        if self.route.startswith("/repos/team/old-name/"):
            moved = self.origin + self.path.replace("old-name", "greeter")
            raise Refusal(
                301 if self.command == "GET" else 307, "Moved Permanently", {"Location": moved}
            )
        if time.time() >= settings["reset"]:
            settings.update(quota=5000, reset=time.time() + 3600)
        refusal = next(
            (each for each in refusals if re.search(each["match"], f"{self.command} {self.route}")),
            None,
        )
        if self.user == "overseer" and refusal:
            self.forced = True
            refusals.remove(refusal)
            if refusal.get("after"):
                self.dispatch()
            raise Refusal(
                refusal["status"], refusal.get("message", "Try later"), refusal.get("headers")
            )
        if self.user == "overseer" and settings["quota"] == 0:
            self.forced = True
            raise Refusal(403, "API rate limit exceeded")
        status, body, headers = self.dispatch()
        if self.command == "GET" and status == 200:
            headers["ETag"] = f'W/"{hashlib.sha256(json.dumps(body).encode()).hexdigest()}"'
            if headers["ETag"] == self.headers.get("If-None-Match"):
                return 304, None, {"ETag": headers["ETag"]}
        return status, body, headers

    def answer(self):
        is_api = not self.route.startswith("/_/")
        try:
            status, body, headers = self.serve_api() if is_api else self.dispatch()
        except Refusal as refusal:
            status, body, headers = refusal.answer
        if not is_api:
            return status, body, headers
        if self.user == "overseer" and status != 304:
            settings["quota"] = max(settings["quota"] - 1, 0)
        headers = {
            "X-RateLimit-Remaining": settings["quota"],
            "X-RateLimit-Reset": int(settings["reset"]) + 1,
            **headers,
        }
        entry = {
            "method": self.command,
            "path": self.route,
            "query": self.query,
            "request": self.body,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "user": self.user,
            "status": status,
            "response_headers": headers,
            "response": body,
            "forced": self.forced,
            "time": time.time(),
        }
        with open(LOG, "a") as log:
            print(json.dumps(entry), file=log)
        return status, body, headers

    def do_GET(self):
        address = urlsplit(self.path)
        self.route, self.query, self.forced = address.path, dict(parse_qsl(address.query)), False
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        self.body = json.loads(
            self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null"
        )
        self.user = self.headers.get("Authorization", "").partition("Bearer token-of-")[2]
        with lock:
            status, body, headers = self.answer()
        text = (
            b"" if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
        )
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


api, storage = (ThreadingHTTPServer(("127.0.0.1", 0), Call) for _ in range(2))
threading.Thread(target=storage.serve_forever, daemon=True).start()
with open(URL_FILE, "w") as file:
    print(f"http://127.0.0.1:{api.server_port}", file=file)
api.serve_forever()
