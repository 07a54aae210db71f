"""Make the partitions of one asset that are not current, storing each as it is done."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product

from rtt_assets.errors import RttError, StorageError
from rtt_assets.pipeline.content import compute_content_hash
from rtt_assets.pipeline.feeding import tables_for
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.progress import Progress
from rtt_assets.pipeline.step import Result, Step
from rtt_assets.store.partitions import Partition, Record
from rtt_assets.store.writing import Unsound
from rtt_assets.study.grid import Cell


def materialize(
    ledger: Ledger,
    step: Step,
    cells: Sequence[Cell],
    progress: Progress,
    later: Sequence[Step] = (),
) -> Iterator[Cell]:
    """Gives each cell once it is stored. Failures are left in the ledger's `failures`.

    `later` are the steps of this run that read it.
    """
    ledger.identify(step, cells)
    ledger.commit({})
    settled = ledger.current - ledger.provisional()
    errors = {
        cell: _obstacle(ledger, step, cell)
        for cell in cells
        if Partition(step.name, cell) not in settled
    }
    if to_compute := [cell for cell, obstacle in errors.items() if not obstacle]:
        progress.tell(step.name, done := 0, len(to_compute))
        tables_of = tables_for(step, ledger.store, to_compute)
        with closing(step.compute(to_compute, tables_of)) as batches:
            for batch in batches:
                results = {cell: it for cell, it in batch.items() if isinstance(it, Result)}
                try:
                    _commit(ledger, step, results)
                except Unsound as error:
                    batch.update(dict.fromkeys(results, error))
                else:
                    for result, follower in product(results.values(), later):
                        follower.foresee(result.tables)
                progress.tell(step.name, done := done + len(batch), len(to_compute))
                for cell, outcome in batch.items():
                    if isinstance(outcome, StorageError):
                        raise outcome
                    errors[cell] = outcome if isinstance(outcome, RttError) else None
                yield from (cell for cell, it in batch.items() if isinstance(it, Result))
    failures = {
        partition: error
        for cell, error in errors.items()
        # A provisional partition that could not be bettered is still current.
        if error and (partition := Partition(step.name, cell)) not in ledger.current
    }
    ledger.failures.update(failures)


def _obstacle(ledger: Ledger, step: Step, cell: Cell) -> RttError | None:
    if lacking := ledger.lacking(step, cell):
        named = " and ".join(f"{it.asset} is {ledger.state(it)}" for it in lacking)
        return RttError(f"Upstream, {named}. See to that first.")
    revision = ledger.revision(step, cell)
    is_current = Partition(step.name, cell) in ledger.current
    return revision if isinstance(revision, RttError) and not is_current else None


def _commit(ledger: Ledger, step: Step, results: dict[Cell, Result]) -> None:
    made = {}
    for cell, (tables, details) in results.items():
        inputs = ledger.inputs(step, cell)
        content = compute_content_hash(ledger, Partition(step.name, cell), inputs, tables)
        record = Record(inputs, content, len(tables[step.name]), details)
        made[Partition(step.name, cell)] = record, tables
    ledger.commit(made, step.integrity())
