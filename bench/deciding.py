"""`rtt decide` beside the smallest uniform sample that gives the same verdicts."""

import json
import subprocess
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import beta

from bench.common import Row, reports, rtt
from rtt_assets.cohort.selection import lot
from rtt_assets.downstream.rules import label_texts
from rtt_assets.findings import FINDINGS, NO_FINDING
from rtt_assets.stats.kappa import PRESENT
from rtt_assets_tests.builders.server import SAMPLE_ENGLISH, FakeServer
from rtt_assets_tests.builders.study import StudyFolder, served

SIZE, RARE, LIMIT = 40_000, 200, 0.05
LANGUAGES = {"es": "Spanish", "fr": "French", "pt": "Portuguese", "it": "Italian"}
REAL = [at for at, name in enumerate(FINDINGS) if name != NO_FINDING]
PNEUMOTHORAX = FINDINGS.index("Pneumothorax")
SAMPLE = set(SAMPLE_ENGLISH.values())


def decide(folder: Path) -> Iterator[Row]:
    drawn = reports(SIZE + 2000)
    plain = np.flatnonzero(~PRESENT[label_texts(drawn)[:, PNEUMOTHORAX]])[:SIZE]
    texts = [drawn[at] + " Small pneumothorax." * (n < RARE) for n, at in enumerate(plain)]
    texts.sort(key=lambda it: lot(it, 0))
    there = PRESENT[label_texts(texts)]
    rare, common = there[:, PNEUMOTHORAX], there[:, REAL].any(axis=1)
    usual = {"kappa": 0.9, "lost_findings": LIMIT}
    critical = usual | {"critical": ["Pneumothorax"]}
    for name, limits, at_risk, shares in [
        (
            "A critical finding in 0.5%; 2 routes flawless, 2 lose 30%",
            critical,
            rare,
            [0, 0, 0.3, 0.3],
        ),
        ("Common findings only; the same routes", usual, common, [0, 0, 0.3, 0.3]),
        ("Common findings; one route that loses 4%", usual, common, [0.04]),
    ]:
        yield _compared(folder / str(len(name)), name, texts, limits, at_risk, shares)
    study = StudyFolder(folder / "choosing", reports=texts, limits=critical)
    server = FakeServer()
    study.edit(pivots=list(LANGUAGES), translators={"llm": served(server)})
    cost = rtt(study, "decide", "--budget", "0", expected=3)
    server.close()
    yield Row(
        "Reading, labelling and choosing among 40,000",
        f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB",
    )


def _compared(
    folder: Path,
    name: str,
    texts: list[str],
    limits: dict,
    at_risk: np.ndarray,
    shares: list[float],
) -> Row:
    share_of = dict(zip(LANGUAGES.values(), shares, strict=False))
    risked = {text for text, is_at_risk in zip(texts, at_risk, strict=True) if is_at_risk}

    def is_lost(text: str, pivot: str) -> bool:
        draw = zlib.crc32(f"{text}{pivot}".encode()) / 2**32
        return text in risked and text not in SAMPLE and draw < share_of.get(pivot, 0)

    def damage(text: str, pivot: str) -> str:
        if not is_lost(text, pivot):
            return text
        return (
            text.replace("Small pneumothorax", "Small shadow")
            if "critical" in limits
            else "Normal."
        )

    server = FakeServer(damage)
    settings = {"translators": {"llm": served(server)}, "pivots": list(LANGUAGES)[: len(shares)]}
    study = StudyFolder(folder, reports=texts, limits=limits, **settings)
    with study.spawn("decide", "--json", stderr=subprocess.DEVNULL) as process:
        verdicts = [it["verdict"] for it in json.load(process.stdout)["routes"]]
    server.close()
    assert verdicts == ["pass" if it < LIMIT else "fail" for it in shares], verdicts
    ours = len(server.calls) + len(server.checks)
    sizes = [
        _smallest_uniform(np.array([is_lost(it, pivot) for it in texts]), at_risk, share < LIMIT)
        for pivot, share in share_of.items()
    ]
    uniform = 2 * max(sizes) * len(sizes)
    beside = f"{uniform:,}, for {max(sizes):,} reports; {2 * sum(sizes):,} if each route stopped"
    return Row(name, f"{ours:,} requests", beside, f"{uniform / ours:.2g}×")


def _smallest_uniform(lost: np.ndarray, at_risk: np.ndarray, is_good: bool) -> int:
    """The size from which on an exact interval, which allows for one look only, is right."""
    count, n = lost.cumsum(), at_risk.cumsum()
    if is_good:
        is_right = beta.ppf(0.975, count + 1, n - count) <= LIMIT
    else:
        is_right = beta.ppf(0.025, count, n - count + 1) > LIMIT
    return 2 + int(np.flatnonzero(~is_right)[-1])
