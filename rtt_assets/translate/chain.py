"""One route's reports, each going along its legs, round after round."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from rtt_assets.cohort.report import Report
from rtt_assets.flags.faults import find_faults
from rtt_assets.flags.words import size
from rtt_assets.study.grid import Leg, Route
from rtt_assets.study.languages import ENGLISH
from rtt_assets.translate.answers import read_answer
from rtt_assets.translate.broker import Broker
from rtt_assets.translate.lane import Lane
from rtt_assets.translate.translator import Answer, Rejected, Request, Translator


class Trip(NamedTuple):
    report_id: str
    pivot_text: str
    """What the last leg was given."""
    text: str
    flags: list[str]
    period: int | None
    """How many rounds ago the text was the same: 1 at a fixed point, more in a cycle."""


class Hop(NamedTuple):
    round: int
    """The first that needed it."""
    leg: str
    request: Request
    answer: Answer


def longest_translation(original: str) -> int:
    """In characters. Far beyond any real translation, so that only a loop is ever cut."""
    return 4 * size(original) + 1000


class Chains:
    """Collects the trips of the wanted rounds, and every distinct hop on the way to them."""

    is_measured = True
    """Otherwise its translations are for use: one that fails is noted, and the rest go on."""

    def __init__(
        self,
        translator: Translator,
        route: Route,
        reports: Sequence[Report],
        rounds: Collection[int],
        spend_budget: Callable[[], None] = lambda: None,
    ) -> None:
        self._spend_budget = spend_budget
        self.translator, self.route, self.reports = translator, route, reports
        self.lane = Lane(translator, route)
        self.trips: dict[int, list[Trip]] = {round_: [] for round_ in sorted(rounds)}
        self.hops: dict[str, Hop] = {}
        self.second_answers: dict[str, str | None] = {}
        self.failed: dict[str, Rejected] = {}
        self.requests_made = 0
        self.requests_needed = 0
        self._mark: int | None = None

    async def confirm(self, broker: Broker) -> bool:
        """If not all of its answers were the model's, it is emptied, to be walked again."""
        if self._mark is None or await broker.confirm(self.lane, self._mark):
            if self.is_measured:
                self.second_answers = {key: broker.second_answer(key) for key in self.hops}
            return True
        self.trips = {round_: [] for round_ in self.trips}
        self.hops, self.failed, self.requests_needed, self._mark = {}, {}, 0, None
        return False

    async def walk(self, broker: Broker, report: Report, on_round: Callable[[], None]) -> None:
        if self._mark is None:
            self._mark = await broker.open(self.lane)
        text = report.text
        flags: set[str] = set()
        last_seen = {text: 0}
        # Most chains soon repeat themselves; this spares them the keys and the flags.
        known: dict[tuple[str, str], tuple[str, int]] = {}
        for round_ in range(1, max(self.trips) + 1):
            for leg in self.route.legs:
                given = text
                if (leg.name, given) not in known or not self.translator.reuse:
                    text, faults, requests = await self._hop(broker, leg, given, report, round_)
                    known[leg.name, given] = text, requests
                    flags |= faults
                text, requests = known[leg.name, given]
                self.requests_needed += requests
            on_round()
            if round_ in self.trips:
                period = round_ - last_seen[text] if text in last_seen else None
                self.trips[round_].append(
                    Trip(report.report_id, given, text, sorted(flags), period)
                )
            last_seen[text] = round_

    def _count_request(self) -> None:
        self._spend_budget()
        self.requests_made += 1

    async def _hop(
        self, broker: Broker, leg: Leg, given: str, report: Report, round_: int
    ) -> tuple[str, set[str], int]:
        if not given:
            return "", set(), 0
        translator, original, (_, source, target) = self.translator, report.text, leg
        scope = () if translator.reuse else (report.report_id, round_)
        pieces = translator.split(given, source)
        # All pieces are set going before any is awaited, so that they share a batch.
        promised = []
        for at, piece in enumerate(pieces):
            if not translator.passes_through(piece):
                request = Request(source, target, piece, translator.max_tokens(piece, original))
                key = self.lane.key(request, scope)
                promise = broker.fetch(self.lane, key, request, scope, self._count_request)
                promised.append((at, key, request, promise))
        flags: set[str] = set()
        for at, key, request, promise in promised:
            answer = promise if isinstance(promise, Answer) else await promise
            if key not in self.hops or round_ < self.hops[key].round:
                self.hops[key] = Hop(round_, leg.name, request, answer)
            pieces[at], faults = read_answer(answer, pieces[at])
            flags |= faults
        # Thai ends no sentence with a stop, so only line breaks keep its pieces apart.
        is_prose = target == ENGLISH and "\n" not in original
        text = (" " if is_prose else "\n").join(filter(None, pieces))
        if text and "empty" in flags:
            flags ^= {"empty", "sentence_lost"}
        if len(text) > (limit := longest_translation(original)):
            text = text[:limit]
            flags.add("truncated")
        return text, find_faults(text, given, source, target, flags), len(promised)
