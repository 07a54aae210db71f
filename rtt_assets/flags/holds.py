"""Hold a translation against its source, with no reference: sides, negations and numbers."""

import tomllib
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from rtt_assets.flags.numbers import Numbers
from rtt_assets.flags.words import words_key
from rtt_assets.measures.alignment import Text, likeness
from rtt_assets.measures.negation import knows_negations_of, negations_differ
from rtt_assets.study.languages import Language

REASONS = {
    "side": "left and right do not match",
    "negation": "a negation does not match",
    "number": "a number does not match",
}


def find_holds(output: str, given: str, source: Language, target: Language) -> list[str]:
    if not output.strip():
        return []
    codes = words_key(source.code), words_key(target.code)
    skipped, texts = unchecked(source, target), (Text(given), Text(output))
    before, after = (
        Numbers(text, code, _words().get(code, {}))
        for text, code in zip((given, output), codes, strict=True)
    )
    found = {
        "side": "side" not in skipped and _sides_differ(texts, codes),
        "negation": "negation" not in skipped and negations_differ(texts, codes),
        "number": before.differ_from(after),
    }
    return [name for name, is_held in found.items() if is_held]


def unchecked(source: Language, target: Language) -> list[str]:
    """The holds whose words are not known in one of these languages."""
    codes = [words_key(it.code) for it in (source, target)]
    known = {"side": _words().__contains__, "negation": knows_negations_of}
    return [name for name, knows in known.items() if not all(map(knows, codes))]


def say_unchecked(source: Language, target: Language) -> str | None:
    if skipped := unchecked(source, target):
        what = " and ".join(f"{name}s" for name in skipped)
        return f"{what} are not checked from {source.name} to {target.name}"
    return None


def _sides_differ(texts: tuple[Text, Text], languages: tuple[str, str]) -> bool:
    first, second = map(_sides, texts, languages, strict=True)
    before, after = ([side for sides in it for side in sides] for it in (first, second))
    lost, gained = Counter(before) - Counter(after), Counter(after) - Counter(before)
    if not lost and not gained:
        return before != after
    if (lost and gained) or set(before) != set(after):
        return True
    # Translators repeat a side or leave out a repeated one, so a count alone may change. Then a
    # sentence must still not name the other side than all of its counterparts do.
    alike = likeness(*texts) >= 1
    return _has_opposite(first, second, alike) or _has_opposite(second, first, alike.T)


def _has_opposite(own: list[list[str]], other: list[list[str]], alike: NDArray[np.bool_]) -> bool:
    for sides, counterparts in zip(own, alike, strict=False):
        theirs = {side for at in np.flatnonzero(counterparts) for side in other[at]}
        if sides and theirs and theirs.isdisjoint(sides):
            return True
    return False


def _sides(text: Text, language: str) -> list[list[str]]:
    """For each sentence."""
    found = map(_side_pattern(language).finditer, text.as_written)
    return [[it.lastgroup for it in its if it.lastgroup != "other_senses"] for its in found]


@cache
def _side_pattern(language: str) -> regex.Pattern:
    words = _words()[language]
    groups = "|".join(
        f"(?P<{kind}>{'|'.join(words[kind].split()).replace('_', ' ')})"
        for kind in ("other_senses", "left", "right")
        if kind in words
    )
    return regex.compile(
        groups if words.get("unspaced") else rf"(?<!\w)(?:{groups})(?!\w)", regex.IGNORECASE
    )


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("holds.toml").read_text(encoding="utf-8"))
