"""Whole studies at the paper's size and beyond, and the commands on a finished one."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from playwright.sync_api import sync_playwright
from sentence_transformers import SentenceTransformer, models

from bench.common import PIVOTS, ROUNDS, Cost, Row, median_of_three, rtt, served_study, timed
from bench.server import Server, serving
from rtt_assets.study.file import PACKAGED
from rtt_assets_tests.builders.checkpoints import WIDTH, write_bert
from rtt_assets_tests.builders.study import StudyFolder
from rtt_assets_tests.builders.ui import running_ui

PAPER_REPORTS = 2683
MEDGEMMA_WIDTH = 2560


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB"


def _first_run(folder: Path, count: int, server: Server, **settings: Any) -> Cost:
    return median_of_three(
        lambda n: rtt(served_study(folder / str(n), count, [server.url], **settings), "run")
    )


def whole(folder: Path) -> Iterator[Row]:
    with serving() as server:
        for count, pivots, rounds in [(20, PIVOTS[:3], [1]), (600, PIVOTS, ROUNDS)]:
            cost = _first_run(folder / str(count), count, server, pivots=pivots, rounds=rounds)
            yield Row(f"{count} reports × {len(pivots)} pivots × {rounds[-1]} rounds", _shown(cost))


def quickstart(folder: Path) -> Iterator[Row]:
    def first_run(n: int) -> Cost:
        study = StudyFolder(folder / str(n))
        shutil.copy(PACKAGED / "quickstart.toml", study.path)
        rtt(study, "fetch")
        return rtt(study, "run")

    yield Row("The quick start", _shown(median_of_three(first_run)))


def paper(folder: Path) -> Iterator[Row]:
    with serving() as server:
        settings = {"translators": 2, "schedule": "0 2 29 2 *"}
        cost = _first_run(folder, PAPER_REPORTS, server, **settings)
        yield Row("The paper's size: 2,683 reports × 16 routes × 15 rounds", _shown(cost))
        study = served_study(folder / "0", PAPER_REPORTS, [server.url], **settings)
        for command in ("run", "plan"):
            yield Row(
                f"`rtt {command}` on it, with nothing to do", f"{rtt(study, command).seconds:.1f} s"
            )
        seconds, _ = timed(subprocess.check_output, [sys.executable, "-m", "rtt_assets", "--help"])
        yield Row("`rtt --help`", f"{seconds:.2f} s")
        yield Row("Opening its review.html in Chromium", f"{_seconds_to_open(study.output):.1f} s")
        study.edit(pivots=[*study.settings["pivots"], "ja"])
        with running_ui(study) as ui:
            keys = [f"{round_:02}|t{n}/ja" for round_ in study.settings["rounds"] for n in (0, 1)]
            assets = ["translations", "labels", "embeddings", "metrics", "damage"]
            yield Row(
                "A UI backfill of one more pivot", f"{timed(ui.backfill, assets, keys)[0]:.0f} s"
            )
            rtt(study, "run")
            ui.wait_for_runs()
            seconds, tick = timed(ui.tick)
            assert tick["skipReason"]
            yield Row("A scheduled tick that finds nothing to do", f"{seconds:.1f} s")


def _seconds_to_open(output: Path) -> float:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        seconds, _ = timed(page.goto, (output / "review.html").as_uri())
        return seconds + timed(page.locator("article").first.wait_for)[0]


def tenfold(folder: Path) -> Iterator[Row]:
    with serving() as server:
        small, large = (
            rtt(served_study(folder / str(count), count, [server.url], pivots=["de", "zh"]), "run")
            for count in (PAPER_REPORTS, 10 * PAPER_REPORTS)
        )
    ratio = f"{large.seconds / small.seconds:.1f}× the time"
    yield Row("26,830 reports on two routes", _shown(large), f"2,683: {_shown(small)}", ratio)


def wide(folder: Path) -> Iterator[Row]:
    """Vectors as wide as MedGemma's, from a model that costs next to nothing to run."""
    write_bert(folder / "bert")
    encoder = models.Transformer(str(folder / "bert"), max_seq_length=64)
    torch.manual_seed(0)
    modules = [encoder, models.Pooling(WIDTH), models.Dense(WIDTH, MEDGEMMA_WIDTH)]
    SentenceTransformer(modules=modules).save(str(folder / "wide"))
    with serving() as server:
        study = served_study(
            folder, PAPER_REPORTS, [server.url], pivots=PIVOTS[:4], embedder={"model": "wide"}
        )
        cost = rtt(study, "run", "--until", "metrics")
    ((stored, rows),) = study.sql(
        "SELECT count(*), (SELECT count(*) FROM embeddings) FROM stored.vectors"
    )
    sizes = {
        name: (study.output / name).stat().st_size / 1e9
        for name in ("study.duckdb", "cache.sqlite")
    }
    yield Row(
        f"Vectors of {MEDGEMMA_WIDTH:,} numbers, 2,683 reports × 16 cells",
        _shown(cost),
        f"{rows:,} rows: {rows * MEDGEMMA_WIDTH * 4 / 1e9:.2f} GB",
        f"{stored:,} stored; " + ", ".join(f"{name} {size:.2f} GB" for name, size in sizes.items()),
    )
