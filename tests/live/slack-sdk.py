"""Drives the fake workspace with Slack's own client, in every way that ov-slack relies on.

usage: slack-sdk.py URL
"""

import json
import queue
import sys
import time
import unittest
import urllib.request

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

URL = sys.argv.pop()


def steer(order, **asked):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{URL}/{order}", json.dumps(asked).encode()) as answer:
        return json.load(answer)


def client(token="xoxb-fake", **options):
    return WebClient(token, base_url=f"{URL}/api/", **options)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, steer("state")
        time.sleep(0.02)


class Fake(unittest.TestCase):
    def test_events_are_delivered_retried_and_acknowledged_across_a_reconnection(self):
        requests = queue.Queue()

        def listen(socket, request):
            socket.send_socket_mode_response(SocketModeResponse(request.envelope_id))
            requests.put(request)

        socket = SocketModeClient("xapp-fake", web_client=client(), ping_interval=0.2)
        self.addCleanup(socket.close)
        socket.socket_mode_request_listeners.append(listen)
        socket.connect()
        wait_until(lambda: steer("state")["pongs"])
        said = steer("say", user="UHOST", text="<@UBOT> héllo " + "x" * 70000)
        first = [requests.get(timeout=30) for _ in range(2)]
        self.assertEqual(
            {r.payload["event"]["type"] for r in first}, {"message", "app_mention"}
        )
        self.assertEqual(
            {(r.type, r.payload["event"]["text"]) for r in first},
            {("events_api", said["text"])},
        )

        wait_until(lambda: not steer("state")["unacknowledged"])
        steer("disconnect", reason="refresh_requested")
        wait_until(lambda: steer("state")["sockets"] == ["open", "open", "close"])
        steer("retry")
        again = [requests.get(timeout=30) for _ in range(2)]
        self.assertEqual(
            {(r.payload["event_id"], r.retry_attempt) for r in again},
            {(r.payload["event_id"], 1) for r in first},
        )
        wait_until(lambda: not steer("state")["unacknowledged"])

    def test_posts_are_threaded_and_read_back_in_pages(self):
        web, where = client(), {"channel": "COTHER"}
        self.assertEqual(web.auth_test()["user_id"], "UBOT")
        top = [web.chat_postMessage(text=f"top {i}", **where)["ts"] for i in range(4)]
        below = [
            web.chat_postMessage(text="reply", thread_ts=top[0], **where)["ts"]
            for _ in range(4)
        ]

        def stamps(pages):
            return [message["ts"] for page in pages for message in page["messages"]]

        self.assertEqual(
            stamps(web.conversations_history(oldest=top[0], **where)), top[:0:-1]
        )
        self.assertEqual(
            stamps(
                client("xoxp-fake").conversations_replies(
                    ts=top[0], oldest=below[0], **where
                )
            ),
            [top[0], *below[1:]],
        )
        page = web.conversations_history(
            latest=top[0], inclusive=True, limit=1, **where
        )
        self.assertEqual([m["latest_reply"] for m in page["messages"]], below[-1:])

        metadata = {"event_type": "overseer_post", "event_payload": {"id": "1"}}
        web.chat_postMessage(channel="UGUEST", text="marked", metadata=metadata)
        direct = web.conversations_open(users="UGUEST")["channel"]["id"]
        page = web.conversations_history(channel=direct, include_all_metadata=True)
        self.assertEqual(page["messages"][0]["metadata"], metadata)

    def test_errors_are_understood_and_a_rate_limit_is_waited_out(self):
        for error, attempt in {
            "invalid_auth": client("xoxb-wrong").auth_test,
            "not_allowed_token_type": lambda: client().apps_connections_open(
                app_token="xoxb-fake"
            ),
            "not_in_channel": lambda: client().chat_postMessage(
                channel="CALONE", text="hello"
            ),
            "missing_scope": lambda: client().conversations_replies(
                channel="CTEAM", ts="1.000000"
            ),
            "thread_not_found": lambda: client("xoxp-fake").conversations_replies(
                channel="CTEAM", ts="1.000000"
            ),
        }.items():
            with self.assertRaises(SlackApiError) as caught:
                attempt()
            self.assertEqual(caught.exception.response["error"], error)

        steer("fail", method="chat.postMessage", times=1, retry_after=1)
        client(retry_handlers=[RateLimitErrorRetryHandler()]).chat_postMessage(
            channel="DHOST", text="hello"
        )
        state = steer("state")
        self.assertEqual(
            (state["calls"][-2:], state["early"]), (["chat.postMessage"] * 2, 0)
        )


unittest.main()
