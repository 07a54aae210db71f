"""Walk many routes at once, and hand each one over as soon as it ends."""

import asyncio
import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

import anyio
from anyio.from_thread import start_blocking_portal
from anyio.streams.memory import MemoryObjectSendStream

from rtt_assets.cohort.report import Report
from rtt_assets.errors import RttError, without_report_text
from rtt_assets.store.cache import Cache
from rtt_assets.study.grid import Route
from rtt_assets.translate.broker import WALKS, Broker, broker_for, restless
from rtt_assets.translate.chain import Chains
from rtt_assets.translate.translator import Rejected, Translator

Ended = tuple[Route, Chains | RttError]


def walk_routes(
    routes: dict[Route, Chains],
    cache: Cache,
    on_round: Callable[[], None],
) -> Generator[Ended]:
    """Empties `routes`, so that a route's texts are freed once the caller has stored them.

    The event loop has its own thread: requests go on while the caller writes, and Ctrl-C
    reaches the caller and not the middle of some callback.
    """
    send, receive = anyio.create_memory_object_stream[Ended]()
    walk = _Walk(routes, cache, on_round, send)
    count = len(routes)
    with start_blocking_portal() as portal, receive:
        walking = portal.start_task_soon(walk.all)
        try:
            for _ in range(count):
                yield portal.call(receive.receive)
        except anyio.EndOfStream:
            pass
        except BaseException:
            walking.cancel()
            raise
        walking.result()


@dataclass
class _Walk:
    routes: dict[Route, Chains]
    cache: Cache
    on_round: Callable[[], None]
    ended: MemoryObjectSendStream[Ended]

    async def all(self) -> None:
        by_translator: dict[Translator, list[Route]] = {}
        for route, chains in self.routes.items():
            by_translator.setdefault(chains.translator, []).append(route)
        turn = asyncio.Lock()
        with self.ended:
            await asyncio.gather(*(self._translate(*job, turn) for job in by_translator.items()))

    async def _translate(
        self, translator: Translator, routes: Sequence[Route], turn: asyncio.Lock
    ) -> None:
        reports = {route: self.routes[route].reports for route in routes}
        # Workers share one queue, so the next route starts while this one's last chains finish.
        queue = ((route, report) for route in routes for report in reports[route])
        left = {route: len(reports[route]) for route in routes}

        async def work(broker: Broker) -> None:
            for route, report in queue:
                # A chain that is all in the cache would never give way to the others.
                await asyncio.sleep(0)
                chains = self.routes.get(route)
                error = chains and await _walk(broker, chains, report, self.on_round)
                left[route] -= 1
                if route in self.routes and (error or not left[route]):
                    chains = self.routes.pop(route)
                    await self.ended.send((route, error or await _confirmed(broker, chains)))

        async with (
            turn if translator.in_process else contextlib.nullcontext(),
            broker_for(translator, self.cache) as broker,
        ):
            await asyncio.gather(*(work(broker) for _ in range(translator.chains)))


async def _walk(
    broker: Broker, chains: Chains, report: Report, on_round: Callable[[], None]
) -> RttError | None:
    try:
        await chains.walk(broker, report, on_round)
    except Rejected as error:
        if chains.is_measured:
            return cannot_translate(chains.route, report, error)
        chains.failed[report.report_id] = error
        on_round()
    except Exception as error:
        return without_report_text(error)
    return None


async def _confirmed(broker: Broker, chains: Chains) -> Chains | RttError:
    async def work(reports: Iterator[Report]) -> RttError | None:
        for report in reports:
            if error := await _walk(broker, chains, report, lambda: None):
                return error
        return None

    for _ in range(WALKS):
        try:
            if await chains.confirm(broker):
                return chains
        except Exception as error:
            return without_report_text(error)
        reports = iter(chains.reports)
        errors = await asyncio.gather(*(work(reports) for _ in range(chains.translator.chains)))
        if any(errors):
            return next(filter(None, errors))
    return restless()


def cannot_translate(route: Route, report: Report, error: Exception) -> RttError:
    return RttError(
        f"Report {report.report_id} cannot be translated: {error}. Finished translations are "
        f"saved. Mend the cause, or set skip_rejected = true under "
        f"[translators.{route.translator}] to go on with an empty, flagged translation."
    )
