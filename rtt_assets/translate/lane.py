"""A translator's requests in one language, and their keys in the cache."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from rtt_assets.hashing import digest
from rtt_assets.study.grid import Route
from rtt_assets.translate.translator import Answer, Request, Translator

Scope = tuple[str | int, ...]
"""What else tells two requests apart, where answers are not reused."""


class Given(NamedTuple):
    key: str
    request: Request
    answer: Answer
    scope: Scope = ()
    number: int = 0
    """Among the unconfirmed answers on disk."""

    @property
    def direction(self) -> str:
        return self.request.target.code


class Lane:
    """A round trip and a one-way route share theirs, where the translator's settings agree."""

    def __init__(self, translator: Translator, route: Route) -> None:
        settings, language = translator.settings(route), route.language
        self.legs = len(route.legs)
        self.name = name_of_lane(translator, route)
        self._identity = digest(settings, translator.revision(route), language.code, language.name)
        self._legs = {it.target.code: it for it in Route.round_trip("", language).legs}

    def key(self, request: Request, scope: Scope) -> str:
        leg = self._legs[request.target.code].name
        return digest(self._identity, leg, request.text, request.max_tokens, *scope)

    def packed(self, given: Given, epoch: str) -> bytes:
        """Without its key, which would say whose answer it is."""
        _, target, text, cap = given.request
        return json.dumps([epoch, target.code, text, cap, given.scope, given.answer]).encode()

    def unpacked(self, number: int, packed: bytes) -> tuple[Given, str]:
        """With the epoch that was taken to be answering."""
        epoch, target, text, cap, scope, answer = json.loads(packed)
        leg = self._legs[target]
        request = Request(leg.source, leg.target, text, cap)
        return Given(self.key(request, scope), request, Answer(*answer), scope, number), epoch


def name_of_lane(translator: Translator, route: Route) -> str:
    """The same for all weights."""
    return digest(translator.settings(route), route.language.code, route.language.name)[:16]


def entries(answers: Iterable[tuple[str, Answer]]) -> list[tuple[str, bytes]]:
    """As the cache holds them."""
    return [(key, json.dumps(answer).encode()) for key, answer in answers]


def second_key(key: str) -> str:
    """That of the answer which a check got for the same request."""
    return f"{key} again"
