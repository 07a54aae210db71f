"""Hold counts to a limit: pass, fail, or undecided with the sample size that would decide."""

from collections.abc import Iterable
from math import ceil

from rtt_assets.stats import sequential
from rtt_assets.verdicts.evidence import Count

PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"


def judge(count: Count, most_harm: float) -> str:
    if _is_under(count.worst, count.n, count.weight, most_harm):
        return PASS
    return FAIL if sequential.is_over(count.harm, count.n, most_harm) else UNDECIDED


def interval(count: Count) -> tuple[float, float]:
    """Of the share of harm, with the ends that `judge` goes by."""
    upper = count.weight * sequential.upper_end(count.worst / count.weight, count.n)
    return sequential.lower_end(count.harm, count.n), min(upper, 1)


def is_blocked_by_copies(count: Count, most_harm: float) -> bool:
    """Whether more reports would change nothing: it breaks the limit only by the untranslated."""
    return sequential.is_over(count.worst, count.n, most_harm) and _is_under(
        count.harm, count.n, count.weight, most_harm
    )


def size_to_pass(count: Count, most_harm: float) -> int | None:
    """If all further reports were flawless."""
    return sequential.smallest(
        count.n, lambda size: _is_under(count.worst, size, count.weight, most_harm)
    )


def size_to_decide(count: Count, most_harm: float) -> int | None:
    """If further reports were like these."""

    def is_decided(size: int) -> bool:
        growth = size / max(count.n, 1)
        grown = count._replace(n=size, harm=count.harm * growth, worst=count.worst * growth)
        return judge(grown, most_harm) != UNDECIDED

    return sequential.smallest(count.n, is_decided)


def _is_under(harm: float, n: int, weight: float, most_harm: float) -> bool:
    return sequential.is_under(harm / weight, n, most_harm / weight)


def agreed(verdicts: Iterable[str]) -> str:
    found = set(verdicts)
    return found.pop() if len(found) == 1 else UNDECIDED


def overall(verdicts: Iterable[str | None]) -> str:
    found = set(verdicts) - {None}
    return FAIL if FAIL in found else PASS if found == {PASS} else UNDECIDED


def about(number: float) -> int:
    """Rounded up to two digits."""
    step = 10 ** max(0, len(str(ceil(number))) - 2)
    return int(ceil(number / step) * step)
