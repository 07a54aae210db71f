"""A study's results, compactly, in the terminal."""

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table

from rtt_assets.measures.faults import HELD
from rtt_assets.measures.wording import TITLES, interval, number, rho_and_p
from rtt_assets.report.results import Results
from rtt_assets.study.grid import Cell
from rtt_assets.translate.translator import DEVICE


def print_results(results: Results, console: Console) -> None:
    if not results.scores:
        return
    similarity = "comet" if results.study.comet else "chrf"
    one_way = results.study.one_way
    held = {
        Cell(*row[:3]): f"{row[3]} of {row[4]}"
        for row in results.damage.filter(measure=HELD.name)
        .select(*Cell._fields, "count", "n")
        .iter_rows()
    }
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    table.add_column("Route", no_wrap=True)
    for heading in (
        "Round",
        "Kappa [95% CI]",
        "MRR [95% CI]",
        TITLES[similarity],
        "Flagged",
        *(["Held"] if one_way else []),
    ):
        table.add_column(heading, justify="right", no_wrap=True)
    for cell, scores in results.scores.items():
        table.add_row(
            cell.route if cell.round == results.first_round else "",
            str(cell.round),
            *(
                f"{number(scores[it]['value'])} {interval(scores[it], digits=2)}"
                for it in ("kappa", "mrr")
            ),
            number(scores[similarity]["value"], similarity),
            str(scores["kappa"]["flagged"]),
            *([held.get(cell, "")] if one_way else []),
        )
    # Wider than the window is better than a name or a number cut short.
    console.width = max(console.width, 200)
    console.print(table)
    console.print()
    flatters = "" if one_way else ", which flatters its scores"
    for cell, scores in results.scores.items():
        if cell.round == results.first_round and (copied := scores["kappa"]["untranslated"]):
            console.print(f"{cell.route}: {copied:,} untranslated{flatters}")
    primary = results.correlations.filter(
        pl.col("metric").is_in(["kappa", "mrr"]), predictor="difficulty", round=results.first_round
    )
    for row in () if one_way else primary.iter_rows(named=True):
        why = f" ({row['reason']})" if row["reason"] else ""
        console.print(
            f"{row['translator']}: {TITLES[row['metric']]} against FSI difficulty, "
            f"round {row['round']}: {rho_and_p(row)}{why}"
        )
    reports = min(results.table("cohort_funnel")["remaining"])
    models = dict.fromkeys(f"{it['role']}: {it['model']}" for it in results.models)
    models |= {
        f"{name} ran on {it.partition(',')[0]}": None for name, it in results.remarks(DEVICE)
    }
    not_computed = [] if results.study.comet else ["COMET: not computed"]
    console.print("\n" + "; ".join([f"{reports:,} reports", *models, *not_computed]))
    if results.study.cohort.kind == "sample":
        console.print(
            "These reports are invented: this shows the machinery, not the paper's numbers."
        )
