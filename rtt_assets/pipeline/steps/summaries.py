"""The assets that answer questions from the scores of whichever cells are current."""

from typing import Any, ClassVar

import polars as pl

from rtt_assets.paper import correlations
from rtt_assets.paper.claims import weigh_claims
from rtt_assets.paper.claims.evidence import Claim, Evidence
from rtt_assets.pipeline.samples import Samples
from rtt_assets.pipeline.step import CellByCell, Result
from rtt_assets.stats.bootstrap import Resamples
from rtt_assets.store import integrity
from rtt_assets.store.schema import frame
from rtt_assets.store.views import View
from rtt_assets.study.grid import Cell
from rtt_assets.study.model import Study
from rtt_assets.verdicts.comparisons import (
    Comparison,
    compare_translators,
)
from rtt_assets.verdicts.judgement import overall
from rtt_assets.verdicts.limits import build_verdict_table
from rtt_assets.versions import Behaviour


class Summary(CellByCell):
    """An asset that is computed from the scores of all current partitions."""

    group = "answers"
    behaviours = (Behaviour.STATISTICS,)
    made_from: ClassVar = {
        column: ["value"]
        for column in ("verdict", "sentence", "difference", "better", "before", "after")
    }
    summary = True

    def __init__(self, study: Study, samples: Samples) -> None:
        self._study, self._samples = study, samples


class Correlations(Summary):
    name = "correlations"
    description = (
        "Spearman's rho over a translator's pivots, with a permutation p and an interval. "
        "One row for each translator, round, predictor and metric."
    )
    made_from: ClassVar = {it: ["value"] for it in ("rho", "p_value", "ci_low", "ci_high", "n")}
    kinds = ("scipy",)

    def integrity(self) -> list[integrity.Check]:
        return [integrity.correlations_in_range(self.name)]

    def settings(self, cell: Cell) -> dict[str, Any]:
        study = self._study
        difficulty = {code: study.language(code).difficulty for code in study.pivots}
        return {"seed": study.seed, "difficulty": difficulty}

    def make(self, metrics: pl.DataFrame) -> Result:
        values = correlations.values_in(metrics, self._study)
        rows = list(correlations.correlations(self._study, values))
        return Result({self.name: frame(self.name, correlations.COLUMNS, rows)}, {})


class Verdicts(Summary):
    name = "verdicts"
    description = "The evidence against the study's limits. One row for each route and limit."
    made_from: ClassVar = {it: ["n", "harm", "worst"] for it in ("verdict", "sentence", "value")}

    def settings(self, cell: Cell) -> dict[str, Any]:
        return dict(self._study.limits.model_dump()) if self._study.limits else {}

    def make(self, cohort_funnel: pl.DataFrame, evidence: pl.DataFrame) -> Result:
        drops = dict(cohort_funnel.select("reason", "dropped").iter_rows())
        table = build_verdict_table(self._study, evidence, min(cohort_funnel["remaining"]), drops)
        return Result({self.name: table}, {"verdict": overall(table["verdict"])})


class Claims(Summary):
    name = "claims"
    description = "The paper's three claims, tested. One row for each claim, translator and test."

    def settings(self, cell: Cell) -> dict[str, Any]:
        languages = map(self._study.language, self._study.pivots)
        return {
            "plateau_margin": self._study.plateau_margin,
            "languages": {it.code: [it.difficulty, it.script] for it in languages},
        }

    def make(
        self,
        cohort: pl.DataFrame,
        determinism: pl.DataFrame,
        metrics: pl.DataFrame,
        report_scores: View,
    ) -> Result:
        evidence = Evidence(
            self._study,
            correlations.values_in(metrics, self._study),
            report_scores.read,
            # With no scores, as after `rtt decide` alone, the cohort may be vast.
            self._samples.of(cohort, self._study.pivots[0]).resamples
            if len(metrics)
            else Resamples([], 0),
            varying=set(determinism.filter(pl.col("differed") > 0)["translator"]),
        )
        rows = list(weigh_claims(evidence))
        return Result({self.name: frame(self.name, Claim._fields, rows)}, {})


class Comparisons(Summary):
    name = "comparisons"
    description = (
        "Paired differences between translators, corrected for multiple comparisons. "
        "One row for each pair, pivot, round and metric."
    )

    def make(self, cohort: pl.DataFrame, report_scores: View) -> Result:
        def resamples_of(pivot: str) -> Resamples:
            return self._samples.of(cohort, pivot).resamples

        rows = list(compare_translators(self._study, report_scores.read, resamples_of))
        return Result({self.name: frame(self.name, Comparison._fields, rows)}, {})
