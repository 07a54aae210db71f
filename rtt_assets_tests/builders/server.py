"""An OpenAI-compatible server on loopback, whose translations and faults a test decides."""

import asyncio
import codecs
import csv
import re
import threading
from typing import NamedTuple

from aiohttp import web

from rtt_assets.cohort.table.reader import SAMPLE, SAMPLE_LANGUAGES

with SAMPLE.open(encoding="utf-8") as _file:
    SAMPLE_ENGLISH = {
        row[code]: row["impression"] for row in csv.DictReader(_file) for code in SAMPLE_LANGUAGES
    }


class Call(NamedTuple):
    source: str
    target: str
    text: str
    body: dict
    headers: dict

    @property
    def pivot(self):
        return self.target if self.source == "English" else self.source


def scramble(text):
    """Our foreign language: it shares no word with English, and is its own inverse."""
    return codecs.encode(text, "rot13")


def drop_a_word(text):
    """Changes a text in every round, until four words are left."""
    words = text.split()
    return " ".join(words[:2] + words[3:]) if len(words) > 4 else text


def completion(content, finish_reason="stop", usage=None, model=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return web.json_response({"choices": [choice], "usage": usage, "model": model})


class FakeServer:
    """`damage(text, pivot)` acts on the way back. `intercept(call)` may answer in its place,
    with a response or with a list of bytes to write. `checks` are the calls that check weights."""

    def __init__(
        self, damage=lambda text, pivot: drop_a_word(text), intercept=None, delay=0.0, port=0
    ):
        self.damage, self.intercept, self.delay = damage, intercept, delay
        self.calls, self.checks = [], []
        self.in_flight = self.most_in_flight = 0
        self.port, self.listed, self.owner = port, [], "someone"
        self.context_length = None
        self._loop = asyncio.new_event_loop()
        self._runner = None
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        """On the same port as before."""
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def stop(self):
        if runner := self._runner:
            self._runner = None
            asyncio.run_coroutine_threadsafe(runner.cleanup(), self._loop).result()

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _start(self):
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/v1/models", self._models)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]

    async def _models(self, _):
        entry = {"owned_by": self.owner, "max_model_len": self.context_length}
        return web.json_response({"data": [{"id": name, **entry} for name in self.listed]})

    async def _complete(self, request):
        body = await request.json()
        system, *_, user = (message["content"] for message in body["messages"] * 2)
        source, target = re.search(r"following (.+?) Chest .* into (.+?)\.", system).groups()
        call = Call(source, target, user, body, dict(request.headers))
        answer = SAMPLE_ENGLISH.get(user) or scramble(user)
        (self.checks if "Rtt-Purpose" in request.headers else self.calls).append(call)
        reply = self.intercept(call) if self.intercept else None
        if reply is None:
            reply = completion(self.damage(answer, source) if target == "English" else answer)
        if isinstance(reply, list):
            for part in reply:
                if request.transport:
                    request.transport.write(part)
                    await asyncio.sleep(0.05)
            if request.transport:
                request.transport.close()
            return web.Response()
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay() if callable(self.delay) else self.delay)
        finally:
            self.in_flight -= 1
        return reply
