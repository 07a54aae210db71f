"""What runs on a node, and the form in which a model gets there."""

import io
import os
import pickle
import socket
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any, NamedTuple, cast

from rtt_assets.errors import RttError, without_report_text
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.host import Host, Loadable, Parts


class Parcel(NamedTuple):
    """Goes with every call, so that a restarted worker needs to be told nothing."""

    model: bytes
    revision: str


def parcel_of(model: Loadable) -> Parcel:
    stream = io.BytesIO()
    _PinningPickler(stream).dump(model)
    return Parcel(stream.getvalue(), model.revision())


class _PinningPickler(pickle.Pickler):
    """A worker fetches the driver's commit of a hub model, and hashes local files for itself."""

    def reducer_override(self, obj: object) -> Any:
        if not isinstance(obj, Checkpoint):
            return NotImplemented
        if obj.path:
            # A relative name that a node lacks would be taken for a hub id.
            return Checkpoint, astuple(replace(obj, name=str(obj.path.absolute())))
        return Checkpoint, astuple(replace(obj, stated_revision=obj.revision))


class Worker:
    """Returns its errors: Ray logs those that are raised, with their causes."""

    def __init__(self) -> None:
        self._host = Host()
        self._models: dict[Parcel, Loadable] = {}

    def run(self, parcel: Parcel, part: str | None, items: Sequence[Any]) -> Any:
        """Without a `part`, it names the parts."""
        try:
            parts = self._parts(parcel)
            return parts[part](items) if part else list(parts)
        except SystemExit, KeyboardInterrupt:
            raise
        # A tokenizer's panic is no Exception, and may quote its text.
        except BaseException as error:
            explained = without_report_text(cast(Exception, error))
            return RttError(f"On the Ray node {socket.gethostname()}: {explained}")

    def unload(self) -> None:
        self._host.release()

    def _parts(self, parcel: Parcel) -> Parts:
        if parcel not in self._models:
            model = pickle.loads(parcel.model)
            if (found := model.revision()) != parcel.revision:
                raise RttError(
                    f"The model has revision {found}, but {parcel.revision} on the driver. Give "
                    "every node the same model files at the same path, and the same packages."
                )
            self._models[parcel] = model
        return self._host.parts(self._models[parcel], owner=self)


class SilentWorker(Worker):
    """Ray keeps all that a process prints, and libraries print the values that they choke on."""

    def __init__(self, debug: bool) -> None:
        super().__init__()
        os.environ["RTT_DEBUG"] = "1" if debug else ""
        if not debug:
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, 1)
            os.dup2(nowhere, 2)

    def node(self) -> str:
        import ray

        return str(ray.get_runtime_context().get_node_id())
