"""Leave out a mention that lies elsewhere than in the chest: "a mass in the left breast"."""

from rtt_assets.downstream.rules.terms import Segment, Term

_MOST_BEFORE, _MOST_AFTER = 2, 8


def drop_other_organs(segment: Segment) -> None:
    terms = segment.terms
    if segment.has("mention") and any(term.rules_out for term in terms):
        for at, term in enumerate(terms):
            if term.kind == "mention":
                place = _before(terms[max(0, at - _MOST_BEFORE - 1) : at])
                if place != ():
                    place = (*(place or ()), *(_after(terms[at + 1 : at + 1 + _MOST_AFTER]) or ()))
                if place and term.findings[0] in place:
                    terms[at] = Term("other")


def _before(terms: list[Term]) -> tuple[int, ...] | None:
    """As in "thyroid nodule" and "the wire is broken"."""
    for term in reversed(terms):
        if term.rules_out is not None or term.kind not in ("other", "side", "filler"):
            return term.rules_out
    return None


def _after(terms: list[Term]) -> tuple[int, ...] | None:
    """As in "collapsed vertebra" and "nodule in the right lobe of the thyroid"."""
    is_inside = False
    for at, term in enumerate(terms):
        if term.rules_out is not None:
            return term.rules_out if is_inside or at <= 2 else None
        if term.kind in ("mention", "cue", "nearby"):
            break
        is_inside |= term.kind == "preposition"
    return None
