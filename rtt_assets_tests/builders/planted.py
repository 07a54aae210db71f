"""Per-report scores with a planted truth."""

import numpy as np
import polars as pl

from rtt_assets.stats.kappa import kappa
from rtt_assets.study.model import Study

PAPER = ["es", "fr", "pt", "it", "de", "hi", "th", "zh"]
PREVALENCE = [0.75, 0.12, 0.09, 0.04]


def planted_labels(rng, reports, damaged_share):
    """A damaged report has about a third of its labels drawn anew."""
    before = rng.choice(4, (reports, 14), p=PREVALENCE)
    hit = (rng.random((reports, 1)) < damaged_share) & (rng.random(before.shape) < 0.3)
    after = np.where(hit, rng.choice(4, before.shape, p=PREVALENCE), before)
    return before.astype(np.int8), after.astype(np.int8)


def true_kappa(damaged_share):
    """A label drawn anew agrees only by chance."""
    return 1 - 0.3 * damaged_share


def planted_scores(rng, reports, damaged_share, chrf_knows=True, copied_share=0.0):
    before, after = planted_labels(rng, reports, damaged_share)
    changed = (before != after).sum(axis=1)
    return pl.DataFrame(
        {
            "confusion": np.eye(16, dtype=int)[before * 4 + after].sum(axis=1).tolist(),
            "labels_changed": changed,
            "lost_one": ((before % 2 == 1) & (after % 2 == 0)).any(axis=1),
            "reciprocal_rank": np.where(rng.random(reports) < damaged_share, 0.5, 1.0),
            "chrf": rng.normal(80, 8, reports) - 15 * (changed > 0) * chrf_knows,
            "untranslated": rng.random(reports) < copied_share,
        }
    )


def summary(scores):
    counts = np.array(scores["confusion"].to_list()).sum(axis=0).reshape(4, 4)
    return {
        "kappa": float(kappa(counts)),
        "mrr": scores["reciprocal_rank"].mean(),
        "chrf": scores["chrf"].mean(),
    }


def make_study(pivots=PAPER, rounds=(1, 5, 15), translators="a"):
    section = {"kind": "command", "command": ["unused"]}
    settings = {"cohort": {"kind": "sample"}, "translators": dict.fromkeys(translators, section)}
    return Study.model_validate(settings | {"pivots": pivots, "rounds": rounds, "output": "."})
