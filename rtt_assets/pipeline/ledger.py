"""Which partitions are current, and why the others are not."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from rtt_assets.errors import RttError
from rtt_assets.hashing import digest
from rtt_assets.pipeline.provenance import METHOD_VERSION, differences, model_of
from rtt_assets.pipeline.step import Step, with_upstream
from rtt_assets.store.integrity import Check
from rtt_assets.store.partitions import Made, Partition, Record
from rtt_assets.store.tables import Store
from rtt_assets.study.grid import WHOLE, Cell


class Ledger:
    """A partition is current when the inputs stored with it equal those it would get now."""

    def __init__(self, steps: Mapping[str, Step], cells: Sequence[Cell], store: Store) -> None:
        self.steps = steps
        self.all_cells = cells
        self.store = store
        self._revisions: dict[str, dict[str, str | RttError | None]] = {name: {} for name in steps}
        self.records, self._shown = store.records()
        self.current: set[Partition] = set()
        self.failures: dict[Partition, RttError] = {}
        self._refresh()

    def cells(self, step: Step) -> Sequence[Cell]:
        if step.per_route:
            return [cell for cell in self.all_cells if cell.round == 1]
        return self.all_cells if step.per_cell else [WHOLE]

    def pending(self, step: Step) -> list[Cell]:
        return [cell for cell in self.cells(step) if Partition(step.name, cell) not in self.current]

    def provisional(self) -> set[Partition]:
        """Current, but worth making again."""
        return {
            it
            for it in self.current
            if self.steps[it.asset].is_provisional(it.cell, self.records[it])
        }

    def identify(self, step: Step, cells: Sequence[Cell]) -> None:
        if step.identify(cells):
            self.look_up_revisions_again()

    def look_up_revisions_again(self) -> None:
        """For every step, since some share their models."""
        for known in self._revisions.values():
            known.clear()
        self._refresh()

    def commit(self, made: Made, checks: Sequence[Check] = ()) -> None:
        """Store partitions, and leave the database's views showing just what is current."""
        before = dict(self.records)
        self.records.update({partition: record for partition, (record, _) in made.items()})
        self._refresh(partition.cell for partition in made)
        try:
            shown = {it: it in self.current for it in self.current ^ self._shown}
            self.store.commit(made, shown, checks)
        except BaseException:
            self.records = before
            self._refresh()
            raise
        self._shown = set(self.current)
        self.store.override_views(None)

    def withdraw(self, partitions: Collection[Partition]) -> None:
        """They are missing from now on, and all that came from them is stale."""
        self.store.withdraw(partitions)
        self.records = {key: it for key, it in self.records.items() if key not in partitions}
        self._shown.difference_update(partitions)
        self._refresh()
        self.commit({})

    def inputs(self, step: Step, cell: Cell) -> dict[str, Any]:
        revision = self.revision(step, cell)
        if isinstance(revision, RttError):
            # An unreachable model is unverified, and that must not void its results.
            record = self.records.get(Partition(step.name, cell))
            revision = record.inputs["revision"] if record else None
        return {
            **step.settings(cell),
            "revision": revision,
            METHOD_VERSION: step.method(cell),
            "upstream": {name: self._content(name, cell) for name in step.upstream},
        }

    def revision(self, step: Step, cell: Cell) -> str | RttError | None:
        known = self._revisions[step.name]
        if cell.route not in known:
            try:
                known[cell.route] = step.revision(cell)
            except RttError as error:
                known[cell.route] = error
        return known[cell.route]

    def made_alike(self, step: Step) -> dict[Cell, Record]:
        """What today's settings and models made, in any round and from any upstream."""
        of_route = {cell.route: cell for cell in self.cells(step)}
        return {
            cell: record
            for (asset, cell), record in self.records.items()
            if asset == step.name and cell.route in of_route
            if model_of(record.inputs) == model_of(self.inputs(step, of_route[cell.route]))
        }

    def awaited(self, step: Step, cell: Cell) -> list[Partition]:
        """The upstream partitions that must be current first."""
        return [
            it for name in step.upstream if step.waits_for(name) for it in self._feeding(name, cell)
        ]

    def lacking(self, step: Step, cell: Cell) -> list[Partition]:
        return [it for it in self.awaited(step, cell) if it not in self.current]

    @property
    def shows_what_is_current(self) -> bool:
        """Whether the database's views do, which the next commit sees to."""
        return self.current == self._shown

    def state(self, partition: Partition) -> str:
        if partition in self.current:
            return "current"
        return "stale" if partition in self.records else "missing"

    def why_stale(self, step: Step, cell: Cell) -> list[str]:
        record, now = self.records[Partition(step.name, cell)], self.inputs(step, cell)
        if changed := differences(record.inputs, now):
            return changed
        if upstream := self._changed_upstream(record.inputs["upstream"], now["upstream"]):
            return [f"follows {', '.join(upstream)}"]
        return list(filter(None, [step.lacks(record)]))

    def _refresh(self, changed: Iterable[Cell] = (WHOLE,)) -> None:
        """Judge again all that depends on the partitions of these cells."""
        changed = set(changed)
        for step in self.steps.values():
            narrow = step.per_cell and WHOLE not in changed
            for cell in changed if narrow else self.cells(step):
                if self._is_current(step, cell):
                    self.current.add(Partition(step.name, cell))
                else:
                    self.current.discard(Partition(step.name, cell))
        self.store.override_views(None if self.shows_what_is_current else self.current)

    def _is_current(self, step: Step, cell: Cell) -> bool:
        if not (record := self.records.get(Partition(step.name, cell))):
            return False
        now = self.inputs(step, cell)
        return (
            _own(record.inputs) == _own(now)
            and not self._changed_upstream(record.inputs["upstream"], now["upstream"])
            and not step.lacks(record)
        )

    def _changed_upstream(self, before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
        """A hash covers all upstream of it, so a record need not name what it holds that way."""
        covered = with_upstream(self.steps, before).difference(before)
        names = dict.fromkeys([*now, *before])
        return [it for it in names if it not in covered and before.get(it) != now.get(it)]

    def _feeding(self, name: str, cell: Cell) -> Sequence[Partition]:
        cells = self.cells(self.steps[name])
        return [Partition(name, it) for it in ([cell] if WHOLE not in (cell, cells[0]) else cells)]

    def _content(self, name: str, cell: Cell) -> str:
        return digest(
            [
                (partition.cell, partition in self.current and self.records[partition].content)
                for partition in self._feeding(name, cell)
            ]
        )


def _own(inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in inputs.items() if key != "upstream"}
