"""Split a report into sentences, since sentence-level models drop parts of a paragraph."""

import re
import textwrap

import sentencex

from rtt_assets.layout.abbreviations import spelled_out

# Keeps any piece within the 512 tokens that the smallest models read.
LONGEST_PIECE = 400
# The library knows the abbreviations of newspapers, not of reports.
_MAY_BE_CUT_SHORT = re.compile(r"(?<![^\W\d_])[^\W\d_]{1,6}\.\Z")
_CANNOT_STAND_ALONE = re.compile(r"(?:\w\.|[^\W\d_aeiouyäöüéAEIOU]{2,4}\.)+")
_ORDINALS_HAVE_STOPS = ("de", "da", "no", "fi", "cs", "sk", "pl", "hu", "hr", "sl", "tr")
# "Vitamin D." is no initial.
_AFTER_A_LETTER = re.compile(r"(?<=[a-z]{4} [A-Z]\.) (?=[A-Z][a-z])")
_ORDINAL = re.compile(r"[^\W\d] \d{1,2}\.\Z")


def split_sentences(text: str, language: str = "en") -> list[str]:
    """A list number such as "2." is a piece of its own."""
    pieces = []
    for line in text.split("\n"):
        for sentence in _sentences(line, language):
            fits = len(sentence) <= LONGEST_PIECE
            pieces += [sentence] if fits else textwrap.wrap(sentence, LONGEST_PIECE)
    return pieces


def _sentences(line: str, language: str) -> list[str]:
    found: list[str] = []
    for part in sentencex.segment(language, line):
        if found and _goes_on(found[-1], part, language, not line.islower()):
            found[-1] += part
        else:
            found.append(part)
    return [it.strip() for part in found for it in _AFTER_A_LETTER.split(part) if it.strip()]


def _goes_on(sentence: str, following: str, language: str, has_capitals: bool) -> bool:
    end = sentence.rstrip()[-40:]
    if language in _ORDINALS_HAVE_STOPS and _ORDINAL.search(end):
        return True
    if not _MAY_BE_CUT_SHORT.search(end):
        return False
    if following[:1].islower() and has_capitals:
        return True
    if language == "en":
        return "." not in spelled_out(f"{end} {following[:1]}")[-3:]
    is_before_a_size = re.search(r"\b\w{1,3}\.\Z", end) and re.match(r"\d+(?![.)]\s|\d)", following)
    return bool(is_before_a_size or _CANNOT_STAND_ALONE.fullmatch(end))
