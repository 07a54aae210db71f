import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.metrics.pairwise import cosine_similarity

from rtt_assets.stats.retrieval import retrieve


def ranks(queries, pool, empty=()):
    return retrieve(
        np.array(queries), np.array(pool), np.isin(np.arange(len(pool)), empty), range(len(pool))
    )


def test_mrr_equals_scikit_learn():
    rng = np.random.default_rng(3)
    pool = rng.normal(size=(700, 12)) * rng.uniform(0.1, 9, (700, 1))
    queries = pool + rng.normal(size=pool.shape) * 2

    # With one relevant item, label ranking average precision is the mean reciprocal rank.
    expected = label_ranking_average_precision_score(np.eye(700), cosine_similarity(queries, pool))

    assert 0.3 < expected < 0.9
    assert ranks(queries, pool).reciprocal_rank.mean() == pytest.approx(expected)


def test_a_constant_vector_takes_the_worst_rank():
    found = ranks(np.ones((4, 3)), np.ones((4, 3)))

    assert found.reciprocal_rank.mean() == 0.25
    assert found.tied.all()


@given(st.permutations(range(4)))
def test_a_duplicate_gives_rank_two_in_any_order(order):
    vectors = np.array([[1, 0.3, 0], [1, 0.3 + 1e-7, 0], [0, 1, 0], [0, 0, 1]])[order]

    found = ranks(vectors, vectors)

    assert found.reciprocal_rank.tolist() == [0.5 if at < 2 else 1 for at in order]
    assert found.tied.sum() == 2


def test_an_empty_query_scores_zero_and_stays_in_n():
    assert ranks(np.eye(4), np.eye(4), empty=[3]).reciprocal_rank.tolist() == [1, 1, 1, 0]
