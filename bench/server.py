"""A loopback translator that changes a text in about half of its rounds, until it settles."""

import asyncio
import codecs
import json
import random
import re
import socket
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.request import urlopen

from aiohttp import web

LANGUAGES = re.compile(r"following (.+?) Chest .* into (.+?)\.")


def translate(text: str, source: str, target: str, model: str = "m0") -> str:
    text = codecs.encode(text, "rot13")
    # Any other model than the first damages other texts.
    draw = zlib.crc32(f"{source}{text}{model.removeprefix('m0')}".encode())
    if target != "English" or draw & 256 or len(words := text.split()) < 2:
        return text
    at = (draw >> 9) % (len(words) - 1)
    words[at : at + 2] = [words[at + 1], words[at]] if draw & 1 else [words[at], source[:3].lower()]
    return " ".join(words)


class Served(NamedTuple):
    start: float
    """When it took its slot."""
    end: float
    text: str
    is_check: bool


class Server:
    def __init__(self, url: str) -> None:
        self.url = url

    def log(self) -> list[Served]:
        """The requests since the last look."""
        with urlopen(f"{self.url}/log") as reply:
            return list(map(Served._make, json.load(reply)))


@contextmanager
def serving(latency: float = 0, capacity: int = 1000) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        fd = listener.fileno()
        command = [sys.executable, "-m", "bench.server", *map(str, (fd, latency, capacity))]
        with subprocess.Popen(command, pass_fds=[fd]) as process:
            try:
                server = Server(f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
                server.log()
                yield server
            finally:
                process.kill()


def _serve(fd: int, latency: float, capacity: int) -> None:
    slots, rng, log = asyncio.Semaphore(capacity), random.Random(0), []

    async def complete(request: web.Request) -> web.Response:
        body = await request.json()
        system, user = (it["content"] for it in body["messages"])
        async with slots:
            start = time.time()
            if latency:
                await asyncio.sleep(latency * rng.lognormvariate(-0.125, 0.5))
            log.append((start, time.time(), user, "Rtt-Purpose" in request.headers))
        message = {
            "role": "assistant",
            "content": translate(user, *LANGUAGES.search(system).groups(), body["model"]),
        }
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return web.json_response(
            {
                "id": "1",
                "object": "chat.completion",
                "created": 0,
                "model": "m",
                "choices": [choice],
            }
        )

    async def take_log(_: web.Request) -> web.Response:
        reply = web.json_response(log)
        log.clear()
        return reply

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/v1/log", take_log)])
    web.run_app(app, sock=socket.socket(fileno=fd), access_log=None, print=None, backlog=1024)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
