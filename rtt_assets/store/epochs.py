"""The weights that each translator has been seen with, known by their answers to its anchors.

A file of its own, so that either the database or the cache can be rebuilt from the other. It
holds hashes and no report text.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from pydantic import BaseModel

from rtt_assets.errors import StorageError
from rtt_assets.store.files import read_json, write_whole
from rtt_assets.study.languages import ENGLISH, known_languages

FORMAT = 2
CANARIES = "canaries"
"""The lane of format 1's invented requests. They serve until an epoch has anchors of its own."""


def hash_of(text: str) -> str:
    """MD5, since DuckDB can find a stored text by that."""
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


class Anchor(BaseModel):
    """One of the study's own requests, and the answers that the weights are known to give."""

    source: tuple[str, str]
    """A language's code and name."""
    target: tuple[str, str]
    text_hash: str
    max_tokens: int | None
    answers: dict[str, int] = {}
    """How often each came, by its hash."""
    is_confidential: bool = False
    is_new: bool = True
    """Until it has been asked of an idle server too."""
    invented: str | None = None
    """Its text, if that is no report's."""

    @property
    def tells(self) -> bool:
        """An answer that came only once may be a rare one, which need never return."""
        return max(self.answers.values(), default=0) > 1


class Epoch(BaseModel):
    name: str
    """Part of every cache key."""
    news: str | None = None
    """Why it was taken for other weights than those before it."""
    anchors: dict[str, list[Anchor]] = {}
    """By lane."""
    files: dict[str, str] = {}
    """The hashes of those that a program is given."""
    slots: int = 1
    """How many requests were under way when it was first seen."""
    varies: bool = False
    """Whether it was shown to give one request several answers."""
    relented: int = 0
    """In how many checks a stray answer came."""
    asked_again: int = 0
    differed: int = 0

    @property
    def all_anchors(self) -> list[Anchor]:
        return [it for anchors in self.anchors.values() for it in anchors]

    @property
    def variation(self) -> float:
        """The share of answers that differ when asked again."""
        return (self.differed + 1) / (self.asked_again + 2) if self.varies else 0.0


class _EpochFile(TypedDict):
    format: int
    active: NotRequired[Any]
    known: NotRequired[Any]


class Epochs:
    """One translator's view. `model` is a hash of the settings that shape the answers."""

    def __init__(self, path: Path, translator: str) -> None:
        self._path = path
        self._translator = translator

    def known(self, model: str) -> tuple[Epoch | None, list[Epoch]]:
        """The active one, and all of them with that first."""
        stored = self._read()
        active = stored["active"].get(f"{self._translator} {model}")
        epochs = [Epoch(**it) for it in stored["known"].get(model, {}).values()]
        epochs.sort(key=lambda it: it.name != active)
        return epochs[0] if active else None, epochs

    def activate(self, model: str, epoch: Epoch) -> None:
        stored = self._read()
        stored["known"].setdefault(model, {})[epoch.name] = epoch.model_dump(exclude_defaults=True)
        stored["active"][f"{self._translator} {model}"] = epoch.name
        write_whole(self._path, json.dumps(stored).encode())

    def _read(self) -> Any:
        if not self._path.exists():
            return {"format": FORMAT, "active": {}, "known": {}}
        remedy = (
            "Restore it; or move it away, after which the stored answers are held against the "
            "translator again, and may be made anew."
        )
        stored = read_json(self._path, _EpochFile, remedy)
        if stored["format"] > FORMAT:
            raise StorageError(f"{self._path} is from a newer release. Upgrade rtt-assets.")
        return stored if stored["format"] == FORMAT else _from_format_1(stored)


def _from_format_1(stored: Any) -> Any:
    names = {code: it.name for code, it in {"en": ENGLISH, **known_languages()}.items()}

    def epoch(name: str, canaries: list[dict[str, Any]]) -> dict[str, Any]:
        anchors = [
            Anchor(
                source=(it["source"], names[it["source"]]),
                target=(it["target"], names[it["target"]]),
                text_hash=hash_of(it["text"]),
                invented=it["text"],
                max_tokens=None,
                # Each was asked at least twice.
                answers=dict.fromkeys(map(hash_of, it["answers"]), 2),
                is_new=False,
            )
            for it in canaries
        ]
        varied = sum(len(it.answers) > 1 for it in anchors)
        return Epoch(
            name=f"canaries:{name}",
            anchors={CANARIES: anchors},
            varies=bool(varied),
            asked_again=len(anchors),
            differed=varied,
        ).model_dump(exclude_defaults=True)

    return {
        "format": FORMAT,
        "active": {key: f"canaries:{name}" for key, name in stored["active"].items()},
        "known": {
            model: {f"canaries:{name}": epoch(name, it) for name, it in epochs.items()}
            for model, epochs in stored["known"].items()
        },
    }
