"""The llama-server of a comparison.

Each attempt gets a new one, so that no harness gains from what another left in the prompt cache or
in the tables of speculation. It begins with the cache that its own fixed prompt made.
"""

import contextlib
import json
import socket
import time
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jail import running

Json = dict[str, Any]

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    port: int

    def ask(self, path: str, body: Json | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        with DIRECT.open(f"http://127.0.0.1:{self.port}{path}", data) as answer:
            return json.load(answer)

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return bool(self.ask("/health"))
        return False

    def knows_tools(self) -> bool:
        return bool(self.ask("/props")["chat_template_caps"]["supports_tools"])

    def tokens_prefilled(self) -> int:
        """Of all the prompts that it has read to their end."""
        with DIRECT.open(f"http://127.0.0.1:{self.port}/metrics") as page:
            counters = dict(line.split() for line in page if not line.startswith(b"#"))
        return int(float(counters[b"llamacpp:prompt_tokens_total"]))

    def tokens_of_last_reply(self) -> int:
        return int(self.ask("/slots")[0]["next_token"][0]["n_decoded"])

    def save_cache(self, name: str) -> None:
        self.ask("/slots/0?action=save", {"filename": name})

    def restore_cache(self, name: str) -> None:
        self.ask("/slots/0?action=restore", {"filename": name})


def unused_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def serving(command: Sequence[str], caches: Path, log: Path) -> Iterator[Server]:
    server = Server(unused_port())
    caches.mkdir(parents=True, exist_ok=True)
    argv = [*command, "--host", "127.0.0.1", "--port", str(server.port), "--offline"]
    with running([*argv, "--metrics", "--slot-save-path", str(caches)], log) as process:
        while not server.is_ready():
            if process.poll() is not None:
                raise SystemExit(f"compare: llama-server did not start; see {log}")
            time.sleep(0.1)
        yield server
        if process.poll() is not None:
            raise SystemExit(
                f"compare: llama-server died, so this attempt does not count; see {log}"
            )
        process.kill()
