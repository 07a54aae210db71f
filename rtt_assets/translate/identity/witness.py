"""Ask anchors again, and judge from their answers whether the weights are an epoch's."""

import asyncio
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from itertools import groupby

from rtt_assets.store.epochs import Anchor, Epoch, hash_of
from rtt_assets.study.languages import ENGLISH
from rtt_assets.translate.translator import Answer, Ask, Rejected, Request, Unavailable

# How many of an anchor's requests go at once, step by step. Answers depend on what shares their
# batch, so both an idle and a busy server get their turn.
LADDER = (1, 1, 1, 4, 1, 8, 1, 8)
TRIES = sum(LADDER)
# Where several anchors must be lost, each needs fewer.
TRIES_IF_IT_VARIES = 9
FEWEST_LOST = 3
# Rare variation shows only as a stray answer now and then.
RELENTING_CHECKS = 2

Posed = tuple[Anchor, Request]
_GROUPINGS: list[tuple[Callable[[Anchor], object], float]] = [
    (lambda it: frozenset([it.source, it.target]), 1 / 2),
    (lambda it: (it.source, it.target), 3 / 4),
    (lambda it: it.target[0] == ENGLISH.code, 2 / 3),
    (lambda it: None, 1 / 2),
]
"""Of a translator that varies, this share of the anchors in one such group must be lost."""


def gist(answer: Answer) -> str:
    """epochs.json stores these, so the rule must not follow how answers are read."""
    return hash_of(answer.answer.rpartition("</think>")[2].partition("<think>")[0].strip())


class Witness:
    """One replica at one time. What it has said serves every question that is put to it."""

    def __init__(
        self, ask: Ask, is_outage: Callable[[Answer], bool], varies: bool, has_varied: bool = False
    ) -> None:
        """`varies` spares the requests that would find that out."""
        self._doubts_variation = not varies
        self._ask, self._is_outage = ask, is_outage
        self._said: dict[Request, list[Answer]] = {}
        self._tried: Counter[Request] = Counter()
        self._failed: set[Request] = set()
        self.has_varied = has_varied
        self.relented: set[Request] = set()
        """Those that got another answer, and a known one too."""

    def said(self, request: Request) -> list[Answer]:
        return [it for it in self._said.get(request, ()) if not self._is_outage(it)]

    def gists(self, request: Request) -> list[str]:
        return list(map(gist, self.said(request)))

    async def hear(self, requests: Iterable[Request], times: int = 1) -> None:
        """Until each has been asked so often."""
        wanted = [it for it in dict.fromkeys(requests) for _ in range(times - self._tried[it])]
        self._tried.update(wanted)
        for outcome in await asyncio.gather(*map(self._hear, wanted), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    async def misses(
        self, request: Request, known: Iterable[str], tries: int, or_varies: bool = False
    ) -> bool:
        """Whether no known answer comes in so many tries. A failure is no sign of anything.

        `or_varies` gives up as soon as the answers show variation.
        """
        known, times = set(known), 0
        for step in LADDER:
            if times >= tries or not known.isdisjoint(self.gists(request)):
                break
            if or_varies and _shows_variation(self.gists(request), known):
                break
            await self.hear([request], times := min(tries, times + step))
        if not (gists := self.gists(request)):
            return False
        is_back = not known.isdisjoint(gists)
        if is_back and not known.issuperset(gists) and request not in self.relented:
            self.relented.add(request)
            if not self.has_varied and self._doubts_variation and len(self.relented) <= 2:
                for step in (1, 4):
                    if not _shows_variation(self.gists(request), known):
                        await self.hear([request], self._tried[request] + step)
        self.has_varied |= _shows_variation(self.gists(request), known)
        return not is_back

    async def objection(self, epoch: Epoch, posed: Sequence[Posed], is_lenient: bool) -> str | None:
        """Why the weights are not this epoch's; or None, if they may be."""
        await self.hear(request for _, request in posed)
        missed = [it for it in posed if await self.misses(it[1], it[0].answers, 1)]
        if missed and not (is_lenient or epoch.varies):
            await self.hear((request for _, request in missed[:8]), 2)
            for anchor, request in missed[:8]:
                await self.misses(request, anchor.answers, 2)
            for anchor, request in missed:
                if self.has_varied:
                    break
                if await self.misses(request, anchor.answers, TRIES, True) and not self.has_varied:
                    return (
                        f"{len(missed)} of {len(posed)} anchors got another answer, from a "
                        f"translator that had never varied, and one was asked {TRIES} times "
                        "without its known answer returning"
                    )
        if not any(self.said(request) for _, request in posed):
            raise Unavailable(f"It answered none of {len(posed)} requests that it had before.")
        return await self._lost_group([it for it in posed if it[0].tells and self.said(it[1])])

    async def _lost_group(self, posed: Sequence[Posed]) -> str | None:
        for key, share in _GROUPINGS:
            for name in dict.fromkeys(key(anchor) for anchor, _ in posed):
                group = [it for it in posed if key(it[0]) == name]
                left, needed = group, max(FEWEST_LOST, share * len(group))
                for tries in (1, 2, 3, TRIES_IF_IT_VARIES):
                    # One by one at first, so that the server is idle.
                    if len(left) >= needed:
                        left = [it for it in left if await self.misses(it[1], it[0].answers, tries)]
                if len(left) >= needed:
                    return (
                        f"{len(left)} of {len(group)} anchors gave none of their known answers "
                        f"in {TRIES_IF_IT_VARIES} tries each, which variation does not explain"
                    )
        return None

    async def _hear(self, request: Request) -> None:
        if request not in self._failed:
            with suppress(Rejected):
                if not (answer := await self._ask(request)).provisional:
                    self._said.setdefault(request, []).append(answer)
                    return
            self._failed.add(request)


def _shows_variation(gists: Sequence[str], known: Container[str]) -> bool:
    """Weights that come and go give one other answer, in one stretch. Variation gives more."""
    others = [it for it, _ in groupby(None if it in known else it for it in gists) if it]
    return len(others) > 1


def learn(epoch: Epoch, posed: Iterable[Posed], witness: Witness) -> None:
    """Once the witness is known to have the epoch's weights."""
    epoch.relented += bool(witness.relented)
    epoch.varies |= witness.has_varied or epoch.relented >= RELENTING_CHECKS
    for anchor, request in posed:
        gists = witness.gists(request)
        if gists and anchor.answers:
            epoch.asked_again += 1
            epoch.differed += gists[0] != max(anchor.answers, key=anchor.answers.__getitem__)
        if anchor.answers and not epoch.varies:
            # Nothing explains another answer yet, so it must not become a known one.
            gists = [it for it in gists if it in anchor.answers]
        anchor.answers = dict((Counter(anchor.answers) + Counter(gists)).most_common(TRIES))
