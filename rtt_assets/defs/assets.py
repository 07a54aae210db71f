"""The study's assets. They are one op, as a dbt project's are, of which a run takes any part.

With an op for each, one route that failed would stop every other route's later steps.
"""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import dagster as dg

from rtt_assets.defs import checks, metadata
from rtt_assets.defs.instance import mark_alive
from rtt_assets.defs.making import Making
from rtt_assets.defs.names import Names
from rtt_assets.defs.partitions import partitions_of
from rtt_assets.defs.sources import parents_of
from rtt_assets.errors import without_report_text
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.step import Step
from rtt_assets.study.model import Study

warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)


def assets_of(pipeline: Pipeline, names: Names) -> dg.AssetsDefinition:
    steps = pipeline.steps.values()

    @dg.multi_asset(
        name=names.of("study"),
        specs=[_spec(step, pipeline.study, names) for step in steps],
        check_specs=[spec for step in steps for spec in checks.specs_of(step, names)],
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={names.resource},
    )
    def assets(context: dg.AssetExecutionContext) -> Iterator[Any]:
        try:
            with getattr(context.resources, names.resource).open() as (opened, selection):
                mark_alive(context.instance, opened.study, context.run.run_id)
                yield from Making(context, opened, names).events(selection)
        except Exception as error:
            said = str(without_report_text(error))
            raise dg.Failure(
                re.sub("([Rr])un the same command", r"\1e-execute this run", said)
            ) from None

    return assets


def _spec(step: Step, study: Study, names: Names) -> dg.AssetSpec:
    return dg.AssetSpec(
        names.key(step.name),
        description=step.description,
        group_name=names.of(step.group),
        deps=parents_of(step, study, names),
        kinds={"duckdb", *step.kinds},
        code_version=metadata.code_version(step),
        metadata=metadata.of_asset(step, names),
        partitions_def=partitions_of(study, step.per_route) if step.per_cell else None,
        automation_condition=_after_new_scores(names) if step.summary else None,
        skippable=True,
    )


def _after_new_scores(names: Names) -> dg.AutomationCondition[Any]:
    """Unlike `eager`, it waits for no missing partition, and an edit alone starts nothing."""
    when, scores = dg.AutomationCondition, dg.AssetSelection.groups(names.of("scores"))
    is_new = when.any_deps_updated().allow(scores).since_last_handled()
    # The report's run brings about every summary that it shows.
    is_on_its_way = when.asset_matches(names.key("report"), when.in_progress())
    is_busy = when.any_deps_in_progress() | when.in_progress() | is_on_its_way
    return (is_new & ~is_busy).with_label("after new scores")
