"""One run: make what it was asked for and what that lacks, and tell Dagster as it is stored."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import dagster as dg

from rtt_assets.defs import checks, metadata
from rtt_assets.defs.names import Names
from rtt_assets.defs.partitions import key_of, partitions_of
from rtt_assets.defs.sources import DATA_VERSION, observe_changes, parents_of, provenance
from rtt_assets.errors import RttError, without_report_text
from rtt_assets.pipeline.advice import advice
from rtt_assets.pipeline.materialize import materialize
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.plan import describe_failures
from rtt_assets.pipeline.preflight import preflight
from rtt_assets.pipeline.progress import progress_lines
from rtt_assets.pipeline.selection import Picked, Selection
from rtt_assets.pipeline.step import Step
from rtt_assets.store.partitions import Partition
from rtt_assets.study.grid import WHOLE, Cell

LOG_EVERY_SECONDS = 10


class Making:
    def __init__(self, context: dg.AssetExecutionContext, pipeline: Pipeline, names: Names) -> None:
        self._context, self._pipeline, self._names = context, pipeline, names
        self._ledger, self._instance = pipeline.ledger, context.instance
        self._provenance: dict[str, dict[str, str]] = {}

    def events(self, given: Selection | None) -> Iterator[Any]:
        """A selection that is `given` has had its preflight."""
        pipeline, context = self._pipeline, self._context
        is_whole = context.job_name == self._names.job
        selection = given or (pipeline.kept_current() if is_whole else Picked(asked=self._asked()))
        try:
            if not given:
                preflight(self._ledger, selection, pipeline.host)
            yield from self._begin()
            with pipeline.progress.watched_by(progress_lines(context.log.info, LOG_EVERY_SECONDS)):
                for step in selection.steps(self._ledger):
                    yield from self._make(step, selection)
        except Exception as error:
            pipeline.stopped_by = without_report_text(error)
        try:
            pipeline.retire_pages()
            yield from self._told(checks.standing(pipeline, self._instance, self._names))
        except Exception as error:
            pipeline.stopped_by = pipeline.stopped_by or without_report_text(error)
        if pipeline.stopped_by:
            raise pipeline.stopped_by
        if failures := self._ledger.failures:
            raise RttError("\n".join(describe_failures(self._ledger, failures)))

    def _asked(self) -> dict[str, list[Cell]]:
        context, asked = self._context, {}
        keys = set(context.partition_keys) if context.has_partition_key_range else None
        keys = {context.partition_key} if context.has_partition_key else keys
        for name, step in self._ledger.steps.items():
            if self._names.key(name) in context.selected_asset_keys:
                asked[name] = [
                    cell
                    for cell in self._ledger.cells(step)
                    if cell == WHOLE or keys is None or key_of(cell, step.per_route) in keys
                ]
        return asked

    def _begin(self) -> Iterator[Any]:
        """Other weights show at once, and not only when all has been translated again."""
        self._ledger.commit({})
        self._pipeline.retire_pages()
        doubts = (it for step in self._ledger.steps.values() for it in step.warnings())
        for warning in dict.fromkeys([*advice(self._pipeline.study), *doubts]):
            self._context.log.warning(warning)
        observe_changes(self._instance, self._pipeline, self._names)
        if any(it.news for it in self._pipeline.translators.values()):
            for result in checks.standing(self._pipeline, self._instance, self._names):
                checks.report(self._instance, result)
        if not self._context.selected_asset_keys:
            for step in self._ledger.steps.values():
                yield from self._checked(step)

    def _make(self, step: Step, selection: Selection) -> Iterator[Any]:
        ledger, key = self._ledger, self._names.key(step.name)
        # What follows from a failure is no failure of its own.
        cells = [it for it in selection.cells(ledger, step) if not ledger.lacking(step, it)]
        is_asked = key in self._context.selected_asset_keys
        # An output gives all of a run's partitions one data version, but other ops wait for it.
        is_awaited = len(self._context.job_def.graph.nodes) > 1
        is_output = is_asked and (len(self._asked()[step.name]) == 1 or is_awaited)
        untold = set(cells) if is_asked else self._untold(step, cells)
        told = 0
        later = [it for it in selection.steps(ledger) if step.name in it.upstream]
        for cell in materialize(ledger, step, cells, self._pipeline.progress, later):
            # At once, since the run may be killed.
            self._pipeline.retire_pages()
            if not (is_output and len(cells) == 1):
                untold.discard(cell)
                told += 1
                yield self._materialization(step, cell)
        done = [it for it in cells if Partition(step.name, it) in ledger.current]
        if is_output and done and done == self._asked()[step.name]:
            yield dg.MaterializeResult(
                asset_key=key,
                metadata=metadata.of_partition(self._pipeline, step, done[0], self._names),
                data_version=dg.DataVersion(ledger.records[Partition(step.name, done[0])].content),
            )
            untold, told = set(done[1:]), 1
        yield from (self._materialization(step, cell) for cell in done if cell in untold)
        if told or untold.intersection(done):
            yield from self._checked(step)

    def _untold(self, step: Step, cells: Sequence[Cell]) -> set[Cell]:
        """What a killed run may have stored without telling Dagster."""
        key = self._names.key(step.name)
        if not step.per_cell:
            return set() if self._instance.get_latest_materialization_event(key) else set(cells)
        keys = {key_of(cell, step.per_route): cell for cell in cells}
        partitions = partitions_of(self._pipeline.study, step.per_route)
        status = self._instance.get_status_by_partition(key, list(keys), partitions) or {}
        is_told = dg.AssetPartitionStatus.MATERIALIZED
        return {cell for name, cell in keys.items() if status.get(name) != is_told}

    def _materialization(self, step: Step, cell: Cell) -> dg.AssetMaterialization:
        if step.name not in self._provenance:
            parents = parents_of(step, self._pipeline.study, self._names)
            code = {"dagster/code_version": metadata.code_version(step)}
            self._provenance[step.name] = code | provenance(self._instance, parents)
        return dg.AssetMaterialization(
            self._names.key(step.name),
            partition=None if cell == WHOLE else key_of(cell, step.per_route),
            metadata=metadata.of_partition(self._pipeline, step, cell, self._names),
            tags={DATA_VERSION: self._ledger.records[Partition(step.name, cell)].content}
            | self._provenance[step.name],
        )

    def _checked(self, step: Step) -> Iterator[dg.AssetCheckResult]:
        for result in checks.integrity(self._pipeline, step, self._names):
            if not result.passed:
                self._pipeline.stopped_by = RttError(
                    f"The check `{result.check_name}` of {step.name} failed. {result.description} "
                    f"Run the same command. Unless {self._pipeline.study.database} was edited, "
                    "this is a fault in rtt-assets."
                )
            yield from self._told([result])
        if self._pipeline.stopped_by:
            raise self._pipeline.stopped_by

    def _told(self, results: Iterable[dg.AssetCheckResult]) -> Iterator[dg.AssetCheckResult]:
        for result in results:
            if (result.asset_key, result.check_name) in self._context.selected_asset_check_keys:
                yield result
            else:
                checks.report(self._instance, result)
