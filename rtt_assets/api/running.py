"""Bring a study up to date."""

import warnings
from typing import cast

from rtt_assets.api import checking
from rtt_assets.api.watching import Listener
from rtt_assets.cohort.selection import describe_drops
from rtt_assets.errors import RttError
from rtt_assets.pipeline.advice import advice
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.plan import describe_failures
from rtt_assets.pipeline.preflight import Doubts, preflight
from rtt_assets.pipeline.selection import Selection
from rtt_assets.pipeline.steps.evidence import Evidence
from rtt_assets.study.grid import WHOLE


def run(pipeline: Pipeline, selection: Selection, listener: Listener) -> None:
    study = pipeline.study
    selection.check(study, pipeline.steps)
    # Read first, so that a wrong path leaves no empty output folder behind.
    reports, drops = pipeline.source.cohort
    how = "one way" if study.one_way else f"rounds {study.rounds}"
    listener.say(f"{len(reports):,} reports, {len(study.routes)} routes, {how}")
    if any(drops.values()):
        listener.say(f"Left out: {describe_drops(drops)}")
    with pipeline.locked():
        doubts = _update(pipeline, selection, listener)
        listener.ran(pipeline)
    _raise_failures(pipeline, doubts)


def decide(pipeline: Pipeline, budget: int | None, listener: Listener) -> checking.Checked:
    cohort = pipeline.source.cohort
    size = len(cohort.reports) + cohort.over_limit
    listener.say(f"{size:,} reports in the source, {len(pipeline.study.routes)} routes")
    with pipeline.locked():
        pipeline.deciding.start_request(budget)
        doubts = _update(pipeline, Selection(verdicts_only=True), listener)
        if not pipeline.ledger.failures:
            pipeline.deciding.save_request()
    _raise_failures(pipeline, doubts)
    spent = cast(Evidence, pipeline.steps["evidence"]).budget.spent
    listener.say(f"{spent:,} requests for reports. See {pipeline.study.output / 'report.html'}")
    is_unsure = bool(doubts.warnings()) or any(it.is_pinned for it in pipeline.translators.values())
    return checking.check(pipeline, verify=is_unsure)


def fetch(pipeline: Pipeline, listener: Listener) -> None:
    """What cannot be had is raised once all else is there."""
    missing = []
    for step in pipeline.steps.values():
        try:
            step.fetch(pipeline.study.cells if step.per_cell else [WHOLE])
        except RttError as error:
            missing.append(str(error))
    if missing:
        raise RttError("\n".join(dict.fromkeys(missing)))
    listener.say("All that the study needs is on this machine, but for its servers.")


def _update(pipeline: Pipeline, selection: Selection, listener: Listener) -> Doubts:
    ledger = pipeline.ledger
    try:
        doubts = preflight(ledger, selection, pipeline.host)
    finally:
        pipeline.retire_pages()
    for warning in [*advice(pipeline.study), *doubts.warnings()]:
        listener.warn(warning)
    if selection.due(ledger) or selection.provisional(ledger) or not ledger.shows_what_is_current:
        _launch(pipeline, selection, listener)
    else:
        listener.say("Everything is current: nothing to compute.")
    return doubts


def _raise_failures(pipeline: Pipeline, doubts: Doubts) -> None:
    if failures := pipeline.ledger.failures:
        raise RttError("\n".join(describe_failures(pipeline.ledger, failures, doubts.absent)))


def _launch(pipeline: Pipeline, selection: Selection, listener: Listener) -> None:
    # Dagster takes seconds to import, which a run with nothing to do need not spend.
    from rtt_assets.defs.instance import open_instance
    from rtt_assets.defs.launch import launch

    with (
        open_instance(pipeline.study) as instance,
        listener.progress() as watcher,
        pipeline.progress.watched_by(watcher),
        warnings.catch_warnings(),
    ):
        # Inside a notebook's loop, Dagster cannot tidy the one that it made and never used.
        warnings.filterwarnings("ignore", "coroutine .*shutdown_asyncgens", RuntimeWarning)
        launch(pipeline, selection, instance)
