"""The verdicts, from the evidence that is current now and the weights that are served now."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from rtt_assets.api.reading import current_rows
from rtt_assets.cohort.selection import OVER_LIMIT, describe_drops
from rtt_assets.errors import StorageError
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.provenance import named
from rtt_assets.pipeline.steps.evidence import CUT_SHORT, DATE
from rtt_assets.store.lock import run_lock
from rtt_assets.store.partitions import Partition
from rtt_assets.store.sightings import today
from rtt_assets.study.disclosure import model_name
from rtt_assets.study.grid import WHOLE, Route
from rtt_assets.translate.translator import ANOTHERS, OTHER, Weights
from rtt_assets.verdicts.evidence import Verdict
from rtt_assets.verdicts.judgement import UNDECIDED, overall
from rtt_assets.verdicts.limits import caveat, verdicts

SECONDS_TO_VERIFY = 120
NO_LOSS = (OVER_LIMIT, "duplicate", "empty", "placeholder", "repeated header")
"""Reasons to leave a report out that leave no kind of report unjudged."""


class RouteVerdict(NamedTuple):
    route: Route
    verdict: str
    limits: list[Verdict]
    """With whatever else stands against a pass."""
    beside: list[Verdict]
    """Damage that the study sets no limit for."""
    model: str | None = None
    date: str | None = None
    """Of its evidence."""
    weights: str | None = None
    is_cut_short: bool = False


class Checked(NamedTuple):
    verdict: str
    """pass, fail or undecided."""
    date: str
    evidence: str
    """"round trip" or "one way"."""
    labeler: str
    caveat: str
    left_out: str
    routes: list[RouteVerdict]


def check(pipeline: Pipeline, verify: bool = True) -> Checked:
    """`verify` asks the servers, which a run that has just done so need not."""
    ledger, study = pipeline.ledger, pipeline.study
    judged = {it.cell.translator for it in ledger.current if it.asset == "evidence"}
    weights = {
        name: it.verify(SECONDS_TO_VERIFY)
        for name, it in pipeline.translators.items()
        if verify and name in judged
    }
    _retire_pages(pipeline, any(it.state == OTHER for it in weights.values()))
    reports, dropped = pipeline.source.cohort
    found = verdicts(study, current_rows(ledger, "evidence"), len(reports), dropped)
    routes = [_of_route(pipeline, route, rows, weights) for route, rows in found.items()]
    pool = ledger.records[Partition("pool")] if Partition("pool") in ledger.current else None
    drops = {reason: n for reason, n in dropped.items() if reason not in NO_LOSS}
    return Checked(
        overall(it.verdict for it in routes),
        today(),
        "one way" if study.one_way else "round trip",
        named(pool.inputs) if pool else model_name(ledger.steps["pool"].settings(WHOLE)),
        caveat(study),
        describe_drops(drops),
        routes,
    )


def _retire_pages(pipeline: Pipeline, has_other_weights: bool) -> None:
    """A run that is under way sees to it itself, and whoever may only read the study cannot."""
    if pipeline.ledger.records:
        with suppress(OSError, StorageError), run_lock(pipeline.study.output, wait=0):
            pipeline.retire_pages(has_other_weights)


def _of_route(
    pipeline: Pipeline, route: Route, rows: list[Verdict], weights: Mapping[str, Weights]
) -> RouteVerdict:
    if (partition := Partition("evidence", route.cell(1))) not in pipeline.ledger.current:
        return RouteVerdict(route, UNDECIDED, rows, [])
    record, served = pipeline.ledger.records[partition], weights.get(route.translator)
    if served and served.state in (OTHER, ANOTHERS):
        rows = [Verdict("weights", None, None, UNDECIDED, served.sentence)]
    return RouteVerdict(
        route,
        overall(it.verdict for it in rows),
        [it for it in rows if it.verdict],
        [it for it in rows if not it.verdict],
        named(record.inputs),
        record.details[DATE],
        served.sentence if served else None,
        record.details[CUT_SHORT],
    )
