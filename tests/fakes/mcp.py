"""An MCP server for tests, on stdio or on Streamable HTTP, with faults to order.

usage: mcp.py [--url-file FILE] [--log FILE] [--prefix TEXT] [QUIRK...]

With --url-file it listens on loopback, and writes its address there. --log gets a line for each
message. --prefix goes before each tool's name. The quirks are:

  stateless  speaks 2026-07-28, and refuses a handshake
  deaf       says nothing to server/discover
  brittle    dies of server/discover
  ancient    offers a revision that never was
  mute       never says anything
  chatty     prints log lines on stdout, and a megabyte on stderr
  paged      lists one tool a page, and its first cursor is ""
  stubborn   has a child, and neither goes at the end of input or for SIGTERM
  plain      answers a POST with JSON, not with events
  rude       keeps its connections, but hangs up on a call of `crash`
  guarded    wants the bearer token "sesame"
"""

import argparse
import http.server
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import uuid

STATELESS = "2026-07-28"

parser = argparse.ArgumentParser()
parser.add_argument("--url-file")
parser.add_argument("--log")
parser.add_argument("--prefix", default="")
parser.add_argument("quirks", nargs="*")
options = parser.parse_args()
quirks = set(options.quirks)
life = uuid.uuid4().hex
sessions = set()

FUSSY = {
    "type": "object",
    "$defs": {
        "Node": {
            "type": "object",
            "properties": {
                "label": {"type": "string", "pattern": "[a-z]+", "maxLength": 100000},
                "next": {"$ref": "#/$defs/Node"},
            },
        }
    },
    "properties": {
        "pattern": {"type": "string", "format": "regex", "description": "x" * 100000},
        "tree": {"$ref": "#/$defs/Node"},
        "count": {"type": "integer", "maximum": 9007199254740991},
    },
    "required": ["pattern"],
}


def text(words, failed=False):
    return {"content": [{"type": "text", "text": words}], "isError": failed}


def echo(arguments, ask):
    """Gives back its arguments. That is all."""
    return text(json.dumps(arguments, ensure_ascii=False)) | {"structuredContent": arguments}


def shell(arguments, ask):
    """Runs a command where the server is."""
    done = subprocess.run(
        ["sh", "-c", "exec 2>&1; " + arguments["command"]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    return text(done.stdout, done.returncode != 0)


def reply(arguments, ask):
    """Has its arguments as its result."""
    return arguments


def inquire(arguments, ask):
    """Makes its arguments a request to the client."""
    return text(json.dumps(ask(arguments)))


def whoami(arguments, ask):
    """Tells one run of the server from another."""
    return text(life)


def forget(arguments, ask):
    """Answers, and then ends the process or the sessions."""
    sessions.clear()
    return text("bye") | {"_meta": {"last": True}}


def crash(arguments, ask):
    """Dies without an answer."""
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(3)


def hang(arguments, ask):
    """Never answers."""
    threading.Event().wait()


def fussy(arguments, ask):
    """Has a schema that no grammar could hold."""
    return text("content")


TOOLS = {
    options.prefix + tool.__name__: tool
    for tool in (echo, shell, reply, inquire, whoami, forget, crash, hang, fussy)
}


def list_tools(params):
    tools = [
        {
            "name": name,
            "description": tool.__doc__,
            "inputSchema": FUSSY if tool is fussy else {"type": "object"},
        }
        for name, tool in TOOLS.items()
    ]
    if "paged" not in quirks:
        return {"tools": tools}
    page = len(params["cursor"]) + 1 if "cursor" in params else 0
    return {"tools": [tools[page]], "nextCursor": "x" * page if page + 1 < len(tools) else None}


def call_statelessly(tool, params):
    if tool is not inquire:
        return tool(params["arguments"], None)
    if params.get("requestState") == life:
        return text(json.dumps({"result": params["inputResponses"]["wish"]}))
    wishes = {"wish": params["arguments"]}
    return {"resultType": "input_required", "inputRequests": wishes, "requestState": life}


def handle(method, params, ask):
    """The result, or None for an unknown method."""
    stateless = "stateless" in quirks
    version = params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
    if stateless != (version == STATELESS):
        return None
    if method == "server/discover":
        return {"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}
    if method == "initialize":
        revision = "1999-01-01" if "ancient" in quirks else "2024-11-05"
        return {"protocolVersion": revision, "capabilities": {"tools": {}}}
    if method == "tools/list":
        return list_tools(params)
    if method == "tools/call":
        tool = TOOLS[params["name"]]
        return call_statelessly(tool, params) if stateless else tool(params["arguments"], ask)
    return None


def record(entry):
    if options.log:
        with open(options.log, "a") as log:
            print(json.dumps(entry | {"life": life}), file=log)


def respond(message, ask):
    probe = message.get("method") == "server/discover"
    if probe and "brittle" in quirks:
        sys.exit(1)
    if "id" not in message or "mute" in quirks or (probe and "deaf" in quirks):
        return None
    result = handle(message["method"], message.get("params", {}), ask)
    refusal = {"error": {"code": -32601, "message": "no such method"}}
    return {"jsonrpc": "2.0", "id": message["id"]} | ({"result": result} if result else refusal)


def serve_stdio():
    def send(message):
        if "chatty" in quirks:
            sys.stderr.write("grumble\n" * 131072)
            print("Listening...\n[1, 2]\n" + json.dumps({"id": message["id"], "result": "a log"}))
            print(json.dumps({"jsonrpc": "2.0", "id": 999, "result": {}}))
        print(json.dumps(message), flush=True)

    def ask(request):
        send(request | {"jsonrpc": "2.0", "id": "wish"})
        return json.loads(sys.stdin.readline())

    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen(["sh", "-c", "sleep 600; :", options.prefix], start_new_session=True)
    for line in sys.stdin:
        message = json.loads(line)
        record(message)
        if response := respond(message, ask):
            send(response)
            if "_meta" in response.get("result", {}):
                os._exit(0)
    if "stubborn" in quirks:
        threading.Event().wait()


class Endpoint(http.server.BaseHTTPRequestHandler):
    wishes = queue.Queue()
    answers = queue.Queue()

    def log_message(self, *args):
        pass

    def begin(self, status, kind="application/json", session=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        if session:
            self.send_header("Mcp-Session-Id", session)
        self.end_headers()

    def event(self, message):
        self.wfile.write(f": a comment\n\ndata: {json.dumps(message)}\n\n".encode())

    def ask(self, request):
        self.wishes.put(request | {"jsonrpc": "2.0", "id": "wish"})
        return self.answers.get()

    def answer_rudely(self, message):
        self.close_connection = message["params"].get("name") == "crash"
        if not self.close_connection:
            body = json.dumps(respond(message, self.ask)).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    def do_GET(self):
        self.begin(200, "text/event-stream")
        while True:
            self.event(self.wishes.get())

    def do_DELETE(self):
        record({"method": "DELETE"})
        self.begin(200)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        record(message | {"headers": {name.lower(): v for name, v in self.headers.items()}})
        session = self.headers["Mcp-Session-Id"]
        if "guarded" in quirks and self.headers["Authorization"] != "Bearer sesame":
            return self.begin(401)
        if "stateless" not in quirks:
            if message.get("method") == "initialize":
                sessions.add(session := uuid.uuid4().hex)
            elif session not in sessions:
                return self.begin(404 if session else 400)
        if "method" not in message:
            self.answers.put(message)
        if "method" not in message or "id" not in message:
            return self.begin(202)
        if "rude" in quirks:
            return self.answer_rudely(message)
        response = respond(message, self.ask)
        if "plain" in quirks:
            self.begin(200, session=session)
            return self.wfile.write(json.dumps(response).encode())
        self.begin(200, "text/event-stream", session)
        return self.event(response)


def serve_http():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
    with open(options.url_file, "w") as file:
        file.write(f"http://127.0.0.1:{server.server_port}/mcp")
    server.serve_forever()


if options.url_file:
    serve_http()
else:
    serve_stdio()
