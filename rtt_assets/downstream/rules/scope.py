"""Decide which cues reach which mentions of a sentence.

One pass goes left to right for cues like "no", and one right to left for cues like "has resolved".
"""

from collections.abc import Iterator
from dataclasses import dataclass

from rtt_assets.downstream.rules.terms import Segment, Status, Term
from rtt_assets.findings import FINDINGS

# How many unknown words may part "or" from a mention that it makes an alternative.
_MAX_GAP = 2
_OPEN_LINKS = ("or", "versus", "slash")
_HEDGES = (Status.UNCERTAIN, Status.QUERIED)
_SEEN = [(FINDINGS.index(it),) for it in ("Lung Opacity", "Cardiomegaly")]
_ALTERNATIVE = Term("cue", status=Status.UNCERTAIN)


@dataclass(slots=True)
class Mention:
    term: Term
    cue: Term | None = None

    @property
    def status(self) -> Status:
        # A cue can only weaken a mention: "possibly normal heart size" stays negative.
        return min(self.term.status, self.cue.status) if self.cue else self.term.status

    def offer(self, cue: Term | None) -> None:
        if cue is None or (cue.findings and cue.findings != self.term.findings):
            return
        if self.cue is None or (self.cue.status in _HEDGES and cue.status not in _HEDGES):
            self.cue = cue


def scoped_mentions(sentence: list[Segment]) -> Iterator[Mention]:
    mentions = [
        {at: Mention(term) for at, term in enumerate(segment.terms) if term.kind == "mention"}
        for segment in sentence
    ]
    backward = [_backward_cues(segment) for segment in sentence]
    _scan_forward(sentence, mentions, backward)
    if any(backward):
        _scan_backward(sentence, mentions, backward)
    _hedge_alternatives(sentence, mentions)
    for by_position in mentions:
        yield from by_position.values()


def _overrides(new: Term, old: Term) -> bool:
    """A hedge does not undo a denial: "no opacity to suggest pneumonia" denies both."""
    return new.status not in _HEDGES or old.status == Status.POSITIVE


def _backward_cues(segment: Segment) -> set[int]:
    """The positions of the cues that speak of what stands before them."""
    positions, after_mention = set(), False
    for at, term in enumerate(segment.terms):
        if term.kind == "mention":
            after_mention = True
        elif term.reach == "backward":
            positions.add(at)
        elif term.reach == "answer":
            is_asked = segment.terms[at - 1].kind == "mention" if at else segment.link == "colon"
            positions.update([at] if is_asked and at == len(segment.terms) - 1 else [])
        elif term.reach in ("either", "forward_unless_last"):
            is_last = all(
                following.kind in ("preposition", "scope_end")
                for following in segment.terms[at + 1 : at + 2]
            )
            if is_last or (term.reach == "either" and after_mention):
                positions.add(at)
    return positions


def _scan_forward(
    sentence: list[Segment], mentions: list[dict[int, Mention]], backward: list[set[int]]
) -> None:
    in_or_list = _in_or_list(sentence)
    cue: Term | None = None
    cue_index, had_verb = 0, False
    for index, segment in enumerate(sentence):
        # A comma joins two clauses more often than the only two items of a list.
        is_second_item = cue_index == index - 1 and bool(mentions[index - 1])
        spliced = segment.link == "comma" and is_second_item and not in_or_list[index]
        if cue and not _continues(cue, segment, in_or_list[index], had_verb or spliced):
            cue = None
        had_verb = bool(segment.verb) or (had_verb and cue is not None)
        # "No kink in the catheter" takes the catheter for granted.
        has_object = taken_for_granted = False
        previous_kind = None
        for at, term in enumerate(segment.terms):
            kind = term.kind
            if term.verb and cue and cue.reach == "forward_to_verb":
                cue = None
            if kind == "mention":
                if not taken_for_granted:
                    mentions[index][at].offer(cue)
                has_object, taken_for_granted = True, False
            elif kind in ("other", "size", "nearby"):
                has_object = True
            elif kind == "cue" and term.reach != "answer":
                if at not in backward[index] and (cue is None or _overrides(term, cue)):
                    cue, cue_index = term, index
                has_object = taken_for_granted = False
            elif kind == "scope_end" or (kind == "asserting" and previous_kind == "mention"):
                cue = None
            elif kind == "definite":
                taken_for_granted = has_object
            elif kind in ("preposition", "filler"):
                taken_for_granted = False
            previous_kind = kind


def _in_or_list(sentence: list[Segment]) -> list[bool]:
    """For each segment, whether commas alone part it from a later "or", or from a bare item."""
    flags = [False] * len(sentence)
    for index in range(len(sentence) - 2, -1, -1):
        link, pair = sentence[index + 1].link, sentence[index : index + 2]
        is_bare = (
            pair[1].has("mention")
            and not pair[1].has("grading", "cue")
            and not any(it.has("side", "asserting", "definite") for it in pair)
            and not pair[0].verb
        )
        flags[index] = link in _OPEN_LINKS or (link == "comma" and (flags[index + 1] or is_bare))
    return flags


def _continues(cue: Term, segment: Segment, in_or_list: bool, stop_at_verb: bool) -> bool:
    """Whether a segment is one more item under a forward cue, not a statement of its own."""
    if segment.link in _OPEN_LINKS:
        return True
    if segment.link in ("terminator", "colon"):
        return False
    if segment.verb and (stop_at_verb or cue.reach == "forward_to_verb" or segment.has("organ")):
        return False
    if cue.status == Status.POSITIVE or (in_or_list and cue.status != Status.NEGATIVE):
        return not segment.has("cue")
    if segment.has("asserting") or (segment.terms and segment.terms[0].kind == "cue"):
        return False
    if in_or_list:
        return True
    if segment.link == "comma" and segment.has("cue"):
        return False
    stands_apart = segment.verb or (segment.link == "comma" and not cue.findings)
    return not (segment.has("grading") or (stands_apart and segment.has("side", "definite")))


def _scan_backward(
    sentence: list[Segment], mentions: list[dict[int, Mention]], backward: list[set[int]]
) -> None:
    cue: Term | None = None
    has_subject = is_plural = in_list = False
    for index in range(len(sentence) - 1, -1, -1):
        segment = sentence[index]
        for at in range(len(segment.terms) - 1, -1, -1):
            term = segment.terms[at]
            if at in backward[index]:
                cue, has_subject, in_list = term, False, False
                is_plural = segment.verb == "plural"
            elif term.kind in ("mention", "other", "organ"):
                has_subject = True
                if term.kind == "mention":
                    mentions[index][at].offer(cue)
            elif term.kind == "cue" and has_subject:
                cue = None
        if index and cue and has_subject:
            if not _shares_predicate(sentence[index - 1], segment, is_plural, in_list):
                cue = None
            in_list = True


def _shares_predicate(earlier: Segment, segment: Segment, is_plural: bool, in_list: bool) -> bool:
    """Whether `earlier` belongs to the subject of the backward cue that reaches `segment`."""
    if earlier.verb or segment.link in ("terminator", "colon"):
        return False
    if segment.link in _OPEN_LINKS:
        return True
    if segment.link == "and" and is_plural:
        return True
    if segment.link == "and":
        return segment.verb != "singular" and not earlier.has("asserting")
    return in_list and not earlier.has("asserting")


def _hedge_alternatives(sentence: list[Segment], mentions: list[dict[int, Mention]]) -> None:
    """Make both sides of "atelectasis or pneumonia" uncertain, unless a cue governs them."""
    for index in range(1, len(sentence)):
        if sentence[index].link not in ("or", "versus"):
            continue
        left, right = mentions[index - 1], mentions[index]
        neighbours = []
        if left and len(sentence[index - 1].terms) - 1 - max(left) <= _MAX_GAP:
            neighbours.append(left[max(left)])
        if right and min(right) <= _MAX_GAP + 1:
            neighbours.append(right[min(right)])
        rivals = len({mention.term.findings for mention in neighbours}) == 2
        if rivals:
            neighbours += _listed_before(sentence, mentions, index - 1)
        if rivals or sentence[index].link == "versus":
            for mention in neighbours:
                mention.cue = mention.cue or _ALTERNATIVE


def _listed_before(
    sentence: list[Segment], mentions: list[dict[int, Mention]], index: int
) -> Iterator[Mention]:
    """The first of "edema, pneumonia or atelectasis". What is seen, and not inferred, is none."""
    while index and sentence[index].link == "comma":
        earlier = sentence[index := index - 1]
        found = list(mentions[index].values())
        is_bare = len(earlier.terms) <= 2 and not earlier.has("side", "asserting", "grading")
        if not (is_bare and len(found) == 1) or found[0].term.findings in _SEEN:
            return
        yield found[0]
