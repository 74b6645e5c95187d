"""A scripted model server, which speaks as llama-server does (or Ollama, vLLM or LM Studio).

usage: model.py --script FILE --log FILE --url-file FILE [--window 32768] [--kind llama]
                [--port 0] [--key KEY] [--no-tools] [--billions 9] [--file PATH]
                [--latency SECONDS] [--listed JSON]

--latency is how long each chat request takes. The server then has one slot, and others wait.
--listed is the list of models. With --kind router, it is llama-server with no model of its own.
--file is served for download under its own name, whole or from an offset.
--no-tools is a model whose template knows no tools and that, unless --billions gives its
parameters, is too small to use them.

The script is JSON objects, one after another; each may span lines. A chat request gets the first
that matches it and is not used up. An entry is used once for each task, so a script of three
entries leads every task through the same three turns. The script is read again when it changes.

What an entry matches (all that it names):
    phase     X-Overseer-Phase, or a list of them
    task      X-Overseer-Task
    model     the request's model
    match     text that is somewhere in the request's messages
    last      text that is in its last message
    repeat    true: never used up; or how many times it serves each task

What it answers:
    calls     [{"name": "write", "arguments": {...}}]; arguments that are a string go as they are
    content, reasoning
    finish    the finish_reason, if not the natural one: "length"
    usage     members that replace those of the counted usage
    status    an HTTP error, with `body` (JSON, or text) or else `error` as its message
    headers   more response headers
    chunks    a raw stream: each object is sent as a `data:` event, and each string as it is
    deltas    a stream of these deltas, with a proper end
    endless   text that is streamed again and again, until the client hangs up
    drop      true: close the connection with no answer
    hold      a path: say nothing until that file exists
    stall     the same, after the first event; the server still sends its pings
    pace      seconds between events; reasoning and content then come a word at a time
    linger    a path: after the last delta, send empty ones until that file exists

"{{task}}" in any string of an entry becomes the task's id. "{{re:PATTERN}}" becomes the first
group of the last match of PATTERN in the request's messages.

With no entry for it, a request that offers tools gets a call of `done`, a review or an
evaluation gets "APPROVE", and any other a line of text.

A token is four bytes of the rendered prompt. A prompt that fills the window is refused as that
kind of server refuses it, or, by Ollama, silently cut. The cached count is the longest prefix
shared with a recent prompt.

The log gets a line as each chat request arrives:
    {time, path, task, phase, headers, body, prompt_tokens, cached_tokens, overflow, entry, active}
Header names are in lower case. `entry` is the index in the script, or null. `active` counts the
requests in hand, this one included.
"""

import bisect
import json
import os
import re
import socketserver
import sys
import threading
import time

options = {"window": "32768", "kind": "llama", "port": "0"}
lock, slot = threading.Lock(), threading.Lock()
uses = {}
prompts = []
active = 0
script = (None, [])


def entries():
    global script
    status = os.stat(options["script"])
    if script[0] != (status.st_mtime_ns, status.st_size):
        with open(options["script"], encoding="utf-8") as file:
            text = file.read()
        found, at = [], 0
        while start := re.compile(r"\S").search(text, at):
            entry, at = json.JSONDecoder().raw_decode(text, start.start())
            found.append(entry)
        script = ((status.st_mtime_ns, status.st_size), found)
    return script[1]


def text_of(message):
    calls = [
        c["function"]["name"] + c["function"]["arguments"] for c in message.get("tool_calls", [])
    ]
    return "".join([message.get("reasoning_content", ""), message.get("content") or "", *calls])


def render(body):
    tools = json.dumps(body["tools"], separators=(",", ":")) if body.get("tools") else ""
    return tools + "".join(f"<{m['role']}>{text_of(m)}\n" for m in body.get("messages", []))


def tokens(text):
    return (len(text.encode()) + 3) // 4


def shared_start(one, other):
    lengths = range(1, len(one) + 1)
    return one[: bisect.bisect(lengths, False, key=lambda n: not other.startswith(one[:n]))]


def choose(task, phase, body):
    """The index of the entry that answers this request, and the entry."""
    texts = [text_of(message) for message in body["messages"]]
    for index, entry in enumerate(entries()):
        phases = entry.get("phase", phase)
        repeat = entry.get("repeat", 1)
        if (
            phase in (phases if isinstance(phases, list) else [phases])
            and entry.get("task", task) == task
            and entry.get("model", body.get("model")) == body.get("model")
            and any(entry.get("match", "") in text for text in texts)
            and entry.get("last", "") in texts[-1]
            and (repeat is True or uses.get((index, task), 0) < repeat)
        ):
            uses[index, task] = uses.get((index, task), 0) + 1
            return index, fill(entry, task, "\n".join(texts))
    if phase in ("review", "evaluate"):
        return None, {"content": "APPROVE"}
    if body.get("tools") and phase != "handoff":
        return None, {
            "calls": [{"name": "done", "arguments": {"summary": "Do as the request says."}}]
        }
    return None, {"content": "Nothing to add."}


def fill(value, task, text):
    if isinstance(value, dict):
        return {key: fill(item, task, text) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, task, text) for item in value]
    if not isinstance(value, str):
        return value
    value = value.replace("{{task}}", task)
    return re.sub(r"\{\{re:(.*?)\}\}", lambda m: ["", *re.findall(m[1], text)][-1], value)


def deltas_of(entry):
    yield {"role": "assistant", "content": None}
    for key, name in ("reasoning", "reasoning_content"), ("content", "content"):
        text = entry.get(key, "")
        pieces = re.findall(r"\s*\S+", text) if "pace" in entry else halves(text)
        yield from ({name: piece} for piece in pieces)
    for index, call in enumerate(entry.get("calls", [])):
        arguments = call.get("arguments", {})
        opening = {"name": call["name"], "arguments": ""}
        identity = call.get("id", os.urandom(16).hex())
        yield {
            "tool_calls": [
                {"index": index, "id": identity, "type": "function", "function": opening}
            ]
        }
        for piece in halves(arguments if isinstance(arguments, str) else json.dumps(arguments)):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def chunks_of(entry, prompt_tokens, cached):
    if "chunks" in entry:
        yield from entry["chunks"]
        return
    for delta in entry.get("deltas") or deltas_of(entry):
        yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    while "linger" in entry and not os.path.exists(entry["linger"]):
        time.sleep(0.05)
        yield {"choices": [{"index": 0, "delta": {}}]}
    while "endless" in entry:
        yield {"choices": [{"index": 0, "delta": {"content": entry["endless"]}}]}
    finish = entry.get("finish", "tool_calls" if entry.get("calls") else "stop")
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
    usage = {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": tokens(
            json.dumps([entry.get(k, "") for k in ("calls", "content", "reasoning")])
        ),
        "prompt_tokens_details": {"cached_tokens": cached},
    }
    yield {"choices": [], "usage": usage | entry.get("usage", {})}
    yield "data: [DONE]\n\n"


def refusal(count, body):
    """The entry that answers a prompt which is too long, if this one is."""
    window = int(options["window"])
    if options["kind"] == "vllm" and count + body.get("max_tokens", 0) > window:
        return {"status": 400, "error": f"This model's maximum context length is {window} tokens."}
    if count < window or options["kind"] == "ollama":
        return None
    message = f"request ({count} tokens) exceeds the available context size ({window} tokens)"
    error = {"type": "exceed_context_size_error", "n_prompt_tokens": count, "n_ctx": window}
    return {"status": 400, "body": {"error": {"code": 400, "message": message} | error}}


def describe(path, query, body):
    """What this kind of server says of itself at `path`, or None."""
    window = int(options["window"])
    size = float(options.get("billions", 1 if "no-tools" in options else 9)) * 1e9
    listed = {"id": "fake", "object": "model", "meta": {"n_params": size}}
    pages = {
        "llama": {
            "/health": {"status": "ok"},
            "/props": {
                "default_generation_settings": {"n_ctx": window},
                "total_slots": 1,
                "chat_template_caps": {"supports_tools": "no-tools" not in options},
            },
            "/apply-template": {"prompt": render(body)},
            "/tokenize": {"tokens": [0] * tokens(body.get("content", ""))},
        },
        "ollama": {
            "/api/ps": {
                "models": [{"name": "fake", "context_length": window}] * ("loaded" in options)
            },
            "/api/show": {
                "model_info": {"general.parameter_count": size},
                "capabilities": ["completion"] + ["tools"] * ("no-tools" not in options),
            },
            "/api/tags": {"models": [{"name": "afar", "remote_host": "cloud"}, {"name": "fake"}]},
            "/api/generate": {"done": True},
        },
        "vllm": {"/v1/models": {"data": [listed | {"max_model_len": window}]}},
        "lmstudio": {
            "/api/v1/models": {
                "models": [
                    {
                        "type": "llm",
                        "key": "fake",
                        "params_string": f"{size / 1e9:g}B",
                        "max_context_length": 1 << 20,
                        "loaded_instances": [{"id": "fake", "config": {"context_length": window}}],
                    }
                ]
            }
        },
        "openai": {},
    }
    own = {"role": "router", "default_generation_settings": {"n_ctx": 0}}
    pages["router"] = pages["llama"] | ({} if query.startswith("model=") else {"/props": own})
    if "listed" in options and path == "/v1/models":
        return {"data": json.loads(options["listed"])}
    if path == "/api/generate":
        options["loaded"] = True
    return ({"/v1/models": {"data": [listed]}} | pages[options["kind"]]).get(path)


def wait_for(path):
    while path and not os.path.exists(path):
        time.sleep(0.01)


class Handler(socketserver.StreamRequestHandler):
    """HTTP by hand: importing http.server would double the time that each test takes to start."""

    disable_nagle_algorithm = True

    def handle(self):
        try:
            self.serve()
        except ConnectionError:
            pass

    def serve(self):
        if not (first := self.rfile.readline().split()):
            return
        (path, _, query), headers = first[1].decode().partition("?"), {}
        while line := self.rfile.readline().decode().strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        body = json.loads(self.rfile.read(int(headers.get("content-length", 0))) or "{}")
        locked = "key" in options and path != "/health"
        if locked and headers.get("authorization") != "Bearer " + options["key"]:
            self.answer(401, {"error": {"message": "Invalid API Key"}})
        elif path == "/v1/chat/completions":
            self.chat(path, headers, body)
        elif "file" in options and path[1:] == os.path.basename(options["file"]):
            self.download(int(re.sub(r"\D", "", headers.get("range", "0"))))
        elif page := describe(path, query, body):
            self.answer(200, page)
        else:
            self.answer(404, {"error": {"message": "File Not Found"}})

    def begin(self, status, kind, headers):
        lines = [
            f"{k}: {v}\r\n"
            for k, v in ({"Content-Type": kind, "Connection": "close"} | headers).items()
        ]
        self.wfile.write(f"HTTP/1.1 {status} Scripted\r\n{''.join(lines)}\r\n".encode())

    def answer(self, status, body, headers=None):
        self.begin(status, "application/json", headers or {})
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def download(self, offset):
        with open(options["file"], "rb") as file:
            rest = file.read()[offset:]
        self.begin(206 if offset else 200, "application/octet-stream", {"Content-Length": len(rest)})
        self.wfile.write(rest)

    def chat(self, path, headers, body):
        global active
        task, phase = headers.get("x-overseer-task", ""), headers.get("x-overseer-phase", "")
        prompt, window = render(body), int(options["window"])
        count = tokens(prompt)
        with lock:
            active += 1
            cached = max(
                (len(shared_start(prompt, old).encode()) // 4 for old in prompts),
                default=0,
            )
            prompts[:] = [*prompts[-3:], prompt]
            refused = refusal(count, body)
            index, entry = (None, refused) if refused else choose(task, phase, body)
            line = {
                "time": time.time(),
                "path": path,
                "task": task,
                "phase": phase,
                "headers": headers,
            }
            line |= {"body": body, "prompt_tokens": count, "cached_tokens": cached}
            line |= {"overflow": bool(refused) or count >= window, "entry": index, "active": active}
            with open(options["log"], "a", encoding="utf-8") as log:
                log.write(json.dumps(line) + "\n")
        wait_for(entry.get("hold"))
        if "latency" in options:
            with slot:
                time.sleep(float(options["latency"]))
        with lock:
            active -= 1
        if "status" in entry:
            error = {"error": {"code": entry["status"], "message": entry.get("error", "scripted")}}
            self.answer(entry["status"], entry.get("body", error), entry.get("headers"))
        elif not entry.get("drop"):
            self.begin(200, "text/event-stream", entry.get("headers", {}))
            for chunk in chunks_of(entry, count if count < window else window // 2, cached):
                text = chunk if isinstance(chunk, str) else f"data: {json.dumps(chunk)}\n\n"
                self.wfile.write(text.encode())
                while "stall" in entry and not os.path.exists(entry["stall"]):
                    self.wfile.write(b":\n\n")
                    time.sleep(0.02)
                time.sleep(entry.get("pace", 0))


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128


def main():
    words = iter(sys.argv[1:])
    for word in words:
        options[word.removeprefix("--")] = word == "--no-tools" or next(words)
    entries()
    with Server(("127.0.0.1", int(options["port"])), Handler) as server:
        with open(options["url-file"], "w", encoding="utf-8") as file:
            file.write(f"http://127.0.0.1:{server.server_address[1]}\n")
        server.serve_forever()


if __name__ == "__main__":
    main()
