"""A model server that does next to nothing, in a process of its own. It speaks both providers' protocols.

Run: python -m tests.benchmarks.overhead.server LATENCY. It prints its port, and `GET /tally` tells what it was asked.
"""

import asyncio
import json
import re
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tests.benchmarks.overhead.workload import CLAIMS, MODELS, WORD

_JUDGES = {judge for _, judge in MODELS.values()}
_FILLER = "Rake the bed level, water it the evening before, and cover the seed with a finger of soil. " * 11
_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_SERIAL = re.compile(rb"Answer n(\d+)")  # joined to a letter, or the 2000th would match the pattern for a year


class Tally(NamedTuple):
    calls: int
    answers: int
    rulings: int  # different pairs of an answer and a claim that were put to the judge
    most_in_flight: int


class _Model:
    def __init__(self, latency: float) -> None:
        self.latency = latency
        self.calls = self.answers = self.in_flight = self.most_in_flight = 0
        self.rulings: set[tuple[bytes, str]] = set()

    def reply(self, path: bytes, body: bytes) -> dict:
        request = json.loads(body)
        text = self._ruling(body) if request["model"] in _JUDGES else self._answer(body)
        shape = _message if b"/messages" in path else _completion
        return shape(request["model"], text, len(body) // 4, len(text) // 4)

    def _answer(self, body: bytes) -> str:
        """No two are alike, as with a real model, so no tool can reuse one answer's grades for another."""
        self.answers += 1
        return f"Answer n{self.answers}: sow {WORD if WORD.encode() in body else 'beans'} in May 2027. {_FILLER}"

    def _ruling(self, body: bytes) -> str:
        serial, passed = _SERIAL.search(body)[1], WORD.encode() in body
        self.rulings.update((serial, claim) for claim in CLAIMS if claim.encode() in body)
        if b"GRADE: " in body:  # Inspect AI
            return f"I read the answer.\nGRADE: {'C' if passed else 'I'}"
        if b"claim_1" in body:  # skillbench
            names = sorted(set(re.findall(r"claim_\d+", body.decode())))
            return json.dumps({name: {"reason": "I read the answer.", "passed": passed} for name in names})
        return json.dumps({"reason": "I read the answer.", "pass": passed, "score": int(passed)})


def _completion(model: str, text: str, read: int, written: int) -> dict:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"id": "c", "object": "chat.completion", "created": 0, "model": model, "choices": [choice], "usage": usage}


def _message(model: str, text: str, read: int, written: int) -> dict:
    said = {"role": "assistant", "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    usage = {"input_tokens": read, "output_tokens": written}
    return {"id": "m", "type": "message", "model": model, **said, "usage": usage}


class _Connection(asyncio.Protocol):
    def __init__(self, model: _Model) -> None:
        self._model = model
        self._received = b""

    def connection_made(self, transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, gap, body = self._received.partition(b"\r\n\r\n")
        if not gap or len(body) < (int(length[1]) if (length := _LENGTH.search(head)) else 0):
            return
        self._received, model = b"", self._model
        if head.startswith(b"GET /tally"):
            self._send([model.calls, model.answers, len(model.rulings), model.most_in_flight])
            model.calls = model.answers = model.most_in_flight = 0
            model.rulings.clear()
        elif head.startswith(b"POST"):
            model.calls, model.in_flight = model.calls + 1, model.in_flight + 1
            model.most_in_flight = max(model.most_in_flight, model.in_flight)
            asyncio.get_running_loop().call_later(model.latency, self._finish, model.reply(head.split()[1], body))
        else:
            self._send({})

    def _finish(self, reply: dict) -> None:
        self._model.in_flight -= 1
        self._send(reply)

    def _send(self, document: object) -> None:
        body = json.dumps(document).encode()
        head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        self._transport.write(head.encode() + body)


@contextmanager
def serving(latency: float) -> Iterator[str]:
    """Yields the server's URL."""
    with subprocess.Popen([sys.executable, "-m", __name__, str(latency)], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def tally(url: str) -> Tally:
    """Since the last time."""
    with urllib.request.urlopen(f"{url}/tally") as response:
        return Tally(*json.load(response))


async def _serve(latency: float) -> None:
    model = _Model(latency)
    server = await asyncio.get_running_loop().create_server(lambda: _Connection(model), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1])))
