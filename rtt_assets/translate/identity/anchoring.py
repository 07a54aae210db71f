"""An epoch's anchors during a run: made from confirmed answers, and asked after each stretch."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from itertools import zip_longest
from typing import NoReturn

from rtt_assets.errors import RttError
from rtt_assets.store.epochs import Anchor, Epoch, hash_of
from rtt_assets.translate.identity import sampling
from rtt_assets.translate.identity.recognised import Recognised
from rtt_assets.translate.identity.witness import TRIES, Posed, Witness, gist, learn
from rtt_assets.translate.lane import Given, Lane

ASKED_ALONE = 6
# So that an anchor knows the usual answer, even where every second one is another.
ANSWERS_IF_IT_VARIES = 3


class Anchoring:
    def __init__(
        self, translator: Recognised, witnesses: Callable[[], Awaitable[dict[str, Witness]]]
    ) -> None:
        self._translator, self._witnesses = translator, witnesses
        self._checks = 0

    @property
    def epoch(self) -> Epoch:
        assert self._translator.epoch
        return self._translator.epoch

    def sample(
        self, lane: Lane, stretch: Sequence[Given], size: float, hops: Sequence[Given]
    ) -> list[Given]:
        """From it, the anchors that are missing can be made. `hops` are the lane's first."""
        missing, known = self._missing(lane, hops), [it.text for _, it in self._own(lane)]
        return [
            picked
            for direction, answers in sampling.by_direction(stretch).items()
            for count in [max(1, missing[direction], round(size * len(answers) / len(stretch)))]
            for picked in sampling.spread(answers, count, known if missing[direction] else None)
        ]

    def next_few(self, lane: Lane) -> list[Posed]:
        """The anchors that the next check begins with. They take turns."""
        own = self._own(lane) or self._translator.anchors_of(self.epoch)
        few = min(len(own), sampling.ANCHORS_IN_A_SHORT_CHECK)
        return [own[(self._checks * few + at) % len(own)] for at in range(few)]

    async def check(
        self, lane: Lane, samples: Sequence[Given], witnesses: dict[str, Witness], in_full: bool
    ) -> list[Posed]:
        """Raise unless the epoch's weights answer now. A few anchors do, while none misses."""
        translator, epoch, first = self._translator, self.epoch, next(iter(witnesses.values()))
        if not (every := translator.anchors_of(epoch)):
            if len(witnesses) > 1:
                posed = [(self._anchor(it), it.request) for it in samples]
                await first.hear((request for _, request in posed), 2)
                learn(trial := Epoch(name=""), posed, first)
                telling = [it for it in posed if it[0].tells]
                await translator.refuse_other_replicas(trial, telling, witnesses)
            return []
        own = self._own(lane) or every
        posed = self.next_few(lane)
        self._checks += 1
        await asyncio.gather(*(it.hear(asked for _, asked in posed) for it in witnesses.values()))
        tries = 3 if epoch.varies else 1
        for witness in witnesses.values():
            missed = [await witness.misses(asked, it.answers, tries) for it, asked in posed]
            is_silent = not any(witness.said(asked) for _, asked in posed)
            in_full |= is_silent or sum(missed) > epoch.varies
        if in_full:
            posed = own if len(own) >= 2 * sampling.FEWEST_ANCHORS else every
            if why := await translator.objection(epoch, posed, first):
                self._stop(why)
            await translator.refuse_other_replicas(epoch, posed, witnesses)
        return posed

    async def add(
        self, lane: Lane, given: Sequence[Given], hops: Sequence[Given], witness: Witness
    ) -> None:
        """From answers that the witness has given again."""
        epoch, own, chosen = self.epoch, self._own(lane), self._chosen(lane, given, hops)
        counts_itself = not self._translator.samples
        times = ANSWERS_IF_IT_VARIES if epoch.variation > sampling.MUCH_VARIATION else 2
        await witness.hear((it.request for it in chosen), times - counts_itself)
        posed = [(self._anchor(it), it.request) for it in chosen if witness.said(it.request)]
        stored = {it.request: gist(it.answer) for it in chosen if counts_itself}
        for anchor, request in posed:
            answers = [*filter(None, [stored.get(request)]), *witness.gists(request)]
            anchor.answers = {it: answers.count(it) for it in answers}
        # Those that cannot be asked any more make room.
        kept = [it for it in epoch.anchors.get(lane.name, ()) if it.is_confidential and not own]
        epoch.anchors[lane.name] = [*kept, *(anchor for anchor, _ in [*own, *posed])]
        self._translator.keep(epoch, posed)

    async def top_up(self, lane: Lane, stored: Sequence[Given]) -> None:
        """From answers of earlier runs, which must then be these weights' too."""
        epoch, own = self.epoch, self._own(lane)
        chosen = self._chosen(lane, stored, stored)
        if not chosen and lane.name in epoch.anchors:
            return
        witness = next(iter((await self._witnesses()).values()))
        await witness.hear(it.request for it in chosen)
        posed = [(self._anchor(it, gist(it.answer)), it.request) for it in chosen]
        posed = [it for it in posed if witness.said(it[1]) and not self._translator.samples]
        if posed and (why := await self._translator.objection(epoch, posed, witness)):
            # So that the next run knows these weights for others.
            for anchor, _ in posed:
                anchor.answers = dict.fromkeys(anchor.answers, TRIES)
            epoch.anchors[lane.name] = [anchor for anchor, _ in [*own, *posed]]
            self._translator.keep(epoch, posed)
            self._stop(why)
        epoch.varies |= witness.has_varied
        await self.add(lane, chosen, stored, witness)

    async def ask_when_idle(self) -> None:
        """Each new anchor's third answer. An idle server may answer otherwise than a busy one."""
        epoch = self.epoch
        every = self._translator.anchors_of(epoch)
        if not (posed := [it for it in every if it[0].is_new]):
            return
        if not epoch.varies and len(every) - len(posed) >= ASKED_ALONE:
            # The older ones have shown that this one does not.
            for anchor, _ in posed:
                anchor.is_new = False
            return self._translator.keep(epoch)
        witness, missed = next(iter((await self._witnesses()).values())), 0
        for count, (anchor, request) in enumerate(posed):
            if count >= ASKED_ALONE and missed < sampling.MUCH_VARIATION * count:
                break
            missed += await witness.misses(request, anchor.answers, 1)
        await witness.hear(request for _, request in posed)
        # Other weights are for the next check to announce. Here, their answers are just not learnt.
        if not await self._translator.objection(epoch, posed, witness):
            learn(epoch, posed, witness)
            for anchor, _ in posed:
                anchor.is_new = False
            self._translator.keep(epoch)

    def _own(self, lane: Lane) -> list[Posed]:
        return self._translator.posed(self.epoch.anchors.get(lane.name, ()))

    def _missing(self, lane: Lane, hops: Sequence[Given]) -> Counter[str]:
        """By direction."""
        wanted = {
            direction: sampling.anchors_for(len(answers), lane.legs, self.epoch.variation)
            for direction, answers in sampling.by_direction(hops).items()
        }
        return Counter(wanted) - Counter(request.target.code for _, request in self._own(lane))

    def _chosen(self, lane: Lane, given: Sequence[Given], hops: Sequence[Given]) -> list[Given]:
        """The directions take turns, so that any few of them hold both."""
        missing, known = self._missing(lane, hops), {it.text for _, it in self._own(lane)}
        fresh = {it.request: it for it in given if it.request.text not in known}.values()
        each = [
            sampling.spread(answers, missing[direction], known)
            for direction, answers in sampling.by_direction(fresh).items()
        ]
        return [it for turn in zip_longest(*each) for it in turn if it]

    def _anchor(self, given: Given, *answers: str) -> Anchor:
        source, target, text, cap = given.request
        return Anchor(
            source=(source.code, source.name),
            target=(target.code, target.name),
            text_hash=hash_of(text),
            max_tokens=cap,
            answers=dict.fromkeys(answers, 1),
            is_confidential=self._translator.is_confidential,
        )

    def _stop(self, why: str) -> NoReturn:
        self._translator.doubt = RttError(
            f"The translator had other weights during the run than at its start: {why}. Its "
            "answers since the last check are saved, and count as nobody's until a check tells "
            "whose they are. Run the same command to go on with the weights that it has then."
        )
        raise self._translator.doubt
