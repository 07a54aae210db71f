"""What a measure declares. A score is a row of `metrics`, and a rate is one of `damage`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rtt_assets.measures.pairs import NO_BASELINE, NO_REFERENCE, Pairs
from rtt_assets.stats.bootstrap import Estimate, estimate
from rtt_assets.stats.kappa import UNKNOWN, Labels

Mask = NDArray[np.bool_]


class Column(NamedTuple):
    type: str
    about: str


@dataclass(frozen=True, kw_only=True)
class Measure:
    name: str
    """In the tables."""
    title: str
    """In headings."""
    limit: str | None = None
    """Its key under [limits]. A score must reach its limit, and a rate stay within it."""


class Scored(NamedTuple):
    estimate: Estimate
    per_report: Mapping[str, Any]
    """The values of the score's `columns`."""


@dataclass(frozen=True, kw_only=True)
class Score(Measure):
    score: Callable[[Pairs], Scored]
    columns: Mapping[str, Column] = field(default_factory=dict)
    """What it keeps of each pair, in `report_scores`."""
    reader: str | None = None
    """The asset or model whose reading it rests on, and which results then name."""
    signature: str | None = None
    """What results name, where it rests on none."""
    within: tuple[float, float] | None = None
    digits: int = 3
    is_agreement: bool = True
    """Whether more means closer to the baseline."""
    of_originals: bool = False
    """Whether the originals have a value of their own, which is shown as round 0."""
    needs_reference: bool = False
    """Its `columns` are then null for a report without one."""

    def of(self, pairs: Pairs) -> Scored:
        if not len(pairs) or (self.needs_reference and not pairs.has_reference.any()):
            return Scored(Estimate(None, reason=NO_REFERENCE), {})
        return self.score(pairs)

    def reports_in(self, pairs: Pairs) -> int:
        return int(pairs.has_reference.sum()) if self.needs_reference else len(pairs)


def mean_of(name: str, values: Any, pairs: Pairs, note: str | None = None) -> Scored:
    """A score that is the mean of one column, with NaN where a report has no reference."""
    column = pl.Series(values, nan_to_null=True)
    return Scored(estimate(pairs.resamples.means(values), note=note), {name: column})


class Tally(NamedTuple):
    """A row for each pair. A rate of findings has a column for each of `findings`."""

    happened: Mask
    could: Mask
    findings: Sequence[str] | None = None
    unless: str | None = None
    """Why it could happen in no report, where the study lacks what it takes."""

    def counts(self) -> Iterator[tuple[str | None, int, int]]:
        """For any finding, and then for each: in how many reports it happened, and could."""
        happened, could = (it if it.ndim == 2 else it[:, None] for it in self[:2])
        # By report, because the findings of one report do not fail independently.
        yield None, int(happened.any(axis=1).sum()), int(could.any(axis=1).sum())
        for at, finding in enumerate(self.findings or ()):
            yield finding, int(happened[:, at].sum()), int(could[:, at].sum())

    def by_report(self) -> pl.Series:
        """Whether it happened, or to which findings."""
        if self.findings is None:
            return pl.Series(self.happened)
        named: list[list[str]] = [[] for _ in self.happened]
        for report, column in np.argwhere(self.happened).tolist():
            named[report].append(self.findings[column])
        return pl.Series(named, dtype=pl.List(pl.String))


@dataclass(frozen=True, kw_only=True)
class Rate(Measure, ABC):
    """The share of reports in which something happened, of those in which it could."""

    said: str
    """Follows a count such as "3 of 40"."""

    @abstractmethod
    def tally(self, pairs: Pairs) -> Tally: ...


@dataclass(frozen=True, kw_only=True)
class Share(Rate):
    """Of all reports."""

    holds: Callable[[Pairs], Mask]
    one_way_only: bool = False

    def tally(self, pairs: Pairs) -> Tally:
        if self.one_way_only and self.name not in pairs.candidates:
            never = np.zeros(len(pairs), dtype=bool)
            return Tally(never, never, unless="it is counted one way only")
        return Tally(self.holds(pairs), np.ones(len(pairs), dtype=bool))


@dataclass(frozen=True, kw_only=True)
class Harm(Rate):
    """A change of meaning. It is stored for each report, and both pages show it."""

    about: str
    """Describes its column in `report_damage`."""
    weight: int
    """How far one occurrence moves a report up the review page. A flag weighs 2."""

    @property
    def column(self) -> Column:
        return Column("BOOLEAN", self.about)


@dataclass(frozen=True, kw_only=True)
class TextHarm(Harm):
    """Told from the two texts, with no labeler."""

    applies_to: Callable[[str], bool]
    """Given the baseline."""
    happened: Callable[[str, str], bool]
    """Given the baseline and the candidate."""
    watched_in: Callable[[str], bool] | None = None
    """Where much of it in such baselines keeps a route from passing, though no limit is set."""

    def tally(self, pairs: Pairs) -> Tally:
        could = _of_each(self.applies_to, tuple(pairs.baselines["text"]))
        happened = [
            can and old is not None and old != new and _of_pair(self.happened, old, new)
            for can, (old, new) in zip(could, pairs.texts, strict=True)
        ]
        unless = None if pairs.has_reference.any() else NO_REFERENCE
        return Tally(np.array(happened), could, unless=unless)


@dataclass(frozen=True, kw_only=True)
class FindingHarm(Harm):
    """Told from the labels, finding by finding."""

    applies_to: Callable[[Labels], Mask]
    happened: Callable[[Labels, Labels], Mask]
    needs_reference: bool = False

    @property
    def column(self) -> Column:
        return Column("VARCHAR[]", self.about)

    def tally(self, pairs: Pairs) -> Tally:
        findings, before, after = pairs.labels.real()
        could = self.applies_to(before) & (before != UNKNOWN)
        unless = None if findings else NO_BASELINE
        if self.needs_reference:
            could &= pairs.has_reference[:, None]
            unless = None if pairs.has_reference.any() else NO_REFERENCE
        return Tally(could & self.happened(before, after), could, findings, unless)


# Chains settle, so later rounds repeat most pairs of the earlier ones.
@lru_cache(maxsize=1 << 16)
def _of_pair(test: Callable[[str, str], bool], baseline: str, candidate: str) -> bool:
    return test(baseline, candidate)


# Every cell of a route has the same baselines.
@lru_cache(maxsize=8)
def _of_each(test: Callable[[str], bool], texts: tuple[str | None, ...]) -> Mask:
    return np.array([text is not None and test(text) for text in texts])
