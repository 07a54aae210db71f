"""Tell a copy of the input from a translation that shares names and cognates with it."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from rtt_assets.flags.words import sentences, vocabulary, words, words_key
from rtt_assets.study.languages import Language

# The share of the input's letters that a near copy keeps in runs of words.
_NEAR_COPY = 0.75
# Languages share single terms and even pairs of them, but seldom three in the same form.
_SHORTEST_PHRASE = 3


def is_untranslated(output: str, given: str, target: Language) -> bool:
    before, after = words(given.lower()), words(output.lower())
    kept = set(after)
    letters = len("".join(before))
    if 2 * len("".join(filter(kept.__contains__, before))) <= letters:
        return False
    pairs = set(pairwise(after))
    copied = [
        sentence
        for sentence in sentences(given)
        if kept.issuperset(own := words(sentence.lower())) and pairs.issuperset(pairwise(own))
    ]
    # Judged one by one, since "Pneumothorax. COPD. Situs inversus." is good German.
    if 2 * len("".join(words(" ".join(copied)))) > letters and any(
        needs_translating(words(sentence), target) for sentence in copied
    ):
        return True
    shared = [False, *(pair in pairs for pair in pairwise(before)), False]
    in_runs = [
        word for word, ends in zip(words(given), pairwise(shared), strict=False) if any(ends)
    ]
    return len("".join(in_runs)) >= _NEAR_COPY * letters and needs_translating(
        in_runs, target, shortest=5
    )


def needs_translating(
    phrase: Sequence[str], target: Language, shortest: int = _SHORTEST_PHRASE
) -> bool:
    """Whether these words are more than terms and abbreviations that may stay as they are."""
    english, neutral = _word_lists(target.code)
    lower = [word.lower() for word in phrase]
    shouted = all(word.isupper() for word in phrase) and any(len(word) > 5 for word in phrase)
    ordinary = [
        word
        for word, small in zip(phrase, lower, strict=True)
        if (shouted or not word.isupper())
        and (len(word) > 1 or not word.isascii())
        and small.strip("x")
        and small not in neutral
    ]
    return len(ordinary) >= shortest or (len(phrase) > 1 and not english.isdisjoint(lower))


@cache
def _word_lists(code: str) -> tuple[frozenset[str], frozenset[str]]:
    lists = vocabulary()["copying"]
    # English is the target of every back leg, whichever language lent the word.
    lent = (
        lists["also_in"].values() if code == "en" else [lists["also_in"].get(words_key(code), "")]
    )
    english = frozenset(lists["english"].split()).difference(" ".join(lent).split())
    return english, frozenset(lists["neutral"].split())
