"""Routes, and the coordinates of their results."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from rtt_assets.study.languages import ENGLISH, Language


class Cell(NamedTuple):
    """A route after some number of rounds, as the tables name it."""

    translator: str
    pivot_lang: str
    round: int

    @property
    def route(self) -> str:
        return f"{self.translator}/{self.pivot_lang}"

    def __str__(self) -> str:
        return f"{self.route} round {self.round}"


WHOLE = Cell("", "", 0)
"""Stands for the only partition of an asset that is not split into cells."""


class Leg(NamedTuple):
    name: str
    """Stored in `hops`, and part of each cache key."""
    source: Language
    target: Language


@dataclass(frozen=True)
class Route:
    """A translator with a language. One round takes a report along all of its legs, to English."""

    translator: str
    language: Language
    legs: tuple[Leg, ...]

    @classmethod
    def round_trip(cls, translator: str, pivot: Language) -> Self:
        return cls(translator, pivot, (Leg("out", ENGLISH, pivot), Leg("back", pivot, ENGLISH)))

    @classmethod
    def one_way(cls, translator: str, language: Language) -> Self:
        """A round trip whose first leg a person made."""
        return cls(translator, language, (Leg("back", language, ENGLISH),))

    @property
    def name(self) -> str:
        return self.cell(0).route

    def cell(self, round_: int) -> Cell:
        return Cell(self.translator, self.language.code, round_)
