"""Reports in other languages, and a translator that knows their English."""

import polars as pl

from rtt_assets.cohort.table.reader import SAMPLE, SAMPLE_LANGUAGES
from rtt_assets_tests.builders.server import completion

ROWS = pl.read_csv(SAMPLE).rename({"impression": "en"}).to_dicts()
ENGLISH_OF = {row[code]: row["en"] for row in ROWS for code in SAMPLE_LANGUAGES}


def interpreter(change=lambda english: english):
    """For a fake server's `intercept`."""
    return lambda call: completion(change(it)) if (it := ENGLISH_OF.get(call.text)) else None


def rows_in(language, count=None, **more):
    return [
        {"id": f"{language}{at:03}", "text": row[language], "english": row["en"], **more}
        for at, row in enumerate(ROWS[:count])
    ]


def one_way(study, rows, **cohort):
    """Turn a study into one of these rows."""
    pl.DataFrame(rows, infer_schema_length=None).write_csv(study.folder / "reports.csv")
    table = {"kind": "table", "path": "reports.csv", "text_column": "text", "id_column": "id"}
    study.edit(pivots=None, rounds=None, cohort=table | cohort)
    return study
