"""What became of those of a pool's reports that one route has translated."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rtt_assets.findings import Label
from rtt_assets.measures.labels import KAPPA
from rtt_assets.measures.measure import Rate
from rtt_assets.stats.kappa import CLASSES, class_pairs, kappa
from rtt_assets.translate.chain import Trip
from rtt_assets.verdicts.evidence import LIMITED, Among, Count, Key
from rtt_assets.verdicts.pool import Places, Pool, Read, by_key

NOT_TRANSLATED = ("untranslated", "wrong_language", "wrong_script")
"""A report with one of these flags may be unharmed only because nothing was done to it."""


class Trial:
    def __init__(self, pool: Pool) -> None:
        self.pool, size = pool, len(pool.reports)
        self.trips: list[Trip] = []
        self.done, self._untranslated = np.zeros((2, size), dtype=bool)
        self.harms: dict[Key, NDArray[np.float32]] = defaultdict(lambda: np.zeros(size, np.float32))
        # Each report's pairs of classes: as they are, and with an untranslated one as empty.
        self._confusions = np.zeros((size, 2, CLASSES**2), np.int16)

    def places(self, trips: Sequence[Trip]) -> Places:
        return np.array([self.pool.place_of[it.report_id] for it in trips], np.intp)

    def add(self, trips: Sequence[Trip], read: Read) -> None:
        places = self.places(trips)
        candidates = pl.DataFrame(
            {"text": [it.text for it in trips], "flags": [it.flags for it in trips]},
            {"text": pl.String, "flags": pl.List(pl.String)},
        )
        pairs = self.pool.pairs(places, candidates, read)
        for rate in (it for it in LIMITED if isinstance(it, Rate)):
            for key, happened in by_key(rate, tally := rate.tally(pairs), tally.happened).items():
                self.harms[key][places] = happened
        untranslated = np.array([any(map(it.flags.__contains__, NOT_TRANSLATED)) for it in trips])
        emptied = np.where(untranslated[:, None], np.int8(Label.BLANK), pairs.labels.after)
        for at, labels in enumerate((pairs.labels, pairs.labels._replace(after=emptied))):
            self._confusions[places, at] = class_pairs(*self.pool.classes(labels)).sum(axis=1)
        self.done[places], self._untranslated[places] = True, untranslated
        self.trips += trips

    def count(self, key: Key) -> Count:
        stream = self.pool.streams[key]
        # Never past a gap: what was fetched for another limit, or came early, is no fair sample.
        places = stream[: np.argmin(np.append(self.done[stream], False))]
        return self.count_of(key._replace(among=Among.ALL), places, len(stream))

    def count_of(self, key: Key, places: Places, available: int) -> Count:
        n, untranslated, weight = len(places), self._untranslated[places], 1.0
        if key.measure == KAPPA.name:
            totals = self._confusions[places].sum(axis=0).reshape(2, CLASSES, CLASSES)
            kappas, weight = kappa(totals.astype(float)), self.pool.kappa_weight
            # With one class alone, it has shown nothing either way.
            harm, worst = n * (1 - np.nan_to_num(kappas, nan=1).clip(0))
            worst = n if np.isnan(kappas[0]) else max(harm, worst)
        else:
            harms = self.harms[key][places]
            harm, worst = harms.sum(dtype=float), np.maximum(harms, untranslated).sum(dtype=float)
        sizes = available, len(self.done), self.pool.source
        return Count(n, float(harm), float(worst), int(untranslated.sum()), weight, *sizes)
