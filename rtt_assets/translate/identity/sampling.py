"""Which answers are asked again, which of those become anchors, and what that costs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil

from rtt_assets.flags.words import words
from rtt_assets.translate.lane import Given

FEWEST_ANCHORS, MOST_ANCHORS = 4, 32
HOPS_FOR_AN_ANCHOR = 10
ENOUGH_HOPS = MOST_ANCHORS * HOPS_FOR_AN_ANCHOR
# Above this variation half of the anchors must be lost, which a few show as well as many.
MUCH_VARIATION = 0.2
MOST_ANCHORS_IF_IT_VARIES = 12
WIDEST_GAP = 100
SHORT_RUN = 2500
ANCHORS_IN_A_SHORT_CHECK = 4
FIRST_STRETCH, LONGEST_STRETCH = 100, 1200


def anchors_for(hops: int, legs: int, variation: float = 0) -> int:
    """For one of a route's directions, which has so many hops."""
    most = MOST_ANCHORS_IF_IT_VARIES if variation > MUCH_VARIATION else MOST_ANCHORS
    return min(hops, most // legs, max(FEWEST_ANCHORS // legs, hops // HOPS_FOR_AN_ANCHOR))


def stretch_after(checked: int) -> int:
    """How many of a lane's answers may wait for the next check."""
    return min(LONGEST_STRETCH, max(FIRST_STRETCH, 3 * checked))


def sample_size(checked: int, stretch: int, is_last: bool, variation: float = 0) -> float:
    """A tenth of a lane's first answers, thinning to a hundredth."""
    size = sum(
        1 / min(WIDEST_GAP, HOPS_FOR_AN_ANCHOR if at < ENOUGH_HOPS else at / HOPS_FOR_AN_ANCHOR)
        for at in range(checked, checked + stretch)
    )
    if is_last and checked + stretch < SHORT_RUN:
        size = max(size, min(MOST_ANCHORS, stretch / HOPS_FOR_AN_ANCHOR))
    # A miss is followed up until an answer returns, so variation makes each sample dearer.
    return size * max(1 - variation, 0.4) / 2 if variation else size


def most_checks(hops: int, stored: int, legs: int, replicas: int) -> int:
    """For a lane with so many new and stored answers, from a translator that does not vary."""
    anchors = legs * anchors_for((hops + stored) // legs, legs)
    # Anchors are mostly among the samples, and then cost one more request each.
    requests = anchors * (2 if stored or replicas > 1 or hops > ENOUGH_HOPS else 1)
    checked = 0
    while checked < hops:
        stretch = min(hops - checked, stretch_after(checked))
        samples = ceil(sample_size(checked, stretch, is_last=True)) + legs
        requests += min(stretch, max(samples, FEWEST_ANCHORS)) + ANCHORS_IN_A_SHORT_CHECK * replicas
        checked += stretch
    return requests


def by_direction(given: Iterable[Given]) -> dict[str, list[Given]]:
    """Other weights may show in one direction alone, and a run's legs come in waves."""
    found: dict[str, list[Given]] = {}
    for it in given:
        found.setdefault(it.direction, []).append(it)
    return found


def spread(answers: Sequence[Given], count: int, known: Iterable[str] | None = None) -> list[Given]:
    """So many, evenly over time.

    With the texts of the `known` anchors, each is the one of its neighbours that adds most to
    their words, so that a change to any common word shows. Otherwise it is the last.
    """
    count = min(count, len(answers))
    parts = [
        answers[len(answers) * at // count : len(answers) * (at + 1) // count]
        for at in range(count)
    ]
    if known is None or not parts:
        return [part[-1] for part in parts]
    uses = Counter(word for it in answers for word in _words(it.request.text))
    covered, picked = {word for text in known for word in _words(text)}, []

    def adds(given: Given) -> int:
        return sum(uses[word] - 1 for word in _words(given.request.text) - covered)

    for part in parts:
        picked.append(max(reversed(part), key=adds))
        covered |= _words(picked[-1].request.text)
    return picked


def near_the_end(answers: Sequence[Given]) -> list[Given]:
    """Weights that were swapped just before a stop have left only the last few answers."""
    steps = {3, *(2**power for power in range(len(answers).bit_length()))}
    return [answers[-step] for step in sorted(steps) if step <= len(answers)]


def _words(text: str) -> set[str]:
    return set(words(text.casefold()))
