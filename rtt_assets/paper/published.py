"""The paper's own tables, made from a study, and its published figures beside ours."""

from pathlib import Path

import polars as pl

from rtt_assets.measures.wording import interval, number, rho_and_p
from rtt_assets.study.model import Study

PAPER_REPORTS = 2683
MEASURES = {"kappa": ["kappa", "kappa_binary", "kappa_macro"], "mrr": ["mrr"]}


def difficulty_groups(study: Study, languages: pl.DataFrame, metrics: pl.DataFrame) -> pl.DataFrame:
    """Plain means over pivots, as in the paper. Null until all of a group's pivots have a value."""
    group = pl.when(pl.col("difficulty") <= 2).then(pl.lit("1-2")).otherwise(pl.lit("3-4"))
    names = pl.DataFrame({"metric": [it for ours in MEASURES.values() for it in ours]})
    wanted = (
        pl.DataFrame(study.cells, orient="row")
        .cast({"round": pl.Int32})
        .join(languages.drop_nulls("difficulty"), on="pivot_lang", maintain_order="right")
        .join(names, how="cross")
    )
    keys = ["translator", "pivot_lang", "round", "metric"]
    return (
        wanted.join(metrics.select(*keys, "value"), keys, "left", maintain_order="left")
        .group_by("translator", "round", group.alias("difficulty"), "metric", maintain_order=True)
        .agg(
            mean=pl.when(~pl.col("value").has_nulls()).then(pl.col("value").mean()),
            pivots=pl.col("pivot_lang").str.join(" "),
        )
        .sort("translator", "round", maintain_order=True)
    )


def beside_the_paper(
    study: Study, metrics: pl.DataFrame, correlations: pl.DataFrame, groups: pl.DataFrame
) -> pl.DataFrame:
    """The paper does not say which kappa it used, so each published one meets all three of ours."""
    published = pl.read_csv(Path(__file__).with_name("published.csv"), infer_schema=False)
    rows = []
    for name, translator in study.translators.items():
        ours = getattr(translator, "model", "")
        for model, languages, measure, figure in published.iter_rows():
            # The paper's study file calls them llama and qwen, whatever the server calls them.
            if model.lower() not in ours.lower() and model.lower()[: len(name)] != name:
                continue
            for metric in MEASURES[measure]:
                key = {"translator": name, "round": 1, "metric": metric}
                if languages == "Chinese":
                    found = metrics.filter(pivot_lang="zh", **key).to_dicts()
                    shown = [f"{number(it['value'])} {interval(it)}" for it in found]
                elif languages == "rho with difficulty":
                    found = correlations.filter(predictor="difficulty", **key).to_dicts()
                    shown = [rho_and_p(it) for it in found]
                else:
                    means = groups.filter(difficulty=languages[-3:], **key)["mean"]
                    shown = [number(mean) for mean in means]
                rows.append((model, ours, languages, metric, figure, (shown or [number(None)])[0]))
    columns = ["paper_model", "our_model", "languages", "metric", "published", "ours"]
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")
