"""What a run would do, why, and at most how many requests it would take. Asks no translator."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from rtt_assets.errors import RttError
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.selection import Selection
from rtt_assets.pipeline.step import Absent, Step
from rtt_assets.store.partitions import Partition
from rtt_assets.study.grid import WHOLE, Cell


def describe_plan(ledger: Ledger) -> Iterator[str]:
    due = Selection().due(ledger)
    width = max(map(len, ledger.steps))
    yield f"{'asset':{width}}  current  missing    stale"
    for step in ledger.steps.values():
        cells = due.get(step.name, [])
        stale = sum(Partition(step.name, cell) in ledger.records for cell in cells)
        current = len(ledger.cells(step)) - len(cells)
        yield f"{step.name:{width}}  {current:7}  {len(cells) - stale:7}  {stale:7}"
    yield ""
    for name, cells in due.items():
        yield from reasons(ledger, ledger.steps[name], cells)
    if not due:
        yield "Everything is current."
    yield ""
    for name, step in ledger.steps.items():
        yield from step.cost(due.get(name, []), partial(ledger.made_alike, step))


def describe_failures(
    ledger: Ledger, failures: Mapping[Partition, RttError], warned_of: Sequence[Absent] = ()
) -> Iterator[str]:
    """One line for each distinct cause."""
    said = {it.error.args for it in warned_of}
    by_cause: dict[str, dict[str, list[Cell]]] = {}
    for (asset, cell), error in failures.items():
        cause = "see the warning above." if error.args in said else str(error)
        by_cause.setdefault(cause, {}).setdefault(asset, []).append(cell)
    for cause, assets in by_cause.items():
        names = [_name_partitions(ledger, *it) for it in assets.items()]
        yield f"Could not make {' and '.join(names)}: {cause}"


def _name_partitions(ledger: Ledger, asset: str, cells: Sequence[Cell]) -> str:
    return asset if cells == [WHOLE] else f"{asset} of {_name_cells(cells, ledger.all_cells)}"


def _name_cells(cells: Sequence[Cell], all_cells: Sequence[Cell]) -> str:
    """As briefly as is exact: a whole translator, a whole route, or some rounds of one."""
    names, left = [], set(all_cells) - set(cells)
    for translator in dict.fromkeys(cell.translator for cell in cells):
        if all(cell.translator != translator for cell in left):
            names.append(translator)
            continue
        for route in dict.fromkeys(cell.route for cell in cells if cell.translator == translator):
            rounds = " ".join(str(cell.round) for cell in cells if cell.route == route)
            is_whole = all(cell.route != route for cell in left)
            names.append(route if is_whole else f"{route} round {rounds}")
    return ", ".join(names)


def reasons(ledger: Ledger, step: Step, cells: Sequence[Cell]) -> Iterator[str]:
    by_reason: dict[str, list[Cell]] = {}
    for cell in cells:
        partition = Partition(step.name, cell)
        if partition not in ledger.records:
            reason = "missing"
        elif partition in ledger.current:
            reason = "stale: follows the scores"
        else:
            reason = f"stale: {'; '.join(ledger.why_stale(step, cell))}"
        by_reason.setdefault(reason, []).append(cell)
    for reason, alike in by_reason.items():
        yield f"{_name_partitions(ledger, step.name, alike)}: {reason}"
