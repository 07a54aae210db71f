"""Token counts, by one tokenizer for all translators."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rtt_assets.downstream.model import Predict, TextModel
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.host import Outputs
from rtt_assets.runtime.user_cache import made_once
from rtt_assets.runtime.weights import load_tokenizer
from rtt_assets.versions import Behaviour


class TokenCounter(TextModel):
    behaviour = Behaviour.TOKEN_COUNTER
    dtype = np.int32
    # Too quick to be worth sending away.
    stays_here = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    @property
    def settings(self) -> dict[str, Any]:
        return {"model": self._checkpoint.name}

    def revision(self) -> str:
        return self._checkpoint.revision

    def check(self) -> None:
        _ = self._checkpoint.without_weights

    def load(self) -> Predict:
        encode = self._encoder()

        def predict(texts: Sequence[str]) -> Outputs:
            counts = [[len(row)] for row in encode(list(texts))]
            return Outputs(np.array(counts), np.zeros(len(counts), dtype=bool))

        return predict

    def _encoder(self) -> Callable[[list[str]], Any]:
        """Transformers takes seconds to import, so the tokenizer that it builds is kept."""
        from tokenizers import Tokenizer

        def save(folder: Path) -> None:
            if (built := load_tokenizer(self._checkpoint)).is_fast:
                built.backend_tokenizer.save(str(folder / "tokenizer.json"))

        folder = made_once("tokenizer", save, self.revision(), version("transformers"))
        if not (file := folder / "tokenizer.json").exists():
            slow = load_tokenizer(self._checkpoint)
            return lambda texts: slow(texts, add_special_tokens=False, verbose=False).input_ids
        tokenizer = Tokenizer.from_file(str(file))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return partial(tokenizer.encode_batch, add_special_tokens=False)
