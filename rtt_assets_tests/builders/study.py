"""A study in a folder, to edit and run as a user would."""

import csv
import subprocess
import sys
from contextlib import nullcontext
from functools import cached_property
from typing import NamedTuple

import dagster as dg
import duckdb
import pytest
import tomlkit

from rtt_assets import cli
from rtt_assets.cohort.table import read_sample
from rtt_assets.defs import instance

SAMPLE = [report.text for report in read_sample().reports]
RESULT_TABLES = [
    "cohort",
    "translations",
    "hops",
    "source_labels",
    "labels",
    "report_scores",
    "metrics",
    "correlations",
]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def served(server, **more):
    return {"kind": "openai", "model": "fake-model", "base_url": server.url, **more}


class StudyFolder:
    """Setting up Dagster's files for each run is a third of its time, so a command in this process
    keeps Dagster's records in memory, unless `dagster_on_disk`."""

    def __init__(
        self,
        folder,
        capfd=None,
        reports=SAMPLE[:8],
        program=None,
        dagster_on_disk=False,
        **settings,
    ):
        self._dagster_on_disk = dagster_on_disk
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._capfd = folder, capfd
        self._program = program or [sys.executable, "-m", "rtt_assets"]
        self.path = folder / "study.toml"
        self.output = folder / "data" / "study"
        self.settings = {
            "pivots": ["es", "de"],
            "rounds": [1, 3],
            "cohort": {
                "kind": "table",
                "path": "reports.csv",
                "text_column": "text",
                "id_column": "id",
            },
        }
        self.write_reports(reports)
        self.edit(**settings)

    @cached_property
    def dagster(self):
        if self._dagster_on_disk:
            return dg.DagsterInstance.from_config(str(self.output / "dagster"))
        return dg.DagsterInstance.ephemeral()

    def write_reports(self, texts):
        with (self.folder / "reports.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [(f"r{number:03}", text) for number, text in enumerate(texts)]
            csv.writer(file).writerows([("id", "text"), *rows])

    def edit(self, **settings):
        """A setting that is None is left out."""
        self.settings.update(settings)
        stated = {key: it for key, it in self.settings.items() if it is not None}
        self.path.write_text(tomlkit.dumps(stated), encoding="utf-8")

    def rtt(self, command, *options):
        """In this process, which spares each call the seconds of importing torch and Dagster."""
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
            patch.setattr(sys, "argv", ["rtt", *self._arguments(command, options)])
            if not self._dagster_on_disk:
                patch.setattr(instance, "open_instance", lambda _: nullcontext(self.dagster))
            cli.main()
        said = self._capfd.readouterr() if self._capfd else ("", "")
        return Outcome(stopped.value.code or 0, *said)

    def run(self, *options):
        outcome = self.rtt("run", *options)
        assert outcome.status == 0, outcome.err
        return outcome

    def translate(self, *options):
        return self.run("--until", "translations", *options)

    def spawn(self, command, *options, **popen):
        return subprocess.Popen(
            [*self._program, *self._arguments(command, options)],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **popen},
        )

    def _arguments(self, command, options):
        return [command, *["--study"] * (command == "translate"), *map(str, [self.path, *options])]

    def sql(self, query):
        with duckdb.connect(self.output / "study.duckdb", read_only=True) as db:
            return db.sql(query).fetchall()

    def tables(self, names=RESULT_TABLES):
        """Less the second answers, since checks draw by the order in which answers came."""
        columns = "COLUMNS(lambda it: it != 'second_answer')"
        return {name: self.sql(f"SELECT {columns} FROM {name} ORDER BY ALL") for name in names}

    def cells(self, table):
        return set(self.sql(f"SELECT translator, pivot_lang, round FROM {table} WHERE round > 0"))
