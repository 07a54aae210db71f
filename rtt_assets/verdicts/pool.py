"""The reports that a route may be asked, in their one order, and which bear on which limit."""

import json
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rtt_assets.cohort.report import Report
from rtt_assets.findings import LABEL_NAMES, Label
from rtt_assets.measures.labels import KAPPA, LOST
from rtt_assets.measures.measure import Mask, Rate, Tally, TextHarm
from rtt_assets.measures.pairs import Labelled, Pairs, classes_of
from rtt_assets.measures.retrieval import MRR
from rtt_assets.stats.bootstrap import numbered
from rtt_assets.stats.kappa import CLASSES, UNKNOWN, Labels
from rtt_assets.verdicts.evidence import LIMITED, Among, Key

Places = NDArray[np.intp]
Read = tuple[Sequence[str], Labels]
"""What a labeler gave: the findings, and a row for each text."""


def labels_as_json(read: Read) -> list[str]:
    """As true labels are kept."""
    findings, rows = read

    @cache
    def as_json(row: bytes) -> str:
        return json.dumps({name: LABEL_NAMES[it] for name, it in zip(findings, row, strict=True)})

    return [as_json(row.tobytes()) for row in rows]


class Pool:
    """Each report's `true_labels` are those of its baseline, whoever gave them."""

    def __init__(
        self, reports: Sequence[Report], source: int, retrieved_among: Sequence[str] = ()
    ) -> None:
        """`source` is how many the source has; `retrieved_among` are the ids of MRR's pool."""
        self.reports, self.source = reports, source
        self.place_of = {report.report_id: at for at, report in enumerate(reports)}
        self._retrieved_among = set(retrieved_among)
        self.has_reference = np.array([it.baseline is not None for it in reports], dtype=bool)
        written = [it.true_labels or "{}" for it in reports]
        distinct = {it: json.loads(it) for it in set(written)}
        self.findings = sorted(set().union(*distinct.values()))
        rows = {
            key: [LABEL_NAMES.index(it[name]) if name in it else UNKNOWN for name in self.findings]
            for key, it in distinct.items()
        }
        labels = np.array([rows[it] for it in written], np.int8)
        self._labels = labels.reshape(len(reports), len(self.findings))

    def pairs(self, places: Places, candidates: pl.DataFrame, read: Read) -> Pairs:
        texts = pl.Series("text", [self.reports[at].baseline for at in places], pl.String)
        pairs = Pairs(texts.to_frame(), candidates)
        findings = sorted({*self.findings, *read[0]})
        before = _spread(self._labels[places], self.findings, findings, UNKNOWN)
        has = self.has_reference[places]
        before[has] = before[has].clip(Label.BLANK)
        pairs.labels = Labelled(findings, before, _spread(read[1], read[0], findings, Label.BLANK))
        return pairs

    def classes(self, labels: Labelled) -> tuple[Labels, Labels]:
        return classes_of(labels, binary=not self.has_reference.all())

    @cached_property
    def streams(self) -> dict[Key, Places]:
        """For each count, the places of the reports that it applies to."""
        nothing = pl.Series([[]] * len(self.reports), dtype=pl.List(pl.String))
        texts = pl.Series([it.baseline or "" for it in self.reports], dtype=pl.String)
        unchanged = pl.DataFrame({"text": texts, "flags": nothing})
        pairs = self.pairs(np.arange(len(texts)), unchanged, ([], self._labels[:, :0]))
        masks: dict[Key, Mask] = {
            Key(KAPPA.name): (pairs.labels.before != UNKNOWN).any(axis=1),
            Key(MRR.name): np.array([it.report_id in self._retrieved_among for it in self.reports]),
        }
        for rate in (it for it in LIMITED if isinstance(it, Rate)):
            masks |= by_key(rate, tally := rate.tally(pairs), tally.could)
            if isinstance(rate, TextHarm) and (has_one := rate.watched_in):
                masks[Key(rate.name, None, Among.WITH_ONE)] = (
                    tally.could if has_one is rate.applies_to else np.array([*map(has_one, texts)])
                )
        streams = {key: np.flatnonzero(mask) for key, mask in masks.items()}
        return streams | self._first_of_each_patient(streams)

    def _first_of_each_patient(self, streams: dict[Key, Places]) -> dict[Key, Places]:
        groups, patients = numbered([it.group for it in self.reports])
        return {
            key._replace(among=Among.PATIENTS): np.sort(
                places[np.unique(groups[places], return_index=True)[1]]
            )
            for key, places in streams.items()
            if key.among == Among.ALL and patients < len(groups)
        }

    def with_finding(self) -> dict[str, Places]:
        return {
            key.finding: places
            for key, places in self.streams.items()
            if key.finding and key.among == Among.ALL and len(places)
        }

    @cached_property
    def kappa_weight(self) -> float:
        """What losing all of the richest report costs kappa, in reports that agree by chance."""
        labels = self._labels[self.streams[Key(KAPPA.name)]]
        before, _ = self.classes(Labelled(self.findings, labels, labels))
        known = before[before != UNKNOWN]
        shares = np.bincount(known, minlength=CLASSES) / max(len(known), 1)
        by_chance = (1 - shares @ shares) * len(known) / max(len(before), 1)
        # An emptied report also gains "No Finding".
        richest = min(len(self.findings), 1 + (before > 0).sum(axis=1).max(initial=0))
        return max(1.0, float(richest / by_chance)) if by_chance else 1.0


def by_key(rate: Rate, tally: Tally, mask: Mask) -> dict[Key, Mask]:
    """For any finding and, since any of them can be critical, for each that is lost."""
    each = enumerate(tally.findings or ()) if rate is LOST else ()
    return {Key(rate.name): mask if mask.ndim == 1 else mask.any(axis=1)} | {
        Key(rate.name, finding): mask[:, at] for at, finding in each
    }


def _spread(labels: Labels, named: Sequence[str], over: list[str], otherwise: int) -> Labels:
    spread = np.full((len(labels), len(over)), otherwise, dtype=np.int8)
    spread[:, [over.index(it) for it in named]] = labels
    return spread
