"""The mean of a cell's COMET scores."""

import numpy as np

from rtt_assets.measures.measure import Column, Score, Scored, mean_of
from rtt_assets.measures.pairs import Pairs
from rtt_assets.stats.bootstrap import Estimate


def _comet(pairs: Pairs) -> Scored:
    if pairs.comet is None:
        return Scored(Estimate(None, reason="not computed: the study file has no [comet]"), {})
    scores = np.full(len(pairs), np.nan)
    scores[pairs.has_reference] = pairs.comet["score"]
    return mean_of("comet", scores, pairs)


COMET = Score(
    name="comet",
    title="COMET",
    score=_comet,
    columns={"comet": Column("DOUBLE", "COMET; null if the study has none.")},
    reader="comet_scores",
    needs_reference=True,
    of_originals=True,
)
