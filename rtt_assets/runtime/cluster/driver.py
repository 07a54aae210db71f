"""A host whose models are loaded by the workers of a Ray cluster."""

import logging
import os
import signal
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from rtt_assets.errors import RttError
from rtt_assets.runtime.cluster.address import OR_RUN_HERE, reachable_address, refuse_public
from rtt_assets.runtime.cluster.sizing import Size, size_for
from rtt_assets.runtime.cluster.worker import Parcel, parcel_of
from rtt_assets.runtime.host import Host, Loadable, Outputs, Parts
from rtt_assets.study.sections import ComputeSection

if TYPE_CHECKING:
    from rtt_assets.runtime.cluster.pool import Pool

# Ray reads these when it is imported. Left alone, it tries a wrong port for many minutes.
IMPATIENCE = {"RAY_NUM_REDIS_GET_RETRIES": "1", "RAY_py_gcs_connect_timeout_s": "5"}


class Cluster(Host):
    """Making one costs nothing: Ray is imported and joined when there is work for it."""

    backlog = 8

    def __init__(self, section: ComputeSection, confidential: bool) -> None:
        super().__init__()
        self._section = section
        self._confidential = confidential
        self._is_joined = False
        self._here = Host()
        self._pool: Pool | None = None

    @property
    def workers(self) -> int:
        return len(self._pool) if self._pool else 1

    def check(self) -> None:
        self._size()

    def here(self) -> Host:
        return self._here

    def close(self) -> None:
        self.release()
        self._here.close()
        if self._is_joined:
            import ray

            self._is_joined = False
            ray.shutdown()

    def _load(self, model: Loadable) -> Parts:
        parcel = parcel_of(model)
        # Every worker gets a share, so that they all load at once.
        names, *_ = self._run(parcel, None, [[]] * len(self._started()))
        return {name: partial(self._spread, parcel, name) for name in names}

    def _free_memory(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def _spread(self, parcel: Parcel, part: str, items: Sequence[Any]) -> Any:
        # Dealt out like cards: items come by length, and each worker should get as much to do.
        count = min(len(items), len(self._started()))
        results = self._run(parcel, part, [items[at::count] for at in range(count)])
        order = np.argsort(np.arange(len(items)) % count, kind="stable").argsort()
        if isinstance(results[0], Outputs):
            return Outputs(*(np.concatenate(it)[order] for it in zip(*results, strict=True)))
        rows = [row for result in results for row in result]
        return [rows[at] for at in order]

    def _run(self, parcel: Parcel, part: str | None, shares: Sequence[Sequence[Any]]) -> list[Any]:
        from ray.exceptions import RayError

        from rtt_assets.runtime.cluster.pool import NodeLost

        try:
            results = self._started().run(parcel, part, shares)
        except NodeLost:
            self._free_memory()
            return self._run(parcel, part, shares)
        except RayError as error:
            self._free_memory()
            raise RttError(
                f"A Ray worker keeps dying ({type(error).__name__}). If its node is short of "
                "memory, set fewer `workers` under [compute]. Finished work is saved; run the "
                "same command to go on."
            ) from None
        if failure := next((it for it in results if isinstance(it, RttError)), None):
            raise failure
        return results

    def _started(self) -> Pool:
        if self._owner is None:
            # A translator's thread can outlive a run that was stopped.
            raise RttError("The run has ended.")
        if self._pool is None:
            size = self._size()
            from ray.exceptions import RayError

            from rtt_assets.runtime.cluster.pool import Pool

            try:
                self._pool = Pool(size)
            except RayError as error:
                raise RttError(
                    f"A Ray worker could not start ({type(error).__name__}). Install the same "
                    "rtt-assets, with its extras, where `ray start` runs on every node."
                ) from None
        return self._pool

    def _size(self) -> Size:
        if not self._is_joined:
            _join(self._section.ray_address, self._confidential)
            self._is_joined = True
        from rtt_assets.runtime.cluster.pool import living_nodes

        nodes = living_nodes()
        # Reports go straight to the workers, and not by way of the head.
        for node in nodes:
            refuse_public(node["NodeManagerAddress"], self._confidential)
        size = size_for([node["Resources"] for node in nodes], self._section.workers)
        if not size.workers:
            raise RttError("The Ray cluster has no CPU or GPU. Add a node with `ray start`.")
        return size


def _join(given: str, confidential: bool) -> None:
    if not find_spec("ray"):
        raise RttError(
            "[compute] needs the package ray. In a clone of rtt-assets, run "
            f"`make install EXTRAS=ray`. {OR_RUN_HERE}"
        )
    address = reachable_address(given, confidential)
    os.environ.update(IMPATIENCE | dict(os.environ), RAY_USAGE_STATS_ENABLED="0")
    import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        # No report has been sent yet, so it can be quoted. Some messages hold a traceback.
        cause = str(error.__cause__ or error).strip().rpartition("\n")[2][:400]
        raise RttError(
            f"Cannot join a Ray cluster at {address}: {cause} -- Check that this is the head's "
            "`--port`, that this machine is a node (`ray start --address ... --num-cpus 0`), and "
            "that it has the cluster's Python, Ray and token."
        ) from None
    finally:
        # Ray's handler exits at once, where ours stops the run cleanly.
        if signal.getsignal(signal.SIGTERM) != on_sigterm:
            signal.signal(signal.SIGTERM, on_sigterm)
