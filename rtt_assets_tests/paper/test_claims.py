"""Claims come out as planted."""

import numpy as np

from rtt_assets.paper.claims import weigh_claims
from rtt_assets.paper.claims.evidence import Evidence
from rtt_assets.stats.bootstrap import Resamples
from rtt_assets_tests.builders.planted import PAPER, make_study, planted_scores, summary


def claims(share, reports=400, seed=0, pivots=PAPER, varying="", **planted):
    """`share(language, round)` of the reports are damaged, by the same draws in every round."""
    study, scores, values = make_study(pivots), {}, {}
    for cell in study.cells:
        language = study.language(cell.pivot_lang)
        rng = np.random.default_rng([seed, pivots.index(cell.pivot_lang)])
        scores[cell] = planted_scores(rng, reports, share(language, cell.round), **planted)
        found = summary(scores[cell]) | {"difficulty": language.difficulty}
        values |= {(cell, metric): value for metric, value in found.items()}
    evidence = Evidence(study, values, scores.get, Resamples(range(reports), 0), set(varying))
    return {(it.claim, it.test): it for it in weigh_claims(evidence)}


def by_difficulty(language, _):
    return 0.15 * language.difficulty


def test_all_three_are_supported_where_they_were_planted():
    found = claims(by_difficulty)

    for key in [
        ("difficulty", "kappa across pivots"),
        ("difficulty", "mrr across pivots"),
        ("plateau", "kappa"),
        ("plateau", "mrr"),
        ("chrf", "kappa across pivots"),
        ("chrf", "auroc"),
    ]:
        assert found[key].verdict == "supported", key
    assert "one language left out, -0.9" in found["difficulty", "kappa across pivots"].sentence
    assert "Polish, Turkish and Vietnamese" in found["difficulty", "script"].sentence
    assert found["comet", "all"][3:5] == ("undecided", "COMET is not computed. Add [comet].")


def test_none_is_supported_where_the_opposite_was_planted():
    found = claims(lambda it, round_: 0.5 - 0.1 * it.difficulty + 0.03 * round_, chrf_knows=False)

    for key in [("difficulty", "kappa across pivots"), ("plateau", "kappa"), ("chrf", "auroc")]:
        assert found[key].verdict == "not supported", key


def test_difficulty_is_seldom_supported_where_nothing_was_planted():
    runs = [claims(lambda *_: 0.3, reports=30, seed=seed) for seed in range(20)]

    assert sum(it["difficulty", "kappa across pivots"].verdict == "supported" for it in runs) <= 1


def test_hard_latin_pivots_show_that_script_and_not_difficulty_is_the_cause():
    def by_script(language, _):
        return 0.4 - 0.1 * language.difficulty if language.script == "Latn" else 0.8

    found = claims(by_script, pivots=[*PAPER, "pl", "tr", "vi"])

    assert ("difficulty", "script") not in found
    assert found["difficulty", "kappa across pivots"].value < 0
    assert found["difficulty", "kappa within Latin script"].value > 0


def test_a_plateau_is_undecided_in_a_small_sample_or_from_a_server_that_varies():
    assert claims(by_difficulty, reports=40)["plateau", "kappa"].verdict == "undecided"

    frozen = claims(by_difficulty, varying="a")["plateau", "kappa"]

    assert frozen.verdict == "undecided"
    assert "reuse = false" in frozen.sentence


def test_copies_leave_a_correlation_undecided():
    found = claims(by_difficulty, copied_share=0.3)["difficulty", "kappa across pivots"]

    assert found.verdict == "undecided"
    assert "copied and not translated" in found.sentence
