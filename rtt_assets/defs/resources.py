"""What every run is handed: the study as its file is now, under the study's lock."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource
from duckdb import DuckDBPyConnection

from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.selection import Selection
from rtt_assets.store.connection import connect
from rtt_assets.study.file import load_study
from rtt_assets.study.model import Study


class StudyDatabase(DuckDBResource):
    """The stock resource cannot read beside a notebook, and keeps the file open after an error."""

    def get_connection(self, read_only: bool = False) -> AbstractContextManager[DuckDBPyConnection]:  # type: ignore[override]
        return connect(Path(self.database), read_only)


class StudyResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A study file, which is read anew for each use, and its database."""

    path: str
    duckdb: StudyDatabase

    @classmethod
    def of(cls, study: Study) -> StudyResource:
        return cls(path=str(study.file), duckdb=StudyDatabase(database=str(study.database)))

    def look(self) -> Pipeline:
        """For reading."""
        return Pipeline(load_study(Path(self.path)))

    @contextmanager
    def open(self) -> Iterator[tuple[Pipeline, Selection | None]]:
        """For a run. Also gives what to make, where that is not for Dagster to say."""
        with (pipeline := self.look()).locked():
            # The file may have named another `output` since the definitions were loaded.
            moved = self.duckdb.model_copy(update={"database": str(pipeline.study.database)})
            pipeline.store.connect = moved.get_connection
            yield pipeline, None


class HeldStudy:
    """Stands in for `StudyResource` where the caller has the lock, as `rtt run` has."""

    def __init__(self, pipeline: Pipeline, selection: Selection) -> None:
        self._pipeline, self._selection = pipeline, selection

    @contextmanager
    def open(self) -> Iterator[tuple[Pipeline, Selection | None]]:
        self._pipeline.store.connect = StudyResource.of(self._pipeline.study).duckdb.get_connection
        yield self._pipeline, self._selection
