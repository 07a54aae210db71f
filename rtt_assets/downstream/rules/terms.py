"""What the rules see of a text: terms, grouped into the segments of a sentence."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal


class Status(IntEnum):
    """What a text says of a finding. Among several mentions, the highest wins."""

    UNSTATED = 0
    # Below NEGATIVE, so that "Evaluate for pneumonia. No pneumonia." ends with its answer.
    QUERIED = 1
    NEGATIVE = 2
    UNCERTAIN = 3
    POSITIVE = 4


# vocabulary.toml explains each of these beside its phrases.
Link = Literal["comma", "and", "or", "versus", "slash", "colon", "terminator"]
WordClass = Literal[
    "full_stop",
    "doubtful_stop",
    "scope_end",
    "asserting",
    "grading",
    "side",
    "definite",
    "preposition",
    "nearby",
    "filler",
    "other",
]
Kind = Link | WordClass | Literal["mention", "organ", "size", "cue"]
Reach = Literal["forward", "forward_to_verb", "backward", "either", "forward_unless_last", "answer"]
Verb = Literal["singular", "plural", "unnumbered"]


@dataclass(frozen=True, slots=True)
class Term:
    """The meaning of one phrase of the vocabulary."""

    kind: Kind
    findings: tuple[int, ...] = ()
    """Columns that a mention or organ names, or that a cue is limited to."""
    status: Status = Status.POSITIVE
    reach: Reach | None = None
    verb: Verb | None = None
    """Set if the phrase holds a finite verb."""
    rules_out: tuple[int, ...] | None = None
    """For a place in the body: the findings that mean something else there."""


@dataclass(slots=True)
class Segment:
    """The terms between two links: an item of a list, or a clause."""

    link: Kind
    """What joins it to the segment before."""
    terms: list[Term]
    verb: Verb | None = None
    kinds: set[Kind] = field(default_factory=set)

    @classmethod
    def of(cls, link: Kind, terms: list[Term]) -> Segment:
        segment = cls(link, [])
        for term in terms:
            segment.add(term)
        return segment

    def add(self, term: Term) -> None:
        self.terms.append(term)
        self.kinds.add(term.kind)
        self.verb = self.verb or term.verb

    def has(self, *kinds: Kind) -> bool:
        return not self.kinds.isdisjoint(kinds)
