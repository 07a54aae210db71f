"""One route's evidence while it is gathered, and which reports would add to it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from rtt_assets.cohort.report import Report
from rtt_assets.findings import Label
from rtt_assets.measures.labels import LOST
from rtt_assets.measures.retrieval import MRR
from rtt_assets.stats.bootstrap import Floats
from rtt_assets.study.grid import Route
from rtt_assets.translate.chain import Trip
from rtt_assets.verdicts import guards
from rtt_assets.verdicts.evidence import Among, Count, Counts, Key, Limit
from rtt_assets.verdicts.judgement import (
    FAIL,
    UNDECIDED,
    agreed,
    is_blocked_by_copies,
    judge,
    size_to_pass,
)
from rtt_assets.verdicts.pool import Places, Pool, Read
from rtt_assets.verdicts.trial import Trial

# For each finding. Enough for "all of at least five", and for "over half" to mean something.
FROM_THE_SAMPLE = 7
_WORD = re.compile(r"\w+")


class Readers(NamedTuple):
    label: Callable[[Sequence[str]], Read]
    reciprocal_ranks: Callable[[Sequence[Trip]], Floats] | None = None


class Inquiry:
    def __init__(
        self,
        route: Route,
        pool: Pool,
        sample: Pool | None,
        limits: Sequence[Limit],
        readers: Readers,
        may_draw: bool,
    ) -> None:
        """Unless it `may_draw` on the pool, it asks only for the sample."""
        self.route, self._limits, self._readers, self._may_draw = route, limits, readers, may_draw
        self._one_way = Route.one_way(route.translator, route.language)
        self.trial, self._sample = Trial(pool), Trial(sample or Pool([], 0))
        findings, in_sample = pool.with_finding(), sample.with_finding() if sample else {}
        self._sampled = {it: in_sample[it][:FROM_THE_SAMPLE] for it in findings if it in in_sample}
        self._unsampled = {
            it: places
            for it, places in findings.items()
            if it not in in_sample and route != self._one_way
        }

    def take(self, route: Route, trips: Sequence[Trip]) -> None:
        """Along its own route, or the sample's."""
        trial = self.trial if route == self.route else self._sample
        shared = [self._shared_words(it) for it in trips if trial is self.trial and self._unsampled]
        findings, labels = self._readers.label([it.text for it in trips] + shared)
        trial.add(trips, (findings, labels[: len(trips)]))
        for at, finding in enumerate(findings if shared else ()):
            kept = trial.harms[Key(LOST.name, finding, Among.KEPT_ENGLISH)]
            kept[trial.places(trips)] = labels[len(trips) :, at] != Label.BLANK
        if trial is self.trial and self._readers.reciprocal_ranks:
            ranks = self._readers.reciprocal_ranks(trips)
            trial.harms[Key(MRR.name)][trial.places(trips)] = 1 - ranks

    def counts(self) -> Counts:
        trial = self.trial
        counts = {key: trial.count(key) for key in trial.pool.streams} | self._of_the_sample()
        for finding, places in self._unsampled.items():
            key = Key(LOST.name, finding, Among.KEPT_ENGLISH)
            counts[key] = trial.count_of(key, places[trial.done[places]], len(places))
        return counts

    def wanted(self, ahead: int) -> list[tuple[Route, Report]]:
        """What bears on an open question, each question's next report first. None after a fail.

        A question gets what it needs to pass, but no more than `ahead`, or than it has had.
        """
        sample = [
            (self._one_way, report)
            for places in self._sampled.values()
            for report in self._missing(self._sample, places)
        ]
        if not self._may_draw:
            return list(dict.fromkeys(sample))
        if guards.sample_fails(self._of_the_sample()):
            return []
        queues = [sample]
        for key, count, size in self._open_questions():
            if size is None:
                return []
            # Near a limit few would do at any time, and too few under way leave slots idle.
            more = min(max(size - count.n, count.n // 10 * bool(count.worst)), max(ahead, count.n))
            places = self.trial.pool.streams[key][count.n : count.n + more]
            queues.append([(self.route, it) for it in self._missing(self.trial, places)])
        return list(dict.fromkeys(job for turn in zip_longest(*queues) for job in turn if job))

    def _open_questions(self) -> Iterator[tuple[Key, Count, int | None]]:
        """Each with the size that could settle it, which is None for one that has failed."""
        streams = self.trial.pool.streams
        for limit in self._limits:
            counts = {key: self.trial.count(key) for key in limit.keys if key in streams}
            verdicts = {key: judge(it, limit.most_harm) for key, it in counts.items()}
            for key, count in counts.items():
                if agreed(verdicts.values()) == FAIL:
                    yield key, count, None
                elif verdicts[key] == UNDECIDED and not is_blocked_by_copies(
                    count, limit.most_harm
                ):
                    yield key, count, size_to_pass(count, limit.most_harm) or count.available
        for key in guards.watched(self._limits):
            if (size := guards.size_to_watch(count := self.trial.count(key))) > count.n:
                yield key, count, size

    def _of_the_sample(self) -> Counts:
        return {
            Key(LOST.name, finding, Among.SAMPLE): self._sample.count_of(
                Key(LOST.name, finding), places[self._sample.done[places]], len(places)
            )
            for finding, places in self._sampled.items()
        }

    def _shared_words(self, trip: Trip) -> str:
        """The original, less each word that the pivot text does not have too."""
        kept = set(_WORD.findall(trip.pivot_text.lower()))
        original = self.trial.pool.reports[self.trial.pool.place_of[trip.report_id]].text
        return _WORD.sub(lambda it: it[0] if it[0].lower() in kept else ".", original)

    @staticmethod
    def _missing(trial: Trial, places: Places) -> list[Report]:
        return [trial.pool.reports[at] for at in places[~trial.done[places]]]

    def limited(self) -> Iterator[tuple[Limit, Count]]:
        for limit in self._limits:
            for key in self.trial.pool.streams.keys() & limit.keys:
                yield limit, self.trial.count(key)

    def reports(self) -> tuple[list[str], list[tuple[object, ...]]]:
        """The headings and rows of all that was translated, with the counts that each is in."""
        rows: list[tuple[object, ...]] = []
        for trial in (self.trial, self._sample):
            harms = [(key, it) for key, it in trial.harms.items() if key.among == Among.ALL]
            for trip, place in zip(trial.trips, trial.places(trial.trips), strict=True):
                found = [
                    f"{key.measure} {key.finding or ''}".strip() for key, it in harms if it[place]
                ]
                rows.append((trial is self._sample, *trip[:4], sorted(found)))
        return ["is_sample", *Trip._fields[:4], "harms"], sorted(rows)

    @property
    def is_sample_complete(self) -> bool:
        return all(self._sample.done[places].all() for places in self._sampled.values())

    def at_best(self) -> tuple[list[Report], list[Report]]:
        """Return the reports of the pool, and of the sample, that a flawless route needs."""
        streams = self.trial.pool.streams
        needed = [streams[key][:size] for key, _, size in self._open_questions()]
        sampled = list(self._sampled.values())
        return _select_reports(self.trial.pool, needed), _select_reports(self._sample.pool, sampled)


def _select_reports(pool: Pool, places: list[Places]) -> list[Report]:
    indices = np.unique(np.concatenate([np.zeros(0, np.intp), *places]))
    return [pool.reports[index] for index in indices]
