"""The rows of `report_scores` as arrays, for paired differences."""

import numpy as np
import polars as pl

from rtt_assets.findings import Label
from rtt_assets.measures import SCORE_NAMED
from rtt_assets.measures.labels import KAPPA, LOST
from rtt_assets.measures.retrieval import MRR
from rtt_assets.stats.bootstrap import Floats
from rtt_assets.stats.kappa import CLASSES

DOWNSTREAM = (KAPPA.name, MRR.name)
"""The scores of the models that read the translations."""


def per_report(scores: pl.DataFrame, metric: str, credit_copies: bool = True) -> Floats:
    """Without `credit_copies`, an untranslated report scores as an empty translation does."""
    void = scores["untranslated"].to_numpy() & (not credit_copies)
    if metric == LOST.name:
        values = scores["lost_one"].cast(pl.Float64).to_numpy()
        return np.where(void & ~np.isnan(values), 1.0, values)
    if metric != KAPPA.name:
        (column,) = SCORE_NAMED[metric].columns
        values = scores[column].cast(pl.Float64).to_numpy()
        return np.where(void & ~np.isnan(values), 0.0, values)
    counts = scores["confusion"].list.to_array(CLASSES**2).to_numpy().astype(np.float64)
    counts = counts.reshape(-1, CLASSES, CLASSES)
    before = counts[void].sum(axis=2)
    counts[void] = 0
    counts[void, :, Label.BLANK] = before
    return counts.reshape(len(counts), -1)
