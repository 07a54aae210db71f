"""chrF of each candidate against its baseline, from 0 to 100."""

from functools import lru_cache

import numpy as np
import sacrebleu

from rtt_assets.measures.measure import Column, Score, mean_of

_CHRF = sacrebleu.CHRF()


# Chains settle, so later rounds repeat most pairs of the earlier ones.
@lru_cache(maxsize=1 << 16)
def chrf(baseline: str | None, candidate: str) -> float:
    if baseline is None:
        return np.nan
    return 100.0 if candidate == baseline else _CHRF.sentence_score(candidate, [baseline]).score


CHRF = Score(
    name="chrf",
    title="chrF",
    score=lambda pairs: mean_of("chrf", np.array([chrf(*it) for it in pairs.texts]), pairs),
    columns={"chrf": Column("DOUBLE", "chrF against the original, from 0 to 100.")},
    signature=f"sacrebleu {sacrebleu.__version__} sentence chrF",
    needs_reference=True,
    within=(0, 100),
    digits=1,
)
