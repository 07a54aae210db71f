"""Which sentences of two texts say the same thing, in one language or across two."""

import unicodedata
from functools import cached_property

import numpy as np
import regex

from rtt_assets.stats.bootstrap import Floats

_END = regex.compile(
    # Not after a list number or a short abbreviation, nor inside a number.
    r"(?<=\w{4}|[^\d\s]\W|\s\W|[cm]m|\w{2}\d)[.!?](?=\s|\p{Lu})|[.!?](?=\s+\p{Lu})(?<!\b\d\d?\.)"
    r"|[;\n。；！？।]"
    # Exports drop line ends, and so run two words together.
    r"|(?=\p{Lu})(?:(?<=\p{Ll}{3})|(?<=[\p{Ll}\d]|\p{Lu}{2})(?=.\p{Ll}{2}))"
)
_NOT_A_LETTER = regex.compile(r"[^\p{L}\d]+")
# How far a sentence's place may drift in a translation: this share of the text, and a bit.
DRIFT, DRIFT_CHARACTERS = 0.06, 30
# Every pair is compared, so a looping text needs a bound. Real reports stay far below it.
MOST_SENTENCES = 400


class Text:
    def __init__(self, text: str) -> None:
        parts = (" ".join(it.split()) for it in _END.split(unicodedata.normalize("NFC", text)))
        self.as_written = [it for it in parts if any(map(str.isalpha, it))]
        self.sentences = [it.lower().replace("’", "'") for it in self.as_written[:MOST_SENTENCES]]

    @cached_property
    def bounds(self) -> Floats:
        """Where each sentence starts and ends, as a share of the whole."""
        ends = np.cumsum([0, *map(len, self.sentences)])
        return np.asarray(ends / ends[-1])

    @cached_property
    def trigrams(self) -> list[set[str]]:
        """Without accents, so that cognates, names and numbers meet."""
        plain = (
            _NOT_A_LETTER.sub(" ", regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", it)))
            for it in self.sentences
        )
        return [{it[at : at + 3] for at in range(len(it) - 2)} for it in plain]


def likeness(one: Text, other: Text) -> Floats:
    """For each sentence of one and each of the other: about 1 for its likeliest counterpart."""
    starts, ends = one.bounds[:-1, None], one.bounds[1:, None]
    gap = np.maximum(starts, other.bounds[:-1]) - np.minimum(ends, other.bounds[1:])
    length = max(sum(map(len, it.sentences)) for it in (one, other))
    reach = DRIFT + DRIFT_CHARACTERS / length
    shorter = np.minimum(ends - starts, np.diff(other.bounds))
    # From 0 for sentences far apart, to 1 where one lies within the other.
    place = np.clip((reach - gap) / (reach + shorter), 0, 1)
    shared = np.array(
        [[len(a & b) / (4 + min(len(a), len(b))) for b in other.trigrams] for a in one.trigrams]
    )
    score = place * 0.3 + shared + 1e-6
    best = np.minimum(score.max(axis=1, keepdims=True), score.max(axis=0, keepdims=True))
    alike = np.asarray(score / best)
    # Between two pairs that belong together, a third does too, though it may share no letters.
    between = np.minimum(alike[:-2, :-2], alike[2:, 2:])
    alike[1:-1, 1:-1] = np.maximum(alike[1:-1, 1:-1], between)
    return alike
