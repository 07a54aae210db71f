"""Translate reports that are chosen on the way, by what earlier answers showed."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Protocol

from anyio.from_thread import start_blocking_portal

from rtt_assets.cohort.report import Report
from rtt_assets.errors import RttError, without_report_text
from rtt_assets.store.cache import Cache
from rtt_assets.study.grid import Route
from rtt_assets.translate.broker import Broker, Spent, broker_for
from rtt_assets.translate.chain import Chains, Trip
from rtt_assets.translate.translator import Rejected, Translator
from rtt_assets.translate.walk import cannot_translate

# How many reports a question may have under way before it has seen an answer.
FIRST_BATCH = 32

Job = tuple[Route, Report]


class Asker(Protocol):
    route: Route

    def wanted(self, ahead: int) -> list[Job]: ...

    def take(self, route: Route, trips: Sequence[Trip]) -> None: ...


@dataclass(eq=False)
class Asking:
    asker: Asker
    spend_budget: Callable[[Route], None]
    """Called before each request along a route. It raises `Spent` to refuse the request."""
    chains: dict[Route, Chains] = field(default_factory=dict)
    error: RttError | None = None
    is_cut_short: bool = False
    """By the budget."""
    is_misled: bool = False
    """By answers that a check has since withdrawn. It must be asked anew."""
    queue: deque[Job] = field(default_factory=deque)
    asked: set[Job] = field(default_factory=set)
    arrived: list[tuple[Route, Trip]] = field(default_factory=list)
    is_done: bool = False


def ask_all(
    askings: Sequence[Asking],
    translators: Mapping[str, Translator],
    cache: Cache,
    on_answers: Callable[[], None],
) -> None:
    """Until none of them wants more. The loop has its own thread, as that of `walk_routes` does."""

    async def of_all_translators() -> None:
        turn = asyncio.Lock()
        desks = [
            _Desk(translator, own, turn, on_answers)
            for name, translator in translators.items()
            if (own := [it for it in askings if it.asker.route.translator == name])
        ]
        await asyncio.gather(*(desk.serve(cache) for desk in desks))

    with start_blocking_portal() as portal:
        asking = portal.start_task_soon(of_all_translators)
        try:
            asking.result()
        finally:
            asking.cancel()


class _Desk:
    """One translator's. A freed slot is filled at once, while answers are read in a thread."""

    def __init__(
        self,
        translator: Translator,
        askings: Sequence[Asking],
        turn: asyncio.Lock,
        on_answers: Callable[[], None],
    ) -> None:
        """Whoever has the `turn` may load a model here: a labeler, or a local translator."""
        self._translator, self._askings = translator, deque(askings)
        self._turn, self._on_answers = turn, on_answers
        self._flying: set[asyncio.Task[None]] = set()
        self._news = asyncio.Event()
        self._is_cache_only = True
        # A few more than the slots, and no more: what is under way at a fail is paid for in vain.
        self._room = translator.slots + translator.slots // 8
        self._ahead = FIRST_BATCH if translator.in_process else max(FIRST_BATCH, 2 * self._room)

    async def serve(self, cache: Cache) -> None:
        try:
            async with broker_for(self._translator, cache) as broker:
                try:
                    # Stored responses come first, since they may settle every question.
                    await self._until_settled(broker)
                    self._is_cache_only = False
                    for asking in self._askings:
                        asking.asked.clear()
                        asking.is_cut_short = False
                    await self._until_settled(broker)
                finally:
                    for asking in self._askings:
                        asking.queue.clear()
                    for task in self._flying:
                        task.cancel()
                await asyncio.gather(*(self._confirm(broker, it) for it in self._askings))
        except Exception as error:
            for asking in self._askings:
                asking.error = without_report_text(error)

    async def _confirm(self, broker: Broker, asking: Asking) -> None:
        try:
            for chains in [] if asking.error else asking.chains.values():
                asking.is_misled |= not await chains.confirm(broker)
        except Exception as error:
            asking.error = without_report_text(error)

    async def _until_settled(self, broker: Broker) -> None:
        in_waves, due = self._translator.in_process, list(self._askings)
        while due:
            for asking in due:
                await self._read(asking)
                if not in_waves:
                    self._fill(broker)
            async with self._turn if in_waves else contextlib.nullcontext():
                self._fill(broker)
                while self._flying and (in_waves or not any(it.arrived for it in self._askings)):
                    self._news.clear()
                    await self._news.wait()
            due = [it for it in self._askings if it.arrived]

    async def _read(self, asking: Asking) -> None:
        arrived, asking.arrived = sorted(asking.arrived, key=lambda it: len(it[0].legs)), []

        def read() -> list[Job]:
            for route, rows in groupby(arrived, lambda it: it[0]):
                asking.asker.take(route, [trip for _, trip in rows])
            self._on_answers()
            return asking.asker.wanted(self._ahead)

        async with self._turn:
            wanted = await asyncio.to_thread(read)
        asking.is_done = not wanted
        asking.queue = deque(it for it in wanted if it not in asking.asked and not asking.error)

    def _fill(self, broker: Broker) -> None:
        """The routes take turns."""
        while len(self._flying) < self._room and any(it.queue for it in self._askings):
            self._askings.rotate()
            if (asking := self._askings[0]).queue:
                asking.asked.add(job := asking.queue.popleft())
                self._flying.add(asyncio.create_task(self._walk(broker, asking, *job)))

    def _spend_budget(self, asking: Asking, route: Route) -> None:
        if self._is_cache_only:
            raise Spent
        asking.spend_budget(route)

    async def _walk(self, broker: Broker, asking: Asking, route: Route, report: Report) -> None:
        try:
            if route not in asking.chains:
                spend_budget = partial(self._spend_budget, asking, route)
                asking.chains[route] = Chains(self._translator, route, [], [1], spend_budget)
            await asking.chains[route].walk(broker, report, lambda: None)
            asking.arrived.append((route, asking.chains[route].trips[1].pop()))
        except Spent:
            asking.is_cut_short = True
        except Exception as error:
            is_its_own = isinstance(error, Rejected)
            asking.error = asking.error or (
                cannot_translate(route, report, error) if is_its_own else without_report_text(error)
            )
            asking.queue.clear()
        self._flying.discard(asyncio.current_task())
        self._fill(broker)
        self._news.set()
