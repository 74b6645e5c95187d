"""A Slack workspace on loopback: the Web API, Socket Mode, and the people in it.

usage: slack.py --url-file FILE --manifest FILE [--certificate PEM]

The app has the scopes and gets the events that the manifest lists. Its tokens are xoxb-fake and
xapp-fake, its user is UBOT, and it is in the channels CTEAM and COTHER and in any that begins with D.
CALONE is a channel that it is not in. A post to UNAME goes to DNAME. As Slack documents it, a thread
in a channel can be read only with a user's token, xoxp-fake, which serves for nothing else here.

The API is at URL/api: auth.test, apps.connections.open, chat.postMessage, and conversations.open,
.history and .replies. As in Slack, a connection's address serves once, each event goes to just one
connection, a mention comes as two events, and an event is lost if nobody is connected. Unlike in
Slack, a page has at most two messages, and pings come quickly.

A test steers it by POSTs of JSON:
    /say       {user, text, channel?, thread_ts?, ago?} posts as a person, and gives the message
    /await     {text, thread_ts} waits for the app to post that; failing that, gives all that was said
    /retry     sends the last message's events again, in new envelopes
    /delete    {ts}
    /fail      {method, times, retry_after | error}: the next calls get a 429, or that error; with
               `after: true` they are carried out first
               {method: "handshake", headers}: the next socket's answer has these too
    /disconnect {reason} asks each connection to go; /mute has each fall silent
    /state     gives {messages, calls, connected, sockets, unacknowledged, pongs, early}

`sockets` lists "open" and "close" as they happened, and `early` counts the calls that did not wait
out a Retry-After.
"""

import base64
import hashlib
import itertools
import json
import os
import re
import socketserver
import ssl
import struct
import sys
import threading
import time
from urllib.parse import parse_qsl, urlsplit

options = dict(zip((name[2:] for name in sys.argv[1::2]), sys.argv[2::2]))
with open(options["manifest"]) as manifest:
    GRANTED = set(re.findall(r"^ +- (\S+)$", manifest.read(), re.MULTILINE))

BOT, PAGE, PING_SECS, AWAIT_SECS = "UBOT", 2, 0.2, 60
TRUE = ("true", "1")
TEXT, CLOSE, PING, PONG = 1, 8, 9, 10
lock = threading.Condition()
serial = itertools.count(1)
state = {
    "messages": [],
    "calls": [],
    "sockets": [],
    "unacknowledged": [],
    "pongs": 0,
    "early": 0,
}
connections, tickets, faults, held_until, last_events = [], set(), {}, {}, []


class Refusal(Exception):
    """An answer with `ok` false."""


def require(condition, error):
    if not condition:
        raise Refusal(error)


def kind_of(channel):
    require(
        channel in ("CTEAM", "COTHER", "CALONE") or channel[:1] == "D",
        "channel_not_found",
    )
    require(channel != "CALONE", "not_in_channel")
    return "im" if channel[0] == "D" else "channels"


def find(channel, ts):
    return next(
        (m for m in state["messages"] if (m["channel"], m["ts"]) == (channel, ts)), None
    )


def deliver(payload, attempt=0):
    if not connections:
        return
    number = next(serial)
    envelope = {
        "envelope_id": f"envelope-{number}",
        "type": "events_api",
        "accepts_response_payload": False,
        "retry_attempt": attempt,
        "retry_reason": "timeout" if attempt else "",
        "payload": payload,
    }
    connection = connections[number % len(connections)]
    if not connection.muted:
        state["unacknowledged"].append(envelope["envelope_id"])
    connection.send_json(envelope)


def post(channel, user, text, thread_ts=None, ago=0):
    kind = kind_of(channel)
    message = {"type": "message", "channel": channel, "user": user, "text": text}
    message["ts"] = f"{time.time() - ago:.6f}"
    if user == BOT:
        message["bot_id"] = "BBOT"
    if parent := find(channel, thread_ts):
        parent["thread_ts"] = message["thread_ts"] = parent["ts"]
        parent["reply_count"] = parent.get("reply_count", 0) + 1
        parent["latest_reply"] = message["ts"]
        message["parent_user_id"] = parent["user"]
    state["messages"].append(message)

    types = ["message"] * (f"message.{kind}" in GRANTED)
    types += ["app_mention"] * (
        f"<@{BOT}>" in text and kind != "im" and "app_mention" in GRANTED
    )
    payloads = [
        {
            "type": "event_callback",
            "event_id": f"Ev{next(serial)}",
            "event": {**message, "type": name},
        }
        for name in types
    ]
    if user != BOT:
        last_events[:] = payloads
    for payload in payloads:
        deliver(payload)
    return message


def page_of(messages, asked):
    start = int(base64.b64decode(asked.get("cursor") or "MA=="))
    end = start + min(int(asked.get("limit", 100)), PAGE)
    more = end < len(messages)
    hidden = ["channel", "asked"] + ["metadata"] * (asked.get("include_all_metadata") not in TRUE)
    return {
        "messages": [
            {k: v for k, v in m.items() if k not in hidden}
            for m in messages[start:end]
        ],
        "has_more": more,
        "response_metadata": {
            "next_cursor": base64.b64encode(b"%d" % end).decode() * more
        },
    }


def messages_since(asked):
    channel = asked.get("channel", "")
    require(f"{kind_of(channel)}:history" in GRANTED, "missing_scope")
    oldest, latest = float(asked.get("oldest", 0)), float(asked.get("latest", "inf"))
    ends = (oldest, latest) if asked.get("inclusive") in TRUE else ()
    here = (m for m in state["messages"] if m["channel"] == channel)
    found = (
        m for m in here if oldest < float(m["ts"]) < latest or float(m["ts"]) in ends
    )
    return sorted(found, key=lambda m: m["ts"])


def history(asked):
    return page_of(
        [m for m in messages_since(asked) if "parent_user_id" not in m][::-1], asked
    )


def replies(asked):
    recent, parent = messages_since(asked), find(asked["channel"], asked.get("ts"))
    require(parent, "thread_not_found")
    below = [
        m for m in recent if m.get("thread_ts") == parent["ts"] and m is not parent
    ]
    return page_of([parent, *below], asked)


def post_message(asked):
    require("chat:write" in GRANTED, "missing_scope")
    require(asked.get("text"), "no_text")
    channel = re.sub("^U", "D", asked.get("channel", ""))
    message = post(channel, BOT, asked["text"][:40000], asked.get("thread_ts"))
    answer = {
        "channel": message["channel"],
        "ts": message["ts"],
        "message": dict(message),
    }
    message["asked"] = asked
    if metadata := asked.get("metadata"):
        message["metadata"] = json.loads(metadata) if isinstance(metadata, str) else metadata
    lock.notify_all()
    return answer


def open_direct(asked):
    require("im:write" in GRANTED, "missing_scope")
    return {"channel": {"id": re.sub("^U", "D", asked["users"])}}


def open_connection(asked):
    tickets.add(ticket := f"ticket%2F{next(serial)}")
    return {"url": f"ws{URL[4:]}/link/?ticket={ticket}&app_id=AFAKE"}


METHODS = {
    "auth.test": lambda asked: {"user_id": BOT, "bot_id": "BBOT", "team_id": "TFAKE"},
    "apps.connections.open": open_connection,
    "chat.postMessage": post_message,
    "conversations.open": open_direct,
    "conversations.history": history,
    "conversations.replies": replies,
}


def call(method, asked, token):
    """The status, the headers and the body."""
    state["calls"].append(method)
    fault = faults.get(method, {})
    try:
        require(method in METHODS, "unknown_method")
        require(token, "not_authed")
        require(token in ("xoxb-fake", "xapp-fake", "xoxp-fake"), "invalid_auth")
        require(
            (token == "xapp-fake") == method.startswith("apps."),
            "not_allowed_token_type",
        )
        is_for_users = (
            method == "conversations.replies" and asked.get("channel", "")[:1] != "D"
        )
        require((token == "xoxp-fake") == is_for_users, "missing_scope")
        early = time.time() < held_until.get(method, 0)
        if early or fault.get("times", 0) > 0:
            state["early"] += early
            fault["times"] -= 1
            if fault.get("after"):
                METHODS[method](asked)
            require("error" not in fault, fault.get("error"))
            held_until[method] = time.time() + fault["retry_after"]
            return (
                429,
                {"Retry-After": fault["retry_after"]},
                {"ok": False, "error": "ratelimited"},
            )
        return 200, {}, {"ok": True, **METHODS[method](asked)}
    except Refusal as refusal:
        return 200, {}, {"ok": False, "error": str(refusal)}


def last_post(text, thread_ts):
    ours = (
        m for m in reversed(state["messages"]) if "asked" in m and text in m["text"]
    )
    return next((m for m in ours if m["asked"].get("thread_ts", "") == thread_ts), None)


def steer(order, asked):
    if order == "say":
        return post(**{"channel": "CTEAM", **asked})
    if order == "await":
        return lock.wait_for(lambda: last_post(**asked), AWAIT_SECS) or [
            m["text"] for m in state["messages"]
        ]
    if order == "retry":
        for payload in last_events:
            deliver(payload, attempt=1)
    elif order == "delete":
        state["messages"].remove(find("CTEAM", asked["ts"]))
    elif order == "fail":
        faults[asked["method"]] = asked
    for connection in connections:
        if order == "disconnect":
            connection.send_json({"type": "disconnect", "reason": asked["reason"]})
        connection.muted |= order == "mute"
    return {**state, "connected": len(connections)} if order == "state" else {}


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    muted = False

    def handle(self):
        try:
            while (line := self.rfile.readline().decode()) and self.serve(
                line.split()[1]
            ):
                pass
        except (OSError, struct.error):
            pass

    def send_head(self, status, headers, body=b""):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {status} Fake\r\n{lines}\r\n".encode() + body)

    def serve(self, target):
        lines = iter(lambda: self.rfile.readline().decode().strip(), "")
        headers = {
            name.lower(): value
            for name, value in (line.split(": ", 1) for line in lines)
        }
        url = urlsplit(target)
        if url.path == "/link/":
            return self.serve_socket(url.query, headers)
        body = self.rfile.read(int(headers.get("content-length", 0))).decode()
        is_call = url.path.startswith("/api/")
        is_form = is_call and "json" not in headers.get("content-type", "")
        asked = (
            dict(parse_qsl(f"{url.query}&{body}"))
            if is_form
            else json.loads(body or "{}")
        )
        token = headers.get("authorization", "").removeprefix("Bearer ")
        with lock:
            status, more, answer = (
                call(url.path[5:], asked, token)
                if is_call
                else (200, {}, steer(url.path[1:], asked))
            )
            data = json.dumps(answer).encode()
        self.send_head(
            status,
            {"Content-Type": "application/json", "Content-Length": len(data), **more},
            data,
        )
        return True

    def send_frame(self, opcode, data):
        size = len(data)
        length = (
            struct.pack("!B", size)
            if size < 126
            else struct.pack("!BH", 126, size)
            if size < 1 << 16
            else struct.pack("!BQ", 127, size)
        )
        with lock:
            try:
                if not self.muted:
                    self.wfile.write(bytes([128 | opcode]) + length + data)
            except (OSError, ValueError):
                pass

    def send_json(self, value):
        self.send_frame(TEXT, json.dumps(value).encode())

    def read_frame(self):
        first, size = struct.unpack("!BB", self.rfile.read(2))
        if size < 128:
            raise OSError("a client must mask its frames")
        size -= 128
        if size >= 126:
            size = int.from_bytes(self.rfile.read(2 if size == 126 else 8), "big")
        mask, data = self.rfile.read(4), self.rfile.read(size)
        return first & 15, bytes(byte ^ mask[i % 4] for i, byte in enumerate(data))

    def keep_pinging(self):
        while self in connections:
            self.send_frame(PING, b"Ping from the fake")
            time.sleep(PING_SECS)

    def serve_socket(self, query, headers):
        ticket = re.match("ticket=([^&]*)|", query)[1]
        if ticket not in tickets or headers.get("sec-websocket-version") != "13":
            return self.send_head(401, {"Content-Length": 0})
        tickets.remove(ticket)
        salted = headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        proof = base64.b64encode(hashlib.sha1(salted.encode()).digest()).decode()
        head = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": proof}
        with lock:
            self.send_head(101, head | faults.pop("handshake", {}).get("headers", {}))
            connections.append(self)
            state["sockets"].append("open")
            self.send_json({"type": "hello", "num_connections": len(connections)})
        threading.Thread(target=self.keep_pinging, daemon=True).start()
        try:
            while (frame := self.read_frame())[0] != CLOSE:
                self.take_frame(*frame)
            self.send_frame(CLOSE, frame[1])
        finally:
            with lock:
                connections.remove(self)
                state["sockets"].append("close")
        return False

    def take_frame(self, opcode, data):
        with lock:
            if opcode == PING:
                self.send_frame(PONG, data)
            elif opcode == PONG:
                state["pongs"] += 1
            else:
                state["unacknowledged"].remove(json.loads(data)["envelope_id"])


server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
server.daemon_threads = True
if "certificate" in options:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(options["certificate"])
    server.socket = context.wrap_socket(server.socket, server_side=True)
URL = f"http{'s' * ('certificate' in options)}://127.0.0.1:{server.server_address[1]}"
with open(options["url-file"] + ".part", "w") as file:
    file.write(URL)
os.rename(options["url-file"] + ".part", options["url-file"])
server.serve_forever()
