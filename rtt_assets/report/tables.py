"""The files of tables/. None holds report text."""

import re
from collections.abc import Iterator

import polars as pl

from rtt_assets.downstream.names import renaming
from rtt_assets.measures import HARMS
from rtt_assets.measures.measure import FindingHarm
from rtt_assets.measures.per_report import DOWNSTREAM
from rtt_assets.measures.wording import NO_VALUE, interval, number
from rtt_assets.paper import published
from rtt_assets.report.export import to_csv
from rtt_assets.report.results import Results
from rtt_assets.study.grid import Cell

_IN_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def frames_of(results: Results) -> dict[str, pl.DataFrame]:
    study = results.study
    groups = published.difficulty_groups(study, results.languages, results.metrics)
    frames = {
        "metrics": results.metrics,
        "first_round": results.metrics.filter(round=results.first_round),
        "correlations": results.correlations,
        "difficulty_groups": groups,
        "damage": results.damage,
        **{name: results.table(name) for name in ("claims", "comparisons", "changes")},
        "flags": results.flags,
        "determinism": results.table("determinism"),
        "cohort_funnel": results.table("cohort_funnel").sort("step"),
    }
    if study.limits:
        frames["verdicts"] = results.table("verdicts")
    if study.cohort.kind == "mimic-cxr":
        frames["beside_the_paper"] = published.beside_the_paper(
            study, results.metrics, results.correlations, groups
        )
    return frames


def per_report_csv(results: Results) -> Iterator[bytes]:
    """Cell by cell, since a large study has millions of rows."""
    names = renaming(results.view("damage").count(["finding"]), results.study)
    lists = pl.col([it.name for it in HARMS if isinstance(it, FindingHarm)])
    for at, cell in enumerate(results.scores):
        scores = results.view("report_scores").read(cell).drop("confusion", "cohort", "models")
        rows = (
            scores.join(
                results.view("report_damage").read(cell).drop(Cell._fields),
                "report_id",
                maintain_order="left",
            )
            .join(
                results.view("translations").read(cell, ["report_id", "flags"]),
                "report_id",
                maintain_order="left",
            )
            .with_columns(lists.list.eval(pl.element().replace(names)))
            .with_columns(pl.col(pl.List(pl.String)).list.join("; "))
        )
        content = to_csv(rows)
        yield content.partition(b"\n")[2] if at else content


def table_1(results: Results) -> bytes:
    """The paper's, for every pivot."""
    lines = [r"Model & Language & $\kappa$ [95\% CI] & MRR [95\% CI] \\", r"\hline"]
    for cell, scores in results.scores.items():
        if cell.round == results.first_round:
            names = map(_escaped, (cell.translator, scores["kappa"]["language"]))
            values = (
                f"{number(it['value'], digits=2)} {interval(it, digits=2)}".strip()
                for it in map(scores.__getitem__, DOWNSTREAM)
            )
            lines.append(" & ".join([*names, *values]).replace(NO_VALUE, "--") + r" \\")
    models = "; ".join(dict.fromkeys(f"{it['role']}: {it['model']}" for it in results.models))
    how = "one way" if results.study.one_way else f"after round trip {results.first_round}"
    table = [
        *(r"\begin{table}", r"\centering", r"\begin{tabular}{llcc}", r"\hline"),
        *lines,
        *(r"\hline", r"\end{tabular}"),
        rf"\caption{{Downstream performance {how} ({_escaped(models)}).}}",
        r"\end{table}",
    ]
    return "\n".join([*table, ""]).encode()


def _escaped(text: str) -> str:
    return re.sub(r"[\\~^&%$#_{}]", lambda it: _IN_LATEX.get(it[0], f"\\{it[0]}"), text)
