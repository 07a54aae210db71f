"""When a translator's server was last seen with its known weights, and for which study file."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from rtt_assets.errors import StorageError
from rtt_assets.hashing import digest
from rtt_assets.store.files import read_json, write_whole


def today() -> str:
    return datetime.now(UTC).date().isoformat()


class Sightings:
    """A file for each translator, since `rtt check` writes it without the study's lock."""

    def __init__(self, output: Path, translator: str, study_file: Path, address: object) -> None:
        self._path = output / "seen" / f"{translator}.json"
        self._by = {"file": digest(os.path.relpath(study_file, output)), "address": digest(address)}

    def note(self, is_other: bool = False) -> None:
        """`is_other` keeps the date on which the known weights were last seen."""
        seen = self._read() | {"other": today()} if is_other else {"date": today(), **self._by}
        # Whoever may only read the study can still check it.
        with suppress(OSError, StorageError):
            write_whole(self._path, json.dumps(seen).encode())

    def last(self) -> tuple[str, bool]:
        """The date, and whether it was for this study. Its file or its server may have moved."""
        seen = self._read()
        return seen["date"], any(seen[key] == it for key, it in self._by.items())

    def other(self) -> str | None:
        """The date on which other weights were seen, if the known ones were not seen since."""
        return self._read().get("other")

    def _read(self) -> dict[str, str]:
        if not self._path.exists():
            return {"date": "a date that was not kept", **self._by}
        return read_json(self._path, dict[str, str], "Delete it: the next run writes it again.")
