"""Turn an organ and a word of size ("the heart is mildly enlarged") into a mention."""

from rtt_assets.downstream.rules.terms import Segment, Term

# How far a size looks for its organ, in terms and in segments. It also keeps the time linear.
_MAX_TERMS = 12
_MAX_SEGMENTS = 3


def resolve_sizes(sentence: list[Segment]) -> None:
    """Replace each size that describes an organ with a mention.

    The mention stands where the size stood, so "the heart is not enlarged" needs no special cue.
    """
    # Replace afterwards: in "the heart is normal or enlarged" both sizes need the heart.
    resolved = []
    for index, segment in enumerate(sentence):
        for position, term in enumerate(segment.terms):
            if term.kind == "size":
                findings = _organs_after(sentence, index, position) or _organs_before(
                    sentence, index, position
                )
                if findings:
                    resolved.append((segment, position, Term("mention", findings, term.status)))
    for segment, position, mention in resolved:
        segment.terms[position] = mention


def _organs_after(sentence: list[Segment], index: int, position: int) -> tuple[int, ...]:
    """As in "enlargement of the heart" and "normal heart and mediastinum"."""
    findings = _leading_organ(sentence[index].terms[position + 1 : position + _MAX_TERMS])
    if findings:
        for segment in sentence[index + 1 : index + _MAX_SEGMENTS]:
            if segment.link not in ("and", "or", "comma") or segment.verb or segment.has("size"):
                break
            findings += _leading_organ(segment.terms[:_MAX_TERMS])
    return findings


def _leading_organ(terms: list[Term]) -> tuple[int, ...]:
    for term in terms:
        if term.kind == "organ":
            return term.findings
        if term.verb or term.kind not in ("filler", "definite", "preposition", "grading"):
            break
    return ()


def _organs_before(sentence: list[Segment], index: int, position: int) -> tuple[int, ...]:
    """As in "heart and mediastinum are normal" and "the heart is stable, mildly enlarged"."""
    segment = sentence[index]
    before = segment.terms[max(0, position - _MAX_TERMS) : position]
    following = segment.terms[position + 1 : position + 2]
    has_own_noun = any(term.kind in ("other", "mention") for term in following)
    if has_own_noun and not (segment.verb and before):
        return ()

    findings = _last_organ(before)
    has_subject = any(term.kind in ("organ", "other", "mention") for term in before)
    for earlier in reversed(sentence[max(0, index - _MAX_SEGMENTS) : index]):
        shares_verb = segment.link in ("and", "comma") and not earlier.verb
        if has_subject and not (shares_verb and not earlier.has("size", "mention")):
            break
        if has_subject and segment.verb == "singular" and segment.link == "comma":
            break
        findings += _last_organ(earlier.terms[-_MAX_TERMS:])
        has_subject = has_subject or earlier.has("organ", "other", "mention")
        segment = earlier
    return findings


def _last_organ(terms: list[Term]) -> tuple[int, ...]:
    for term in reversed(terms):
        if term.kind == "organ":
            return term.findings
        if term.kind == "mention":
            break
    return ()
