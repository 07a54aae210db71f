"""Where a run's models are loaded, one after another. `cluster/` does the same on Ray."""

import gc
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Outputs(NamedTuple):
    values: NDArray[Any]
    """One row for each text, in their order."""
    cut: NDArray[np.bool_]
    """Which texts were longer than the model reads."""


Parts = Mapping[str, Callable[[Sequence[Any]], Any]]
"""What needs a model's weights. Each gives a list, or `Outputs`, with a row for each item."""


class Loadable(Protocol):
    """Holds no weights itself, so it can be pickled and sent to a worker."""

    def revision(self) -> str: ...

    def load_parts(self) -> Parts: ...


class Host:
    """This process."""

    backlog = 1
    """How many times more work to have waiting than one process needs."""

    def __init__(self) -> None:
        self._owner: object = None
        self._loaded: dict[Loadable, Parts] = {}

    @property
    def workers(self) -> int:
        """How many share a call, as far as is known yet."""
        return 1

    def check(self) -> None:
        """Raise now if no model could be loaded."""

    def here(self) -> "Host":
        """For a model that must stay in this process."""
        return self

    def parts(self, model: Loadable, owner: object = None) -> Parts:
        """Only models of one `owner` share the memory. Keep the result for one call at most."""
        owner = owner or model
        if owner is not self._owner:
            self.release()
            self._owner = owner
        if model not in self._loaded:
            self._loaded[model] = self._load(model)
        return self._loaded[model]

    def release(self) -> None:
        if self._owner is not None:
            self._owner, self._loaded = None, {}
            self._free_memory()

    def close(self) -> None:
        self.release()

    def _load(self, model: Loadable) -> Parts:
        return model.load_parts()

    def _free_memory(self) -> None:
        # Networks hold reference cycles, and torch keeps freed GPU memory from other libraries.
        if torch := sys.modules.get("torch"):
            gc.collect()
            torch.cuda.empty_cache()
