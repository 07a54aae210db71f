"""What the pipeline needs from a model that reads texts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rtt_assets.findings import FINDINGS
from rtt_assets.runtime.host import Outputs, Parts
from rtt_assets.versions import Behaviour

Predict = Callable[[Sequence[str]], Outputs]
Remember = Callable[[object, Predict, Sequence[str]], Outputs]
"""Given a float32 model's identity, run it on those of the texts that it has never seen."""


class TextModel(ABC):
    """Making one costs nothing: no file is read, and torch is not imported."""

    behaviour: Behaviour
    """Names the code that runs the model. Its value and version are part of every cache key."""
    dtype: type[np.generic] = np.float32
    findings: Sequence[str] = FINDINGS
    """Of a labeler whose rows are arrays of `Label`."""
    starts_for_each_call = False
    """Whether each call pays for loading, so that it is best given all texts at once."""
    stays_here = False
    """Whether it runs in this process even where there is a cluster."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that the study file says and that affects results. `model` names it in results."""

    @abstractmethod
    def revision(self) -> str:
        """The exact weights or rules. May ask the hub; does not import torch."""

    def check(self) -> None:
        """Raise now if something that `load` needs is missing."""
        self.revision()

    @abstractmethod
    def load(self) -> Predict:
        """The weights live as long as the returned function."""

    def load_beside_others(self) -> Predict | None:
        """On one core, and mostly outside Python. None for a model that cannot run so."""
        return None

    def load_parts(self) -> Parts:
        """All that a worker does. Several parts let the driver use its cache between them."""
        return {"predict": self.load()}

    def assemble(self, parts: Parts) -> Predict:
        """What `load` returns, from parts that may run elsewhere."""
        return parts["predict"]
