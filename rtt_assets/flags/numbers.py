"""Whether a translation has the numbers of its source, however each language writes them."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from text_to_num import alpha2digit

SPELLED_IN = ("en", "es", "fr", "pt", "it", "de", "nl", "da")
_ROMAN = "I II III IV V VI VII VIII IX X XI XII"
_NUMBER = re.compile(r"(?<![cm]m)\d+(?:[.,]\d+)*")
_UNIT = re.compile(
    r"[ \-‐‑–]*(?:(?P<mm>mm(?![a-z])|mill?[ií]m|毫米|มม|มิลลิเมตร|मिमी|मि\.मी|मिलीमी|мм)"
    r"|cm(?![a-z])|[cz]ent[ií]m|厘米|公分|ซม|เซนติเมตร|सेमी|से\.मी|सें?टीमी|см)",
    re.IGNORECASE,
)
_MAYBE_LISTED = re.compile(r"(^|[\n.:。।])?\s*(?<![\w.,])(\d\d?)[.)、](?!\d)")
_SPLIT_DECIMAL = re.compile(r"(?<=\d[.,]) (?=\d)")


class Number(NamedTuple):
    readings: frozenset[float]
    """Several, where "1,250" may be either of two numbers and "12.03.2020" holds three."""
    millimetres: int = 0
    """In its unit, if that is a length."""

    def equals(self, other: Number) -> bool:
        if not (self.millimetres and other.millimetres):
            return not self.readings.isdisjoint(other.readings)
        mine, theirs = ({round(it * n.millimetres, 6) for it in n.readings} for n in (self, other))
        return not mine.isdisjoint(theirs)


class Numbers:
    """Those of one text. `words` is its language's table of holds.toml."""

    def __init__(self, text: str, language: str, words: Mapping[str, str]) -> None:
        self._text, self._language, self._words = text, language, words
        self._digits = list(_in_digits(_without_list_numbers(text)))

    def differ_from(self, other: Numbers) -> bool:
        """Digits must be there in some form. Words may be idiom, so only one for another counts."""
        sides = (self, other), (other, self)
        if any(not two._has(it) for one, two in sides for it in one._digits):
            # "9, 8 mm" may be a slip for "9,8 mm".
            mended = [it._mended() for it in (self, other)]
            return mended == [self, other] or mended[0].differ_from(mended[1])
        return all(
            any(min(it.readings) > 1 and not two._has(it) for it in one._spelled)
            for one, two in sides
        )

    def _has(self, number: Number) -> bool:
        return (
            any(map(number.equals, self._digits))
            or any(map(number.equals, self._spelled))
            or any(map(number.equals, self._named))
        )

    def _mended(self) -> Numbers:
        text = _SPLIT_DECIMAL.sub("", self._text)
        return self if text == self._text else Numbers(text, self._language, self._words)

    @cached_property
    def _spelled(self) -> list[Number]:
        if self._language not in SPELLED_IN:
            return []
        words = re.sub(r"[\d-]", " ", self._text)
        return list(_in_digits(alpha2digit(words, self._language, threshold=0)))

    @cached_property
    def _named(self) -> list[Number]:
        """What may stand for a number: a list's, a Roman one, a month, or the language's word."""
        series = (
            [rf"\b{it}[abc]?\b" for it in _ROMAN.split()],
            [rf"(?i)\b{it}\b" for it in self._words.get("months", "").split()],
            self._words.get("numbers", "").split(),
        )
        values = [at for its in series for at, it in enumerate(its, 1) if re.search(it, self._text)]
        listed = [int(it[2]) for it in _MAYBE_LISTED.finditer(self._text)]
        return [Number(frozenset([value])) for value in values + listed]


def _without_list_numbers(text: str) -> str:
    """One that starts a statement, or goes on counting. A list may be numbered in one text only."""
    last = -1

    def drop(found: re.Match[str]) -> str:
        nonlocal last
        if found[1] is None and int(found[2]) != last + 1:
            return found[0]
        last = int(found[2])
        return " "

    return _MAYBE_LISTED.sub(drop, text)


def _in_digits(text: str) -> Iterator[Number]:
    for found in _NUMBER.finditer(text):
        parts = re.split("[.,]", found[0])
        readings = {float(".".join(parts))} if len(parts) == 2 else set(map(float, parts))
        if all(len(it) == 3 for it in parts[1:]):
            readings.add(float("".join(parts)))
        unit = _UNIT.match(text, found.end())
        yield Number(frozenset(readings), (1 if unit["mm"] else 10) if unit else 0)
