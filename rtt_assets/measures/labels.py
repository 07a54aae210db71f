"""What became of the labeler's findings. One is *there* when it is positive or uncertain."""

import numpy as np
import polars as pl

from rtt_assets.measures.measure import Column, FindingHarm, Score, Scored
from rtt_assets.measures.pairs import Pairs
from rtt_assets.stats.bootstrap import Estimate, estimate
from rtt_assets.stats.kappa import ONE_CLASS, PRESENT, UNKNOWN, class_pairs, kappa


def _pooled_kappa(pairs: Pairs) -> Scored:
    before, after = pairs.classes
    changed = ((before != after) & (before != UNKNOWN)).sum(axis=1)
    confusion = pl.Series(class_pairs(before, after).sum(axis=1, dtype=np.int16))
    lost, had, *_ = LOST.tally(pairs)
    lost_one = pl.Series(lost.any(axis=1)).set(pl.Series(~had.any(axis=1)), None)
    columns = {"labels_changed": changed, "confusion": confusion, "lost_one": lost_one}
    return Scored(pairs.kappas["kappa"], columns)


def _other_kappa(name: str, title: str) -> Score:
    return Score(
        name=name,
        title=title,
        score=lambda pairs: Scored(pairs.kappas[name], {}),
        reader="labels",
        within=(-1, 1),
    )


def kappa_by_finding(pairs: Pairs) -> dict[str, Estimate]:
    if not pairs.labels.findings:
        return {}
    each = kappa(pairs.confusions)
    return {name: estimate(each[:, at], ONE_CLASS) for at, name in enumerate(pairs.labels.findings)}


KAPPA = Score(
    name="kappa",
    title="Kappa",
    limit="kappa",
    score=_pooled_kappa,
    columns={
        "labels_changed": Column("INTEGER", "How many findings have another label than at first."),
        "confusion": Column("SMALLINT[]", "Findings by 4 x label before + label after."),
        "lost_one": Column("BOOLEAN", "Whether it lost a finding; null if it had none."),
    },
    reader="labels",
    within=(-1, 1),
)
KAPPA_BINARY = _other_kappa("kappa_binary", "Binary kappa")
KAPPA_MACRO = _other_kappa("kappa_macro", "Macro kappa")

LOST = FindingHarm(
    name="lost",
    title="Lost a finding",
    limit="lost_findings",
    said="reports with a finding lost one",
    about="Findings that were there, and are not.",
    weight=3,
    applies_to=lambda before: PRESENT[before],
    happened=lambda _, after: ~PRESENT[after],
)
INVENTED = FindingHarm(
    name="invented",
    title="Gained a finding",
    limit="invented_findings",
    said="reports gained a finding that they did not have",
    about="Findings that were not there, and are.",
    weight=3,
    applies_to=lambda before: ~PRESENT[before],
    happened=lambda _, after: PRESENT[after],
)
CERTAINTY_CHANGED = FindingHarm(
    name="certainty_changed",
    title="Certainty changed",
    said="reports with a finding changed its certainty",
    about="Findings between positive and uncertain.",
    weight=1,
    needs_reference=True,
    applies_to=lambda before: PRESENT[before],
    happened=lambda before, after: PRESENT[after] & (before != after),
)
