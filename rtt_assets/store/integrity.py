"""What must hold of the stored tables."""

from typing import NamedTuple

from rtt_assets.measures import SCORES
from rtt_assets.store.layout import TAKEN_BY_ROUTE
from rtt_assets.store.schema import TABLES


class Check(NamedTuple):
    asset: str
    name: str
    about: str
    offenders: str
    """A query for the rows that break it, among the `{rows}` of some `{cells}`."""

    def query(self, rows: str | None = None, cells: str | None = None) -> str:
        """Gives each cell that breaks it, with its `faults`. By default, of the current ones."""
        offenders = self.offenders.format(
            rows=rows or self.asset,
            cells=cells or f"(FROM partitions WHERE asset = '{self.asset}')",
        )
        cell = "translator, pivot_lang, round" if TABLES[self.asset].per_cell else "'', '', 0"
        return f"SELECT {cell}, count(*) AS faults FROM ({offenders}) GROUP BY ALL HAVING faults"


def complete(asset: str, needs_reference: bool = False) -> Check:
    wanted = TAKEN_BY_ROUTE
    if needs_reference:
        wanted += " AND (reference NOT NULL OR language IS DISTINCT FROM pivot_lang)"
    each = "count(DISTINCT finding)" if "finding" in TABLES[asset].columns else "1"
    cell = "translator, pivot_lang, round"
    return Check(
        asset,
        "complete",
        "No report is missing from a cell, doubled in it, or foreign to the cohort.",
        f"""FROM (SELECT {cell}, report_id FROM {{cells}}, cohort WHERE {wanted}) wanted
        FULL JOIN (SELECT {cell}, report_id, count(*) AS n FROM {{rows}} GROUP BY ALL) found
            USING ({cell}, report_id)
        LEFT JOIN (SELECT {cell}, {each} AS each FROM {{rows}} GROUP BY {cell}) USING ({cell})
        WHERE wanted.report_id IS NULL OR n IS NULL OR n != each""",
    )


def finite(asset: str) -> Check:
    # Any NaN or infinity spoils the sum, and a zero vector has no cosine.
    return Check(
        asset,
        "finite",
        "Every vector is finite and not zero.",
        """FROM (SELECT *, list_inner_product(vector::FLOAT[], vector::FLOAT[]) AS norm FROM {rows})
        WHERE NOT isfinite(norm) OR norm = 0""",
    )


def scores_in_range(asset: str) -> Check:
    outside = "".join(
        f" OR (metric = '{it.name}' AND value NOT BETWEEN {low - 1e-9} AND {high + 1e-9})"
        for it in SCORES
        if it.within
        for low, high in [it.within]
    )
    return Check(
        asset,
        "in_range",
        "Every score is within its range, or is null with a reason.",
        f"""FROM {{rows}} WHERE (value IS NULL AND reason IS NULL) OR NOT isfinite(value)
        OR ci_low > ci_high{outside}""",
    )


def correlations_in_range(asset: str) -> Check:
    return Check(
        asset,
        "in_range",
        "Every rho and p is within its range, or is null with a reason.",
        """FROM {rows} WHERE (rho IS NULL AND reason IS NULL)
        OR abs(rho) > 1 + 1e-9 OR p_value NOT BETWEEN 0 AND 1""",
    )
