"""The bootstrap beside a scikit-learn loop, and the rule labeler."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from bench.common import Row, open_i, timed
from rtt_assets.downstream.rules import label_texts
from rtt_assets.stats.bootstrap import RESAMPLES, Resamples, estimate
from rtt_assets.stats.kappa import PRESENT, confusions, kappa, kappas
from rtt_assets_tests.builders.planted import planted_labels

LOOPED = 100


def bootstrap(_: Path) -> Iterator[Row]:
    for count in (200, 2683):
        yield _bootstrap(count)


def _bootstrap(count: int) -> Row:
    rng = np.random.default_rng(0)
    (before, after), ranks = planted_labels(rng, count, 0.3), 1 / rng.geometric(0.8, count)
    drawing, resamples = timed(Resamples, range(count), 0)
    drawn = [np.repeat(np.arange(count), row) for row in resamples.weights[1 : 1 + LOOPED]]

    def scores(rows: np.ndarray) -> tuple[float, ...]:
        old, new = before[rows], after[rows]
        binary = cohen_kappa_score(PRESENT[old].ravel(), PRESENT[new].ravel())
        macro = np.nanmean([cohen_kappa_score(*it) for it in zip(old.T, new.T, strict=True)])
        return cohen_kappa_score(old.ravel(), new.ravel()), ranks[rows].mean(), binary, macro

    def loop() -> list[tuple[float, ...]]:
        return [scores(rows)[:2] for rows in drawn]

    def product() -> tuple[np.ndarray, np.ndarray]:
        counts, means = confusions(before, after, resamples), resamples.means(ranks)
        kappas(counts), estimate(means)
        return counts, means

    (theirs, expected), (ours, (counts, means)) = (
        timed(loop),
        min((timed(product) for _ in range(3)), key=lambda it: it[0]),
    )
    assert np.allclose(np.c_[kappa(counts.sum(axis=1)), means][1 : 1 + LOOPED], expected)
    # The resamples are drawn once for the 64 cells of a study.
    theirs, ours = theirs * RESAMPLES / LOOPED, ours + drawing / 64
    return Row(
        f"Bootstrap of three kappas and MRR, one cell of {count:,} reports",
        f"{ours * 1000:.0f} ms",
        f"scikit-learn: {theirs:.1f} s, from {LOOPED} resamples",
        f"{theirs / ours:.0f}×",
    )


def rules(_: Path) -> Iterator[Row]:
    label_texts(["Ready."])
    seconds, _ = timed(label_texts, texts := open_i("both"))
    yield Row("The rule labeler, findings and impression", f"{len(texts) / seconds:,.0f} reports/s")
