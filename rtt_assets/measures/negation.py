"""Whether two texts negate alike, in one language or across two. negation.toml has the words."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import regex

from rtt_assets.measures.alignment import Text, likeness
from rtt_assets.measures.measure import TextHarm

# Below this likeness, two sentences are not about the same thing.
SAME_PLACE = 0.7

CERTAIN, POSSIBLE, FURTHER = KINDS = "certain", "possible", "further"
# What it is worth to pair two kinds of cue. Like ones pair off first, so that a "normal" which has
# its counterpart excuses no lost "no".
KINSHIP = np.array([[2, 0.9, 0.9], [0.9, 1, 0], [0.9, 0, 0]])


class Cue(NamedTuple):
    sentence: int
    kind: int
    """Its place in KINDS."""

    @property
    def is_certain(self) -> bool:
        return KINDS[self.kind] == CERTAIN


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("negation.toml").read_text(encoding="utf-8"))


def knows_negations_of(language: str) -> bool:
    return language in _words()


def has_negation(english: str) -> bool:
    return _any_of("en", CERTAIN).search(english.lower()) is not None


def negation_changed(baseline: str, candidate: str) -> bool:
    return baseline != candidate and negations_differ(
        (Text(baseline), Text(candidate)), ("en", "en")
    )


def negations_differ(texts: tuple[Text, Text], languages: tuple[str, str]) -> bool:
    """Whether either has a negation for which the other has nothing in the same place."""
    first, second = (list(_cues(*it)) for it in zip(texts, languages, strict=True))
    certain = sum(cue.is_certain for cue in first + second)
    if not (certain and first and second):
        return bool(certain)
    # Takes a while to import, which a run with nothing to do need not spend.
    from scipy.optimize import linear_sum_assignment

    (rows, one), (columns, other) = (np.array(it).T for it in (first, second))
    alike = likeness(*texts)[np.ix_(rows, columns)]
    kinship = KINSHIP[np.ix_(one, other)]
    gain = np.where((alike >= SAME_PLACE) & (kinship > 0), kinship + alike, 0)
    paired = [it for it in zip(*linear_sum_assignment(-gain), strict=True) if gain[it]]
    return (
        sum(first[row].is_certain + second[column].is_certain for row, column in paired) < certain
    )


def _cues(text: Text, language: str) -> Iterator[Cue]:
    opening = _any_of(language, POSSIBLE, CERTAIN)
    carrying_on = _any_of(language, POSSIBLE, FURTHER, CERTAIN)
    for at, sentence in enumerate(text.sentences):
        pattern, place = opening, 0
        while found := pattern.search(sentence, place):
            yield Cue(at, KINDS.index(found.lastgroup))
            place = found.end()
            if found.lastgroup == CERTAIN:
                pattern = carrying_on


@cache
def _any_of(language: str, *kinds: str) -> regex.Pattern:
    words = _words()[language]
    found = "|".join(f"(?P<{it}>{'|'.join(words[it].split()).replace('_', ' ')})" for it in kinds)
    if words.get("unspaced"):
        return regex.compile(found)
    return regex.compile(rf"(?:(?<!\w)|(?=,))(?:{found})(?:(?!\w)|(?<=[,']))")


NEGATION_CHANGED = TextHarm(
    name="negation_changed",
    title="Negation changed",
    limit="changed_negations",
    said="reports lost or gained a negation",
    about='Whether a "no" was dropped or added.',
    weight=3,
    applies_to=lambda _: True,
    happened=negation_changed,
    watched_in=has_negation,
)
