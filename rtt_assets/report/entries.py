"""The rows of review.html: what became of each report in each cell, and how grave that is."""

from collections.abc import Iterator

import polars as pl

from rtt_assets.cohort.report import BASELINE, Report, true_labels_in
from rtt_assets.cohort.table import read_sample
from rtt_assets.measures import HARMS
from rtt_assets.measures.labels import LOST
from rtt_assets.measures.measure import FindingHarm
from rtt_assets.report.results import Results
from rtt_assets.store.schema import frame
from rtt_assets.study.grid import Cell

COHORT, DRAWN, SAMPLE = range(3)
"""Where a row is from: `rtt decide` draws beyond the cohort, and a route may send the sample."""
FLAG_WEIGHT = 2
# Whatever else befell another report, a lost finding is graver, and a critical one gravest.
LOST_WEIGHT, CRITICAL_WEIGHT = 1_000, 100_000
REPORT = ["is_sample", "report_id"]
_BY_FINDING = [it for it in HARMS if isinstance(it, FindingHarm)]
_OF_TEXTS = [it for it in HARMS if it not in _BY_FINDING]
_NO_ROWS = pl.DataFrame(
    schema={"report": pl.UInt32, "pivot_text": pl.String, "text": pl.String, "marks": pl.String}
    | dict.fromkeys(["cell", "among", "harm", "chrf"], pl.Int32)
)


class Entries:
    def __init__(self, results: Results) -> None:
        self._results, study = results, results.study
        judged = [route.cell(1) for route in study.routes] if study.limits else []
        self.cells = [it for it in study.cells if it in results.scores or it in judged]
        self._cohort = results.view("cohort").read()
        self.critical = [it.lower() for it in study.limits.critical] if study.limits else []

    def reports_worst_first(self) -> pl.DataFrame:
        """With their `original`, and how many `rows` they have. No translation is held for it."""
        ranks = pl.DataFrame(
            schema={
                "is_sample": pl.Boolean,
                "report_id": pl.String,
                "harm": pl.Int32,
                "rows": pl.Int32,
            }
        )
        for _, rows in self._by_cell(["report_id", "flags"]):
            ranks = pl.concat([ranks, rows.select(*REPORT, "harm", rows=1)])
            ranks = ranks.group_by(REPORT).agg(pl.max("harm"), pl.sum("rows"))
        return (
            ranks.join(self._originals(), REPORT)
            .with_columns(pl.col("size").cast(pl.Int64))
            .sort("is_sample", "harm", "report_id", descending=[False, True, False])
        )

    def of(self, reports: pl.DataFrame) -> pl.DataFrame:
        """`marks` is JSON: the row's harms, flags and changed labels."""
        found, true = [_NO_ROWS], true_labels_in(self._cohort)
        source = self._results.view("source_labels").read(columns=true.columns)
        before = pl.concat([source, true])
        for cell, rows in self._by_cell(["report_id", "flags", "pivot_text", "text"]):
            rows = (
                rows.join(reports, REPORT)
                .with_columns(in_cohort=pl.col("among") == COHORT)
                .join(self._readings(cell, before, true), ["in_cohort", "report_id"], "left")
                .with_columns(
                    cell=self.cells.index(cell),
                    marks=pl.struct(
                        *(it.name for it in HARMS), "flags", "labels"
                    ).struct.json_encode(),
                )
            )
            found.append(rows.select(_NO_ROWS.columns).cast(_NO_ROWS.schema))
        return pl.concat(found)

    def _by_cell(self, columns: list[str]) -> Iterator[tuple[Cell, pl.DataFrame]]:
        view = self._results.view
        for cell in self.cells:
            parts = []
            if cell in self._results.scores:
                damage = view("report_damage").read(cell).drop(Cell._fields)
                own = view("translations").read(cell, columns).join(damage, "report_id")
                parts.append(own.with_columns(is_sample=False, among=COHORT))
            if cell.round == 1 and self._results.study.limits:
                drawn = _with_harms(
                    view("evidence_reports").read(cell, [*columns, "is_sample", "harms"])
                )
                parts.append(drawn.join(parts[0], REPORT, "anti") if parts else drawn)
            yield cell, pl.concat(parts, how="diagonal").with_columns(harm=self._harm())

    def _harm(self) -> pl.Expr:
        lost = pl.col(LOST.name).list
        critical = lost.eval(pl.element().str.to_lowercase().is_in(self.critical)).list.any()
        return pl.sum_horizontal(
            CRITICAL_WEIGHT * critical,
            LOST_WEIGHT * (lost.len() > 0),
            *(it.weight * pl.col(it.name).list.len() for it in _BY_FINDING),
            *(it.weight * pl.col(it.name) for it in _OF_TEXTS),
            FLAG_WEIGHT * (pl.col("flags").list.len() > 0),
        ).cast(pl.Int32)

    def _readings(self, cell: Cell, before: pl.DataFrame, true: pl.DataFrame) -> pl.DataFrame:
        """A cohort's report has a chrF, and labels that changed."""
        view, keys = self._results.view, ["report_id", "finding"]
        both = before.join(view("labels").read(cell, [*keys, "label"]), keys, "full", coalesce=True)
        was, now = (pl.col(it).fill_null("blank") for it in ("label", "label_right"))
        there = ["positive", "uncertain"]
        # True labels tell only whether a finding is there, and only of some.
        is_true = pl.col("report_id").is_in(true["report_id"].implode())
        changed = pl.when(is_true).then(pl.col("label").is_in(there) != now.is_in(there))
        labels = (
            both.filter(changed.otherwise(was != now))
            .sort(keys)
            .group_by("report_id")
            .agg(labels=pl.concat_list("finding", was, now))
        )
        scores = view("report_scores").read(cell, ["report_id", "chrf"])
        return scores.join(labels, "report_id", "left").with_columns(
            pl.col("chrf").round(), in_cohort=True
        )

    def _originals(self) -> pl.DataFrame:
        def shown(reports: pl.DataFrame, is_sample: bool = False) -> pl.DataFrame:
            size = pl.col("text").str.len_chars()
            return reports.select("report_id", is_sample=is_sample, original=BASELINE, size=size)

        found = [shown(self._cohort)]
        if self._results.study.limits:
            sample = frame("cohort", Report._fields, read_sample().reports)
            found += [shown(self._results.view("pool").read()), shown(sample, True)]
        return pl.concat(found).unique(REPORT, keep="first")


def _with_harms(evidence: pl.DataFrame) -> pl.DataFrame:
    """In the columns of `report_damage`."""
    harms, harm = pl.col("harms").list, pl.element()
    return evidence.with_columns(
        *(
            harms.eval(
                harm.filter(harm.str.starts_with(f"{it.name} ")).str.strip_prefix(f"{it.name} ")
            ).alias(it.name)
            for it in _BY_FINDING
        ),
        *(harms.contains(it.name).alias(it.name) for it in _OF_TEXTS),
        among=pl.when("is_sample").then(SAMPLE).otherwise(DRAWN),
    ).drop("harms")
