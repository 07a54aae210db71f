"""Strict loading. Left alone, the libraries make up what a checkpoint lacks, and only warn."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rtt_assets.errors import RttError
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.state_dicts import refuse_missing


def load_pretrained(
    model_class: Any, folder: Path | str, name: str, unused: Container[str] = (), **options: Any
) -> Any:
    """`from_pretrained`, with no weight missing but from the parts that are `unused`."""
    with quietly():
        model, report = model_class.from_pretrained(folder, output_loading_info=True, **options)
    refuse_missing(name, report["missing_keys"], unused)
    return model


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    from transformers import AutoTokenizer

    with checkpoint.loading():
        tokenizer = AutoTokenizer.from_pretrained(
            checkpoint.without_weights, trust_remote_code=False
        )
    refuse_empty_vocabulary(checkpoint, tokenizer)
    return tokenizer


def refuse_empty_vocabulary(checkpoint: Checkpoint, tokenizer: Any) -> None:
    """Where its files are absent, transformers makes a tokenizer that knows no word."""
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise RttError(
            f"{checkpoint.path or checkpoint.name} holds no tokenizer files. Add them, or mend "
            f"`{checkpoint.key}` in the study file."
        )


@contextmanager
def quietly() -> Iterator[None]:
    """For callers that judge the weights themselves: transformers also warns of harmless gaps."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if had_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
