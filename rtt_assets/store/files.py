"""Read a study's small files, and write them so that a kill or a full disk leaves the old one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rtt_assets.errors import StorageError


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Where to write. It takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with drafted(path) as draft:
        draft.write_bytes(content)


def read_json[T](path: Path, schema: type[T], remedy: str) -> T:
    """Parse the JSON file at `path` as `schema`. If it is damaged, name it and give `remedy`."""
    try:
        return TypeAdapter(schema).validate_json(path.read_bytes())
    except ValidationError:
        raise StorageError(f"{path} is damaged. {remedy}") from None
