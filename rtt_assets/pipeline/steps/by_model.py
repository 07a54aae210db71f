"""What the steps that give texts to a model have in common."""

from collections.abc import Sequence

from rtt_assets.pipeline.reader import Reader
from rtt_assets.pipeline.step import Absent, CellByCell
from rtt_assets.study.grid import Cell


class ByModel(CellByCell):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.behaviours = (*self.behaviours, reader.model.behaviour)

    def revision(self, cell: Cell) -> str:
        return self._reader.revision

    def uses_host(self, cells: Sequence[Cell]) -> bool:
        return not self._reader.model.stays_here

    def check(self, cells: Sequence[Cell]) -> list[Absent]:
        self._reader.check()
        return []
