"""The part of a study that a run is asked for, and what of it is due."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rtt_assets.errors import StudyError
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.step import Step, with_upstream
from rtt_assets.store.partitions import Partition
from rtt_assets.study.grid import WHOLE, Cell
from rtt_assets.study.model import Study


@dataclass(frozen=True)
class Selection:
    translators: Sequence[str] = ()
    pivots: Sequence[str] = ()
    until: str | None = None
    verdicts_only: bool = False
    """Their evidence and the pages, and none of the cohort's translations."""

    def check(self, study: Study, assets: Iterable[str]) -> None:
        for option, given, known in [
            ("--translator", self.translators, list(study.translators)),
            ("--pivot", self.pivots, study.pivots),
            ("--until", [self.until] if self.until else [], list(assets)),
        ]:
            if unknown := [name for name in given if name not in known]:
                raise StudyError(
                    f"{option} {unknown[0]} is not in this study. Use one of: {', '.join(known)}."
                )
        if not any(map(self.includes, study.cells)):
            raise StudyError("No chosen translator serves a chosen pivot. See its `pivots`.")

    def includes(self, cell: Cell) -> bool:
        return cell == WHOLE or (
            (not self.translators or cell.translator in self.translators)
            and (not self.pivots or cell.pivot_lang in self.pivots)
        )

    def cells(self, ledger: Ledger, step: Step) -> list[Cell]:
        return list(filter(self.includes, ledger.cells(step)))

    def steps(self, ledger: Ledger) -> list[Step]:
        """`until` and all that it needs, upstream first."""
        ends = ["evidence", "verdicts", "report", "review"] if self.verdicts_only else ledger.steps
        if self.until:
            # A verdict is read beside the cohort's scores. `rtt decide` gives it alone.
            ends = [self.until, *["metrics", "damage"] * (self.until == "verdicts")]
        wanted = with_upstream(ledger.steps, ends, self.verdicts_only)
        return [step for step in ledger.steps.values() if step.name in wanted]

    def provisional(self, ledger: Ledger) -> list[Partition]:
        names = [step.name for step in self.steps(ledger)]
        return [it for it in ledger.provisional() if it.asset in names and self.includes(it.cell)]

    def due(self, ledger: Ledger) -> dict[str, list[Cell]]:
        """What is not current, and the summaries that will not be once that is made."""
        due: dict[str, list[Cell]] = {}
        for step in self.steps(ledger):
            if step.summary and due.keys() & step.upstream:
                due[step.name] = [WHOLE]
            elif cells := [
                it
                for it in self.cells(ledger, step)
                if Partition(step.name, it) not in ledger.current
            ]:
                due[step.name] = cells
        return due


@dataclass(frozen=True)
class Picked(Selection):
    """Some partitions of some assets, and whatever those lack."""

    asked: Mapping[str, Sequence[Cell]] = field(default_factory=dict)
    _needed: dict[str, set[Cell]] = field(default_factory=dict)

    def steps(self, ledger: Ledger) -> list[Step]:
        if not self._needed:
            self._needed.update({name: set(cells) for name, cells in self.asked.items()})
            for step in reversed(list(ledger.steps.values())):
                for cell in self._needed.get(step.name, ()):
                    for asset, needed in _needs(ledger, step, cell):
                        self._needed.setdefault(asset, set()).add(needed)
        return [step for step in ledger.steps.values() if step.name in self._needed]

    def cells(self, ledger: Ledger, step: Step) -> list[Cell]:
        """A translator is asked for nothing, not even a check, while its partitions are current."""
        wanted = self._needed[step.name].intersection(ledger.pending(step))
        wanted.update(self.asked.get(step.name, ()))
        return [cell for cell in ledger.cells(step) if cell in wanted]


def _needs(ledger: Ledger, step: Step, cell: Cell) -> Iterator[Partition]:
    """A summary waits for no cell, but finishes the scores of those that have their readings."""
    yield from ledger.awaited(step, cell)
    for upstream in map(ledger.steps.__getitem__, step.upstream if step.summary else ()):
        for it in ledger.pending(upstream) if upstream.group == "scores" else ():
            is_read = all(own.cell == WHOLE for own in ledger.lacking(upstream, it))
            if is_read and Partition("translations", it) in ledger.current:
                yield Partition(upstream.name, it)
