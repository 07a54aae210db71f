"""How the tables lie in study.duckdb.

Rows are in the schema `stored`. Users read views of the same names, which show only the
partitions that are current, so that no query mixes old results with new ones.
"""

from collections.abc import Collection, Iterator, Mapping

from rtt_assets.store.schema import TABLES, Table

FORMAT = 1
KEY_COLUMNS = ("asset", "translator", "pivot_lang", "round")
_SAME_ROUTE = "p.translator = t.translator AND p.pivot_lang = t.pivot_lang"
TAKEN_BY_ROUTE = "coalesce(language, 'en') IN ('en', pivot_lang)"

Place = tuple[str, str]
"""A table's qualified name, and one of its columns."""

_PARTITION_TABLES = f"""
CREATE SCHEMA stored;
CREATE TABLE stored.format AS SELECT {FORMAT} AS version;
CREATE TABLE stored.vectors (vector_key VARCHAR, vector FLOAT[]);
CREATE TABLE stored.partitions (
    asset VARCHAR, translator VARCHAR, pivot_lang VARCHAR, round INTEGER,
    inputs VARCHAR, fingerprint VARCHAR, content VARCHAR, rows BIGINT, details VARCHAR,
    made_at TIMESTAMPTZ, is_current BOOLEAN
)
"""
_CURRENT_AT_LAST_RUN = "(FROM stored.partitions WHERE is_current)"
_PARTITIONS_VIEW = """
    SELECT * EXCLUDE (is_current) REPLACE (
        nullif(translator, '') AS translator,
        nullif(pivot_lang, '') AS pivot_lang,
        nullif(round, 0) AS round
    ) FROM {}
"""
_DETERMINISM_VIEW = """
    SELECT translator, pivot_lang, count(second_answer) AS asked_again,
        count(*) FILTER (second_answer != answer) AS differed
    FROM hops GROUP BY ALL
"""


def additions(present: Collection[Place]) -> list[str]:
    """The statements that give a file what it lacks: all of it, or a new measure's column."""
    statements = [] if present else [_PARTITION_TABLES]
    tables = {table for table, _ in present}
    for name, columns in _stored_tables():
        missing = [f'"{key}" {it}' for key, it in columns.items() if (name, key) not in present]
        if name in tables:
            statements += [f"ALTER TABLE {name} ADD COLUMN {column}" for column in missing]
        else:
            statements.append(f"CREATE TABLE {name} ({', '.join(missing)})")
    views = _build_view_queries(TABLES, _CURRENT_AT_LAST_RUN)
    definitions = [f"CREATE OR REPLACE VIEW {name} AS {query}" for name, query in views.items()]
    return [*statements, *definitions] if statements else []


def build_temporary_views(present: Collection[Place], key_table: str) -> list[str]:
    """Return statements that shadow each view, in one connection, with one of other partitions.

    `key_table` has the asset, translator, pivot and round of each partition to show.
    """
    # A file that no run of this release has written may lack tables or columns.
    tables = {
        name: table._replace(round_0=table.round_0 if has_round_0 else None)
        for name, table in TABLES.items()
        if any(stored_name == f"stored.{name}" for stored_name, _ in present)
        for has_round_0 in [(f"stored.{table.round_0}", "language") in present]
    }
    current = f"(FROM stored.partitions SEMI JOIN {key_table} USING ({', '.join(KEY_COLUMNS)}))"
    views = _build_view_queries(tables, current)
    return [f"CREATE TEMP VIEW {name} AS {query}" for name, query in views.items()]


def _build_view_queries(tables: Mapping[str, Table], current: str) -> dict[str, str]:
    """Return each view's query. `current` selects the rows of `stored.partitions` to show."""
    return {
        "partitions": _PARTITIONS_VIEW.format(current),
        **{name: _view(name, table, current) for name, table in tables.items()},
        "determinism": _DETERMINISM_VIEW,
    }


def _stored_tables() -> Iterator[tuple[str, dict[str, str]]]:
    for name, table in TABLES.items():
        columns = {key: column.type for key, column in table.columns.items()}
        if columns.pop("vector", None):
            columns["vector_key"] = "VARCHAR"
        yield f"stored.{name}", columns
        if table.archive:
            replaced = {"version": "INTEGER", "replaced_at": "TIMESTAMPTZ"}
            yield f"main.{table.archive}", columns | replaced


def _view(name: str, table: Table, current: str) -> str:
    belongs = f"p.asset = '{table.asset}'"
    if table.cumulative:
        belongs += f" AND {_SAME_ROUTE} AND p.round >= t.round AND p.fingerprint = t.fingerprint"
    elif table.per_cell:
        belongs += f" AND {_SAME_ROUTE} AND p.round = t.round"
    view = f"SELECT * FROM stored.{name} t WHERE EXISTS (FROM {current} p WHERE {belongs})"
    if "vector" in table.columns:
        view = f"SELECT * EXCLUDE (vector_key) FROM ({view}) JOIN stored.vectors USING (vector_key)"
    if table.round_0:
        view += f"""
            UNION ALL BY NAME SELECT * EXCLUDE (language), 0 AS round FROM {table.round_0}, (
                SELECT DISTINCT translator, pivot_lang FROM {current} WHERE asset = '{table.asset}'
            ) WHERE {TAKEN_BY_ROUTE}"""
    return view
