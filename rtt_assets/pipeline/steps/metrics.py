"""The `metrics` asset: each score of a cell against the originals, with intervals."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import polars as pl

from rtt_assets.cohort.report import BASELINE, LANGUAGE
from rtt_assets.measures import SCORES
from rtt_assets.measures.faults import FLAGGED, UNTRANSLATED
from rtt_assets.measures.measure import Score
from rtt_assets.measures.pairs import Pairs
from rtt_assets.pipeline.provenance import METHOD_VERSION, named
from rtt_assets.pipeline.reader import Reader
from rtt_assets.pipeline.samples import Sample, Samples
from rtt_assets.pipeline.step import Result
from rtt_assets.pipeline.steps.by_model import ByModel
from rtt_assets.stats.bootstrap import Estimate
from rtt_assets.store import integrity
from rtt_assets.store.partitions import Record, models_in
from rtt_assets.store.schema import frame
from rtt_assets.study.grid import WHOLE, Cell
from rtt_assets.versions import Behaviour

FAULTS = (FLAGGED, UNTRANSLATED)
"""Counted beside every score."""


class _Scoring(ByModel):
    version = 3
    behaviours = (Behaviour.SCORES, Behaviour.STATISTICS)
    scores: Sequence[Score]
    made_from: ClassVar = {"flagged": ["flags"], "n": ["report_id"]} | {
        column: ["label", "vector", "score", "text"] for column in ("value", "ci_low", "ci_high")
    }
    model_is_shared = True

    def __init__(self, samples: Samples, token_counter: Reader) -> None:
        super().__init__(token_counter)
        self._samples = samples

    def settings(self, cell: Cell) -> dict[str, Any]:
        return {"seed": self._samples.seed, "tokenizer": self._reader.model.settings["model"]}

    def lacks(self, record: Record) -> str | None:
        return "it lacks a score" if record.rows < len(self.scores) else None

    def _tokens(self, reports: pl.DataFrame) -> list[int]:
        if reports.is_empty():
            return []
        return list(self._reader.read(reports["text"].to_list()).values[:, 0])

    def _score(
        self,
        pairs: Pairs,
        models: Mapping[str, Mapping[str, Any]],
        readings: Mapping[str, pl.DataFrame | None],
        faults: Sequence[int],
    ) -> tuple[Result, dict[str, Any]]:
        """`models` and `readings` are by asset. Also gives the columns for `report_scores`."""
        counter = self._reader.model.settings | {"revision": self._reader.revision}
        by = {asset: named(it) for asset, it in {**models, "tokenizer": counter}.items()}
        translated_by, per_report = by.get("translations"), dict[str, Any]()
        rows: list[tuple[Any, ...]] = []
        details: dict[str, Any] = {}
        for score in self.scores:
            found, columns = score.of(pairs)
            found = _noting_cuts(found, readings.get(score.reader or ""))
            scored_by = by.get(score.reader or "", score.signature)
            rows.append(
                (score.name, *found, score.reports_in(pairs), *faults, translated_by, scored_by)
            )
            per_report |= columns
            if found.value is not None:
                details[score.name] = round(found.value, 4)
                if found.ci_low is not None:
                    details[f"{score.name}, 95% interval"] = (
                        f"{found.value:.3f} [{found.ci_low:.3f}, {found.ci_high:.3f}]"
                    )
        names = [it.name for it in FAULTS]
        used = dict.fromkeys([translated_by, *(row[-1] for row in rows)])
        details |= {
            "models": "; ".join(filter(None, used)),
            **dict(zip(names, faults, strict=True)),
        }
        heading = ["metric", *Estimate._fields, "n", *names, "translated_by", "scored_by"]
        return Result({self.name: frame(self.name, heading, rows)}, details), per_report


class SourceMetrics(_Scoring):
    name = "source_metrics"
    group = "answers"
    description = (
        "Lengths and COMET of the originals, which `metrics` shows as round 0. "
        "One row for each metric."
    )
    scores = tuple(it for it in SCORES if it.of_originals)

    def make(
        self,
        partitions: pl.DataFrame,
        cohort: pl.DataFrame,
        source_comet_scores: pl.DataFrame | None = None,
    ) -> Result:
        own = models_in(partitions.filter(pl.col("translator").is_null()))
        models = {asset.removeprefix("source_"): inputs for asset, _, inputs in own}
        tables, details = [], dict[str, Any]()
        for language in cohort.select(LANGUAGE).to_series().unique().sort():
            sample = Sample(
                cohort.filter(LANGUAGE.eq(language), BASELINE.is_not_null()), self._samples.seed
            )
            comet = None if source_comet_scores is None else sample.own(source_comet_scores)
            texts = sample.baselines
            pairs = Pairs(texts, texts, sample.resamples, comet=comet, tokens=self._tokens(texts))
            found, _ = self._score(pairs, models, {"comet_scores": comet}, [0] * len(FAULTS))
            tables.append(found.tables[self.name].with_columns(language=pl.lit(language)))
            details = found.details
        return Result({self.name: pl.concat(tables)}, details if len(tables) == 1 else {})


class Metrics(_Scoring):
    name = "metrics"
    group = "scores"
    description = (
        f"How far a cell has drifted from the originals: {', '.join(it.title for it in SCORES)}, "
        "with 95% intervals. One row for each translator, pivot, round and metric."
    )
    scores = SCORES

    def integrity(self) -> list[integrity.Check]:
        return [integrity.scores_in_range(self.name)]

    def make(
        self,
        partitions: pl.DataFrame,
        cohort: pl.DataFrame,
        translations: pl.DataFrame,
        source_labels: pl.DataFrame,
        labels: pl.DataFrame,
        source_embeddings: pl.DataFrame | None = None,
        embeddings: pl.DataFrame | None = None,
        comet_scores: pl.DataFrame | None = None,
    ) -> Result:
        whole = self._samples.of(cohort, translations["pivot_lang"][0])
        pool = None if source_embeddings is None else whole.own(source_embeddings)
        sample = self._samples.behind(cohort, translations)
        pairs = Pairs(
            sample.baselines,
            translations,
            sample.resamples,
            sample.labels(source_labels),
            labels,
            pool,
            embeddings,
            comet_scores,
            self._tokens(translations),
        )
        # As stored with the upstream partitions, so that the models need not be reachable.
        models = {
            asset: inputs for asset, _, inputs in models_in(partitions) if asset in self.upstream
        }
        readings = {"labels": labels, "embeddings": embeddings, "comet_scores": comet_scores}
        faults = [int(it.holds(pairs).sum()) for it in FAULTS]
        (tables, details), per_report = self._score(pairs, models, readings, faults)
        report_scores = translations.select(
            "report_id",
            **per_report,
            untranslated=UNTRANSLATED.holds(pairs),
            cohort=pl.lit(sample.hash),
            models=pl.lit(json.dumps(models | {self.name: {METHOD_VERSION: self.method(WHOLE)}})),
        )
        return Result({**tables, "report_scores": report_scores}, details)


def _noting_cuts(found: Estimate, read: pl.DataFrame | None) -> Estimate:
    if read is None or not (cut := read.filter("cut")["report_id"].n_unique()):
        return found
    notes = filter(None, [found.note, f"{cut} cut to the length that the model reads"])
    return found._replace(note="; ".join(notes))
