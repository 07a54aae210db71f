"""What `rtt run` and `rtt translate` show in the terminal."""

import sys
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

import polars as pl
from rich.console import Console

from rtt_assets.api.watching import Listener
from rtt_assets.cli.progress import shown_progress
from rtt_assets.cli.terminal import print_results
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.progress import Watcher
from rtt_assets.report.results import Results
from rtt_assets.store.partitions import Partition


class Terminal(Listener):
    def say(self, line: str) -> None:
        print(line, flush=True)

    def warn(self, line: str) -> None:
        print(f"Warning: {line}", file=sys.stderr)

    def progress(self) -> AbstractContextManager[Watcher]:
        return shown_progress()

    def ran(self, pipeline: Pipeline) -> None:
        study, current = pipeline.study, pipeline.ledger.current
        if Partition("report") in current:
            print()
            with pipeline.store.reading():
                console = Console(markup=False, highlight=False, soft_wrap=True)
                print_results(Results(study, pipeline.store.view), console)
            print(f"\nReport:   {study.output / 'report.html'} (no report text)")
        if Partition("review") in current:
            print(f"Review:   {study.output / 'review.html'} (with report text)")
        print(f"Database: {study.database}")


def print_holds(added: pl.DataFrame, target: Path) -> None:
    flags = Counter(flag for flags in added["flags"].to_list() for flag in flags).most_common()
    why = f" ({', '.join(f'{flag} {count:,}' for flag, count in flags)})" if flags else ""
    print(f"Wrote {len(added):,} rows to {target}, of which {added['hold'].sum():,} are held{why}.")
