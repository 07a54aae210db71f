"""Find an output that says the same thing over and over."""

import re
import zlib

from rtt_assets.flags.words import size

_PROBE = 5
_LONGEST_UNIT = 600
_SHORTEST_LOOP = 18
# Rules and leaders are drawn with one sign, so a run without letters must be longer.
_SHORTEST_LOOP_OF_SIGNS = 100
_PLACEHOLDER = re.compile(r"xx+|__+")
_DIGITS = re.compile(r"\d+")


def is_looping(output: str, given: str) -> bool:
    overgrown = len(output) > len(given) // 2 and size(output) > 1.8 * size(given)
    if overgrown and len(output) > 200 and _is_redundant(output) and not _is_redundant(given):
        return True
    # Three like sentences can be true translations of three unlike ones, if the length fits.
    copies = _most_copies(output, overgrown, _SHORTEST_LOOP, step=_PROBE)
    return copies >= (3 if overgrown else 5) and copies > 2 * _most_copies(given, overgrown, 0, 1)


def _is_redundant(text: str) -> bool:
    """Catches the loops that vary as they go. Prose does not shrink to a quarter."""
    return 4 * len(zlib.compress(text.encode(errors="replace"))) < len(text)


def _most_copies(text: str, ignore_numbers: bool, shortest: int, step: int) -> int:
    """The most times that one piece of text comes back to back.

    Where a few characters next recur gives the only length of piece worth trying at that place.
    """
    text = text.lower()
    if ignore_numbers:
        text = _DIGITS.sub("0", text)
    if "xx" in text or "__" in text:
        text = _PLACEHOLDER.sub("_", text)
    text = " ".join(text.split()) + " "
    most, done = 1, 0
    for start in range(0, len(text) - _PROBE, step):
        again = text.find(text[start : start + _PROBE], start + 1, start + _LONGEST_UNIT)
        if again < 0 or start < done:
            continue
        unit, end = text[start:again], again
        while text.startswith(unit, end):
            end += len(unit)
        copies = (end - start) // len(unit)
        if copies > 2:
            done = end - len(unit)
        has_letters = copies > most and any(map(str.isalpha, unit))
        if copies > most and size(text[start:end]) >= (
            shortest if has_letters else _SHORTEST_LOOP_OF_SIGNS
        ):
            most = copies
    return most
