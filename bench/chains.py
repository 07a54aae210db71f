"""Chains through loopback servers: speed, full slots, requests sent and replicas."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import polars as pl

from bench.common import PIVOTS, Row, median_of_three, reports, rtt, served_study, timed
from bench.server import Server, serving, translate
from rtt_assets.study.languages import known_languages
from rtt_assets.study.sections import PAPER_PROMPT

INSPECT_PYTHON = ".venv/inspect/bin/python"
NAMES = [known_languages()[code].name for code in PIVOTS]
TRANSLATE = ("run", "--until", "translations")


def walk(count: int) -> tuple[list[str], set[tuple[str, str]]]:
    """The oracle: the texts after 15 rounds, and the distinct requests on the way."""
    ends, needed = [], set()
    for pivot in NAMES:
        for text in reports(count):
            for source, target in [("English", pivot), (pivot, "English")] * 15:
                needed.add((source + target, text))
                text = translate(text, source, target)
            ends.append(text)
    return sorted(ends), needed


def inspect_seconds(folder: Path, server: Server, count: int) -> float:
    file = folder / f"inspect-{count}.json"
    job = {"texts": reports(count), "pivots": NAMES, "rounds": 15, "concurrency": 64}
    file.write_text(json.dumps(job | {"prompt": PAPER_PROMPT, "url": server.url}))
    environment = os.environ | {"BENCH_API_KEY": "none", "INSPECT_CACHE_DIR": f"{file}.cache"}
    command = [INSPECT_PYTHON, Path(__file__).with_name("inspect_chains.py"), file]
    seconds, _ = timed(lambda: subprocess.run(command, env=environment, check=True))
    assert sorted(json.loads(file.read_text())) == walk(count)[0]
    return seconds


def chains(folder: Path) -> Iterator[Row]:
    with serving() as server:
        few, more = (inspect_seconds(folder, server, count) for count in (10, 60))
        for count, theirs, how in [
            (10, few, ""),
            (500, few + (more - few) * 490 / 50, ", from 10 and 60 reports"),
        ]:
            seconds = []
            for n in range(3):
                server.log()
                study = served_study(folder / f"{count}-{n}", count, [server.url])
                seconds.append(rtt(study, *TRANSLATE).seconds)
            ours = median(seconds)
            ends, needed = walk(count)
            assert (
                sorted(
                    text for (text,) in study.sql("SELECT text FROM translations WHERE round = 15")
                )
                == ends
            )
            yield Row(
                f"Chains, {count} reports × 8 pivots × 15 rounds",
                f"{ours:.1f} s",
                f"Inspect AI: {theirs:.0f} s{how}",
                f"{theirs / ours:.1f}×",
            )
        texts = {text for _, text in needed}
        sent = sum(it.text in texts for it in server.log())
        yield Row(
            "Requests sent, checks included",
            f"{sent:,}",
            f"needed: {len(needed):,}",
            f"+{sent / len(needed) - 1:.1%}",
        )


def slots(folder: Path) -> Iterator[Row]:
    with serving(latency=0.2, capacity=64) as server:
        rtt(served_study(folder, 500, [server.url]), *TRANSLATE)
        yield Row("500 reports at an uneven 200 ms, 64 connections", _shown(_how_full(server)))


def holds(folder: Path) -> Iterator[Row]:
    """After a study of 50 other reports, as a route is judged before it is used."""

    def translate_new(n: int) -> tuple[float, float]:
        study = served_study(folder / str(n), 50, [server.url], pivots=["es"], rounds=[1])
        rtt(study, *TRANSLATE)
        server.log()
        rtt(study, "translate", str(source), str(target), "--language", "es")
        assert pl.read_csv(target)["english"].null_count() < 50
        return _how_full(server)

    source, target = folder / "new.csv", folder / "english.csv"
    # In the server's Spanish.
    pl.DataFrame({"text": [translate(it, "", "") for it in reports(5_050)[50:]]}).write_csv(source)
    with serving(latency=0.2, capacity=64) as server:
        full = median_of_three(translate_new)
    yield Row("`rtt translate`, 5,000 reports at an uneven 200 ms", _shown(full))


def _how_full(server: Server) -> tuple[float, float]:
    """From the first request to the last answer; and from the first report's to the last's."""
    log, shares = server.log(), []
    for counted in (log, [it for it in log if not it.is_check]):
        first, last = min(it.start for it in counted), max(it.end for it in counted)
        busy = sum(max(0, min(last, it.end) - max(first, it.start)) for it in log)
        shares.append(busy / 64 / (last - first))
    return shares[0], shares[1]


def _shown(full: tuple[float, float]) -> str:
    return f"slots {full[0]:.1%} full; {full[1]:.1%} between the first and last checks"


def replicas(folder: Path) -> Iterator[Row]:
    rates = {}
    for count in (1, 2, 4):
        with ExitStack() as stack:
            servers = [stack.enter_context(serving(latency=0.1, capacity=16)) for _ in range(count)]
            size = 100 * count
            rtt(served_study(folder / str(count), size, [it.url for it in servers], 16), *TRANSLATE)
            log = [entry for server in servers for entry in server.log()]
        first = min(log).start
        rates[count] = len(walk(size)[1]) / (max(it.end for it in log) - first)
        share = f"{rates[count] / rates[1] / count:.0%} of linear"
        yield Row(
            f"{count} × 16 slots at 100 ms, {size} reports",
            f"{rates[count]:.0f} needed requests/s",
            "",
            share,
        )
