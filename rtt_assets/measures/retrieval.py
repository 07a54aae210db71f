"""Whether a candidate, as a query, still finds its own baseline among all the others."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rtt_assets.measures.measure import Column, Score, Scored, mean_of
from rtt_assets.measures.pairs import Pairs
from rtt_assets.stats.retrieval import retrieve


def _mrr(pairs: Pairs) -> Scored:
    """The pool may hold more baselines than there are pairs, as it does for a subgroup."""
    has, pool = pairs.has_reference, pairs.baseline_vectors
    assert pool is not None and pairs.candidate_vectors is not None
    own = pool["report_id"].is_in(pairs.baselines["report_id"].implode()).arg_true().to_list()
    is_empty = (pairs.candidates["text"] == "").to_numpy()
    ranks = retrieve(matrix(pairs.candidate_vectors.filter(has)), matrix(pool), is_empty[has], own)
    ties = f"{ranks.tied.sum()} of {has.sum()} tied, and took the worst rank"
    reciprocal_rank = np.full(len(pairs), np.nan)
    reciprocal_rank[has] = ranks.reciprocal_rank
    return mean_of("reciprocal_rank", reciprocal_rank, pairs, ties if ranks.tied.any() else None)


def matrix(embeddings: pl.DataFrame) -> NDArray[np.float32]:
    vectors = embeddings["vector"]
    return vectors.list.to_array(len(vectors[0])).to_numpy()


MRR = Score(
    name="mrr",
    title="MRR",
    limit="mrr",
    score=_mrr,
    columns={"reciprocal_rank": Column("DOUBLE", "1 / the original's rank; 0 for an empty text.")},
    reader="embeddings",
    needs_reference=True,
    within=(0, 1),
)
