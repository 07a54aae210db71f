"""Find what an English text puts on the left and on the right, and whether two texts agree."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from rtt_assets.measures.measure import TextHarm

_WORDS = tomllib.loads(Path(__file__).with_name("sides.toml").read_text(encoding="utf-8"))
_KINDS = {
    word: kind
    for kind in ("links", "denials", "fillers", "prepositions", "details", "more", "less", "than")
    for word in _WORDS[kind].split()
} | {",": "links", "/": "links", ">": "than", "<": "than", "left": "side", "right": "side"}
_SYNONYMS = {word: usual for usual, words in _WORDS["synonyms"].items() for word in words.split()}
_ABBREVIATIONS = _WORDS["abbreviations"] | {"R": "right", "RT": "right", "L": "left", "LT": "left"}

_ABBREVIATION = re.compile(
    rf"(?=[RLrl])\b(?:(?i:{'|'.join(_WORDS['abbreviations'])})\b|(?:[RrLl]t|LT)\b\.?"
    # Not "R/O", "L-spine", "L 4" or "2 L of fluid".
    r"|(?:R|(?<!\d )L)\b(?!/[Oo]|[- ]?(?:\d(?!\d?(?:st|nd|rd|th))|(?i:spine))|\.\w))"
)
_COMPOUND = re.compile(r"\b(left|right)(?:(wards?)|s\b)|(dextro|levo)(?=scolio|convex|curv|cardia)")
_OTHER_SENSE = re.compile(
    r"left[- ]over(?! the\b)"
    r"|left (?:in (?:place|situ|position)|behind|alone|untreated|unchanged(?! \w)"
    r"|out\b|open\b)"
    r"|left(?:(?<=been left)|(?<=has left)|(?<=had left)|(?<=patient left))"
    r"(?= (?:the|in|on|at|to|before|against|without|for)\b|[.,;]|$)"
    r"|right(?<!the right)(?<!than right)(?<!on right)"
    r" (?:above|below|at|after|before|next|away|now|here|there|behind|beneath|under\w*|angles?"
    r"|over|on top|beside|by|against|inside|outside|up|through|across|where|in front)\b"
    r"|left(?<!the left)(?= (?:an?|no|some|only) )"
    r"|left(?:(?<=\bis left)|(?<=\bare left)|(?<=\bwas left)|(?<=\bbe left))"
    r"(?= (?:in|on|at|over|after|from|of|there)\b)"
    r"|right(?<=all right)(?![ -]\w)|right(?<=the right) (?:place|position|spot|time|depth"
    r"|level|location|height|placement|size|way)\b(?! of)"
)
# "The effusion is left" names a side, and "no effusion is left" does not.
_REMAINS = re.compile(
    r"(\b(?:no|none|nothing|not|any|only|little|some|trace|much|there|what)\b[^.;,]{0,60}?"
    r"(?:\b(?:is|are|was|were|be|still)|\bnothing)) left(?=[.,;)]|$)"
)
# Each of these is on one side only.
_LOBES = re.compile(r"\blingula\w*|(?<!left )(?<!right )\bmiddle lob(?=e\b(?! of| on))")
_SIDE = re.compile(r"\b(?:left|right)\b")
_SENTENCE_END = re.compile(r"[.;!?](?!\d)")
_TOKEN = re.compile(r"[a-z]+|\d+(?:\.\d+)?|[,/<>]")
_STEM = 6
_FINDING_WEIGHT = 4
# Every pair is compared, so a looping text needs a bound. Real reports stay far below it.
_MOST_MENTIONS = 64
_MOST_CLAUSES = 256


class Mention(NamedTuple):
    side: str
    findings: frozenset[str]
    details: frozenset[str]
    is_denied: bool

    def likeness(self, other: Mention) -> int:
        shared = len(self.findings & other.findings)
        alike = shared and self.is_denied == other.is_denied
        return _FINDING_WEIGHT * shared + len(self.details & other.details) + 2 * alike


@dataclass(slots=True)
class Clause:
    """Words that belong to one side at most."""

    side: str | None = None
    findings: set[str] = field(default_factory=set)
    details: set[str] = field(default_factory=set)
    looks_back: bool = False
    is_denied: bool = False
    is_apart: bool = False
    """It follows a "but"."""
    compared: bool = False
    """It follows a "than"."""


def names_a_side(text: str) -> bool:
    return _SIDE.search(_plain(text)) is not None


def sides_swapped(original: str, text: str) -> bool:
    """Whether something that the original puts on one side is on the other in `text`."""
    if original == text or not (before := _mentions(original)):
        return False
    after = _mentions(text)
    sides_before, sides_after = (Counter(it.side for it in its) for its in (before, after))
    lost, gained = sides_before - sides_after, sides_after - sides_before
    # One side gave way to another that was never named, whatever became of the words around it.
    if lost and sides_after.keys() - sides_before.keys():
        return True
    for new in set(after).difference(before):
        rivals = [old for old in before if old.side != new.side]
        closest = max(map(new.likeness, rivals), default=0)
        for old in rivals:
            if (
                0 < closest == new.likeness(old)
                and not _has_stayed(new, old, before)
                and ((old.side in lost and gained) or not _has_stayed(old, new, after))
            ):
                return True
    return False


def _has_stayed(mention: Mention, rival: Mention, others: list[Mention]) -> bool:
    """Whether the other text has this on the same side, although it has `rival` on the opposite."""
    likeness, own = mention.likeness(rival), mention.findings - rival.findings
    return any(
        mention.likeness(other) >= likeness or not own.isdisjoint(other.findings)
        for other in others
        if other.side == mention.side
    )


def _plain(text: str) -> str:
    """Lower case, with "left" and "right" wherever a side is meant, and nowhere else."""
    text = _ABBREVIATION.sub(lambda it: _ABBREVIATIONS[it[0].upper().rstrip(".")], text)
    text = _COMPOUND.sub(_compound_side, " ".join(text.lower().replace("(-)", "absent").split()))
    text = _OTHER_SENSE.sub("", _REMAINS.sub(r"\1", text) if " left" in text else text)
    return _LOBES.sub(lambda it: "left upper lobe" if it[0][0] == "l" else f"right {it[0]}", text)


def _compound_side(match: re.Match[str]) -> str:
    side, wards, prefix = match.groups()
    if prefix:
        return "right " if prefix == "dextro" else "left "
    # Word-for-word translators bring a plural adjective back as "rights".
    return f"to {side}" if wards else side


def _mentions(text: str) -> list[Mention]:
    mentions = []
    for sentence in _SENTENCE_END.split(_plain(text)):
        if "left" in sentence or "right" in sentence:
            clauses = list(islice(_clauses(sentence), _MOST_CLAUSES))
            _share_comparisons(clauses)
            _share_findings(clauses)
            mentions += [
                Mention(
                    clause.side,
                    frozenset(clause.findings),
                    frozenset(clause.details),
                    clause.is_denied,
                )
                for clause in clauses
                if clause.side
            ]
            if len(mentions) >= _MOST_MENTIONS:
                break
    return mentions[:_MOST_MENTIONS]


def _clauses(sentence: str) -> Iterator[Clause]:
    clause, previous = Clause(), ""
    for token in _TOKEN.findall(sentence):
        word = _SYNONYMS.get(token, token)
        kind = _KINDS.get(word) or _KINDS.get(word.removesuffix("s"))
        if word == "without" and not clause.findings:
            kind = "denials"
        if kind == "than" and (word == "<" or previous == "lower"):
            clause.details.discard("lower")
            clause.details.add("less")
        if kind in ("links", "than") or (kind == "side" and clause.side):
            if clause.side or clause.findings or clause.details:
                yield clause
            # The "with" of "compared with" does not end the comparison.
            compared = kind == "than" or previous == "compared"
            is_denied = word in ("without", "nor") or (clause.is_denied and word in ("or", "/"))
            clause = Clause(looks_back=kind != "links", compared=compared, is_denied=is_denied)
            clause.is_apart = word in ("but", "while", "whereas")
        if kind == "side":
            clause.side = word
            if previous in ("to", "toward", "towards"):
                clause.details.add("toward")
        elif kind == "denials":
            clause.is_denied = True
        elif kind == "details":
            clause.details.add(word.removesuffix("s"))
        elif kind in ("more", "less"):
            clause.details.add(kind)
        elif kind == "prepositions":
            clause.looks_back |= clause.side is None
        elif kind is None and word not in ("to", "toward", "towards"):
            clause.findings.add(word.removesuffix("s")[:_STEM])
        if word != "the":
            previous = word
    yield clause


def _share_comparisons(clauses: list[Clause]) -> None:
    """Make "left greater than right" and "right smaller than left" say the same of each side."""
    for first, second in pairwise(clauses):
        if second.compared and first.side and second.side:
            grades = ("less", "more") if "less" in first.details else ("more", "less")
            details = (first.details | second.details).difference(grades)
            first.details, second.details = details | {grades[0]}, details | {grades[1]}
            first.findings = second.findings = first.findings | second.findings


def _share_findings(clauses: list[Clause]) -> None:
    """Give a bare side the finding beside it, as in "left and right effusions"."""
    for clause, following in reversed(list(pairwise(clauses))):
        if not clause.findings and not clause.looks_back and following.side:
            clause.findings = following.findings
            clause.is_denied = following.is_denied = clause.is_denied or following.is_denied
    for previous, clause in pairwise(clauses):
        clause.is_denied |= previous.is_denied and not (clause.findings or clause.is_apart)
        clause.findings = clause.findings or previous.findings
    for clause, following in reversed(list(pairwise(clauses))):
        clause.findings = clause.findings or following.findings


SIDES_SWAPPED = TextHarm(
    name="sides_swapped",
    title="Sides swapped",
    limit="swapped_sides",
    said="reports that name a side had left and right swapped",
    about="Whether left and right were swapped.",
    weight=3,
    applies_to=names_a_side,
    happened=sides_swapped,
    watched_in=names_a_side,
)
