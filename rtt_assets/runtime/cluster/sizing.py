"""How many workers a cluster has room for, and what each one reserves."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Every worker holds a copy of the weights, so few large ones beat one for each core.
USUAL_CORES = 8
LEAST_SHARE_OF_CORES = 0.75


class Size(NamedTuple):
    workers: int
    cores: int
    gpus: int


def size_for(nodes: Sequence[Mapping[str, float]], wanted: int | None) -> Size:
    """Given each node's resources. There may be room for fewer than are `wanted`, or none."""
    if with_gpus := [node for node in nodes if node.get("GPU", 0) >= 1]:
        room = sum(int(node["GPU"]) for node in with_gpus)
        cores = min(int(node.get("CPU", 0) // node["GPU"]) for node in with_gpus)
        return Size(min(wanted or room, room), min(cores, USUAL_CORES), 1)
    counts = [int(node.get("CPU", 0)) for node in nodes]
    for cores in range(max(counts, default=0) if wanted else USUAL_CORES, 1, -1):
        room = sum(count // cores for count in counts)
        if room >= (wanted or max(1, LEAST_SHARE_OF_CORES * sum(counts) / cores)):
            return Size(wanted or room, cores, 0)
    return Size(min(wanted or sum(counts), sum(counts)), 1, 0)
