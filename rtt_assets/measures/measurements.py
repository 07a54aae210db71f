"""Read the measurements of an English text, whatever their unit and spelling."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from text_to_num import alpha2digit

from rtt_assets.measures.measure import TextHarm
from rtt_assets.measures.senses import EARLIER, NOW, Sense, is_reversed, senses_of

# Each unit's spellings, its quantity, and its size in that quantity's base unit.
# The first that fits wins, so areas and volumes come before the lengths that they start with.
_UNITS = [
    (r"cm[3³]|cubic (?:cm|centimet(?:er|re)s?)|ccs?|mls?|millilit(?:er|re)s?", "volume", 1),
    (r"mm[3³]|cubic (?:mm|millimet(?:er|re)s?)", "volume", 0.001),
    (r"lit(?:er|re)s?|l(?![ -](?:rib|lung|side|upper|lower|spine))", "volume", 1000),
    (r"cm[2²]|square (?:cm|centimet(?:er|re)s?)", "area", 100),
    (r"mm[2²]|square (?:mm|millimet(?:er|re)s?)", "area", 1),
    (r"[µμu]m|microns?|micromet(?:er|re)s?", "length", 0.001),
    (r"mms?|mill?imet(?:er|re)s?", "length", 1),
    (r"cms?|centimet(?:er|re)s?", "length", 10),
    (r"met(?:er|re)s?", "length", 1000),
    (r"inch(?:es)?", "length", 25.4),
    (r"%|per ?cent", "percentage", 1),
    (r"[°º]|deg(?:rees?)?", "angle", 1),
    (r"fr|french", "catheter size", 1),
]
# The library would leave "thirty-degree" alone, and the "a" of "a hundred".
_JOINED_WORDS = re.compile(r"(?<=[a-z])-(?=[a-z])|\ba (?=hundred|thousand)")
_HALF_MORE = re.compile(r"(?<=\d)(?:[ -]and[ -](?:a|1)[ -]half| 1/2| ?½)")
_HALF = re.compile(r"\b(?:1[ -])?half(?: of)?(?: an?\b)?|(?<![\d/])1/2(?![\d/])|½")
_ARTICLE = re.compile(r"\ban?(?= (?:centimet|millimet|inch|lit(?:er|re)))")

_NUMBER = r"[1-9]\d{0,2}(?:,\d{3}){1,3}(?!\d)|\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9}"
_UNIT = "|".join(f"(?P<unit{at}>{unit[0]})" for at, unit in enumerate(_UNITS))
_JOIN = r" ?[-x×*] ?|[ -](?:by|to|and|or)[ -]|, (?:and|or) "
_MEASUREMENT = re.compile(
    # Not the end of "T4", of a date or of another number; "2cmx3cm" has a number after a letter.
    r"(?=[\d.])(?<![a-wyz\d/])(?<!\d[.,])"
    rf"(?P<numbers>(?:(?:(?:{_NUMBER}), ){{1,4}}(?=(?:{_NUMBER}),? (?:and|or) ))?"
    rf"(?:(?:{_NUMBER})(?:{_JOIN})){{0,3}}(?:{_NUMBER}))[ -]?(?:{_UNIT})(?![a-wyz]|x[a-z]|(?<=l)\d)"
)
_NUMBERS = re.compile(_NUMBER)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
# What makes the next number a name, as in "rib 7 and 5 mm nodule".
_NAMING = re.compile(
    r"\b(?:ribs?|vertebrae?|image|series|grade|type|[ctl]\d+ ?-|january|february|march|april|may"
    r"|june|july|august|september|october|november|december) ?$"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_SPELLED_MEASUREMENT = re.compile(
    r"[a-z][ -](?:[cm]m\b|cc\b|ml\b|centim|mill?i[ml]|micro[nm]|met[er]{2}|lit[er]{2}|inch"
    r"|per ?cent|degree|french|cubic|square)"
)
_ANY_DIGIT = re.compile(r"[\d½]")
_TYPOGRAPHY = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("‐‑‒–—−～〜", "-")
    | dict.fromkeys("\u00ad\u200b\u2060_`${}")
    | {"㎜": "mm", "㎝": "cm", "·": "."}
)
_EMPHASIS = re.compile(r"\\(?:text|mathrm|[,; ])|\*\*|(?<!\d)(?<!\d )\*|\*(?! ?\d)")
_RATIO = re.compile(
    r"(\b(?:ctr|cti|ratio|index|quotient)\b[^\d.;]{0,60}(?:\.(?= ))?[^\d.;]{0,4})"
    r"(?:0?[.,](?P<share>\d{1,4})|(?P<part>\d\d(?:\.\d)?) ?[/:] ?(?P<whole>[1-9]\d(?:\.\d)?))"
    r"(?![\d/]| ?[cm]m)"
)


class Measurement(NamedTuple):
    quantity: str
    value: float
    senses: frozenset[Sense]


def has_measurement(text: str) -> bool:
    return next(_measurements(text), None) is not None


def measurement_changed(original: str, text: str) -> bool:
    """Whether one of the original's is changed, reversed or dropped. An added one is no change."""
    if original == text or not (before := list(_measurements(original))):
        return False
    after = list(_measurements(text))
    if Counter(it[:2] for it in before) - Counter(it[:2] for it in after):
        return True
    old, new = map(_senses_by_size, (before, after))
    return any(is_reversed(senses, new[size]) for size, senses in old.items())


def _senses_by_size(found: list[Measurement]) -> dict[object, set[Sense]]:
    senses: dict[object, set[Sense]] = {}
    has_earlier = any(EARLIER in it.senses for it in found)
    for it in found:
        now = {NOW} if has_earlier and EARLIER not in it.senses else set()
        senses.setdefault(it[:2], set()).update(it.senses, now)
    return senses


def _measurements(text: str) -> Iterator[Measurement]:
    text = " ".join(_EMPHASIS.sub("", text.translate(_TYPOGRAPHY)).lower().split())
    if _SPELLED_MEASUREMENT.search(text) or "½" in text or "1/2" in text:
        text = _HALF_MORE.sub(".5", alpha2digit(_JOINED_WORDS.sub(" ", text), "en", threshold=0))
        text = _ARTICLE.sub("1", _HALF.sub("0.5", text))
    elif not _ANY_DIGIT.search(text):
        return
    text = _RATIO.sub(_as_percentage, text)
    for match in _MEASUREMENT.finditer(text):
        _, quantity, scale = _UNITS[int(str(match.lastgroup).removeprefix("unit"))]
        numbers = list(_NUMBERS.finditer(text, *match.span("numbers")))
        if len(numbers) > 1 and (
            (quantity == "length" and _YEAR.fullmatch(numbers[0][0]))
            or _NAMING.search(text, max(0, match.start() - 12), match.start())
        ):
            del numbers[0]
        for number in numbers:
            value = float(number[0].replace(",", "" if _THOUSANDS.fullmatch(number[0]) else "."))
            senses = senses_of(text, number.start(), match.end())
            yield Measurement(quantity, round(value * scale, 6), senses)


def _as_percentage(ratio: re.Match[str]) -> str:
    share = (
        float(f".{ratio['share']}")
        if ratio["share"]
        else float(ratio["part"]) / float(ratio["whole"])
    )
    return f"{ratio[1]} {100 * share:.2f}%"


MEASUREMENT_CHANGED = TextHarm(
    name="measurement_changed",
    title="Measurement changed",
    limit="changed_measurements",
    said="reports with a measurement changed or dropped it",
    about="Whether one was changed or dropped.",
    weight=2,
    applies_to=has_measurement,
    happened=measurement_changed,
    watched_in=has_measurement,
)
