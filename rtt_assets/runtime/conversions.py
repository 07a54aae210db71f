"""Models converted once for CTranslate2, which runs them without importing torch."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.user_cache import made_once
from rtt_assets.runtime.weights import load_pretrained


def converted(checkpoint: Checkpoint, precision: str) -> Path:
    def make(folder: Path) -> None:
        with checkpoint.loading():
            convert(checkpoint, folder, precision)

    return made_once("ctranslate2", make, checkpoint.revision, precision, version("ctranslate2"))


def convert(checkpoint: Checkpoint, folder: Path, precision: str, network: Any = None) -> None:
    """From its `network`, where that is loaded already."""
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, model_class: Any, location: str, **options: Any) -> Any:
            return network or load_pretrained(model_class, location, checkpoint.name, **options)

    Converter(str(checkpoint.with_weights)).convert(str(folder), quantization=precision, force=True)


def threads() -> int:
    """Left to itself, CTranslate2 takes four, whether the job has one core or 64."""
    if stated := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]:
        return int(stated)
    return min(16, os.process_cpu_count() or 1)
