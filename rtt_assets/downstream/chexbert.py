"""Labels from CheXbert (Smit et al., EMNLP 2020): BERT with one linear head for each finding."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rtt_assets.downstream.model import Predict, TextModel
from rtt_assets.errors import RttError
from rtt_assets.findings import FINDINGS, Label
from rtt_assets.runtime.batching import Batcher, tokenize
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.host import Outputs
from rtt_assets.runtime.state_dicts import name_some, read_state, refuse_missing
from rtt_assets.runtime.user_cache import file_sha256
from rtt_assets.runtime.weights import load_tokenizer
from rtt_assets.study.sections import CheXbertLabeler
from rtt_assets.versions import Behaviour

log = logging.getLogger(__name__)

FILE = "chexbert.pth"
# As other projects pin it. The authors publish no checksum, so another one is only warned of.
PUBLISHED_SHA256 = "6550703c92d640e1e04d8105a7a185d76ece0f25fcbf033d292785bf22c0fde1"


class CheXbert(TextModel):
    behaviour = Behaviour.CHEXBERT
    dtype = np.int8

    def __init__(self, section: CheXbertLabeler, study_folder: Path) -> None:
        self._weights = Checkpoint(section.model, study_folder, section.revision)
        self._base = Checkpoint(section.base_model, study_folder, key="base_model")
        self._name = f"CheXbert ({section.model})"
        self._precision = section.precision
        self._is_compared = False

    @property
    def settings(self) -> dict[str, Any]:
        lowered = {} if self._precision == "float32" else {"precision": self._precision}
        return {"model": self._name, "base_model": self._base.name, **lowered}

    def revision(self) -> str:
        weights = file_sha256(self._file) if self._weights.path else self._weights.revision
        return f"{weights}, base model {self._base.revision}"

    def check(self) -> None:
        self._load_network()
        load_tokenizer(self._base)

    def load(self) -> Predict:
        import torch

        network, tokenizer = self._load_network(), load_tokenizer(self._base)
        network.bert.to(getattr(torch, self._precision))
        batcher = Batcher(network, self._name)

        def classify(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
            # The heads were trained on the state of [CLS], not on the pooler's output.
            state = network.bert(input_ids=ids, attention_mask=mask).last_hidden_state[:, 0]
            logits = [head(state.float()) for head in network.linear_heads]
            # The argmax of NaN is 0, which would pass for perfectly stable blank labels.
            if not torch.cat(logits, dim=1).isfinite().all():
                raise RttError(f"{self._name} gave NaN or infinite scores. Download it again.")
            return torch.stack([scores.argmax(dim=1) for scores in logits], dim=1)

        def predict(texts: Sequence[str]) -> Outputs:
            collapsed = [" ".join(text.split()) for text in texts]
            rows, cut = tokenize(tokenizer, collapsed, network.bert.config.max_position_embeddings)
            labels = batcher.run_padded(rows, tokenizer.pad_token_id, classify)
            return Outputs(labels.astype(self.dtype), cut)

        return predict

    @property
    def _file(self) -> Path:
        path = self._weights.path
        return path if path and path.is_file() else self._weights.file(FILE)

    def _warn_if_unpublished(self) -> None:
        if (found := file_sha256(self._file)) != PUBLISHED_SHA256:
            log.warning(
                "%s is not the published CheXbert checkpoint: its sha256 is %s, not %s.",
                self._file,
                found,
                PUBLISHED_SHA256,
            )

    def _load_network(self) -> Any:
        if not self._is_compared:
            self._warn_if_unpublished()
            self._is_compared = True
        saved = read_state(self._file, "model_state_dict")
        state = {name.removeprefix("module."): weight for name, weight in saved.items()}
        network = self._build_network()
        wanted = network.state_dict()
        refuse_missing(self._name, wanted.keys() - state.keys())
        if misfits := [n for n in state if n not in wanted or state[n].shape != wanted[n].shape]:
            raise RttError(
                f"{self._name} does not fit {self._base.name}: {len(misfits):,} weights have no "
                f"place in it or another shape ({name_some(misfits)}). Set `base_model` under "
                "[labeler] to the BERT that it was trained from."
            )
        network.load_state_dict(state, strict=True)
        return network

    def _build_network(self) -> Any:
        config_file = self._base.file("config.json")

        from torch import nn
        from transformers import BertConfig, BertModel

        with self._base.loading():
            config = BertConfig.from_json_file(config_file)
            bert = BertModel(config)
        heads = nn.ModuleList(
            nn.Linear(config.hidden_size, 2 if finding == "No Finding" else len(Label))
            for finding in FINDINGS
        )
        return nn.ModuleDict({"bert": bert, "linear_heads": heads})
