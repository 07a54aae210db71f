"""The messages on the pipes between rtt-assets and COMET's worker."""

import io
import pickle
from typing import IO, Any

import numpy as np


def send_message(pipe: IO[bytes], message: object) -> None:
    """Write `message`, which may hold built-in values, arrays, `Outputs` and errors."""
    _ArrayPickler(pipe, protocol=5).dump(message)
    pipe.flush()


def receive_message(pipe: IO[bytes]) -> Any:
    """Read one message. Raise EOFError if the other process has closed the pipe."""
    try:
        return pickle.load(pipe)
    except pickle.UnpicklingError:
        raise EOFError from None


class _ArrayPickler(pickle.Pickler):
    """Writes arrays in the .npy format, since numpy 1 and numpy 2 pickle them differently."""

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, np.ndarray):
            return NotImplemented
        np.save(buffer := io.BytesIO(), value)
        return _load_array, (buffer.getvalue(),)


def _load_array(content: bytes) -> Any:
    return np.load(io.BytesIO(content))
