"""Keep a run's new answers on disk as nobody's, until a check after them says whose they are."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from rtt_assets.errors import RttError
from rtt_assets.store.cache import Cache
from rtt_assets.translate.identity import sampling
from rtt_assets.translate.identity.anchoring import Anchoring
from rtt_assets.translate.identity.audit import Audit, count_variation, second_answers
from rtt_assets.translate.identity.recognised import Recognised
from rtt_assets.translate.identity.witness import FEWEST_LOST, Witness, learn
from rtt_assets.translate.lane import Given, Lane, entries, second_key
from rtt_assets.translate.translator import Answer, Request, Session, Unavailable


@dataclass
class _Book:
    """One lane's."""

    lane: Lane
    unconfirmed: dict[str, Given] = field(default_factory=dict)
    first: defaultdict[str, dict[str, Given]] = field(default_factory=lambda: defaultdict(dict))
    """Each direction's first hops, new or stored, which say how many anchors it should have."""
    checked: int = 0
    withdrawn: int = 0
    """How many answers were taken back after chains had gone on from them."""
    is_suspect: bool = False
    """Whether other weights were met, which may have lasted into the next stretch."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    checking: asyncio.Task[None] | None = None

    @property
    def first_hops(self) -> list[Given]:
        return [it for hops in self.first.values() for it in hops.values()]


class Keeper:
    def __init__(self, translator: Recognised, session: Session, cache: Cache) -> None:
        self._translator, self._session, self._cache = translator, session, cache
        self._sentry = translator.sentry()
        self._anchoring = Anchoring(translator, self._witnesses)
        self._guarded = self._sentry.guarding(session.ask)
        self._books: dict[str, _Book] = {}
        self._opening: dict[str, asyncio.Task[None]] = {}
        # Its first run learns it all the same, so that `rtt check` can tell of other weights.
        epoch = translator.epoch
        self._is_trusted = bool(translator.is_pinned and epoch and epoch.all_anchors)

    async def ask(self, request: Request) -> Answer:
        # Weights that are not known get no report, though the cache may still serve.
        if self._translator.doubt:
            raise self._translator.doubt
        return await self._guarded(request)

    async def open(self, lane: Lane) -> None:
        """First settle what an earlier run left unconfirmed."""
        if lane.name not in self._books:
            self._books[lane.name] = book = _Book(lane)
            self._opening[lane.name] = asyncio.create_task(self._settle_backlog(book))
        elif lane.legs > self._books[lane.name].lane.legs:
            self._books[lane.name].lane = lane
        await asyncio.shield(self._opening[lane.name])

    def unconfirmed(self, lane: Lane, key: str) -> Answer | None:
        given = self._books[lane.name].unconfirmed.get(key)
        return given.answer if given else None

    def met(self, lane: Lane, given: Given) -> None:
        if len(hops := self._books[lane.name].first[given.direction]) < sampling.ENOUGH_HOPS:
            hops[given.key] = given

    def hold(self, lane: Lane, given: Given) -> None:
        book = self._books[lane.name]
        self._hold(book, given)
        # Sampled answers cannot be asked for again, so anchors must be there from the start.
        is_urgent = self._translator.samples and not book.checked
        due = sampling.FEWEST_ANCHORS if is_urgent else sampling.stretch_after(book.checked)
        if len(book.unconfirmed) >= due and not book.checking:
            book.checking = asyncio.create_task(self._check_on_the_way(book))

    def withdrawn(self, lane: Lane) -> int:
        return self._books[lane.name].withdrawn

    async def confirm(self, lane: Lane) -> None:
        """All of the lane's answers so far, or else withdraw them."""
        await self._check(book := self._books[lane.name], is_last=True)
        if not self._is_trusted and not self._translator.doubt:
            # Translations that are all in the cache need no server.
            with suppress(Unavailable):
                async with book.turn:
                    await self._anchoring.top_up(book.lane, self._usable(book, book.first_hops))

    async def finish(self) -> None:
        """Once the translator is idle."""
        if not self._is_trusted and not self._translator.doubt:
            with suppress(RttError):
                await self._anchoring.ask_when_idle()

    async def aclose(self) -> None:
        checks = [it.checking for it in self._books.values() if it.checking]
        for task in (tasks := [*checks, *self._opening.values()]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._sentry.aclose()

    @property
    def _epoch(self) -> str:
        return self._anchoring.epoch.name

    def _shelf(self, book: _Book) -> str:
        """Confidential reports are asked again only by a run that knows them to be so."""
        return f"{book.lane.name} {self._translator.is_confidential}"

    def _hold(self, book: _Book, given: Given) -> None:
        number = self._cache.hold(self._shelf(book), book.lane.packed(given, self._epoch))
        book.unconfirmed[given.key] = given = given._replace(number=number)
        self.met(book.lane, given)

    async def _witnesses(self) -> dict[str, Witness]:
        return await self._translator.witnesses(self._session, self._sentry)

    async def _settle_backlog(self, book: _Book) -> None:
        if self._translator.doubt:
            return
        held = [
            book.lane.unpacked(*row) for row in self._cache.held(self._shelf(book), self._epoch)
        ]
        # Of sampled answers, nothing can show that they came from other weights than was thought.
        held = [it for it in held if it[1] == self._epoch or not self._translator.samples]
        backlog = [given for given, _ in held]
        for given in backlog:
            self._sentry.note(given.request, given.answer)
            self.met(book.lane, given)
        more, is_anothers = [], any(epoch != self._epoch for _, epoch in held)
        for answers in sampling.by_direction(backlog).values():
            more += sampling.near_the_end(answers)
            more += sampling.spread(answers, is_anothers * sampling.MOST_ANCHORS // book.lane.legs)
        await self._settle(book, backlog, more=more)
        book.checked = book.withdrawn = 0

    async def _check_on_the_way(self, book: _Book) -> None:
        try:
            await self._check(book)
        except Exception:
            # The lane's last check meets the same fault, and reports it.
            return
        book.checking = None

    async def _check(self, book: _Book, is_last: bool = False) -> None:
        async with book.turn:
            await self._settle(book, list(book.unconfirmed.values()), is_last)

    async def _settle(
        self, book: _Book, stretch: list[Given], is_last: bool = False, more: Sequence[Given] = ()
    ) -> None:
        if not stretch:
            return
        if self._translator.doubt:
            raise self._translator.doubt
        stretch = await self._without_outages(book, stretch)
        seconds: dict[str, Answer] = {}
        if stretch and not self._is_trusted:
            variation = self._anchoring.epoch.variation
            size = sampling.sample_size(book.checked, len(stretch), is_last, variation)
            drawn = self._anchoring.sample(book.lane, stretch, size, book.first_hops)
            if book.is_suspect:
                drawn += [answers[0] for answers in sampling.by_direction(stretch).values()]
            samples = list({it.key: it for it in [*drawn, *more]}.values())
            witness, foreign = await self._audit(book, stretch, samples)
            self._cache.set_aside([it.number for it in foreign], not_of=self._epoch)
            for given in foreign:
                self._replace(book, given, witness.said(given.request))
            # The check's own requests may have been the first to show an outage for one.
            numbers = {it.number for it in foreign}
            stretch = await self._without_outages(
                book, [it for it in stretch if it.number not in numbers]
            )
            numbers = {it.number for it in stretch}
            samples = [it for it in samples if it.number in numbers]
            if not self._translator.samples:
                seconds = second_answers(stretch, witness)
                count_variation(self._anchoring.epoch, samples, witness)
            usable = self._usable(book, samples, confirmed=stretch)
            await self._anchoring.add(book.lane, usable, book.first_hops, witness)
        answers = [(it.key, it.answer) for it in stretch]
        answers += [(second_key(key), it) for key, it in seconds.items()]
        self._cache.release([it.number for it in stretch], entries(answers))
        self._forget(book, stretch)
        book.checked += len(stretch)

    async def _without_outages(self, book: _Book, stretch: list[Given]) -> list[Given]:
        """The first to get an outage's answer could not know it for one."""
        kept = []
        for given in stretch:
            answer = await self._sentry.settle(self._session.ask, given.request, given.answer)
            if answer == given.answer:
                kept.append(given)
            else:
                self._cache.release([given.number])
                self._replace(book, given, [answer])
        return kept

    async def _audit(
        self, book: _Book, stretch: list[Given], samples: list[Given]
    ) -> tuple[Witness, list[Given]]:
        """Raise unless the epoch's weights answer now. Gives the answers that are not theirs."""
        epoch, compared = self._anchoring.epoch, [] if self._translator.samples else samples
        for _ in range(2):
            witnesses = await self._witnesses()
            audit = Audit(stretch, epoch, first := next(iter(witnesses.values())))
            anchors = [request for _, request in self._anchoring.next_few(book.lane)]
            await first.hear([*(it.request for it in compared), *anchors])
            differed = sum(not audit.returned(it) for it in compared)
            is_odd = differed > 2 * epoch.variation * len(compared) + 2 * epoch.varies
            posed = await self._anchoring.check(book.lane, samples, witnesses, in_full=is_odd)
            foreign = await audit.foreign(compared)
            # Misses that came to nothing may mean that other weights were there for a while.
            strays = len(first.relented)
            is_unexplained = is_odd if epoch.varies else strays > FEWEST_LOST * first.has_varied
            book.is_suspect |= bool(foreign or is_unexplained)
            if not is_unexplained or len(samples) <= sampling.FEWEST_ANCHORS:
                break
        learn(epoch, posed, first)
        return first, foreign

    def _usable(
        self, book: _Book, given: Iterable[Given], confirmed: Iterable[Given] = ()
    ) -> list[Given]:
        waiting = book.unconfirmed.keys() - {it.key for it in confirmed}
        return [
            it
            for it in given
            if it.key not in waiting and not self._sentry.is_odd(it.request, it.answer)
        ]

    def _replace(self, book: _Book, given: Given, newer: Sequence[Answer]) -> None:
        """An answer that a check has got need not be paid for again."""
        self._forget(book, [given])
        book.first[given.direction].pop(given.key, None)
        book.withdrawn += 1
        if newer and not newer[0].provisional:
            self._hold(book, given._replace(answer=newer[0]))

    def _forget(self, book: _Book, given: Iterable[Given]) -> None:
        for it in given:
            if book.unconfirmed.get(it.key) == it:
                del book.unconfirmed[it.key]
