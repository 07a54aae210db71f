"""Find the part of a stretch of answers that other weights gave than those which answer now."""

import asyncio
from bisect import bisect_left
from collections.abc import Sequence
from math import log

from rtt_assets.store.epochs import Epoch
from rtt_assets.translate.identity.sampling import by_direction
from rtt_assets.translate.identity.witness import TRIES, TRIES_IF_IT_VARIES, Witness, gist
from rtt_assets.translate.lane import Given
from rtt_assets.translate.translator import Answer

TRIES_FOR_A_FEW = 7
# The chance that variation alone gives a run of misses which is taken for other weights.
BY_CHANCE = 1e-5
FEWEST_CLEAR, MOST_CLEAR = 8, 96
MARGIN = 24
# So many samples that return in a row part one window from the next.
CLEAR_SAMPLES = 4
# Of two answers, where each is another than the usual one half of the time.
MOST_MISSED = 0.75

Window = tuple[int, int]
"""The places of its first and its last answer."""
Line = tuple[list[Given], list[int]]
"""One direction's answers, and the places of those that were sampled."""


class Audit:
    def __init__(self, stretch: Sequence[Given], epoch: Epoch, witness: Witness) -> None:
        self._stretch, self._epoch, self._witness = stretch, epoch, witness

    async def foreign(self, samples: Sequence[Given]) -> list[Given]:
        """The windows in which other weights answered, less the answers that have returned."""
        keys = {it.key for it in samples}
        lines = [
            (answers, [at for at, it in enumerate(answers) if it.key in keys])
            for answers in by_direction(self._stretch).values()
        ]
        windows = [] if self._varies else await self._if_steady(lines)
        if self._varies:
            windows = await self._if_it_varies(lines, samples)
        places = sorted({at for first, last in windows for at in range(first, last + 1)})
        return [it for at in places if not self.returned(it := self._stretch[at])]

    def returned(self, given: Given) -> bool:
        return gist(given.answer) in self._witness.gists(given.request)

    @property
    def _varies(self) -> bool:
        return self._epoch.varies or self._witness.has_varied

    async def _if_steady(self, lines: Sequence[Line]) -> list[Window]:
        """It ends as soon as the translator is seen to vary."""
        windows = []
        for answers, sampled in lines:
            for first, last in await self._groups_of_misses(answers, sampled):
                first, last = await self._edges(answers, first, last)
                # What began in one direction may have reached into the other's wave.
                places = self._places([answers[first], answers[last]])
                first, last = await self._edges(self._stretch, *places) if last > first else places
                # Weights that change only some answers have no sharp edge.
                margin = MARGIN * any(map(self.returned, self._stretch[first:last]))
                windows.append((max(0, first - margin), min(len(self._stretch) - 1, last + margin)))
        return windows

    async def _groups_of_misses(self, answers: Sequence[Given], sampled: list[int]) -> list[Window]:
        groups: list[Window] = []
        tries, clear = TRIES if len(answers) > FEWEST_CLEAR else TRIES_FOR_A_FEW, CLEAR_SAMPLES
        for at in sampled:
            if not self._varies and await self._missed(answers[at], tries):
                groups.append((at if clear >= CLEAR_SAMPLES else groups.pop()[0], at))
                tries, clear = 2, 0
            else:
                clear += 1
        return groups

    async def _edges(self, answers: Sequence[Given], first: int, last: int) -> Window:
        """Other weights may change few answers, so no bisection will do.

        It goes outwards until more have returned in a row than the share of misses would explain.
        """
        edges, asked, misses = {-1: first, 1: last}, 0, 0
        for step, edge in edges.items():
            at = edge + step
            while 0 <= at < len(answers) and not self._varies:
                enough = min(MOST_CLEAR, max(FEWEST_CLEAR, 6 * (asked + 4) / (misses + 1)))
                if (gap := abs(at - edges[step])) > enough:
                    break
                strays = len(self._witness.relented)
                if await self._missed(answers[at], 2 if misses < FEWEST_CLEAR else 1):
                    edges[step], asked, misses = at, asked + gap, misses + 1
                # The anchors have just passed, so a stray answer here is variation.
                self._witness.has_varied |= len(self._witness.relented) > strays
                at += step
        return edges[-1], edges[1]

    async def _if_it_varies(self, lines: Sequence[Line], samples: Sequence[Given]) -> list[Window]:
        if not 0 < (longest := await self._longest_run(samples)) < len(self._stretch):
            return []
        around = (self._run_around(answers, at) for answers, sampled in lines for at in sampled)
        runs = await asyncio.gather(*around)
        long = max(runs, key=len, default=[])
        if len(long) <= longest or not await self._is_telling(long):
            return []
        # Once one run is too long for chance, the short ones are no longer innocent.
        first, last = self._places([it for run in runs for it in run if len(run) > 2])
        return [(max(0, first - MARGIN), min(len(self._stretch) - 1, last + MARGIN))]

    def _places(self, found: Sequence[Given]) -> Window:
        """Those of the first and the last in the stretch."""
        places = [bisect_left(self._stretch, it.number, key=lambda it: it.number) for it in found]
        return min(places), max(places)

    async def _longest_run(self, samples: Sequence[Given]) -> int:
        """Of misses that variation explains; 0 where it explains any."""
        if len(self._stretch) <= FEWEST_CLEAR:
            return 0
        epoch = self._epoch
        asked, differed = epoch.asked_again, epoch.differed
        if not epoch.varies:
            # It has just come to light, and there is only this stretch to measure it by.
            asked, differed = len(samples), sum(not self.returned(it) for it in samples)
        if (share := (differed + 1) / (asked + 2)) > MOST_MISSED:
            # Other weights would miss as often, but agree with themselves.
            await self._witness.hear((it.request for it in samples), 3)
            said = [self._witness.gists(it.request) for it in samples]
            if sum(len(set(it[-3:])) > 2 for it in said) > len(said) / 2:
                return 0
        return int(log(BY_CHANCE) / log(min(MOST_MISSED, share + (asked + 2) ** -0.5)))

    async def _is_telling(self, run: Sequence[Given]) -> bool:
        """Not if the load shaped those answers, and a burst brings one of them back."""
        ends = run[0], run[-1]
        return all([await self._missed(it, TRIES_IF_IT_VARIES) for it in ends])

    async def _run_around(self, answers: Sequence[Given], start: int) -> list[Given]:
        """Of a translator that varies, only a long run of misses tells."""
        if self.returned(answers[start]):
            return []
        run = [answers[start]]
        for step in (-1, 1):
            at = start + step
            while 0 <= at < len(answers) and await self._missed(answers[at], 1):
                run.append(answers[at])
                at += step
        return run

    async def _missed(self, given: Given, tries: int) -> bool:
        return await self._witness.misses(
            given.request, [gist(given.answer)], tries, not self._varies
        )


def second_answers(stretch: Sequence[Given], witness: Witness) -> dict[str, Answer]:
    """By key, for those that were asked again: one that differs, if any did."""
    return {
        given.key: max(said, key=lambda it: it.answer != given.answer.answer)
        for given in stretch
        if (said := witness.said(given.request))
    }


def count_variation(epoch: Epoch, samples: Sequence[Given], witness: Witness) -> None:
    for given in samples:
        for again in witness.gists(given.request)[:1]:
            epoch.asked_again += 1
            epoch.differed += again != gist(given.answer)
