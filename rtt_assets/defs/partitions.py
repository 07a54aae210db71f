"""Cells as Dagster's partitions. It allows two dimensions, so translator and pivot share one."""

import dagster as dg

from rtt_assets.study.grid import Cell
from rtt_assets.study.model import Study


def partitions_of(study: Study, per_route: bool = False) -> dg.PartitionsDefinition[str]:
    routes = dg.StaticPartitionsDefinition([route.name for route in study.routes])
    if per_route:
        return routes
    return dg.MultiPartitionsDefinition(
        {
            "route": routes,
            "round": dg.StaticPartitionsDefinition([f"{round_:02}" for round_ in study.rounds]),
        }
    )


def key_of(cell: Cell, per_route: bool = False) -> str:
    if per_route:
        return cell.route
    return dg.MultiPartitionKey({"route": cell.route, "round": f"{cell.round:02}"})
