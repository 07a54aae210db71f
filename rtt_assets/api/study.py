"""A study file, and all that can be done with it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from rtt_assets.api import checking, reading, running, translating
from rtt_assets.api.watching import Listener
from rtt_assets.errors import StudyError, without_report_text
from rtt_assets.pipeline.advice import advice
from rtt_assets.pipeline.outlook import describe_outlook
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.plan import describe_plan
from rtt_assets.pipeline.selection import Selection
from rtt_assets.study.file import find_study, load_study
from rtt_assets.study.model import Study

# A library that logs may quote a report, and none may phone home.
QUIET_LIBRARIES = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
}
AnyPath = str | os.PathLike[str]


def open_study(path: AnyPath | None = None, listener: Listener | None = None) -> OpenStudy:
    """Without a path: $RTT_STUDY, else ./study.toml."""
    for name, value in QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    found = find_study(Path(path) if path else None)
    load_study(found)
    return OpenStudy(found, listener or Listener())


@dataclass(frozen=True)
class OpenStudy:
    """Each call reads the file again, and holds nothing open once it has returned."""

    path: Path
    listener: Listener = field(repr=False)

    def run(
        self, translators: Sequence[str] = (), pivots: Sequence[str] = (), until: str | None = None
    ) -> None:
        """Compute what is missing or stale. What fails is raised once all else is done."""
        with self._loaded() as study:
            selection = Selection(
                _listed(translators), list(map(study.code_of, _listed(pivots))), until
            )
            running.run(Pipeline(study), selection, self.listener)

    def decide(self, budget: int | None = None) -> checking.Checked:
        """Translate the fewest reports that settle the limits, in at most `budget` requests."""
        with self._loaded(needs_limits=True) as study:
            return running.decide(Pipeline(study), budget, self.listener)

    def plan(self) -> str:
        """What a run would do, why, and at most how many requests it takes."""
        with self._loaded() as study:
            pipeline = Pipeline(study)
            outlook = ["", *describe_outlook(pipeline)] if study.limits else []
            return "\n".join([*describe_plan(pipeline.ledger), *outlook, *advice(study)])

    def fetch(self) -> None:
        """Download and convert all that the study needs, so that it runs without a network."""
        with self._loaded() as study:
            running.fetch(Pipeline(study), self.listener)

    def check(self) -> checking.Checked:
        """Hold the evidence to the study's limits, and make sure of the servers' weights."""
        with self._loaded(needs_limits=True) as study:
            return checking.check(Pipeline(study))

    def table(self, name: str) -> pl.DataFrame:
        """Its current rows."""
        with self._loaded() as study:
            return reading.table(Pipeline(study), name)

    def score(self, report_ids: Iterable[object]) -> reading.Subgroup:
        """`metrics` and `damage` of these reports alone. Retrieval keeps its whole pool."""
        with self._loaded() as study, (pipeline := Pipeline(study)).locked():
            return reading.score(pipeline, _listed(report_ids))

    def translate(
        self,
        texts: Iterable[str | None],
        language: str | None = None,
        translator: str | None = None,
    ) -> pl.DataFrame:
        """A row for each text, with `english`, `flags`, `hold` and `reason`."""
        with self._loaded() as study:
            # A data frame's missing text is None or NaN.
            given = pl.Series(
                [it if isinstance(it, str) else "" for it in _listed(texts)], dtype=pl.String
            )
            unstated = pl.repeat("", len(given), eager=True)
            return translating.translate(
                study, given, unstated, language, translator, self.listener
            )

    def translate_file(
        self,
        source: AnyPath,
        target: AnyPath,
        language: str | None = None,
        translator: str | None = None,
        text_column: str | None = None,
    ) -> pl.DataFrame:
        """Write all of `source` to `target` with the columns of `translate`, and return those."""
        with self._loaded() as study:
            paths = Path(source).expanduser(), Path(target).expanduser()
            return translating.translate_file(
                study, *paths, language, translator, text_column, self.listener
            )

    @contextmanager
    def _loaded(self, needs_limits: bool = False) -> Iterator[Study]:
        """A notebook saves its tracebacks, and a library's may quote a report."""
        try:
            study = load_study(self.path)
            if needs_limits and not study.limits:
                raise StudyError(
                    f"{self.path} sets no limits. Add a table [limits], with kappa = 0.9 for one."
                )
            yield study
        except Exception as error:
            raise without_report_text(error) from None


def _listed[T](values: Iterable[T]) -> list[T]:
    """One text is not a list of its letters."""
    return [values] if isinstance(values, str) else list(values)  # type: ignore[list-item]
