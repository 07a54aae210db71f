"""What a route has shown so far: counts, which can be held to any limits."""

from enum import StrEnum
from typing import NamedTuple

from rtt_assets.measures import MEASURES
from rtt_assets.measures.measure import Measure, Rate, Score

LIMITED = [it for it in MEASURES if it.limit]
"""The measures of which evidence is kept."""


class Among(StrEnum):
    ALL = "all"
    PATIENTS = "each patient's first"
    WITH_ONE = "those that have one"
    SAMPLE = "the sample, one way"
    KEPT_ENGLISH = "words kept in English"


class Key(NamedTuple):
    measure: str
    finding: str | None = None
    among: str = Among.ALL


class Count(NamedTuple):
    """Over an unbroken run of the reports that a key applies to, from the first in their order."""

    n: int
    harm: float
    """In how many it happened. For a score: n times its distance from 1."""
    worst: float
    """The same, with the untranslated ones counted as damaged."""
    untranslated: int
    weight: float
    """How much harm one report can hold."""
    available: int
    """How many it applies to, of the `pool` that could be drawn on."""
    pool: int
    source: int
    """How many usable reports the source has."""

    @property
    def in_source(self) -> int:
        return round(self.available * self.source / self.pool)


Counts = dict[Key, Count]
COLUMNS = [*Key._fields, *Count._fields]


class Limit(NamedTuple):
    measure: Measure
    finding: str | None
    bound: float

    @property
    def most_harm(self) -> float:
        return 1 - self.bound if isinstance(self.measure, Score) else self.bound

    @property
    def said(self) -> str:
        if isinstance(self.measure, Rate):
            return f"at most {100 * self.bound:g}%"
        return f"at least {self.bound:g}"

    @property
    def keys(self) -> list[Key]:
        """The second exists only where some patient has several reports."""
        return [Key(self.measure.name, self.finding, it) for it in (Among.ALL, Among.PATIENTS)]


class Verdict(NamedTuple):
    measure: str
    finding: str | None
    bound: float | None
    verdict: str | None
    """None for damage that the study sets no limit for, and that only informs."""
    sentence: str
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    reports_needed: int | None = None
