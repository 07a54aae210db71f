"""Cut a text into sentences, and those into segments of terms."""

import re
from collections.abc import Iterator
from typing import get_args

from rtt_assets.downstream.rules.forms import with_colons
from rtt_assets.downstream.rules.terms import Link, Segment, Term
from rtt_assets.downstream.rules.vocabulary import Node, Vocabulary, tokenize
from rtt_assets.layout.abbreviations import spelled_out
from rtt_assets.layout.lines import folded

_LINKS = frozenset(get_args(Link))
_UNKNOWN_WORD = Term("other")
# "It cannot, on this view, be excluded."
_INTERJECTED = re.compile(r"not,(?: (?!be\b)[\w,-]+){1,10}(?= be | exclude| rule)")


def sentences(text: str, vocabulary: Vocabulary) -> Iterator[list[Segment]]:
    """Yield the sentences that name a finding or an organ."""
    text = with_colons(spelled_out(folded(text) if "\n" in text or "\r" in text else text))
    text = _INTERJECTED.sub("not", text) if "not," in text else text
    tokens = tokenize(text)
    segment = Segment("terminator", [])
    sentence, relevant = [segment], False
    for term in _own_terms_first(tokens, vocabulary):
        if term.kind == "full_stop" or (term.kind == "doubtful_stop" and segment.has("mention")):
            if relevant:
                yield sentence
            segment = Segment("terminator", [])
            sentence, relevant = [segment], False
        elif term.kind not in _LINKS:
            segment.add(term)
            relevant = relevant or bool(term.findings)
        elif segment.terms:
            segment = Segment(term.kind, [])
            sentence.append(segment)
        elif segment.link != "terminator" and term.kind != "comma":
            # Two links in a row, as in ", or", count as the more telling one.
            segment.link = term.kind
    if relevant:
        yield sentence


def _own_terms_first(tokens: list[str], vocabulary: Vocabulary) -> Iterator[Term]:
    done = 0
    if own := vocabulary.own:
        for start in (at for at, token in enumerate(tokens) if token in own.children):
            term, end = _longest(tokens, start, own, vocabulary.adverbs)
            if start >= done and term is not _UNKNOWN_WORD:
                yield from _terms(tokens[done:start], vocabulary)
                yield term
                done = end
    yield from _terms(tokens[done:], vocabulary)


def _terms(tokens: list[str], vocabulary: Vocabulary) -> Iterator[Term]:
    start, count, root = 0, len(tokens), vocabulary.phrases
    while start < count:
        if tokens[start] in root.children:
            term, start = _longest(tokens, start, root, vocabulary.adverbs)
        else:
            term, start = _UNKNOWN_WORD, start + 1
        yield term


def _longest(
    tokens: list[str], start: int, node: Node, adverbs: frozenset[str]
) -> tuple[Term, int]:
    """The longest phrase wins, which is how "no change" hides its "no"."""
    term, end = _UNKNOWN_WORD, start + 1
    for at in range(start, min(len(tokens), start + 24)):
        if following := node.children.get(tokens[at]):
            node = following
            if node.term is not None:
                term, end = node.term, at + 1
        elif not (node.takes_adverbs and tokens[at] in adverbs):
            break
    return term, end
