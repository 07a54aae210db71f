"""What every asset declares, so that one rule serves `run`, `plan`, the UI and the schedule.

A step is given its settings and models when it is made. The parameters of its `make` name the
tables that it reads, and their assets are its upstream.
"""

import inspect
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple

import polars as pl

from rtt_assets.errors import RttError, without_report_text
from rtt_assets.store.integrity import Check
from rtt_assets.store.partitions import Record
from rtt_assets.store.schema import ASSET_OF, TABLES
from rtt_assets.store.views import View
from rtt_assets.study.grid import Cell
from rtt_assets.versions import Behaviour, list_raised_versions

# A commit costs more than a small cell does.
SECONDS_BETWEEN_COMMITS = 3.0


class Result(NamedTuple):
    tables: Mapping[str, pl.DataFrame]
    """Without the cell's columns. The one named as the asset is among them."""
    details: dict[str, Any]
    """Counts and scores to show. Never report text."""


Outcomes = Generator[dict[Cell, Result | RttError]]
"""Each batch is stored in one transaction."""
TablesOf = Callable[[Cell], AbstractContextManager[dict[str, Any]]]
"""The arguments of `make` for a cell."""


class Absent(NamedTuple):
    """Something that only some of a step's cells need. The others go on without it."""

    what: str
    error: RttError

    def __str__(self) -> str:
        return f"{self.what}: {self.error}"


class Step(ABC):
    name: str
    description: str
    group: str
    make: Callable[..., Any]
    """A parameter that is a `View` is read in parts; any other is a frame of the cell's rows."""
    views: tuple[str, ...] = ()
    """More views for `make`, which takes them as keywords."""
    made_from: ClassVar[dict[str, list[str]]] = {}
    """The upstream columns behind a column, where they are not just those of its name."""
    kinds: tuple[str, ...] = ("python",)
    model_is_shared = False
    """Whether `settings` is the same for every cell, and needs no file."""
    version = 1
    """Raised whenever the step's own code would give other rows for the same inputs."""
    behaviours: tuple[Behaviour, ...] = ()
    """The separately versioned code that its rows depend on."""
    summary = False
    """Whether it is made from whichever cells are current, and does not wait for the rest."""

    reads: dict[str, bool]
    """Set by `linked`: each table, and whether it is given as a view."""
    upstream: tuple[str, ...]

    @property
    def per_cell(self) -> bool:
        return TABLES[self.name].per_cell

    @property
    def per_route(self) -> bool:
        return TABLES[self.name].per_route

    def waits_for(self, asset: str) -> bool:
        """Otherwise it is made from whatever of that upstream asset is current."""
        return not (self.summary and TABLES[asset].per_cell)

    @abstractmethod
    def compute(self, cells: Sequence[Cell], tables_of: TablesOf) -> Outcomes: ...

    def foresee(self, tables: Mapping[str, pl.DataFrame]) -> None:  # noqa: B027
        """Told of what an earlier step of its run has just stored, so that it can start early."""

    def integrity(self) -> list[Check]:
        """What must hold of its stored rows."""
        return []

    # What decides whether a partition is current.

    def settings(self, cell: Cell) -> dict[str, Any]:
        """All that the study file says and that affects the rows."""
        return {}

    def method(self, cell: Cell) -> int | str:
        """Return `version`, followed by the raised versions of `behaviours` if there are any."""
        raised = list_raised_versions(self.behaviours)
        return ", ".join([str(self.version), *raised]) if raised else self.version

    def revision(self, cell: Cell) -> str | None:
        """Of the model or data that it reads. Where this fails, it is taken to be unchanged."""
        return None

    def lacks(self, record: Record) -> str | None:
        """What a partition with the right inputs is still short of, such as a file."""
        return None

    def is_provisional(self, cell: Cell, record: Record) -> bool:
        """Whether a current partition could be bettered by making it again."""
        return False

    # Before any work.

    def identify(self, cells: Sequence[Cell]) -> bool:
        """Bring revisions up to date where only asking a model can. True if one was asked."""
        return False

    def warnings(self) -> list[str]:
        """Of what `identify` found changed, or could not reach."""
        return []

    def uses_host(self, cells: Sequence[Cell]) -> bool:
        return False

    def check(self, cells: Sequence[Cell]) -> list[Absent]:
        """Raise now if something that all of these cells need is missing."""
        return []

    def fetch(self, cells: Sequence[Cell]) -> None:
        """Download all that they need. A model's `check` does, since it opens the model."""
        self.check(cells)

    def cost(
        self, cells: Sequence[Cell], alike: Callable[[], Mapping[Cell, Record]]
    ) -> Iterator[str]:
        """Lines for `rtt plan`. `alike` gives what the same model made, whatever from."""
        yield from ()


class CellByCell(Step):
    """Its `make` returns the `Result` of one cell."""

    def compute(self, cells: Sequence[Cell], tables_of: TablesOf) -> Outcomes:
        batch: dict[Cell, Result | RttError] = {}
        since = time.monotonic()
        for cell in cells:
            try:
                with tables_of(cell) as tables:
                    batch[cell] = self.make(**tables)
            except Exception as error:
                batch[cell] = without_report_text(error)
            if cell == cells[-1] or time.monotonic() - since > SECONDS_BETWEEN_COMMITS:
                yield batch
                batch, since = {}, time.monotonic()


def linked(steps: Iterable[Step]) -> dict[str, Step]:
    """Given upstream first. A table whose asset the study does not have is not read."""
    by_name: dict[str, Step] = {}
    for step in steps:
        parameters = inspect.signature(step.make).parameters.items()
        wanted = {name: it.annotation is View for name, it in parameters if name in ASSET_OF}
        step.reads = {
            name: is_view
            for name, is_view in (wanted | dict.fromkeys(step.views, True)).items()
            if ASSET_OF[name] in (None, *by_name)
        }
        step.upstream = tuple(name for name in by_name if name in map(ASSET_OF.get, step.reads))
        by_name[step.name] = step
    return by_name


def with_upstream(
    steps: Mapping[str, Step], names: Iterable[str], only_awaited: bool = False
) -> set[str]:
    """These assets, and all that they come from."""
    found = set(names)
    for step in reversed(list(steps.values())):
        if step.name in found:
            found.update(it for it in step.upstream if not only_awaited or step.waits_for(it))
    return found
