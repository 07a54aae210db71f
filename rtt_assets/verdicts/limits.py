"""Hold each route's evidence to the study's limits, and say why."""

from collections.abc import Iterable, Mapping

import polars as pl

from rtt_assets.downstream.names import public_names, with_public_names
from rtt_assets.errors import StudyError
from rtt_assets.measures.labels import LOST
from rtt_assets.measures.measure import Rate
from rtt_assets.store.schema import ROUTE, frame
from rtt_assets.study.grid import Route
from rtt_assets.study.model import Study
from rtt_assets.verdicts import guards, judgement
from rtt_assets.verdicts.evidence import COLUMNS, LIMITED, Among, Count, Counts, Key, Limit, Verdict
from rtt_assets.verdicts.judgement import FAIL, PASS, UNDECIDED, about, agreed, judge

NOT_CURRENT = "Its evidence is missing or stale: use `rtt decide` or `rtt run`."
NOT_TRANSLATED = "were not translated"
_USE_DECIDE = ": use `rtt decide`"


def caveat(study: Study) -> str:
    """What kind of evidence a verdict is."""
    cohort, no_proof = study.cohort, "a pass is no proof of clinical safety."
    if not study.one_way:
        return f"A round trip is a proxy for one-way translation, and {no_proof}"
    against_labels = "against true labels, which judges translator and labeler together"
    if cohort.has_references:
        also = f"; where a report has none, {against_labels}" * cohort.has_true_labels
        return f"This is one way, against reference translations{also}. Even so, {no_proof}"
    if cohort.has_true_labels:
        return f"This is one way, {against_labels}. Only those findings count, and {no_proof}"
    return f"This is one way with no reference and no true labels, so only flags count: {no_proof}"


def limits_of(study: Study, findings: Iterable[str | None]) -> list[Limit]:
    """With each critical finding spelt as it is among the labeler's."""
    assert study.limits
    bounds = study.limits.bounds
    known = {name.lower(): name for name in sorted(filter(None, findings))}
    shown = public_names(study)
    limits = [Limit(it, None, bounds[it.limit]) for it in LIMITED if it.limit in bounds]
    for name, bound in study.limits.critical_bounds.items():
        if known and study.cohort.has_references and name.lower() not in known:
            raise StudyError(
                f"limits.critical: the labeler gave no {name!r}. Its labels are "
                f"{', '.join(map(shown, known.values()))}."
            )
        limits.append(Limit(LOST, known.get(name.lower(), name), bound))
    return limits


def verdicts(
    study: Study, evidence: pl.DataFrame, kept: int, drops: Mapping[str, int]
) -> dict[Route, list[Verdict]]:
    """Given the current rows, and how many reports the cohort kept and dropped."""
    evidence = with_public_names(evidence, study)
    limits, found = limits_of(study, evidence["finding"].unique()), {}
    is_own = (
        study.labeler.kind == "command" or study.cohort.has_true_labels or bool(study.own_findings)
    )
    for route in study.routes:
        rows = evidence.filter(translator=route.translator, pivot_lang=route.language.code)
        counts = {Key(*row[:3]): Count(*row[3:]) for row in rows.select(COLUMNS).iter_rows()}
        found[route] = [_of_limit(it, counts) for it in limits]
        if counts:
            found[route] += [
                *guards.much_left_out(kept, drops),
                *guards.blind_labeler(counts, limits, is_own),
                *guards.one_way_doubts(counts),
                *guards.unlimited_damage(counts, limits),
            ]
        if any(it.verdict == FAIL for it in found[route]):
            # `rtt decide` asks no more of such a route.
            found[route] = [
                it._replace(sentence=it.sentence.replace(_USE_DECIDE, "")) for it in found[route]
            ]
    return found


def build_verdict_table(
    study: Study, evidence: pl.DataFrame, kept_count: int, drops: Mapping[str, int]
) -> pl.DataFrame:
    """Return the result of `verdicts` as rows of the table `verdicts`."""
    rows = [
        (route.translator, route.language.code, *verdict)
        for route, route_verdicts in verdicts(study, evidence, kept_count, drops).items()
        for verdict in route_verdicts
    ]
    return frame("verdicts", [*ROUTE, *Verdict._fields], rows)


def too_few(limit: Limit, count: Count, needed: int) -> str:
    what = f"with {limit.finding}" if limit.finding else "that bear on it"
    has = f"{'about ' * (count.pool < count.source)}{count.in_source:,}"
    return f"{needed:,} reports {what}, and the source has only {has}"


def _of_limit(limit: Limit, counts: Counts) -> Verdict:
    head = str(limit.measure.limit), limit.finding, limit.bound
    own = {key.among: counts[key] for key in limit.keys if key in counts}
    if not counts:
        return Verdict(*head, UNDECIDED, NOT_CURRENT)
    if not own or not own[Among.ALL].available:
        return Verdict(*head, UNDECIDED, _nothing_bears(limit, counts))
    each = {among: judge(it, limit.most_harm) for among, it in own.items()}
    verdict = agreed(each.values())
    among = next((it for it in each if each[it] == UNDECIDED), Among.ALL)
    count, needed = own[among], None
    said, figures = _figures(limit, count)
    if verdict != UNDECIDED:
        said += f", which {'meets' if verdict == PASS else 'breaks'} the limit of {limit.said}."
    elif UNDECIDED not in each.values():
        said += (
            f", which {'breaks' if each[among] == FAIL else 'meets'} the limit of {limit.said}; "
            "over each patient's first report it is the reverse. A few patients weigh much: "
            "study those apart."
        )
    else:
        cure, needed = _what_would_decide(limit, count, among)
        lead = "Counting only each patient's first, " * (among == Among.PATIENTS)
        said = f"{lead}{said}, against a limit of {limit.said}. {cure}"
    return Verdict(*head, verdict, said, *figures, needed)


def _nothing_bears(limit: Limit, counts: Counts) -> str:
    any_count = next(iter(counts.values()))
    where = "cohort" if any_count.pool < any_count.source else "source"
    cure = "`rtt decide` looks in the whole source" if where == "cohort" else "Add some that do"
    return (
        f"{limit.finding or limit.measure.limit} cannot be judged: no report of the {where} bears "
        f"on it, or has the reference or label that it takes. {cure}, or take the limit out."
    )


def _figures(limit: Limit, count: Count) -> tuple[str, tuple[float | None, float, float]]:
    measure, harm = limit.measure, count.harm / max(count.n, 1)
    low, high = judgement.interval(count)
    if isinstance(measure, Rate):
        what = f"reports with {limit.finding} lost it" if limit.finding else measure.said
        said = f"{count.harm:,.0f} of {count.n:,} {what}"
        said += f": {harm:.1%} ({low:.1%} to {high:.1%})" * bool(count.n)
    else:
        harm, low, high = 1 - harm, 1 - high, 1 - low
        said = f"{measure.title} is {harm:.3f} ({low:.3f} to {high:.3f}) over {count.n:,} reports"
        said = said if count.n else f"{measure.title} has no report yet"
    return said, (harm if count.n else None, low, high)


def _what_would_decide(limit: Limit, count: Count, among: str) -> tuple[str, int | None]:
    """Also about how many reports, of any kind, hold so many."""
    if count.untranslated and count.worst > limit.most_harm * count.n >= count.harm:
        return (
            f"{count.untranslated:,} of these {NOT_TRANSLATED}, and a pass must hold with them "
            "counted as damaged. They are copies, or in the wrong language or script: mend the "
            "translator or its prompt."
        ), None
    if not (size := judgement.size_to_decide(count, limit.most_harm)):
        return "It is too near that for any sample to decide: move the limit.", None
    needed = about(size * count.pool / count.available)
    if size > count.in_source:
        each = ", each of another patient" * (among == Among.PATIENTS)
        return f"To decide it takes about {too_few(limit, count, about(size))}{each}.", needed
    return f"About {about(size):,} such reports would decide it{_USE_DECIDE}.", needed
