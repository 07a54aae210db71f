import numpy as np
import pytest
import torch

from rtt_assets.errors import RttError
from rtt_assets.runtime.batching import TOKENS_PER_BATCH, Batcher


@pytest.fixture
def batcher():
    return Batcher(torch.nn.Identity(), "tiny")


def test_rows_come_back_in_order_from_batches_with_little_padding(batcher):
    lengths = np.random.default_rng(0).integers(1, 300, 256)
    masks = []

    def forward(ids, mask):
        assert torch.is_inference_mode_enabled()
        masks.append(mask)
        return (ids * mask).sum(dim=1)

    sums = batcher.run_padded([[at] * n for at, n in enumerate(lengths)], -1, forward)

    assert sums.tolist() == [at * n for at, n in enumerate(lengths)]
    assert max(mask.numel() for mask in masks) <= TOKENS_PER_BATCH[batcher.device]
    assert sum(mask.numel() for mask in masks) < 1.2 * lengths.sum()


def fail_on_gpu():
    raise torch.OutOfMemoryError("CUDA out of memory.")


def fail_on_cpu():
    torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize("fail", [fail_on_gpu, fail_on_cpu])
def test_the_batch_is_halved_until_it_fits_and_stays_so(batcher, fail):
    sizes = []

    def run_batch(batch):
        sizes.append(len(batch))
        if len(batch) > 5:
            fail()
        return np.array(batch)

    assert batcher.run([10] * 16, run_batch).tolist() == list(range(16))
    batcher.run([10] * 8, run_batch)
    assert sizes == [16, 8, 4, 4, 4, 4, 4, 4]


def test_one_text_that_does_not_fit_is_an_error(batcher):
    with pytest.raises(RttError, match=r"tiny has too little .* one text of 10 tokens"):
        batcher.run([10] * 4, lambda batch: fail_on_gpu())


def test_other_errors_are_not_taken_for_a_lack_of_memory(batcher):
    with pytest.raises(RuntimeError, match="size of tensor"):
        batcher.run([10] * 4, lambda batch: torch.ones(2) + torch.ones(3))
