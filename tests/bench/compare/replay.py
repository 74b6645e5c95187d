"""A reference solution as a model's replies, and what a real server spends to produce them."""

import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from server import Json, Server
from tasks import Files

TEMPLATE = Path(__file__).with_name("replay.jinja")
END_OF_TURN = "<|im_end|>"

Call = tuple[str, Json]


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()

    def message(self) -> Json:
        calls = [
            {
                "index": index,
                "id": os.urandom(8).hex(),
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": json.dumps(arguments, separators=(",", ":")),
                },
            }
            for index, (name, arguments) in enumerate(self.calls)
        ]
        return {"role": "assistant", "content": self.text} | (
            {"tool_calls": calls} if calls else {}
        )


@dataclass(frozen=True)
class Edit:
    """Whole lines that occur once, and what replaces them. A new file has no `old`."""

    path: str
    old: str
    new: str
    first_line: int = 1


def shared_start(one: list[str], other: list[str]) -> int:
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], zip(one, other))))


def edits(files: Files, solution: Files) -> Iterator[Edit]:
    for path, text in solution.items():
        if not files.get(path):
            yield Edit(path, "", text)
            continue
        old, new = files[path].splitlines(True), text.splitlines(True)
        head = shared_start(old, new)
        tail = shared_start(old[head:][::-1], new[head:][::-1])
        while (
            not (lines := "".join(old[head : len(old) - tail])).strip()
            or files[path].count(lines) > 1
        ):
            head, tail = (head - 1, tail) if head else (head, tail - 1)
        yield Edit(path, lines, "".join(new[head : len(new) - tail]), head + 1)


def unseen(changes: list[Edit], body: Json) -> list[str]:
    """The files that a model would have to read before it could make these edits."""
    shown = json.dumps(body["messages"], ensure_ascii=False)
    return [
        edit.path
        for edit in changes
        if any(
            json.dumps(line.strip(), ensure_ascii=False)[1:-1] not in shown
            for line in edit.old.splitlines()
        )
    ]


def cost(server: Server, body: Json, reply: Reply) -> Json:
    """The server reads the request, and generates the reply under a grammar that allows only its
    tokens. Returns the server's `timings`."""

    def render(*more: Json) -> str:
        question = {"messages": [*body["messages"], *more], "tools": body.get("tools", [])}
        return str(server.ask("/apply-template", question)["prompt"])

    prompt = render()
    whole = render(reply.message(), {"role": "user", "content": "."})
    text = whole[len(prompt) :].partition(END_OF_TURN)[0]
    tokens = server.ask("/tokenize", {"content": text})["tokens"]
    grammar = "root ::= " + " ".join(f"<[{token}]>" for token in tokens)
    question = {
        "prompt": prompt,
        "grammar": grammar,
        "n_predict": len(tokens) + 1,
        "return_tokens": True,
    }
    answer = server.ask("/completion", question)
    if not whole.startswith(prompt) or answer["tokens"][: len(tokens)] != tokens:
        raise RuntimeError(f"the server generated {answer['content']!r} in place of {text!r}")
    return dict(answer["timings"])
