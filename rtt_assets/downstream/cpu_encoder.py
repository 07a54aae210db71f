"""A sentence-transformers model of the BERT family, run on the CPU by CTranslate2.

It starts seconds sooner than the library and reads faster. It is used only where it gave the
library's own vectors for the probes, so a model with a prompt or a further layer stays there.
"""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtt_assets.runtime.batching import longest_first, next_batch
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.conversions import convert
from rtt_assets.runtime.host import Outputs
from rtt_assets.runtime.user_cache import made_once

FAMILIES = frozenset({"bert", "camembert", "distilbert", "roberta", "xlm-roberta"})
LIBRARIES = ("ctranslate2", "sentence-transformers", "transformers")
PROBES = (
    "",
    "No edema.",
    " Left LOWER lobe opacity, 1.5 cm,\nmay be pneumonia; naïve Röntgen 胸水 [SEP] <s>. ",
    "Cut at its end. " + "Small right effusion. " * 3_000,
)
TOKENS_PER_BATCH = 768


class Recipe(NamedTuple):
    most_tokens: int
    takes_mean: bool
    """Or else the first token's state."""
    normalizes: bool


class CpuEncoder:
    def __init__(self, folder: Path, cores: int) -> None:
        from ctranslate2 import Encoder
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        # A batch for each core is quicker than all cores on one batch.
        self._engine = Encoder(str(folder), intra_threads=1, inter_threads=cores)
        self._cores = cores

    def embed(self, recipe: Recipe, texts: Sequence[str]) -> Outputs:
        self._tokenizer.enable_truncation(recipe.most_tokens)
        encoded = self._tokenizer.encode_batch(list(texts))
        rows = [it.ids for it in encoded]

        def pooled(batch: list[int]) -> list[NDArray[np.float32]]:
            output = self._engine.forward_batch([rows[at] for at in batch])
            return [
                states[: len(rows[at]) if recipe.takes_mean else 1].mean(axis=0)
                for at, states in zip(batch, np.array(output.last_hidden_state), strict=True)
            ]

        lengths, batches = list(map(len, rows)), []
        waiting = longest_first(lengths)
        while waiting:
            batches.append(next_batch(waiting, lengths, TOKENS_PER_BATCH))
            waiting = waiting[len(batches[-1]) :]
        # One more than the cores, so that none waits while a batch is pooled.
        with ThreadPoolExecutor(self._cores + 1) as pool:
            vectors = np.concatenate(list(pool.map(pooled, batches)))
        vectors = vectors[np.argsort(np.concatenate(batches))]
        if recipe.normalizes:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        return Outputs(vectors, np.array([bool(it.overflowing) for it in encoded]))


def prepared(checkpoint: Checkpoint, open_model: Callable[[], Any]) -> tuple[Path, Recipe] | None:
    """None where there is a GPU, or the model is one that only the library runs."""
    from ctranslate2 import get_cuda_device_count

    def make(folder: Path) -> None:
        if recipe := _converted(checkpoint, open_model(), folder):
            (folder / "recipe.json").write_text(json.dumps(recipe))
        else:
            (folder / "model.bin").unlink(missing_ok=True)

    if get_cuda_device_count():
        return None
    folder = made_once("encoder", make, checkpoint.revision, *map(version, LIBRARIES), PROBES)
    file = folder / "recipe.json"
    return (folder, Recipe(*json.loads(file.read_bytes()))) if file.exists() else None


def _converted(checkpoint: Checkpoint, model: Any, folder: Path) -> Recipe | None:
    network = model.transformers_model
    if network.config.model_type not in FAMILIES or not model.tokenizer.is_fast:
        return None
    expected = model.encode(list(PROBES), batch_size=1, show_progress_bar=False)
    try:
        convert(checkpoint, folder, "float32", network)
        model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
        encoder = CpuEncoder(folder, cores=1)
        for choices in product([True, False], repeat=2):
            recipe = Recipe(model.max_seq_length, *choices)
            vectors = encoder.embed(recipe, PROBES).values
            if vectors.shape == expected.shape and _agree(vectors, expected):
                return recipe
    # The converter has no error of its own for a layout that it does not know.
    except AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError:
        pass
    return None


def _agree(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
    """A cosine of 0.99999 would allow 45 times as much."""
    apart = np.linalg.norm(ours - theirs, axis=1)
    return bool((apart < 1e-4 * np.linalg.norm(theirs, axis=1)).all())
