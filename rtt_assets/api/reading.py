"""Stored results, as far as they are current now."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from rtt_assets.errors import RttError, StudyError
from rtt_assets.pipeline.feeding import tables_for
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.store.partitions import Partition
from rtt_assets.store.schema import ASSET_OF, TABLES, frame
from rtt_assets.verdicts.limits import build_verdict_table


class Subgroup(NamedTuple):
    metrics: pl.DataFrame
    damage: pl.DataFrame


def table(pipeline: Pipeline, name: str) -> pl.DataFrame:
    if name not in ASSET_OF:
        raise StudyError(f"There is no table of that name. Use one of: {', '.join(ASSET_OF)}.")
    ledger = pipeline.ledger
    if not ledger.records:
        raise RttError("The study has not been run. Call `run()` first.")
    if name == "verdicts" and pipeline.study.limits:
        # As in `rtt check`, the stored evidence is held to the limits as they are now.
        reports, drops = pipeline.source.cohort
        evidence = current_rows(ledger, "evidence")
        return build_verdict_table(pipeline.study, evidence, len(reports), drops)
    return current_rows(ledger, name)


def current_rows(ledger: Ledger, name: str) -> pl.DataFrame:
    # A file of an earlier release may lack the table.
    if name in TABLES and all(partition.asset != ASSET_OF[name] for partition in ledger.current):
        return frame(name, list(TABLES[name].columns), [])
    return ledger.store.view(name).read()


def score(pipeline: Pipeline, report_ids: Iterable[object]) -> Subgroup:
    ledger, ids = pipeline.ledger, list(dict.fromkeys(map(str, report_ids)))
    known = {report.report_id for report in pipeline.source.cohort.reports}
    if not ids or not known.issuperset(ids):
        raise StudyError(
            f"{len(set(ids) - known):,} of the {len(ids):,} ids are not in the cohort. Give one or "
            'more from `table("cohort")`; `table("cohort_funnel")` counts those that were left out.'
        )
    tables = [_of_subgroup(ledger, name, ids) for name in Subgroup._fields]
    if not all(tables):
        raise RttError("These reports have no current scores. Call `run()` first.")
    return Subgroup(*map(pl.concat, tables))


def _of_subgroup(ledger: Ledger, asset: str, ids: list[str]) -> list[pl.DataFrame]:
    """The asset's own step, given only these reports of each cell."""
    step, found = ledger.steps[asset], []
    cells = [it for it in ledger.cells(step) if Partition(asset, it) in ledger.current]
    tables_of = tables_for(step, ledger.store, cells)
    for cell in cells:
        with tables_of(cell) as tables:
            for name in tables.keys() & {name for name, it in TABLES.items() if it.per_cell}:
                tables[name] = tables[name].filter(pl.col("report_id").is_in(ids))
            if len(tables["translations"]):
                rows = step.make(**tables).tables[asset]
                found.append(frame(asset, cell._fields, [cell]).join(rows, how="cross"))
    return found
