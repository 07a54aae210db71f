"""Read saved weights safely, and refuse a model that lacks some. COMET's worker imports this."""

import pickle
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from rtt_assets.errors import RttError
from rtt_assets.runtime.legacy_checkpoints import is_legacy_checkpoint, load_legacy_checkpoint

# Some versions of transformers save it as one, and others do not.
NOT_A_WEIGHT = "position_ids"


def load_checkpoint(file: Path) -> Any:
    """Return the object in a file from `torch.save`, without running code from the file."""
    import torch

    try:
        if is_legacy_checkpoint(file):
            return load_legacy_checkpoint(file)
        # Mapping leaves an optimizer's state unread.
        return torch.load(file, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise RttError(
            f"{file} is no checkpoint, or holds more than weights and plain values, so that "
            "loading it could run code. Download it again; or, if you trust it, load it yourself "
            "and save it without those objects."
        ) from None
    except (RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError) as error:
        raise RttError(
            f"{file} is damaged or unreadable ({type(error).__name__}). Download it again."
        ) from None


def read_state(file: Path, entry: str) -> dict[str, Any]:
    """Return the weights under `entry` in a file from `torch.save`."""
    saved = load_checkpoint(file)
    state = saved.get(entry) if isinstance(saved, dict) else None
    if not isinstance(state, dict):
        raise RttError(f"{file} has no {entry}, so it is another model's file. Mend `model`.")
    return {name: it for name, it in state.items() if not name.endswith(NOT_A_WEIGHT)}


def refuse_missing(model: str, missing: Iterable[str], unused: Container[str] = ()) -> None:
    names = sorted(
        name
        for name in missing
        if not any(part == NOT_A_WEIGHT or part in unused for part in name.split("."))
    )
    if names:
        raise RttError(
            f"{model} lacks {len(names):,} of its weights ({name_some(names)}), which would be "
            "left random. Download it again, or mend `model` in the study file."
        )


def name_some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (", ..." if len(names) > 4 else "")
