"""From pairs of texts to numbers. Tables, limits, pages and wording follow from these lists."""

from rtt_assets.measures import (
    chrf,
    comet,
    faults,
    labels,
    lengths,
    measurements,
    negation,
    retrieval,
    sides,
)
from rtt_assets.measures.measure import Harm, Measure, Rate, Score

SCORES: list[Score] = [
    labels.KAPPA,
    labels.KAPPA_BINARY,
    labels.KAPPA_MACRO,
    retrieval.MRR,
    chrf.CHRF,
    comet.COMET,
    lengths.CHARACTERS,
    lengths.TOKENS,
]
"""The rows of `metrics`."""

RATES: list[Rate] = [
    labels.LOST,
    labels.INVENTED,
    labels.CERTAINTY_CHANGED,
    sides.SIDES_SWAPPED,
    measurements.MEASUREMENT_CHANGED,
    negation.NEGATION_CHANGED,
    faults.FLAGGED,
    faults.UNTRANSLATED,
    faults.HELD,
    faults.FIXED_POINT,
    faults.CYCLE,
]
"""The rows of `damage`."""

MEASURES: list[Measure] = [*SCORES, *RATES]
HARMS = [it for it in RATES if isinstance(it, Harm)]
"""The columns of `report_damage`."""
SCORE_NAMED = {it.name: it for it in SCORES}
