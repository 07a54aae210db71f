"""A translator in this process, whose weights, load and variation a test decides."""

import asyncio
import random
import zlib
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field

from rtt_assets.cohort.report import Report
from rtt_assets.errors import RttError
from rtt_assets.store.anchor_texts import AnchorTexts
from rtt_assets.store.cache import Cache
from rtt_assets.store.epochs import Epochs
from rtt_assets.store.sightings import Sightings
from rtt_assets.store.tables import Store
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import known_languages
from rtt_assets.study.sections import BaseTranslator
from rtt_assets.translate.chain import Chains
from rtt_assets.translate.identity.recognised import Recognised, Records
from rtt_assets.translate.identity.witness import Witness, learn
from rtt_assets.translate.translator import Answer, Session
from rtt_assets.translate.walk import walk_routes
from rtt_assets_tests.builders.server import scramble

WAYS_TO_VARY = ("ever new", "one other", "by the batch")


def lot(*parts):
    return random.Random(zlib.crc32(repr(parts).encode())).random()


@dataclass
class Weights:
    """At full load, the share `varies` of its answers is not the usual one. Alone, none is.

    "by the batch" is as llama.cpp: some requests are sensitive, and what shares their batch
    decides their answer.
    """

    seed: int = 0
    varies: float = 0
    way: str = "ever new"
    changed: float = 0
    """The share of answers that are not those of the first weights."""
    slots: int = 16
    others_load: float = 0
    before_each: object = None
    asked: list = field(default_factory=list)
    in_flight: int = 0

    def __post_init__(self):
        self.rng = random.Random(self.seed)

    def usual(self, text):
        is_changed = self.changed and lot(self.seed, "weights", text) < self.changed
        return scramble(text) + " nyfb" * bool(is_changed)

    async def ask(self, request):
        self.asked.append(request)
        if self.before_each:
            self.before_each(self)
        answer = self.usual(request.text)
        self.in_flight += 1
        await asyncio.sleep(0)
        load = max(self.others_load, min(1, (self.in_flight - 1) / 3))
        await asyncio.sleep(0)
        self.in_flight -= 1
        if self.way == "by the batch":
            is_other = load > 0 and lot(self.seed, request.text) < self.varies
        else:
            is_other = self.rng.random() < self.varies * load
        other = "".join(self.rng.choices("abcdef", k=6)) if self.way == "ever new" else "nygre"
        return Answer(f"{answer} {other}" if is_other else answer)


class Simulated(Recognised):
    model = "simulated"

    def __init__(self, folder, cache, weights):
        texts = AnchorTexts(cache, Store(folder / "study.duckdb"))
        seen = Sightings(folder, "it", folder, None)
        records = Records(Epochs(folder / "epochs.json", "it"), texts, seen)
        super().__init__(BaseTranslator(), records, True)
        self.weights, self.slots, self.chains = weights, weights.slots, 4 * weights.slots

    def settings(self, route):
        return {"model": self.model}

    def revision(self, route):
        return self.epoch.name

    def check(self, routes):
        pass

    def max_tokens(self, piece, original):
        return 512

    @asynccontextmanager
    async def session(self):
        room = asyncio.Semaphore(self.slots)

        async def ask(request):
            async with room:
                return await self.weights.ask(request)

        async def replicas():
            return {"it": ask}

        self.ask = ask
        yield Session(ask, replicas)


def reports(count, seed=0):
    rng = random.Random(seed)
    words = ["".join(rng.choices("aeiouklmnprst", k=6)) for _ in range(300)]
    return [Report(f"r{at:05}", " ".join(rng.choices(words, k=6))) for at in range(count)]


def run(folder, weights, cohort, pivots=("de",)):
    """Gives the translator, and each route's chains or error."""
    folder.mkdir(exist_ok=True)
    with closing(Cache(folder / "cache.sqlite")) as cache:
        translator = Simulated(folder, cache, weights)
        translator.identify()
        routes = [Route.round_trip("it", known_languages()[it]) for it in pivots if cohort]
        chains = {route: Chains(translator, route, cohort, [1]) for route in routes}
        return translator, [it for _, it in walk_routes(chains, cache, lambda: None)]


def texts(chains):
    if isinstance(chains, RttError):
        raise chains
    return [trip.text for trip in sorted(chains.trips[1])]


def false_alarms(folder, weights, size, nights):
    """In a first run, and then in each night's check, under that night's load and slots."""
    weights.others_load = weights.rng.choice([0, 1]) * (weights.way != "by the batch")
    translator, (chains,) = run(folder, weights, reports(size, weights.seed))

    async def night_after_night():
        alarms = isinstance(chains, RttError)
        # Some servers are never as busy again as in their first run.
        busiest = weights.rng.choice([0, 1])
        for _ in range(nights):
            weights.others_load = busiest * weights.rng.choice([0, weights.rng.random(), 1])
            translator.slots = weights.rng.choice([1, 2, 16])
            async with translator.session():
                epoch = translator.epoch
                witness = Witness(translator.ask, lambda _: False, epoch.varies)
                posed = translator.anchors_of(epoch)
                if await translator.objection(epoch, posed, witness):
                    return alarms + 1
                learn(epoch, posed, witness)
        return alarms

    return asyncio.run(night_after_night())


def is_noticed(folder, weights, size, changed):
    run(folder, weights, reports(size, weights.seed))
    weights.changed = changed
    return bool(run(folder, weights, [])[0].news)
