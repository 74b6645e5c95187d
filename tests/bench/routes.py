"""Each route of ov-serve and each tool of `ov-mcp serve`, on a small project and on a large one.

The large one has 100,000 tasks, of which a fifth are unfinished, two full event logs, a diff of
8 MiB and a transcript of 30 MiB. While a route is timed, a second caller keeps asking for /health,
and its longest wait shows how long that route holds up the server's one thread.
"""

import contextlib
import http.client
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

ROUNDS = 5
ROUTES = Path(__file__).resolve().parents[2] / "lib/serve/routes.c"
NOW = datetime.now(UTC).isoformat()
WORDS = "Export the table with a header row, and quote each cell that has a comma in it. "
GATES = {
    "answer": {"type": "question", "status": "pending", "message": "Which?"},
    "clear": {"type": "manual", "status": "pending"},
}


@dataclass(frozen=True)
class Size:
    tasks: int
    events: int  # in each of the two logs
    diff_lines: int
    replies: int


SMALL, LARGE = Size(100, 200, 20, 10), Size(100_000, 45_000, 100_000, 6_000)


def record(name: str, state: str, **more: object) -> dict:
    times = {"created_at": NOW, "updated_at": NOW}
    return {"id": f"os-{name}", "title": f"Task {name}", "state": state} | times | more


def backlog(size: int) -> Iterator[dict]:
    dice = random.Random(size)
    for number in range(size):
        state = dice.choices(["completed", "failed", "pending", "blocked"], [75, 5, 15, 5])[0]
        task = record(f"{number:08x}", state, description=WORDS * dice.randint(1, 20))
        task["files"] = [f"src/part{dice.randrange(999)}.c"]
        if state == "blocked":
            task["gate"] = GATES["clear"]
        if state == "pending" and number:
            task["dependencies"] = [f"os-{dice.randrange(number):08x}"] * dice.randint(0, 1)
        yield task


def subjects() -> Iterator[dict]:
    """For each round, a task that each verb can be said to."""
    states = {"approve": "review", "deny": "review", "retry": "failed", "cancel": "pending"}
    for turn in range(ROUNDS):
        yield from (record(f"{verb}{turn}", state) for verb, state in states.items())
        yield from (record(f"{verb}{turn}", "blocked", gate=gate) for verb, gate in GATES.items())
        yield record(f"pause{turn}", "pending")
        yield record(f"resume{turn}", "pending", paused=True)
        yield record(f"running{turn}", "implementing", files=[f"lib/{turn}.c"])


def transcript(replies: int) -> Iterator[dict]:
    call = {"name": "run", "arguments": {"command": "make test"}}
    for _ in range(replies):
        yield {"type": "reply", "message": {"content": WORDS * 10}, "calls": [call]}
        yield {"type": "result", "text": WORDS * 55}


def write(path: Path, records: Iterator[dict] | list[dict]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(json.dumps(item, separators=(",", ":")) + "\n" for item in records)


def make_project(root: Path, size: Size) -> None:
    (root / "table").write_text("".join(f"{n} {WORDS}\n" for n in range(size.diff_lines)))
    commit = "git -c user.name=Bench -c user.email=bench@example.invalid commit -qm Begin"
    script = f"git init -qb main; {commit} --allow-empty; git add table; {commit}; git rev-parse @"
    landed = subprocess.check_output(["sh", "-ec", script], cwd=root, text=True).strip()
    state = root / ".overseer"
    tasks = [*backlog(size.tasks), *subjects(), record("large", "completed", commit=landed)]
    write(state / "tasks/tasks.jsonl", tasks)
    write(state / "workspaces/os-large/transcript.jsonl", transcript(size.replies))
    event = {"time": NOW, "level": "info", "type": "state", "state": "testing"}
    for name in ("events.jsonl.1", "events.jsonl"):
        ids = (f"os-{n // 8 % size.tasks:08x}" for n in range(size.events))
        write(state / "logs" / name, (event | {"task": task, "message": name * 3} for task in ids))


class Server:
    def __init__(self, address: dict):
        self.port, self.host = urlsplit(address["url"]).port, address["token"]
        self.code = address["code"]

    def open(self, line: str, token: str, body: dict | None) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        text = None if body is None else json.dumps(body)
        connection.request(*line.split(), text, {"Authorization": f"Bearer {token or self.host}"})
        response = connection.getresponse()
        if response.status // 100 != 2:
            sys.exit(f"{line}: {response.status} {response.read()}")
        return response

    def call(self, line: str, token: str = "", body: dict | None = None) -> bytes:
        with self.open(line, token, body) as response:
            return response.read()

    def follow(self, query: str, mark: bytes, count: int, token: str = "") -> None:
        with self.open(f"GET /events{query}", token, None) as response:
            while count > 0:
                count -= response.readline() == mark

    def join(self, name: str) -> str:
        return json.loads(self.call("POST /party/join", self.code, {"name": name}))["token"]

    @contextlib.contextmanager
    def bystander(self) -> Iterator[list[float]]:
        waits, done = [], threading.Event()

        def ask() -> None:
            while not (waits and done.wait(0.002)):
                waits.append(timed(lambda: self.call("GET /health")))

        thread = threading.Thread(target=ask)
        thread.start()
        try:
            yield waits
        finally:
            done.set()
            thread.join()


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def plan(server: Server, size: Size, worker: dict) -> dict[str, Callable[[int], object]]:
    """What to do in each round, by the name of the route."""
    lease, guests, member = worker["context"]["lease"], [], server.join("member")
    server.call("POST /party/members/member/admit")

    def plain(line: str, subject: str = "", token: str = "", body: dict | None = None) -> dict:
        return {line: lambda n: server.call(line.replace("*", subject.format(n)), token, body)}

    steps = {}
    for path in ("health", "", "status", "metrics", "metrics?format=json", "queue", "tasks"):
        steps |= plain(f"GET /{path}")
    steps |= plain("GET /*", "app.js") | plain("GET /tasks?state=failed&limit=1000")
    for part in ("", "/diff", "/transcript"):
        steps |= plain(f"GET /tasks/*{part}", "os-large")
    steps["GET /events"] = lambda n: server.follow("", b"event: ready\n", 1)
    replay = ("?after=start", b"event: log\n", 2 * size.events)
    steps["GET /events?after=start"] = lambda n: server.follow(*replay, member)
    steps["POST /tasks"] = lambda n: server.call("POST /tasks", "", {"title": f"New {n}"})
    for verb in ("answer", "cancel", "approve", "deny", "retry", "pause", "resume", "clear"):
        body = {"text": "This one"} if verb == "answer" else {}
        steps |= plain(f"POST /tasks/*/{verb}", f"os-{verb}{{}}", body=body)
    steps |= plain("POST /tasks/*/report", worker["id"], lease, {"event": "progress"})
    steps |= plain("GET /tasks/*/answer", worker["id"], lease)
    steps |= plain("POST /resume") | plain("POST /pause")  # and so no prompt goes to a model
    prompt = {"prompt": "Tidy"}
    steps["POST /tasks, by a member"] = lambda n: server.call("POST /tasks", member, prompt)
    steps["POST /party/join"] = lambda n: guests.append(server.join(f"guest{n}"))
    steps |= plain("GET /party") | plain("GET /party/me", token=member)
    steps |= plain("POST /party/me", token=member, body={"email": "member@example.invalid"})
    steps |= plain("POST /party/members/*/admit", "guest{}")
    steps["POST /party/leave"] = lambda n: server.call("POST /party/leave", guests[n])
    steps["POST /party/members/*/dismiss"] = lambda n: (
        server.join("another") and server.call("POST /party/members/another/dismiss")
    )
    known = re.findall(r'^    \{"(GET|POST)", "([^"]*)"', ROUTES.read_text(), re.MULTILINE)
    if missing := {" ".join(route) for route in known} - set(steps):
        sys.exit(f"no figures for {missing}")
    return steps


def time_routes(root: Path, size: Size) -> dict[str, tuple[float, float]]:
    figures = {}
    worker = json.loads(subprocess.check_output(["ov-queue", "claim", "--lane=work"], cwd=root))
    command = ["ov-serve", "--port=0", "--party", "--tied"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) as process:
        server = Server(json.loads(process.stdout.readline()))
        for name, step in plan(server, size, worker).items():
            rounds = range(1 if "after=start" in name else ROUNDS)
            with server.bystander() as waits:
                times = [timed(lambda step=step, n=n: step(n)) for n in rounds]
            figures[name] = statistics.median(times), max(waits)
    return figures


def time_tools(root: Path) -> dict[str, float]:
    def use(name: str, arguments: dict) -> None:
        params = {"name": name, "arguments": arguments}
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        answer = subprocess.check_output(["ov-mcp", "serve"], cwd=root, input=line, text=True)
        if json.loads(answer)["result"]["isError"]:
            sys.exit(answer)

    large = {"id": "os-large"}
    tools = {"add": {"title": "Asked"}, "list": {}, "show": large, "diff": large}
    return {
        f"MCP {name}": statistics.median(
            timed(lambda tool=(name, arguments): use(*tool)) for _ in range(ROUNDS)
        )
        for name, arguments in tools.items()
    }


def measure(size: Size) -> tuple[dict[str, tuple[float, float]], dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        make_project(Path(folder), size)
        return time_routes(Path(folder), size), time_tools(Path(folder))


def rows() -> list[list[str]]:
    """Of milliseconds: small, large, and the other caller's longest wait on the large."""
    (routes, tools), (large_routes, large_tools) = measure(SMALL), measure(LARGE)
    figures = {name: (routes[name][0], *large_routes[name]) for name in routes}
    return [[f"`{name}`", *(f"{ms:.1f}" for ms in times)] for name, times in figures.items()] + [
        [name, f"{tools[name]:.1f}", f"{large_tools[name]:.1f}", ""] for name in tools
    ]
