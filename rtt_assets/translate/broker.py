"""Answer each distinct request once: from the cache, from a twin in flight, or by asking."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from rtt_assets.errors import RttError
from rtt_assets.store.cache import Cache
from rtt_assets.translate.identity.keeper import Keeper
from rtt_assets.translate.identity.recognised import Recognised
from rtt_assets.translate.lane import Given, Lane, Scope, entries, second_key
from rtt_assets.translate.translator import Answer, Rejected, Request, Session, Translator

# A walk is made again, from the cache, when a check has withdrawn answers that it went on from.
WALKS = 6


def restless() -> RttError:
    return RttError(
        f"In each of {WALKS} tries, a check found answers that the translator no longer gives. Its "
        "weights keep changing, or it keeps failing. Finished translations are saved: see to it, "
        "then run the same command."
    )


class Spent(Exception):
    """The budget allows no further request."""


@dataclass
class Budget:
    most: int | None = None
    spent: int = 0

    def spend(self, may_exceed: bool = False) -> None:
        if self.most is not None and self.spent >= self.most and not may_exceed:
            raise Spent
        self.spent += 1


@asynccontextmanager
async def broker_for(translator: Translator, cache: Cache) -> AsyncIterator[Broker]:
    async with translator.session() as session:
        broker = Broker(translator, session, cache)
        try:
            yield broker
            await broker.finish()
        finally:
            await broker.close()


class Broker:
    def __init__(self, translator: Translator, session: Session, cache: Cache) -> None:
        self._cache, self._skip_rejected = cache, translator.skip_rejected
        # A model that is loaded here is known by its files, so its answers need no check.
        self._keeper = (
            Keeper(translator, session, cache) if isinstance(translator, Recognised) else None
        )
        self._ask = self._keeper.ask if self._keeper else session.ask
        # In flight, or with a provisional answer, which lasts only as long as this run.
        self._tasks: dict[str, asyncio.Task[Answer]] = {}

    async def open(self, lane: Lane) -> int:
        """Gives a mark for `confirm`."""
        if not self._keeper:
            return 0
        await self._keeper.open(lane)
        return self._keeper.withdrawn(lane)

    def fetch(
        self, lane: Lane, key: str, request: Request, scope: Scope, on_miss: Callable[[], None]
    ) -> Answer | asyncio.Task[Answer]:
        """Return the answer or its task. `on_miss` precedes a request, and may refuse it."""
        if key in self._tasks:
            return self._tasks[key]
        if (stored := self._cache.get(key)) is not None:
            answer = Answer(*json.loads(stored))
            if self._keeper:
                self._keeper.met(lane, Given(key, request, answer))
            return answer
        if self._keeper and (held := self._keeper.unconfirmed(lane, key)):
            return held
        on_miss()
        self._tasks[key] = asyncio.create_task(self._ask_and_store(lane, key, request, scope))
        return self._tasks[key]

    async def confirm(self, lane: Lane, mark: int) -> bool:
        """Whether all that was fetched since the mark is the model's. If not, fetch it again."""
        if not self._keeper:
            return True
        await self._keeper.confirm(lane)
        return self._keeper.withdrawn(lane) == mark

    def second_answer(self, key: str) -> str | None:
        """What a check got for the same request, if one asked."""
        stored = self._keeper and self._cache.get(second_key(key))
        return Answer(*json.loads(stored)).answer if stored else None

    async def finish(self) -> None:
        await self._drop_tasks()
        if self._keeper:
            await self._keeper.finish()

    async def close(self) -> None:
        await self._drop_tasks()
        if self._keeper:
            await self._keeper.aclose()

    async def _drop_tasks(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _ask_and_store(self, lane: Lane, key: str, request: Request, scope: Scope) -> Answer:
        try:
            answer = await self._ask(request)
        except Rejected:
            if not self._skip_rejected:
                raise
            answer = Answer("", finish_reason="rejected", provisional=True)
        if not answer.provisional:
            if self._keeper:
                self._keeper.hold(lane, Given(key, request, answer, scope))
            else:
                self._cache.put(entries([(key, answer)]))
            del self._tasks[key]
        return answer
