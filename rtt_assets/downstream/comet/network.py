"""In the worker: run a loaded COMET model, in two halves where it allows that, else as a whole."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rtt_assets.runtime.batching import Batcher, tokenize
from rtt_assets.runtime.host import Outputs, Parts

ROLES = ("src", "mt", "ref")


def encode_in_bfloat16(model: Any) -> None:
    """Mixing the layers, pooling and the head stay in float32."""

    def widened(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: widened(it) for key, it in value.items()}
        if isinstance(value, tuple):
            return tuple(map(widened, value))
        return value.float() if value is not None and value.is_floating_point() else value

    model.encoder.bfloat16().register_forward_hook(lambda _, __, output: widened(output))


def halves(model: Any, batcher: Batcher) -> Parts:
    import torch

    tokenizer = model.encoder.tokenizer

    def encode(texts: Sequence[str]) -> Outputs:
        rows, cut = tokenize(tokenizer, texts, _text_limit(model))
        vectors = batcher.run_padded(rows, tokenizer.pad_token_id, model.get_sentence_embedding)
        return Outputs(vectors, cut)

    def estimate(triples: Sequence[Any]) -> Outputs:
        with torch.inference_mode():
            vectors = torch.tensor(np.stack(triples, axis=1), device=batcher.device)
            scores = model.estimate(*vectors).score
        return Outputs(scores.cpu().numpy()[:, None], np.zeros(len(triples), dtype=bool))

    return {"encode": encode, "estimate": estimate}


def score_by_predict(model: Any, batcher: Batcher) -> Callable[[Sequence[str]], Outputs]:
    import torch

    encoder = model.encoder
    # Only the models that read their texts as one sequence have this setting.
    joined = model.hparams.get("input_segments")
    roles = joined or (ROLES if model.requires_references() else ("src", "mt"))

    def score(packed: Sequence[str]) -> Outputs:
        samples = [dict(zip(ROLES, json.loads(it), strict=True)) for it in packed]
        texts = [sample[role] for sample in samples for role in roles]
        rows, cut = tokenize(encoder.tokenizer, texts, _text_limit(model))
        lengths = np.array([len(row) for row in rows]).reshape(len(samples), -1).sum(axis=1)
        cut = np.any(cut.reshape(len(samples), -1), axis=1)
        if joined:
            # Where two texts meet, a separator takes the place of their two special tokens.
            lengths += (len(roles) - 1) * (encoder.size_separator - 2)
            cut |= lengths > encoder.max_positions
        width = int(lengths.max())
        # One call for all, since Lightning moves the weights to the GPU and back for each.
        while True:
            size = min(batcher.size(width), len(samples))
            try:
                scores = model.predict(
                    samples,
                    batch_size=size,
                    gpus=int(batcher.device == "cuda"),
                    # On Apple silicon, COMET asks for a way to start workers that needs one.
                    num_workers=int(torch.backends.mps.is_available()),
                    progress_bar=False,
                ).scores
                return Outputs(np.array(scores, dtype=np.float32)[:, None], cut)
            except (RuntimeError, MemoryError) as error:
                batcher.halve_after(error, size, width)

    return score


def _text_limit(model: Any) -> int:
    """Where COMET silently cuts each text: 510 ids for XLM-RoBERTa."""
    return int(model.encoder.max_positions) - 2
