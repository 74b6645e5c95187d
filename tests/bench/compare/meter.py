"""What a harness talks to. It relays requests to the real server, or answers them from a script,
and keeps each with the server's own count of its tokens."""

import contextlib
import json
import re
import select
import socket
import socketserver
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from replay import Reply, cost
from server import Json, Server

CHAT = "/v1/chat/completions"
SCRIPTED_PAGES = {"/health": {"status": "ok"}, "/v1/models": {"data": [{"id": "local"}]}}


@dataclass
class Meter:
    server: Server | None
    script: Callable[[Json], Reply] | None = None
    first_only: bool = False  # relay one chat request, for one token, and drop the rest
    requests: list[Json] = field(default_factory=list)
    fault: str = ""  # why the script could not go on
    port: int = 0
    socket: Path = Path()  # the same service, for a harness in a jail

    def totals(self) -> Json:
        """Sums the `timings` of the answers. For a last reply that the time limit cut off there are
        none, but the server's counters have its tokens, except for the cached ones."""
        counted = [request["timings"] for request in self.requests if request.get("timings")]
        totals = {
            "requests": len(self.requests),
            "unanswered": len(self.requests) - len(counted) if self.server else 0,
            "prefilled": sum(timings["prompt_n"] for timings in counted),
            "cached": sum(timings["cache_n"] for timings in counted),
            "generated": sum(timings["predicted_n"] for timings in counted),
            "model_seconds": sum(t["prompt_ms"] + t["predicted_ms"] for t in counted) / 1000,
        }
        if self.server and self.requests and not self.requests[-1].get("timings"):
            totals["model_seconds"] += time.time() - self.requests[-1]["time"]
            if (prefilled := self.server.tokens_prefilled()) > totals["prefilled"]:
                totals["prefilled"] = prefilled
                totals["generated"] += self.server.tokens_of_last_reply()
        return totals

    def has_answered(self) -> bool:
        return any(request.get("timings") for request in self.requests)


def relay(request: bytes, client: socket.socket, server: Server) -> bytes:
    """Passes the answer on as it comes, and returns it. When the client hangs up, so do we."""
    answer = b""
    with socket.create_connection(("127.0.0.1", server.port)) as upstream:
        upstream.sendall(request)
        with contextlib.suppress(OSError):
            while upstream in select.select([upstream, client], [], [])[0]:
                if not (piece := upstream.recv(1 << 16)):
                    break
                answer += piece
                client.sendall(piece)
    return answer


def completion(reply: Reply, timings: Json, streamed: bool) -> str:
    prompt = timings.get("prompt_n", 0) + timings.get("cache_n", 0)
    generated = timings.get("predicted_n", 0)
    usage = {
        "prompt_tokens": prompt,
        "completion_tokens": generated,
        "total_tokens": prompt + generated,
    }
    ending = {"index": 0, "finish_reason": "tool_calls" if reply.calls else "stop"}
    head = {"id": "scripted", "created": 0, "model": "local"}
    if not streamed:
        choices = [ending | {"message": reply.message()}]
        return json.dumps(head | {"object": "chat.completion", "choices": choices, "usage": usage})
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": reply.message(), "finish_reason": None}]},
        {"choices": [ending | {"delta": {}}]},
        {"choices": [], "usage": usage},
    ]
    events = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])


class Exchange(socketserver.StreamRequestHandler):
    """One request and its answer."""

    def __init__(self, meter: Meter, *connection: object) -> None:
        self.meter = meter
        super().__init__(*connection)  # type: ignore[arg-type]

    def handle(self) -> None:
        if not (words := self.rfile.readline().decode().split()):
            return
        headers = {}
        while line := self.rfile.readline().decode().strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        data = self.rfile.read(int(headers.get("content-length", 0)))
        method, path = words[:2]
        with contextlib.suppress(ConnectionError):
            if path == CHAT:
                self.chat(json.loads(data), headers)
            elif self.meter.server:
                self.forward(method, path, data, self.meter.server)
            else:
                self.answer(
                    json.dumps(SCRIPTED_PAGES.get(path, {})), 200 if path in SCRIPTED_PAGES else 404
                )

    def chat(self, body: Json, headers: dict[str, str]) -> None:
        server, record = self.meter.server, {"time": time.time(), "body": body}
        if self.meter.first_only:
            if self.meter.requests:
                return
            body |= {"max_tokens": 1, "max_completion_tokens": 1}
        self.meter.requests.append(record)
        if self.meter.script:
            try:
                reply = self.meter.script(body | {"headers": headers})
                timings = cost(server, body, reply) if server else {}
            except (StopIteration, RuntimeError, OSError) as error:
                self.meter.fault = str(error) or "a request came after the last reply"
                return
            record |= {"timings": timings, "answer": reply.message()}
            streamed = bool(body.get("stream"))
            kind = "text/event-stream" if streamed else "application/json"
            self.answer(completion(reply, timings, streamed), kind=kind)
        elif server:
            answer = self.forward("POST", CHAT, json.dumps(body).encode(), server)
            found = re.findall(r'"timings":(\{[^}]*\})', answer)
            pieces = re.findall(r'"content":("(?:[^"\\]|\\.)*")', answer)
            record["answer"] = (
                "".join(json.loads(piece, strict=False) for piece in pieces) or answer
            )
            record["timings"] = json.loads(found[-1]) if found else {}

    def forward(self, method: str, path: str, data: bytes, server: Server) -> str:
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{describe(data, 'application/json')}"
        )
        return relay(head.encode() + data, self.connection, server).decode(errors="replace")

    def answer(self, text: str, status: int = 200, kind: str = "application/json") -> None:
        self.wfile.write(
            f"HTTP/1.1 {status} Scripted\r\n{describe(text.encode(), kind)}{text}".encode()
        )


def describe(data: bytes, kind: str) -> str:
    return f"Content-Type: {kind}\r\nContent-Length: {len(data)}\r\nConnection: close\r\n\r\n"


@contextlib.contextmanager
def listening(meter: Meter) -> Iterator[Meter]:
    def exchange(*connection: object) -> Exchange:
        return Exchange(meter, *connection)

    with contextlib.ExitStack() as stack:
        meter.socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "model"
        tcp = socketserver.ThreadingTCPServer(("127.0.0.1", 0), exchange)
        tcp.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        meter.port = tcp.server_address[1]
        for listener in (tcp, socketserver.ThreadingUnixStreamServer(str(meter.socket), exchange)):
            listener.daemon_threads = True
            stack.enter_context(listener)
            threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(listener.shutdown)
        yield meter
