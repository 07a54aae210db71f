"""A translator that names no revision, and is recognised by its answers."""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from functools import cached_property
from typing import NamedTuple

from anyio.from_thread import start_blocking_portal

from rtt_assets.errors import RttError
from rtt_assets.store.anchor_texts import AnchorTexts
from rtt_assets.store.epochs import CANARIES, Anchor, Epoch, Epochs
from rtt_assets.store.sightings import Sightings, today
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import Language
from rtt_assets.study.sections import BaseTranslator
from rtt_assets.translate.identity.outage import Sentry
from rtt_assets.translate.identity.witness import Posed, Witness, learn
from rtt_assets.translate.lane import name_of_lane
from rtt_assets.translate.translator import (
    ANOTHERS,
    AWAY,
    NEWS,
    OTHER,
    SAME,
    SLOW,
    Request,
    Session,
    Translator,
    Weights,
)

FIRST = "weights:1"


class Records(NamedTuple):
    epochs: Epochs
    texts: AnchorTexts
    sightings: Sightings


class Recognised(Translator):
    patience = 10.0
    """Seconds for which an outage is waited out."""
    samples = False
    """Whether its answers are drawn at random, so that none can be asked for again."""
    always_varies = False
    """Whether it is of a kind that does, whatever its answers have shown so far."""
    replicas = 1
    canary_tokens = 768

    def __init__(self, section: BaseTranslator, records: Records, confidential: bool) -> None:
        super().__init__(section)
        self.is_confidential, self._records = confidential, records
        self.doubt: RttError | None = None
        """Why its weights are not known in this run. It then gets no report."""
        self._texts: dict[str, str] = {}

    @property
    @abstractmethod
    def model(self) -> str:
        """A hash of all that is known to shape its answers. Each has its own epochs."""

    def files(self) -> dict[str, str]:
        """Hashes by name, which must not change within an epoch."""
        return {}

    def may_hear_confidential(self) -> bool:
        return True

    @cached_property
    def epoch(self) -> Epoch | None:
        """The one last seen."""
        try:
            model = self.model
        except RttError:
            # Its program is not there, which `check` says.
            return None
        return self._records.epochs.known(model)[0]

    @property
    def anchor_count(self) -> int:
        """How many `identify` asks."""
        anchors = self.epoch.all_anchors if self.epoch and not self.is_pinned else []
        return sum(not it.invented for it in anchors) or len(anchors)

    def knows(self, route: Route) -> bool:
        is_anchored = bool(self.epoch and name_of_lane(self, route) in self.epoch.anchors)
        return is_anchored or self.is_pinned or bool(self.doubt)

    def remarks(self) -> dict[str, str]:
        return {NEWS: self.epoch.news} if self.epoch and self.epoch.news else {}

    def identify(self) -> None:
        try:
            if not (self.is_pinned and self.epoch):
                self._asking(self._find_epoch, has_lock=True)
        except RttError as error:
            self.doubt = error
            raise

    def verify(self, seconds: float) -> Weights:
        try:
            why = self._asking(lambda it: asyncio.wait_for(self._why_other(it), seconds), False)
        except (TimeoutError, RttError) as error:
            date, is_ours = self._records.sightings.last()
            if not is_ours:
                return Weights(
                    ANOTHERS,
                    "The translator does not answer, and these results may be another study "
                    "file's, whose server was seen last. Give each study its own `output`.",
                )
            return Weights(
                SLOW if isinstance(error, TimeoutError) else AWAY,
                f"The translator does not answer. Its weights were last seen on {date}.",
            )
        self._records.sightings.note(is_other=bool(why))
        if why:
            return Weights(
                OTHER,
                f"The translator now has other weights than were judged ({why}): use `rtt decide` "
                f"or `rtt run`{', without `pin`' * self.is_pinned}.",
            )
        return Weights(SAME, "The translator still has the weights that were judged.")

    def heed_checks(self) -> None:
        if self.epoch and not self.is_pinned and (date := self._records.sightings.other()):
            self.epoch = self.epoch.model_copy(update={"name": f"other weights, seen on {date}"})

    # For the checks within a run.

    def posed(self, anchors: Iterable[Anchor]) -> list[Posed]:
        """Those that can be asked here, with their requests."""
        anchors = list(anchors)
        may_hear = not any(it.is_confidential for it in anchors) or self.may_hear_confidential()
        return [
            (it, Request(Language(*it.source), Language(*it.target), text, cap))
            for it in anchors
            if (text := it.invented or self._texts.get(it.text_hash))
            if may_hear or not it.is_confidential
            for cap in [it.max_tokens or self.canary_tokens]
        ]

    def anchors_of(self, epoch: Epoch) -> list[Posed]:
        own = (it for lane, its in epoch.anchors.items() if lane != CANARIES for it in its)
        return self.posed(own) or self.posed(epoch.anchors.get(CANARIES, ()))

    def keep(self, epoch: Epoch, new: Iterable[Posed] = ()) -> None:
        if texts := {anchor.text_hash: request.text for anchor, request in new}:
            self._texts |= texts
            self._records.texts.keep(texts.values())
        self._records.epochs.activate(self.model, epoch)
        self.epoch = epoch

    def sentry(self) -> Sentry:
        known = self.anchors_of(self.epoch) if self.epoch else []
        return Sentry(self.patience, (request for _, request in known))

    async def witnesses(self, session: Session, sentry: Sentry) -> dict[str, Witness]:
        assert session.replicas
        varies = bool(self.epoch and self.epoch.varies)
        return {
            name: Witness(sentry.guarding(ask), sentry.has_passed, varies, self.always_varies)
            for name, ask in (await session.replicas()).items()
        }

    async def objection(self, epoch: Epoch, posed: list[Posed], witness: Witness) -> str | None:
        # With fewer slots than it had, the load that shaped its answers cannot be brought about.
        return await witness.objection(epoch, posed, is_lenient=self.slots < epoch.slots)

    async def refuse_other_replicas(
        self, epoch: Epoch, posed: list[Posed], witnesses: dict[str, Witness]
    ) -> None:
        first, *others = witnesses
        for name in others if posed else ():
            if why := await self.objection(epoch, posed, witnesses[name]):
                raise RttError(
                    f"{first} and {name} serve different weights under one name: {why}. "
                    "Serve the same ones, or take one address out of `base_url`."
                )

    def changed_files(self, epoch: Epoch) -> list[str]:
        return [name for name, it in self.files().items() if epoch.files.get(name, it) != it]

    def _asking[T](self, use: Callable[[dict[str, Witness]], Awaitable[T]], has_lock: bool) -> T:
        vars(self).pop("epoch", None)
        epochs = self._records.epochs.known(self.model)[1]
        anchors = (it for epoch in epochs for it in epoch.all_anchors if not it.invented)
        self._texts = self._records.texts.find({it.text_hash for it in anchors}, has_lock)

        async def in_a_session() -> T:
            async with self.session() as session, aclosing(self.sentry()) as sentry:
                return await use(await self.witnesses(session, sentry))

        # In a thread, since a notebook's own event loop is running in this one.
        with start_blocking_portal() as portal:
            return portal.call(in_a_session)

    async def _why_other(self, witnesses: dict[str, Witness]) -> str | None:
        if not self.epoch:
            return "epochs.json does not know it"
        whys = await asyncio.gather(*(self._why_not(self.epoch, it) for it in witnesses.values()))
        return next(filter(None, whys), None)

    async def _why_not(self, epoch: Epoch, witness: Witness) -> str | None:
        if self.changed_files(epoch):
            return "a file that `files` names has changed"
        if not epoch.all_anchors:
            return None
        if not (posed := self.anchors_of(epoch)):
            return "none of its anchors can be asked here"
        return await self.objection(epoch, posed, witness)

    async def _find_epoch(self, witnesses: dict[str, Witness]) -> None:
        last, known = self._records.epochs.known(self.model)
        first, whys = next(iter(witnesses.values())), []
        # One without anchors fits any weights, so it comes last, and only if it was the last seen.
        for epoch in sorted(known, key=lambda it: not it.all_anchors):
            if epoch.all_anchors or epoch is last:
                if not (why := await self._why_not(epoch, first)):
                    learn(epoch, self.anchors_of(epoch), first)
                    break
                whys.append(why)
        else:
            epoch = await self._new_epoch(f"weights:{len(known) + 1}", last, first)
        if last and epoch is not last:
            what = "New weights" if epoch not in known else "Earlier weights again"
            why = whys[0] if whys else "their anchors got their known answers"
            self.news = epoch.news = f"{what}, since {today()}: {why}."
        await self.refuse_other_replicas(epoch, self.anchors_of(epoch), witnesses)
        epoch.files = self.files()
        self.keep(epoch)
        self._records.sightings.note()

    async def _new_epoch(self, name: str, last: Epoch | None, witness: Witness) -> Epoch:
        """It takes over the anchors, since those that showed this change will show its undoing."""
        epoch = Epoch(name=name, slots=self.slots)
        for lane, anchors in last.anchors.items() if last else ():
            posed = [
                (anchor.model_copy(update={"answers": {}, "is_new": True}), request)
                for anchor, request in self.posed(anchors)
                if lane != CANARIES
            ]
            await witness.hear((request for _, request in posed), 2)
            learn(epoch, posed, witness)
            if kept := [anchor for anchor, _ in posed if anchor.tells]:
                epoch.anchors[lane] = kept
        return epoch
