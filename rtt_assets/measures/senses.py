"""What the words around a measurement make of it: a bound, a place, a change or a past size."""

import re
from collections.abc import Set

Sense = tuple[str, bool]
"""A scale, and which of its two ends."""
EARLIER, NOW = ("time", False), ("time", True)
REACH = 40

_ABOUT = r"(?: ?(?:or equal to|about|approximately|approx\.|around|roughly|of|=|~))* ?$"
_LESS = "(?:less|smaller|fewer|lower|shorter|thinner|narrower) than|under|below|[<≤]"
_MORE = (
    r"(?:more|greater|larger|bigger|higher|longer|thicker|wider|deeper) than"
    r"|over|above|exceed\w*|in excess|[>≥]"
)
_BY = r"\w*(?: [a-z]+){0,4}(?<! to)(?<! from)"
_BEFORE = [
    (("bound", False), rf"not? (?:{_MORE})|up to|at most|maximum|(?<!no )(?<!not )(?:{_LESS})"),
    (("bound", True), rf"not? (?:{_LESS})|at least|minimum|(?<!no )(?<!not )(?:{_MORE})"),
    (("change", True), rf"(?:increas|gr[eo]w|enlarg|deepen|widen|advanc|push|r[io]se){_BY}"),
    (("change", False), rf"(?:decreas|shr[iau]nk|reduc|diminish|withdr|retract|pull|f[ae]ll){_BY}"),
    (
        EARLIER,
        r"from|[(,] ?was|(?:previous|former|earlier|prior|before|initial)\w*(?: [a-z]+){0,2}:?",
    ),
]
_AFTER = [
    (("bound", False), "or (?:less|smaller|under)|at most"),
    (("bound", True), "or (?:more|larger|greater|bigger|over)|at least"),
    (("height", True), "above|cranial|cephalad|superior|higher"),
    (("height", False), "below|beneath|caudal|inferior|lower than"),
    (("course", True), "distal|beyond|past"),
    (("course", False), "proximal|short of"),
    (EARLIER, r"previously\W*$|(?:→|-+>) ?\d+|(?:on|in) (?:the )?(?:prior|previous|last|earlier)"),
]
_LEADING = [(sense, re.compile(rf"(?<![a-z])(?:{it}){_ABOUT}")) for sense, it in _BEFORE]
_TRAILING = [(sense, re.compile(rf" ?(?:{it})(?![a-z])")) for sense, it in _AFTER]


def senses_of(text: str, start: int, end: int) -> frozenset[Sense]:
    """`text` is in lower case."""
    before, after = text[max(0, start - REACH) : start], text[end : end + REACH].partition(". ")[0]
    return frozenset(
        [sense for sense, it in _LEADING if it.search(before)]
        + [sense for sense, it in _TRAILING if it.match(after)]
    )


def is_reversed(before: Set[Sense], after: Set[Sense]) -> bool:
    """A sense that is only dropped is not."""
    return any((scale, not end) in after - before for scale, end in before - after)
