"""What the UI shows of an asset and of each partition. Never report text."""

import base64
from typing import Any

import dagster as dg

from rtt_assets.defs.names import Names
from rtt_assets.hashing import digest
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.step import Step
from rtt_assets.store.partitions import Partition
from rtt_assets.store.schema import TABLES
from rtt_assets.study.disclosure import model_name
from rtt_assets.study.grid import WHOLE, Cell

FIGURES_SHOWN = ("difficulty.png", "rounds.png")


def code_version(step: Step) -> str:
    """A new one shows all of an asset as stale, so it holds only settings that all cells share."""
    if not step.model_is_shared:
        return str(step.version)
    return f"{step.version}-{digest(step.settings(WHOLE))[:8]}"


def of_asset(step: Step, names: Names) -> dict[str, Any]:
    columns = TABLES[step.name].columns
    lineage = {
        column: [
            dg.TableColumnDep(names.key(asset), source)
            for asset in step.upstream
            for source in step.made_from.get(column, [column])
            if source in TABLES[asset].columns
        ]
        for column in columns
    }
    return {
        "dagster/table_name": step.name,
        "dagster/column_schema": dg.TableSchema(
            [dg.TableColumn(name, it.type, it.about) for name, it in columns.items()]
        ),
        "dagster/column_lineage": dg.TableColumnLineage({k: it for k, it in lineage.items() if it}),
    }


def of_partition(pipeline: Pipeline, step: Step, cell: Cell, names: Names) -> dict[str, Any]:
    record = pipeline.ledger.records[Partition(step.name, cell)]
    rows = "dagster/partition_row_count" if step.per_cell else "dagster/row_count"
    shown: dict[str, Any] = {rows: record.rows, **record.details}
    shown.pop("files", None)
    if "model" in record.inputs:
        shown |= {"model": model_name(record.inputs), "revision": record.inputs["revision"]}
    if not step.per_cell:
        # The UI reads column lineage from a materialization.
        shown["dagster/column_lineage"] = of_asset(step, names)["dagster/column_lineage"]
    for name in record.details.get("files", ()):
        file = pipeline.study.output / name
        if file.suffix == ".html":
            shown["path"] = dg.MetadataValue.path(str(file))
        elif file.name in FIGURES_SHOWN:
            png = base64.b64encode(file.read_bytes()).decode()
            shown[file.stem] = dg.MetadataValue.md(f"![{file.stem}](data:image/png;base64,{png})")
    if step.summary and "path" not in shown:
        table = pipeline.store.view(step.name).read()
        shown["table"] = dg.MetadataValue.table(
            [dg.TableRecord(row) for row in table.head(500).iter_rows(named=True)],
            of_asset(step, names)["dagster/column_schema"],
        )
    return shown
