"""Read the format that `torch.save` wrote before torch 1.6, without running code from the file.

CheXbert and many Marian models are published in it, and torch now reads it only by unrestricted
unpickling. A file holds five pickles: a magic number, a protocol version, system information, the
saved object, and the keys of its storages. Each storage follows, as its length and its bytes.
"""

import pickle
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

_MAGIC_NUMBER = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
_DTYPE_NAMES = {
    "FloatStorage": "float32",
    "DoubleStorage": "float64",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
    "IntStorage": "int32",
    "ByteStorage": "uint8",
    "BoolStorage": "bool",
}


def is_legacy_checkpoint(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(_MAGIC_NUMBER)) == _MAGIC_NUMBER


def load_legacy_checkpoint(file: Path) -> Any:
    """Return the saved object. Raise UnpicklingError unless it is tensors and plain values."""
    import torch

    storages: dict[str, torch.Tensor] = {}
    with file.open("rb") as stream:
        *_, saved, keys = (_TensorUnpickler(stream, storages).load() for _ in range(5))
        if sorted(keys) != sorted(storages):
            raise ValueError("The file lists other storages than its tensors use.")
        for storage in map(storages.__getitem__, keys):
            length = int.from_bytes(stream.read(8), "little")
            content = storage.view(torch.uint8).numpy()
            if length != len(storage) or stream.readinto(content.data) != len(content):
                raise EOFError
    return saved


@dataclass(frozen=True)
class _StorageType:
    dtype_name: str


class _TensorUnpickler(pickle.Unpickler):
    """Builds tensors as views of `storages`, which the caller fills afterwards."""

    def __init__(self, stream: IO[bytes], storages: dict[str, Any]) -> None:
        super().__init__(stream)
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                # `as_strided` refuses a view that reaches outside its storage.
                return lambda storage, offset, size, stride, *_: storage.as_strided(
                    size, stride, offset
                )
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _DTYPE_NAMES:
                return _StorageType(_DTYPE_NAMES[name])
        raise pickle.UnpicklingError(f"{module}.{name} is not allowed.")

    def persistent_load(self, reference: Any) -> Any:
        import torch

        _, storage_type, key, _, length, view = reference
        if view is not None or not isinstance(storage_type, _StorageType):
            raise pickle.UnpicklingError("The storage is of an unknown kind.")
        if key not in self._storages:
            self._storages[key] = torch.empty(length, dtype=getattr(torch, storage_type.dtype_name))
        return self._storages[key]
