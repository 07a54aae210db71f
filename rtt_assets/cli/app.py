"""The `rtt` command. Each command imports what it needs, so that `rtt --help` is instant."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtt_assets.errors import RttError, StudyError, without_report_text

if TYPE_CHECKING:
    from rtt_assets.api import OpenStudy
    from rtt_assets.api.checking import Checked

app = typer.Typer(
    help="Measure what machine translation breaks in clinical reports, and in which languages.",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks show local variables, which hold reports.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
StudyArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[STUDY]",
        help="The study file. Default: $RTT_STUDY, else ./study.toml.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="For a pipeline.")]


class Template(StrEnum):
    OWN = "own"
    ONE_WAY = "one-way"
    QUICKSTART = "quickstart"
    OPEN_I = "open-i"
    PAPER = "paper"


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"rtt-assets {version('rtt-assets')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def init(template: Annotated[Template, typer.Argument()] = Template.OWN) -> None:
    """Write a commented study.toml to edit."""
    from rtt_assets.study.file import PACKAGED

    try:
        with Path("study.toml").open("xb") as file:
            file.write((PACKAGED / f"{template}.toml").read_bytes())
    except FileExistsError:
        raise StudyError("study.toml exists. Move it away, or use another folder.") from None
    print("Wrote study.toml. Edit it, then `rtt run`.")


@app.command()
def run(
    study: StudyArgument = None,
    translator: Annotated[
        list[str] | None, typer.Option(help="Only this one; may be repeated.")
    ] = None,
    pivot: Annotated[list[str] | None, typer.Option(help="Only this one; may be repeated.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="ASSET", help="Only this and what it needs.")
    ] = None,
) -> None:
    """Compute what is missing or stale, and print the results. With no study: the quick start."""
    with _stoppable():
        _opened(_find_study_or_quick_start(study)).run(translator or [], pivot or [], until)


@app.command()
def plan(study: StudyArgument = None) -> None:
    """Say what a run would do, why, and at most how many requests it takes. Computes nothing."""
    print(_opened(study).plan())


@app.command()
def fetch(study: StudyArgument = None) -> None:
    """Download all that the study needs, for a node without network. Translates nothing."""
    _opened(study).fetch()


@app.command()
def check(study: StudyArgument = None, as_json: JsonOption = False) -> None:
    """Hold the evidence to the study's limits. Exit status: 0 pass, 1 fail, 3 undecided."""
    _give_verdict(_opened(study).check(), as_json)


@app.command()
def decide(
    study: StudyArgument = None,
    budget: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="At most so many requests for reports.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Translate the fewest reports that settle the limits. Exits as `check` does."""
    with _stoppable(), redirect_stdout(sys.stderr if as_json else sys.stdout):
        checked = _opened(study).decide(budget)
    _give_verdict(checked, as_json)


def _give_verdict(checked: Checked, as_json: bool) -> None:
    from rtt_assets.cli import check

    print(check.as_json(checked) if as_json else check.as_text(checked))
    raise typer.Exit(check.EXIT_STATUS[checked.verdict])


@app.command()
def translate(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A table of reports, or a folder of them.")
    ],
    target: Annotated[
        Path,
        typer.Argument(metavar="OUTPUT", help="Ends in .csv, .tsv, .xlsx, .parquet or .jsonl."),
    ],
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The study that judged the route.")
    ] = None,
    translator: Annotated[str | None, typer.Option(help="Where the study has several.")] = None,
    language: Annotated[str | None, typer.Option(help="Of the rows that name none.")] = None,
    text_column: Annotated[str | None, typer.Option(help="If it is not the study's.")] = None,
) -> None:
    """Translate new reports into English, and hold back those that a person should look at."""
    from rtt_assets.cli.run import print_holds

    with _stoppable():
        added = _opened(study).translate_file(source, target, language, translator, text_column)
    print_holds(added, target)


@app.command()
def ui(
    study: StudyArgument = None, port: Annotated[int, typer.Option(min=1, max=65535)] = 3000
) -> None:
    """Start Dagster's webserver and daemon on 127.0.0.1. With no study: the quick start."""
    from rtt_assets.cli.ui import serve_ui

    serve_ui(_opened(_find_study_or_quick_start(study)).path, port)


def _find_study_or_quick_start(path: Path | None) -> Path:
    from rtt_assets.study.file import QUICK_START, find_study

    study_file = find_study(path, default=QUICK_START)
    if study_file == QUICK_START:
        print("There is no study.toml here, so this is the quick start. `rtt init` writes a study.")
    return study_file


def _opened(study: Path | None) -> OpenStudy:
    from rtt_assets.api import open_study
    from rtt_assets.cli.run import Terminal

    return open_study(study, Terminal())


@contextmanager
def _stoppable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise RttError("Stopped. Finished work is saved; run the same command to go on.") from None


def _skip_final_collection() -> None:
    """Save the second that it takes. Triton would then print a report of leaked objects."""
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # A cluster ends jobs with SIGTERM, which should stop them as cleanly as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # Dagster and torch leave millions of objects, which the default would scan over and over.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(_skip_final_collection)
    # After each product, numpy's threads would spin on cores that the embedder can use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        app()
    except Exception as error:
        explained = without_report_text(error)
        print(f"Error: {explained}", file=sys.stderr)
        sys.exit(explained.exit_status)
