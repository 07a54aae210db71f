"""Tell a line break that ends a statement from one that only wraps a sentence."""

import calendar
import re
from itertools import pairwise
from typing import NamedTuple

_STOPS = tuple(".!?;:。！？；：।")
_CARRIES_ON = tuple(",，、([/&-")
_CLOSERS = "\"'”’)]* "
# No statement ends in one of these. English, then Spanish, French, Italian, Portuguese and German.
_LINKING_WORDS = """
    a an the of or and nor but with without to for from by at on in into over than as that which
    is are was were be been has have not any may might could can cannot suggest suggests
    suggesting represent representing versus vs de del la las el los y o ni con sin en una un le
    les du des au aux et ou sans avec pas di della dei senza né e do da dos das sem com em der
    die des dem den eine einer eines einen kein keine keinen ohne und oder mit für auf von im
"""
_OPEN_ENDS = frozenset(_LINKING_WORDS.split())
# Nor does one usually end in these, or start with those. They tell where capitals do not.
_MODIFIER = re.compile(
    r"no|left|right|acute|small|large|mild|moderate|severe|new|old|definite|overt|gross|frank|rib"
    r"|lung|lobe|upper|lower|air|airspace|space|evidence|signs?|longer|rule|ruled|displaced"
    r"|(?!normal)\w+(?:al|ic|ary|ular|ilar|ous|ant|ly|ible|oid)"
)
_SEQUEL = re.compile(
    r"(?:or|and|nor|of|is|are|was|were|has|have|cannot|can|may|could|to|at|in|on|than|which|that"
    r"|seen|identified|noted|excluded|ruled|resolved|not|versus|vs)\b"
)
_ITEM = re.compile(
    r"[-–—*•·]\s*\w|[\[【][A-Z][a-z]|\(?\d{1,2}[.)](?!\d)|[^\W\d][\w /-]{0,40}(?:[:：](?!\d)|\? )"
)
_TITLED = re.compile(r"[^\W\d_]+")
_MID_SENTENCE_WORD = re.compile(r"(?<=[^\W\d_] )[^\W\d_]{4,}")
_SENTENCE_END = re.compile(r"[^\W\d]\.(?!\S)|[。।]")
NARROWEST_WRAP = 24


class _Break(NamedTuple):
    line: str
    following: str
    is_blank_between: bool
    is_full: bool
    """Whether the next word would have made it the longest line of a text in sentences."""


def folded(text: str) -> str:
    """On one line, but for the breaks that alone end a statement."""
    rows = [it.rstrip() for it in text.splitlines()]
    lines = [(at, " ".join(it.split())) for at, it in enumerate(rows) if it]
    if all(_is_closed(line) for _, line in lines[:-1]):
        return " ".join(line for _, line in lines)
    width = max(map(len, rows))
    # The items of a list have no stops.
    is_prose = width >= NARROWEST_WRAP and bool(_SENTENCE_END.search(text))
    breaks = [
        _Break(
            line,
            following,
            after > at + 1,
            is_prose and len(rows[at]) + len(following.partition(" ")[0]) + 1 >= width,
        )
        for (at, line), (after, following) in pairwise(lines)
    ]
    is_block = len(breaks) > 2 and all(it.is_full for it in breaks)
    capitals_tell, parts = _capitals_tell(text), [lines[0][1]]
    for it in breaks:
        if _is_closed(it.line) or (is_block and not it.is_blank_between):
            parts += [" ", it.following]
        else:
            parts += [_in_place_of(it, capitals_tell, is_prose), it.following]
    return "".join(parts)


def _is_closed(line: str) -> bool:
    return line.rstrip(_CLOSERS).endswith(_STOPS) or line.endswith(_CARRIES_ON)


def _capitals_tell(text: str) -> bool:
    """Whether only sentences start with one: the text is not German, nor all in one case."""
    inner = _MID_SENTENCE_WORD.findall(text[:400])
    has_both_cases = text not in (text.lower(), text.upper())
    return has_both_cases and 4 * sum(map(str.istitle, inner)) <= len(inner) + 1


def _is_open(line: str, capitals_tell: bool) -> bool:
    *before, last = line.split()
    if last.lower() == "no":
        # Not the one that answers a form.
        previous = before[-1].lower() if before else "."
        is_long = len(before) > 3 and previous.isalpha()
        return is_long or previous in _OPEN_ENDS or (previous[-1] in ".," and ".." not in previous)
    # Not "hepatitis A".
    return last.lower() in _OPEN_ENDS and not (capitals_tell and len(last) == 1 and last.isupper())


def _in_place_of(it: _Break, capitals_tell: bool, is_prose: bool) -> str:
    line, following = it.line, it.following
    *before, last = line.lower().rsplit(" ", 2)
    first, is_item = following.partition(" ")[0], _ITEM.match(following)
    if not is_item and _is_open(line, capitals_tell):
        return " "
    if capitals_tell and first[0].islower() and (is_prose or line != line.lower()):
        is_wrapped = ":" not in first
    elif is_item:
        is_wrapped = it.is_full and not capitals_tell and first[0].isalpha()
    elif capitals_tell and (word := _TITLED.match(first)) and word[0].istitle():
        is_wrapped = word[0] in calendar.month_name and it.is_full
    else:
        is_answer = bool(before) and before[-1][-1] in ":-?"
        is_modifier = _MODIFIER.fullmatch(last) and not is_answer
        is_wrapped = it.is_full or bool(is_modifier or _SEQUEL.match(following.lower()))
    if not is_wrapped:
        return "\n"
    # Some exports double every line end.
    return "\n\n" if it.is_blank_between and not it.is_full else " "
