"""The tables of study.duckdb, and what each column means."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from rtt_assets.measures import HARMS, RATES, SCORES
from rtt_assets.measures.measure import Column


class Table(NamedTuple):
    asset: str
    """The asset that writes it."""
    columns: dict[str, Column]
    per_cell: bool = False
    """Whether its asset has a partition for each cell, and not just one."""
    per_route: bool = False
    """Whether those are only the cells of round 1."""
    cumulative: bool = False
    """Whether a cell brings the rows of all of its route's rounds so far."""
    archive: str | None = None
    """The table that keeps its replaced rows."""
    round_0: str | None = None
    """The table whose rows its view shows as round 0 of every route."""


def _text(about: str) -> Column:
    return Column("VARCHAR", about)


def _count(about: str) -> Column:
    return Column("INTEGER", about)


def _number(about: str) -> Column:
    return Column("DOUBLE", about)


TRANSLATOR = {"translator": _text("The translator's name in the study file.")}
ROUND = {"round": _count("The number of round trips; 1 in a one-way study.")}
ROUTE = TRANSLATOR | {"pivot_lang": _text("The pivot language's code; one way, the reports'.")}
CELL = ROUTE | ROUND
SENTENCE = {"sentence": _text("The row in plain words.")}
FILES = {"file": _text("A file's path in the output folder.")}
REPORT = {"report_id": _text("The report's id in its source.")}
CUT = {"cut": Column("BOOLEAN", "Whether the text was longer than the model reads.")}
INTERVAL = {
    "ci_low": _number("The lower end of the 95% interval."),
    "ci_high": _number("The upper end of the 95% interval."),
}
REMARKS = {
    "reason": _text("Why the value is null."),
    "note": _text("What else to know when reading the value."),
}
LABELS = (
    REPORT
    | {
        "finding": _text("The observation's name."),
        "label": _text("blank, positive, negative or uncertain."),
    }
    | CUT
)
VECTORS = REPORT | CUT | {"vector": Column("FLOAT[]", "The text's embedding.")}
COMET = REPORT | {"score": _number("COMET, with the original as the reference.")} | CUT
METRICS = (
    {"metric": _text("The measure's name."), "value": _number("Its value over the cohort.")}
    | INTERVAL
    | {
        "n": _count("The number of reports."),
        "flagged": _count("How many of them have a flagged translation."),
        "untranslated": _count("How many of them were copied and not translated."),
        "translated_by": _text("The translation model and its revision."),
        "scored_by": _text("The labeler, embedder, scorer or tokenizer, and its revision."),
    }
    | REMARKS
)

ORIGINAL = REPORT | {
    "text": _text("The original, less the line breaks that only wrap it."),
    "patient_id": _text("The patient, where the source names one."),
    "language": _text("The code of the language that it is written in."),
    "reference": _text("A person's English for it, in a one-way study."),
}
TRIP = REPORT | {
    "pivot_text": _text("The text in the pivot language: one way, the report."),
    "text": _text("The English text after this round."),
    "flags": Column("VARCHAR[]", "The faults of both legs, in this round or before."),
}
HOPS = CELL | {
    "leg": _text("out, from English, or back."),
    "input": _text("The text that was sent."),
    "answer": _text("The answer as it came."),
    "reasoning": _text("Reasoning that came in a field of its own."),
    "finish_reason": _text("Why the translator stopped."),
    "prompt_tokens": _count("As the translator counted them."),
    "completion_tokens": _count("As the translator counted them."),
    "second_answer": _text("For a small sample: the answer when it was asked again."),
    "provisional": Column("BOOLEAN", "Whether a later run will ask again."),
    "key": _text("The request's key in the cache."),
}

TABLES = {
    "cohort": Table(
        "cohort",
        ORIGINAL
        | {"true_labels": _text("Its true labels by finding, as JSON, in a one-way study.")},
    ),
    "cohort_funnel": Table(
        "cohort",
        {
            "step": _count("The order in which the rules apply."),
            "reason": _text("Why reports were dropped."),
            "dropped": _count("How many were."),
            "remaining": _count("How many were left."),
        },
    ),
    "translations": Table(
        "translations",
        CELL
        | TRIP
        | {
            "period": _count("Rounds since the text was the same: 1 is a fixed point."),
        },
        per_cell=True,
    ),
    "hops": Table(
        "translations",
        HOPS | {"fingerprint": _text("That of the translations which it belongs to.")},
        per_cell=True,
        cumulative=True,
    ),
    "source_labels": Table("source_labels", LABELS),
    "labels": Table("labels", CELL | LABELS, per_cell=True),
    "source_embeddings": Table("source_embeddings", VECTORS),
    "embeddings": Table("embeddings", CELL | VECTORS, per_cell=True),
    "source_comet_scores": Table("source_comet_scores", COMET),
    "comet_scores": Table("comet_scores", CELL | COMET, per_cell=True),
    "source_metrics": Table(
        "source_metrics", METRICS | {"language": _text("That of the reports.")}
    ),
    "metrics": Table("metrics", CELL | METRICS, per_cell=True, round_0="source_metrics"),
    "report_scores": Table(
        "metrics",
        CELL
        | REPORT
        | {name: column for it in SCORES for name, column in it.columns.items()}
        | {
            "untranslated": Column("BOOLEAN", "Whether it was copied and not translated."),
            "cohort": _text("A hash of the cohort."),
            "models": _text("The settings and revision of every model behind the row, as JSON."),
        },
        per_cell=True,
        archive="history",
    ),
    "correlations": Table(
        "correlations",
        TRANSLATOR
        | ROUND
        | {
            "predictor": _text("difficulty, chrf or comet."),
            "metric": _text("The score that it is held against."),
            "rho": _number("Spearman's rho over the translator's pivots."),
            "p_value": _number("Two-sided, by permutation; exact up to 8 pivots."),
        }
        | INTERVAL
        | {"n": _count("The number of pivots.")}
        | REMARKS,
    ),
    "damage": Table(
        "damage",
        CELL
        | {
            "measure": _text(f"kappa, {', '.join(it.name for it in RATES)}."),
            "finding": _text("The finding; null for any."),
            "count": _count("In how many reports it happened."),
            "n": _count("In how many it could have."),
            "value": _number("count / n, with an exact interval; or the finding's kappa."),
        }
        | INTERVAL
        | REMARKS,
        per_cell=True,
    ),
    "report_damage": Table(
        "damage",
        CELL | REPORT | {it.name: it.column for it in HARMS},
        per_cell=True,
    ),
    "pool": Table(
        "pool",
        ORIGINAL
        | {
            "labels": _text("Its baseline's labels, or else its true ones, as JSON."),
            "place": _count("Its place in the seeded order."),
        },
    ),
    "evidence": Table(
        "evidence",
        CELL
        | {
            "measure": _text("The name of a measure that can have a limit."),
            "finding": _text("The finding; null for any."),
            "among": _text("Which of the reports that it applies to."),
            "n": _count("How many of those were translated, from the first and with no gap."),
            "harm": _number("In how many it happened. For a score, n x (1 - the score)."),
            "worst": _number("The same, with untranslated reports counted as damaged."),
            "untranslated": _count("How many of the n were not translated."),
            "weight": _number("How much harm one report can hold."),
            "available": _count("How many reports of the pool it applies to."),
            "pool": _count("How many reports the route could draw on."),
            "source": _count("About how many the source has."),
        },
        per_cell=True,
        per_route=True,
    ),
    "evidence_reports": Table(
        "evidence",
        CELL
        | TRIP
        | {
            "is_sample": Column("BOOLEAN", "Whether it is of the sample that was sent one way."),
            "harms": Column("VARCHAR[]", "What happened to it, such as `lost Edema`."),
        },
        per_cell=True,
    ),
    "evidence_hops": Table("evidence", HOPS, per_cell=True),
    "verdicts": Table(
        "verdicts",
        ROUTE
        | {
            "measure": _text("The limit's name, or that of what else stands against a pass."),
            "finding": _text("The critical finding, if it is for one."),
            "bound": _number("The limit."),
            "verdict": _text("pass, fail or undecided; null for damage that only informs."),
            "value": _number("The score or rate at round 1."),
        }
        | INTERVAL
        | {"reports_needed": _count("About how many reports of any kind would decide it.")}
        | SENTENCE,
    ),
    "claims": Table(
        "claims",
        {"claim": _text("difficulty, plateau, comet or chrf.")}
        | TRANSLATOR
        | {
            "test": _text("Which of the claim's tests this is."),
            "verdict": _text("supported, not supported or undecided; null if it only informs."),
            "value": _number("rho, the AUROC or the share caught."),
        }
        | INTERVAL
        | {"p_holm": _number("The p of rho, after Holm's correction.")}
        | SENTENCE,
    ),
    "comparisons": Table(
        "comparisons",
        CELL
        | {
            "other": _text("The translator that it is compared with."),
            "metric": _text("lost, kappa or mrr, with untranslated reports scored as empty."),
            "value": _number("This translator's."),
            "other_value": _number("The other's."),
            "difference": _number("value - other_value. A round's intervals hold together."),
        }
        | INTERVAL
        | {"better": _text("The better translator, where a difference is shown.")},
    ),
    "changes": Table(
        "changes",
        CELL
        | {
            "metric": _text("lost, kappa, mrr or chrf."),
            "before": _number("Before the change."),
            "after": _number("After the change."),
            "difference": _number("after - before."),
        }
        | INTERVAL
        | {"n": _count("The number of reports."), "what_changed": _text("Which model, and how.")},
    ),
    "report": Table("report", FILES),
    "review": Table("review", FILES),
}

ASSET_OF: dict[str, str | None] = {
    **{name: table.asset for name, table in TABLES.items()},
    **{table.archive: table.asset for table in TABLES.values() if table.archive},
    "determinism": TABLES["hops"].asset,
    "partitions": None,
}
"""All that can be read, with the asset that it comes from."""

_POLARS_TYPES: dict[str, pl.DataType] = {
    "VARCHAR": pl.String(),
    "VARCHAR[]": pl.List(pl.String),
    "SMALLINT[]": pl.List(pl.Int16),
    "FLOAT[]": pl.List(pl.Float32),
    "INTEGER": pl.Int32(),
    "DOUBLE": pl.Float64(),
    "BOOLEAN": pl.Boolean(),
}


def frame(table: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> pl.DataFrame:
    """Rows with the table's own types, which no guess could give to a column of nulls."""
    types = {name: _POLARS_TYPES[TABLES[table].columns[name].type] for name in columns}
    return pl.DataFrame(rows, types, orient="row")
