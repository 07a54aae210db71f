"""The `changes` asset: scores before and after the latest change of a model.

An upgrade of rtt-assets also replaces scores. It is no change of a model, so the comparison that
was shown before the upgrade stays.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import polars as pl

from rtt_assets.downstream.labelers import RULES_MODEL_NAME
from rtt_assets.pipeline.provenance import METHOD_VERSION, differences, model_of
from rtt_assets.pipeline.step import Result
from rtt_assets.pipeline.steps.summaries import Summary
from rtt_assets.store.schema import frame
from rtt_assets.store.views import View
from rtt_assets.study.grid import Cell
from rtt_assets.verdicts.comparisons import Change, before_and_after


class ScoreVersion(NamedTuple):
    """One set of per-report scores of a partition, with the inputs of each asset behind them."""

    history_version: int | None
    """The value of `version` in the table `history`, or None for the current scores."""
    inputs_by_asset: dict[str, dict[str, Any]]


class Changes(Summary):
    name = "changes"
    version = 2
    description = (
        "Scores before and after the latest change of a model, on the same cohort. "
        "One row for each cell and metric."
    )

    def make(self, cohort: pl.DataFrame, report_scores: View, history: View) -> Result:
        def read_scores(cell: Cell, scores: ScoreVersion) -> pl.DataFrame:
            if scores.history_version is None:
                return report_scores.read(cell)
            return history.read(cell, version=scores.history_version)

        rows: list[Change] = []
        for cell, versions in _list_score_versions(report_scores, history).items():
            if change := _find_latest_model_change(versions):
                before, after, description = change
                resamples = self._samples.of(cohort, cell.pivot_lang).resamples
                rows += before_and_after(
                    cell,
                    read_scores(cell, before),
                    read_scores(cell, after),
                    description,
                    resamples,
                )
        return Result({self.name: frame(self.name, Change._fields, rows)}, {})


def _list_score_versions(report_scores: View, history: View) -> dict[Cell, list[ScoreVersion]]:
    """Return each current partition's scores of its current cohort, oldest first."""
    key_columns = [*Cell._fields, "cohort"]
    replaced = defaultdict(list)
    for *key, version, models, _ in history.count([*key_columns, "version", "models"]).iter_rows():
        replaced[*key].append(ScoreVersion(version, json.loads(models)))
    return {
        Cell(*key[:-1]): [*replaced[*key], ScoreVersion(None, json.loads(models))]
        for *key, models, _ in report_scores.count([*key_columns, "models"]).iter_rows()
    }


def _find_latest_model_change(
    versions: Sequence[ScoreVersion],
) -> tuple[ScoreVersion, ScoreVersion, str] | None:
    """Return the scores before and after the latest change of a model, and what changed.

    The scores after the change are the last ones before any further upgrade of rtt-assets.
    """
    for index, (before, after) in reversed(list(enumerate(pairwise(versions), start=1))):
        if changes := _list_model_changes(before, after):
            if _is_upgraded(before, after):
                changes.append("rtt-assets was upgraded at the same time")
            later = versions[index:]
            *_, last = takewhile(lambda scores: not _is_upgraded(later[0], scores), later)  # noqa: B023
            return before, last, "; ".join(changes)
    return None


def _list_model_changes(before: ScoreVersion, after: ScoreVersion) -> list[str]:
    changes = []
    for asset, old, new in _pair_inputs(before, after):
        if _is_rule_labeler(old) and _is_rule_labeler(new):
            new = new | {"revision": old["revision"]}
        changes += [f"{asset}: {change}" for change in differences(model_of(old), model_of(new))]
    return sorted(changes)


def _is_upgraded(before: ScoreVersion, after: ScoreVersion) -> bool:
    return any(
        old[METHOD_VERSION] != new[METHOD_VERSION]
        or (_is_rule_labeler(old) and _is_rule_labeler(new) and old["revision"] != new["revision"])
        for _, old, new in _pair_inputs(before, after)
    )


def _pair_inputs(
    before: ScoreVersion, after: ScoreVersion
) -> list[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Return the name, the old inputs and the new inputs of each asset that both versions have."""
    old, new = before.inputs_by_asset, after.inputs_by_asset
    return [(asset, old[asset], new[asset]) for asset in old.keys() & new.keys()]


def _is_rule_labeler(inputs: dict[str, Any]) -> bool:
    """The revision of the rule labeler is a version of rtt-assets, and not of a user's model."""
    return inputs.get("model") == RULES_MODEL_NAME
