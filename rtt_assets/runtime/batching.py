"""Run a network on many texts: on the best device, with little padding, within its memory."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rtt_assets.errors import RttError

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Linear, Module

log = logging.getLogger(__name__)

TOKENS_PER_BATCH = {"cpu": 2_048, "cuda": 16_384}
# A text joins a batch only if it is at least this long, as a share of the longest one there.
LEAST_FILL = 0.75


def best_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def tokenize(
    tokenizer: Any, texts: Sequence[str], limit: int
) -> tuple[list[list[int]], NDArray[np.bool_]]:
    """At most `limit` ids for each text, special tokens included, and which texts had more."""
    rows: list[list[int]] = tokenizer(list(texts), verbose=False).input_ids
    cut = np.array([len(row) > limit for row in rows])
    for at in np.flatnonzero(cut).tolist():
        rows[at] = tokenizer(texts[at], truncation=True, max_length=limit).input_ids
    return rows, cut


def longest_first(lengths: Sequence[int]) -> list[int]:
    """So that too little memory shows at once."""
    return sorted(range(len(lengths)), key=lambda at: -lengths[at])


def next_batch(waiting: list[int], lengths: Sequence[int], tokens: int) -> list[int]:
    """The first of those that wait, and those of like length that fit in with it."""
    width = max(1, lengths[waiting[0]])
    return waiting[:1] + [
        at for at in waiting[1 : tokens // width] if lengths[at] >= LEAST_FILL * width
    ]


class Batcher:
    """Moves a network to the device and feeds it. A batch that did not fit is never tried again."""

    def __init__(self, network: "Module", name: str) -> None:
        import torch

        self.device = best_device()
        self._name = name
        self._tokens = TOKENS_PER_BATCH[self.device]
        try:
            network.to(self.device).eval()
        except torch.OutOfMemoryError:
            raise self._too_large("to hold its weights") from None
        if self.device == "cpu":
            _multiply_in_float32(network)

    def run_padded(
        self,
        rows: Sequence[list[int]],
        pad_id: int,
        forward: "Callable[[Tensor, Tensor], Tensor]",
    ) -> NDArray[Any]:
        """Call `forward(ids, mask)`. Padding is on the right, whatever the tokenizer prefers."""
        import torch

        def run_batch(batch: list[int]) -> NDArray[Any]:
            lengths = torch.tensor([len(rows[at]) for at in batch])
            width = int(lengths.max())
            ids = torch.tensor([rows[at] + [pad_id] * (width - len(rows[at])) for at in batch])
            mask = (torch.arange(width) < lengths[:, None]).long()
            return forward(ids.to(self.device), mask.to(self.device)).cpu().numpy()

        return self.run([len(row) for row in rows], run_batch)

    def run(
        self, lengths: Sequence[int], run_batch: Callable[[list[int]], NDArray[Any]]
    ) -> NDArray[Any]:
        """Call `run_batch` with the positions of texts, and return its rows in the texts' order."""
        import torch

        order = longest_first(lengths)
        waiting, parts = order, []
        while waiting:
            batch = next_batch(waiting, lengths, self._tokens)
            try:
                with torch.inference_mode():
                    parts.append(run_batch(batch))
                waiting = waiting[len(batch) :]
            except (RuntimeError, MemoryError) as error:
                self.halve_after(error, len(batch), lengths[batch[0]])
        rows: NDArray[Any] = np.concatenate(parts)
        return rows[np.argsort(order)]

    def size(self, width: int) -> int:
        """How many texts of this many tokens make a batch."""
        return max(1, self._tokens // max(1, width))

    def halve_after(self, error: Exception, size: int, width: int) -> None:
        """Raise unless a smaller batch may help.

        The CPU's allocator raises a plain RuntimeError, so each of those gets a smaller batch.
        """
        import torch

        if size == 1 and isinstance(error, torch.OutOfMemoryError | MemoryError):
            raise self._too_large(f"to read one text of {width:,} tokens") from None
        if size == 1:
            raise error
        self._tokens = size // 2 * width
        log.info("%s ran out of memory; batches are now %d tokens.", self._name, self._tokens)

    def _too_large(self, purpose: str) -> RttError:
        cure = "Free some, or choose a smaller model or precision"
        if self.device == "cuda":
            cure += '; CUDA_VISIBLE_DEVICES picks another GPU, or the CPU if set to ""'
        return RttError(f"{self._name} has too little {self.device} memory {purpose}. {cure}.")


def _multiply_in_float32(network: "Module") -> None:
    """Most CPUs lack bfloat16, and torch is then seven times slower than in float32.

    A bfloat16 product is summed in float32 anyway, so only the order of the sums changes.
    """
    import torch

    def forward(layer: "Linear", given: "Tensor") -> "Tensor":
        bias = None if layer.bias is None else layer.bias.float()
        return torch.nn.functional.linear(given.float(), layer.weight.float(), bias).bfloat16()

    for layer in network.modules():
        if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.bfloat16:
            layer.forward = partial(forward, layer)  # type: ignore[method-assign]
