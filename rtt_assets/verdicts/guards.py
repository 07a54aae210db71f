"""What keeps a route from passing although it meets every limit, and what shows beside them."""

from collections.abc import Iterator, Mapping, Sequence

from rtt_assets.cohort.selection import NOT_IN
from rtt_assets.measures.labels import KAPPA, LOST
from rtt_assets.measures.measure import FindingHarm, Rate, TextHarm
from rtt_assets.stats.sequential import is_over
from rtt_assets.verdicts.evidence import LIMITED, Among, Count, Counts, Key, Limit, Verdict
from rtt_assets.verdicts.judgement import FAIL, UNDECIDED

WATCHED_AT_MOST = 0.1
FEWEST_WATCHED, MOST_WATCHED = 30, 300
FEWEST_TO_FAIL_THE_SAMPLE = 5
FEWEST_WITH_A_FINDING = 0.1
MOST_IN_ANOTHER_LANGUAGE = 0.25
GO_ON = "`rtt decide` goes on."


def watched(limits: Sequence[Limit]) -> list[Key]:
    """A negation may also be added to a report that had none, so all reports are watched too."""
    return [
        Key(it.name, None, among)
        for it in _unlimited(limits)
        if isinstance(it, TextHarm) and it.watched_in
        for among in (Among.WITH_ONE, Among.ALL)
    ]


def size_to_watch(count: Count) -> int:
    """A few bad ones among the first should not keep a route undecided for good."""
    is_doubtful = _is_much(count) and not is_over(count.harm, count.n, WATCHED_AT_MOST)
    return min(MOST_WATCHED, count.n + FEWEST_WATCHED) if is_doubtful else FEWEST_WATCHED


def unlimited_damage(counts: Counts, limits: Sequence[Limit]) -> Iterator[Verdict]:
    for rate in _unlimited(limits):
        count, name = counts[Key(rate.name)], str(rate.limit)
        own = {key: counts[key] for key in watched(limits) if key.measure == rate.name}
        said, verdict = f"{count.harm:,.0f} of {count.n:,} {rate.said}.", None
        if much := next(filter(_is_much, own.values()), None):
            count, verdict = much, UNDECIDED
            said = (
                f"{rate.title} in {count.harm:,.0f} of {count.n:,} reports at risk, which is over "
                f"a tenth. If your use can bear that, set `{name}` under [limits]."
            )
        elif any(it.n < min(FEWEST_WATCHED, it.available) for it in own.values()):
            said, verdict = f"{rate.title}: too few reports have been seen. {GO_ON}", UNDECIDED
        if verdict or count.harm:
            yield Verdict(name, None, None, verdict, said, count.harm / max(count.n, 1))


def blind_labeler(counts: Counts, limits: Sequence[Limit], is_own: bool) -> Iterator[Verdict]:
    """A limit on losing findings that the user chose is met only by reports that have them."""
    found, labelled = counts[Key(LOST.name)].available, counts[Key(KAPPA.name)].available
    rests_on_it = any(it.measure is KAPPA or isinstance(it.measure, FindingHarm) for it in limits)
    is_chosen = any(it.measure is LOST and (it.finding or is_own) for it in limits)
    if rests_on_it and not is_chosen and found < FEWEST_WITH_A_FINDING * labelled:
        said = (
            f"The labeler sees a finding in only {found:,} of {labelled:,} originals, so it cannot "
            "tell what translation loses. Use a labeler for this kind of report, or name the "
            "findings that matter in `critical`."
        )
        yield Verdict("labeler", None, None, UNDECIDED, said)


def much_left_out(kept: int, drops: Mapping[str, int]) -> Iterator[Verdict]:
    """A pass on the rest would be taken for one on all."""
    foreign = sum(count for reason, count in drops.items() if reason.startswith(NOT_IN))
    if foreign > MOST_IN_ANOTHER_LANGUAGE * (kept + foreign):
        said = (
            f"{foreign:,} of {kept + foreign:,} reports are not in the language that the study "
            "says, and were left out. Take them out of the source, or give each report's language "
            "in `language_column`."
        )
        yield Verdict("language", None, None, UNDECIDED, said, foreign / (kept + foreign))


def sample_fails(counts: Counts) -> bool:
    return any(it.verdict == FAIL for it in one_way_doubts(counts))


def one_way_doubts(counts: Counts) -> Iterator[Verdict]:
    """A word that the translator does not know comes through both legs of a round trip unharmed."""
    settle = "A one-way study of your own reports would decide it: see `rtt init one-way`."
    for (_, finding, among), count in counts.items():
        share = f"{count.harm:,.0f} of {count.n:,}"
        if among == Among.KEPT_ENGLISH and 2 * count.harm > count.n:
            said = (
                f"The words for {finding} stayed English in {share} pivot texts, so the round "
                f"trip did not test them. {settle}"
            )
            yield Verdict("kept_english", finding, None, UNDECIDED, said, count.harm / count.n)
        elif among == Among.SAMPLE and count.n < count.available:
            said = f"The sample has not all been sent one way. {GO_ON}"
            yield Verdict("sample_one_way", finding, None, UNDECIDED, said)
        elif among == Among.SAMPLE and 2 * count.harm > count.n:
            fails = count.harm == count.n >= FEWEST_TO_FAIL_THE_SAMPLE
            said = f"One way, {share} model-written sample reports with {finding} lost it."
            verdict, said = (FAIL, said) if fails else (UNDECIDED, f"{said} {settle}")
            yield Verdict("sample_one_way", finding, None, verdict, said, count.harm / count.n)


def _unlimited(limits: Sequence[Limit]) -> list[Rate]:
    limited = [it.measure for it in limits if not it.finding]
    return [it for it in LIMITED if isinstance(it, Rate) and it not in limited]


def _is_much(count: Count) -> bool:
    return count.harm > WATCHED_AT_MOST * count.n
