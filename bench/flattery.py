"""How much a round trip flatters: PARROT's reports one way, beside round trips of their English.

    python -m bench.flattery reports.jsonl FOLDER

The file has `id`, `language`, `report` and `english`. The studies stay in the folder.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tomlkit
from scipy.stats import spearmanr

import rtt_assets as rtt
from rtt_assets.api import OpenStudy
from rtt_assets.findings import LABEL_NAMES, NO_FINDING
from rtt_assets.measures.pairs import label_matrices
from rtt_assets.stats.kappa import PRESENT

RESAMPLES = 2_000
MEASURES = {"Kappa": "{:.2f}", "chrF": "{:.0f}", "Lost a finding": "{:.0%}"}
TRANSLATORS: dict[str, dict[str, Any]] = {
    "flan-t5-base": {"kind": "seq2seq", "model": "google/flan-t5-base"},
    "apertium": {
        "kind": "command",
        "command": ["apertium", "-u", "{source}-{target}"],
        "codes": {"en": "eng", "es": "spa"},
        "pivots": ["es"],
    },
}


def ran(path: Path, cohort: dict[str, str], **settings: Any) -> OpenStudy:
    cohort = {"kind": "table", "id_column": "id"} | cohort
    path.write_text(tomlkit.dumps({**settings, "cohort": cohort}))
    study = rtt.open_study(path)
    study.run()
    return study


def resampled(study: OpenStudy, route: dict[str, str], weights: Any) -> Any:
    """A row for each of MEASURES, and a column for each row of weights."""
    scores = study.table("report_scores").filter(**route).sort("report_id")
    ids = scores["report_id"]
    originals = study.table("source_labels").filter(pl.col("report_id").is_in(ids.to_list()))
    findings, before, after = label_matrices(ids, originals, study.table("labels").filter(**route))
    one, other = (
        weights @ np.eye(len(LABEL_NAMES))[it].sum(axis=1) / it.size for it in (before, after)
    )
    chance, agreed = (one * other).sum(axis=1), weights @ (before == after).mean(axis=1) / len(ids)
    had, has = (PRESENT[it[:, np.array(findings) != NO_FINDING]] > 0 for it in (before, after))
    return np.array(
        [
            (agreed - chance) / (1 - chance),
            weights @ scores["chrf"].to_numpy() / len(ids),
            weights @ (had & ~has).any(axis=1) / (weights @ had.any(axis=1)),
        ]
    )


def with_interval(values: Any, form: str) -> str:
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return f"{form} [{form}, {form}]".format(values[0], low, high)


def main(source: Path, folder: Path) -> None:
    reports, rng = pl.read_ndjson(source), np.random.default_rng(0)
    columns = {"language_column": "language", "reference_column": "english"}
    cohort = {"path": str(source.resolve()), "text_column": "report", **columns}
    one_way = ran(folder / "one-way.toml", cohort, translators=TRANSLATORS)
    found = {}
    for (code,), rows in sorted(reports.partition_by("language", as_dict=True).items()):
        rows.write_ndjson(folder / f"{code}.jsonl")
        serving = {name: it for name, it in TRANSLATORS.items() if code in it.get("pivots", [code])}
        cohort = {"path": f"{code}.jsonl", "text_column": "english"}
        settings = {"pivots": [code], "rounds": [1], "translators": serving}
        trip = ran(folder / f"trip-{code}.toml", cohort, **settings)
        # The first row is the sample itself. Both ways get the same resamples.
        draws = rng.multinomial(len(rows), [1 / len(rows)] * len(rows), RESAMPLES)
        weights = np.vstack([np.ones(len(rows)), draws])
        for name in serving:
            route = {"translator": name, "pivot_lang": code}
            found[f"{name}/{code} ({len(rows)})"] = [
                resampled(it, route, weights) for it in (trip, one_way)
            ]
    for at, (title, form) in enumerate(MEASURES.items()):
        print(f"\n| {title} | Round trip | One way | Difference |\n|---|--:|--:|--:|")
        for name, (there_and_back, once) in found.items():
            trips, ways = there_and_back[at], once[at]
            shown = (with_interval(it, form) for it in (trips, ways, trips - ways))
            print(f"| {name} | {' | '.join(shown)} |")
        both = np.array(list(found.values()))[:, :, at].T
        print(f"\nMean difference: {with_interval((both[:, 0] - both[:, 1]).mean(axis=1), form)}")
        ranks = np.array([spearmanr(*it).statistic for it in both])
        print(f"Spearman's rho over the routes: {with_interval(ranks, '{:.2f}')}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
