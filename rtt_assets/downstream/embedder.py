"""Text vectors from a Hugging Face model: pooled as it says itself, or else as the study says."""

import json
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from rtt_assets.downstream.cpu_encoder import CpuEncoder, Recipe, prepared
from rtt_assets.downstream.model import Predict, TextModel
from rtt_assets.errors import RttError
from rtt_assets.runtime.batching import Batcher, tokenize
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.conversions import threads
from rtt_assets.runtime.host import Outputs
from rtt_assets.runtime.weights import (
    load_pretrained,
    load_tokenizer,
    quietly,
    refuse_empty_vocabulary,
)
from rtt_assets.study.sections import EmbedderSection
from rtt_assets.versions import Behaviour

# Far beyond any report. Gemma 3 would read 131,072, and run out of memory on a runaway text.
MOST_TOKENS = 8_192
UNUSED_PARTS = frozenset({"pooler", "vision_tower", "multi_modal_projector", "lm_head"})


class Embedder(TextModel):
    behaviour = Behaviour.EMBEDDER

    def __init__(self, section: EmbedderSection, study_folder: Path) -> None:
        self._section = section
        self.checkpoint = Checkpoint(section.model, study_folder, section.revision)

    @property
    def settings(self) -> dict[str, Any]:
        return self._section.model_dump(include={"model", "pooling", "precision"})

    def revision(self) -> str:
        # The settings say only "auto", and results should name a lowered precision.
        is_lowered = self._section.precision == "auto" and self._precision == "bfloat16"
        return self.checkpoint.revision + (", in bfloat16" if is_lowered else "")

    def check(self) -> None:
        if self._pools_itself():
            _ = self.checkpoint.with_weights
            # Only the library knows all of its modules' files, unless it has converted them.
            if not self._for_the_cpu():
                self._open_sentence_transformer()
        else:
            self._fetch_plain_model()

    def load(self) -> Predict:
        if found := self._for_the_cpu():
            folder, recipe = found
            return self._checked(partial(CpuEncoder(folder, threads()).embed, recipe))
        return self._checked(
            self._load_sentence_transformer() if self._pools_itself() else self._load_plain()
        )

    def load_beside_others(self) -> Predict | None:
        if threads() == 1 or not (found := self._for_the_cpu()):
            return None
        folder, recipe = found
        return self._checked(partial(CpuEncoder(folder, cores=1).embed, recipe))

    def _checked(self, embed: Predict) -> Predict:
        def predict(texts: Sequence[str]) -> Outputs:
            outputs = embed(texts)
            # Their cosines are NaN, which is neither better nor worse and would rank all first.
            if not np.isfinite(outputs.values).all() or not outputs.values.any(axis=1).all():
                raise RttError(
                    f"{self._name} gave NaN, infinite or zero vectors. "
                    "Check its weights, and `precision` under [embedder]."
                )
            return outputs

        return predict

    @cached_property
    def _precision(self) -> str:
        """Never by the device: a login node and a GPU node must agree on what is current."""
        if self._section.precision != "auto":
            return self._section.precision
        source = self.checkpoint
        if source.path and not source.has("config.json"):
            return "float32"
        with source.loading():
            config = json.loads(source.file("config.json").read_bytes())
            parts = config, config.get("text_config") or {}
            stored = [part.get(key) for part in parts for key in ("dtype", "torch_dtype")]
        return "bfloat16" if next(filter(None, stored), None) == "bfloat16" else "float32"

    @property
    def _name(self) -> str:
        return f"{self._section.model} in {self._precision}"

    def _pools_itself(self) -> bool:
        return self._section.pooling is None and self.checkpoint.has("modules.json")

    def _for_the_cpu(self) -> tuple[Path, Recipe] | None:
        if not self._pools_itself() or self._precision != "float32":
            return None
        return prepared(self.checkpoint, self._open_sentence_transformer)

    def _load_sentence_transformer(self) -> Predict:
        model = self._open_sentence_transformer()
        batcher = Batcher(model, self._name)
        prompt = model.prompts.get(model.default_prompt_name) or ""

        def embed(texts: Sequence[str]) -> Outputs:
            def encode(batch: list[int]) -> Any:
                chosen = [texts[at] for at in batch]
                return model.encode(chosen, batch_size=len(chosen), show_progress_bar=False)

            prompted = [prompt + text for text in texts]
            rows, cut = tokenize(model.tokenizer, prompted, model.max_seq_length)
            return Outputs(batcher.run([len(row) for row in rows], encode).astype(np.float32), cut)

        return embed

    def _open_sentence_transformer(self) -> Any:
        from sentence_transformers import SentenceTransformer

        source = self.checkpoint
        folder = str(source.with_weights)
        with source.loading(), quietly():
            model = SentenceTransformer(
                folder, device="cpu", model_kwargs={"dtype": self._precision}
            )
            if model.transformers_model is None:
                raise RttError(f"{source.name} is no transformer. Choose another [embedder].")
            refuse_empty_vocabulary(source, model.tokenizer)
            # The library does not pass on which weights were missing, so open them once more.
            subfolder = json.loads(source.file("modules.json").read_bytes())[0]["path"]
            self._open_strictly(type(model.transformers_model), subfolder=subfolder, dtype="auto")
        return model

    def _load_plain(self) -> Predict:
        tokenizer = self._fetch_plain_model()
        encoder = self._open_text_encoder()
        batcher = Batcher(encoder, self._name)
        positions = getattr(encoder.config, "max_position_embeddings", MOST_TOKENS)
        limit = min(MOST_TOKENS, tokenizer.model_max_length, positions)
        pad_id = tokenizer.pad_token_id or 0
        # A tokenizer that adds no special token, as GPT-2's, would leave nothing to pool.
        empty = [pad_id if tokenizer.eos_token_id is None else tokenizer.eos_token_id]

        def pool(ids: Any, mask: Any) -> Any:
            states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state.float()
            lengths = mask.sum(dim=1)
            if self._section.pooling == "last":
                # Right only because the batcher pads on the right; Gemma's tokenizer would not.
                return states[range(len(states)), lengths - 1]
            return states.masked_fill(mask[..., None] == 0, 0).sum(dim=1) / lengths[:, None]

        def embed(texts: Sequence[str]) -> Outputs:
            rows, cut = tokenize(tokenizer, texts, limit)
            return Outputs(batcher.run_padded([row or empty for row in rows], pad_id, pool), cut)

        return embed

    def _fetch_plain_model(self) -> Any:
        """Fetch all of its files, and return its tokenizer."""
        self.checkpoint.file("config.json")
        _ = self.checkpoint.with_weights
        return load_tokenizer(self.checkpoint)

    def _open_text_encoder(self) -> Any:
        """The part that reads text. The rest, a vision tower above all, is freed on return."""
        from transformers import AutoConfig, AutoModel

        source, dtype = self.checkpoint, self._precision
        with source.loading():
            config = AutoConfig.from_pretrained(source.with_weights, trust_remote_code=False)
            model = self._open_strictly(AutoModel, dtype=dtype)
        if config.model_type == "gemma3":
            encoder = model.language_model
        else:
            encoder = model.get_encoder() if config.is_encoder_decoder else model
        encoder.config.use_cache = False
        return encoder

    def _open_strictly(self, model_class: Any, **options: Any) -> Any:
        folder = self.checkpoint.with_weights
        return load_pretrained(model_class, folder, self._name, UNUSED_PARTS, **options)
