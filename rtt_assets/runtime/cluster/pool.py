"""One model's workers, as Ray actors. Importing this imports Ray."""

import os
from collections.abc import Sequence
from typing import Any

import ray
from ray.util.actor_pool import ActorPool

from rtt_assets.errors import RttError
from rtt_assets.runtime.cluster.sizing import Size
from rtt_assets.runtime.cluster.worker import Parcel, SilentWorker

RESTARTS = 3
START_SECONDS = 60
LEAVE_SECONDS = 10
LOOK_AT_NODES_EVERY_SECONDS = 5


class NodeLost(Exception):
    """Its workers would wait for ever to be restarted, since the others fill the cluster."""


def living_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


class Pool:
    def __init__(self, size: Size) -> None:
        """Goes on with fewer workers where other jobs hold some of the cluster."""
        actor: Any = ray.remote(SilentWorker)
        actor = actor.options(
            num_cpus=size.cores,
            num_gpus=size.gpus,
            max_restarts=RESTARTS,
            # The restarts bound them. A count would run out before Ray notices a lost node.
            max_task_retries=-1,
            scheduling_strategy="SPREAD",
        )
        started = [actor.remote(bool(os.environ.get("RTT_DEBUG"))) for _ in range(size.workers)]
        asked = {worker.node.remote(): worker for worker in started}
        ready, late = ray.wait(list(asked), num_returns=len(asked), timeout=START_SECONDS)
        for answer in late:
            ray.kill(asked[answer])
        if not ready:
            raise RttError(
                f"The Ray cluster had no room for a worker within {START_SECONDS} s. "
                "`ray status` shows what holds it; run the same command when it is free."
            )
        self._nodes = set(ray.get(ready))
        self._actors = [asked[answer] for answer in ready]
        self._pool = ActorPool(self._actors)

    def __len__(self) -> int:
        return len(self._actors)

    def run(self, parcel: Parcel, part: str | None, shares: Sequence[Sequence[Any]]) -> list[Any]:
        for share in shares:
            self._pool.submit(lambda actor, it: actor.run.remote(parcel, part, it), share)
        results = []
        while self._pool.has_next():
            try:
                results.append(self._pool.get_next(LOOK_AT_NODES_EVERY_SECONDS))
            except TimeoutError:
                if self._nodes - {node["NodeID"] for node in living_nodes()}:
                    raise NodeLost from None
        return results

    def close(self) -> None:
        # Ray hands on an actor's GPU before its process is gone. Busy workers get no grace.
        if not self._pool.has_next():
            leaving = [actor.unload.remote() for actor in self._actors]
            ray.wait(leaving, num_returns=len(leaving), timeout=LEAVE_SECONDS)
        for actor in self._actors:
            ray.kill(actor)
