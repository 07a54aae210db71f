"""The stored tables that the pages are made from, in the study's order."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from rtt_assets.downstream.names import with_public_names
from rtt_assets.store.partitions import models_in
from rtt_assets.store.views import View
from rtt_assets.study.disclosure import shown
from rtt_assets.study.grid import Cell
from rtt_assets.study.model import Study

ROLES = {
    "translations": "translator {}",
    "labels": "labeler",
    "evidence": "translator {}",
    "pool": "labeler",
    "embeddings": "embedder",
    "comet_scores": "COMET",
}


@dataclass
class Results:
    study: Study
    view: Callable[[str], View]

    def table(self, name: str) -> pl.DataFrame:
        return self._in_order(self.view(name).read())

    def _in_order(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The study's, with each pivot's name and difficulty beside its code."""
        if "pivot_lang" in rows:
            rows = rows.join(self.languages, on="pivot_lang", maintain_order="left")
        order = {
            "translator": pl.col("translator").cast(pl.Enum(list(self.study.translators))),
            "pivot_lang": pl.col("pivot_lang").cast(pl.Enum(self.languages["pivot_lang"])),
            "round": pl.col("round"),
        }
        keys = [key for column, key in order.items() if column in rows]
        return rows.sort(keys, maintain_order=True) if keys else rows

    @cached_property
    def languages(self) -> pl.DataFrame:
        """Easiest first."""
        rows = [
            (it.code, it.name, it.difficulty) for it in map(self.study.language, self.study.pivots)
        ]
        columns = {"pivot_lang": pl.String, "language": pl.String, "difficulty": pl.Int32}
        return pl.DataFrame(rows, columns, orient="row").sort(
            "difficulty", nulls_last=True, maintain_order=True
        )

    @cached_property
    def metrics(self) -> pl.DataFrame:
        return self.table("metrics")

    @cached_property
    def damage(self) -> pl.DataFrame:
        return with_public_names(self.table("damage"), self.study)

    @cached_property
    def correlations(self) -> pl.DataFrame:
        return self.table("correlations")

    @property
    def first_round(self) -> int:
        return self.study.rounds[0]

    @cached_property
    def scores(self) -> dict[Cell, dict[str, dict[str, Any]]]:
        """Each current cell's row of `metrics`, by metric."""
        by_cell: dict[Cell, dict[str, dict[str, Any]]] = {}
        for row in self.metrics.filter(pl.col("round") > 0).iter_rows(named=True):
            cell = Cell(row["translator"], row["pivot_lang"], row["round"])
            by_cell.setdefault(cell, {})[row["metric"]] = row
        return by_cell

    @property
    def by_round(self) -> bool:
        return bool(self.scores) and len(self.study.rounds) > 1

    @cached_property
    def predictors(self) -> list[str]:
        """Those with which a correlation is defined, as none is over two languages."""
        rows = self.correlations.filter(round=self.first_round).drop_nulls("rho")
        return rows["predictor"].unique(maintain_order=True).to_list()

    @property
    def not_current(self) -> list[Cell]:
        return [cell for cell in self.study.cells if cell not in self.scores]

    @cached_property
    def flags(self) -> pl.DataFrame:
        """How many of a cell's reports have each flag."""
        sets = self.view("translations").count([*Cell._fields, "flags"])
        each = sets.filter(pl.col("flags").list.len() > 0).explode("flags")
        counts = each.group_by(*Cell._fields, flag="flags").agg(reports=pl.sum("rows"))
        return self._in_order(counts.sort("flag"))

    def remarks(self, key: str) -> list[tuple[str, str]]:
        """What the translators said of themselves under one of `Translator.remarks`' keys."""
        rows = self.view("partitions").read(columns=["translator", "details"]).iter_rows()
        return sorted({(name, said) for name, it in rows if (said := json.loads(it).get(key))})

    @cached_property
    def models(self) -> list[dict[str, Any]]:
        """Each distinct model behind the current partitions, with all of its settings."""
        found = []
        partitions = self.view("partitions").read().filter(pl.col("asset").is_in(list(ROLES)))
        for asset, translator, settings in models_in(partitions):
            for key in ("method version", "language", "flores", "the set of reports"):
                settings.pop(key, None)
            settings = shown(settings)
            model = {
                "role": ROLES[asset].format(translator),
                "model": settings.pop("model"),
                "revision": settings.pop("revision", None),
                "settings": settings,
            }
            if model not in found:
                found.append(model)
        return found
