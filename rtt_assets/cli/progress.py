"""Progress in the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress, TaskID

from rtt_assets.pipeline.progress import Watcher, progress_lines

PLAIN_PROGRESS_EVERY_SECONDS = 30


@contextmanager
def shown_progress() -> Iterator[Watcher]:
    """Bars on a terminal. In a job's log, a line now and then."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield progress_lines(
            lambda line: print(line, file=sys.stderr), PLAIN_PROGRESS_EVERY_SECONDS
        )
        return
    tasks: dict[str, TaskID] = {}
    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True
    ) as bars:

        def show(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(escape(task))
            bars.update(tasks[task], completed=done, total=total)
            if done >= total:
                bars.remove_task(tasks.pop(task))

        yield show
