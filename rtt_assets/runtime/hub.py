"""One commit of a model on the Hugging Face hub, and its files in the hub's own cache."""

import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from huggingface_hub import (
    constants,
    get_session,
    hf_hub_download,
    model_info,
    snapshot_download,
    try_to_load_from_cache,
)
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from tqdm import tqdm

from rtt_assets.errors import RttError
from rtt_assets.hashing import digest
from rtt_assets.runtime.user_cache import user_cache


class Repository:
    def __init__(self, name: str, revision: str | None) -> None:
        """Without the hub, it is the commit that was last fetched."""
        self._name, self._revision = name, revision
        self.is_online = False
        self._fetched: dict[tuple[str, ...], Path] = {}
        try:
            if not _hub_answers(minute=int(time.time() // 60)):
                raise LocalEntryNotFoundError("The hub cannot be reached.")
            info = model_info(name, revision=revision)
        except Exception as error:
            try:
                # Without `allow_patterns`, it demands every file of the repository.
                cached = Path(
                    snapshot_download(
                        name, revision=revision, local_files_only=True, allow_patterns=[]
                    )
                )
            except EntryNotFoundError:
                raise error from None
            self.commit = cached.name
            self.files = [it.relative_to(cached).as_posix() for it in cached.rglob("*.*")]
        else:
            self.is_online = True
            self.commit, self.files = str(info.sha), [it.rfilename for it in info.siblings or []]

    def fetch(self, files: list[str]) -> Path:
        """Asked for by its branch, so that the cache notes which commit to use offline."""
        if known := self._fetched.get(tuple(files)):
            return known
        folder = snapshot_download(
            self._name,
            revision=self._revision if self.is_online else self.commit,
            allow_patterns=files,
            local_files_only=not self.is_online,
            tqdm_class=_DownloadBar,
        )
        if Path(folder).name != self.commit:
            raise RttError(f"{self._name} was updated on the hub just now. Run again to use that.")
        return self._fetched.setdefault(tuple(files), Path(folder))

    def has(self, file: str) -> bool | None:
        """None where that was never learnt from the hub."""
        if file in self.files:
            return True
        # The hub's cache remembers an absent file, unless a mirror answered with a bare 404.
        absent = user_cache() / f"absent-{digest(self._name, self.commit, file)}"
        if self.is_online:
            absent.touch()
            with suppress(EntryNotFoundError):
                hf_hub_download(self._name, file, revision=self.commit)
        is_known = try_to_load_from_cache(self._name, file, revision=self.commit) is not None
        return False if is_known or absent.exists() else None


class _DownloadBar(tqdm):  # type: ignore[misc]
    """A progress bar that appears only on a terminal, and only once a download is slow."""

    def __init__(self, *arguments: object, **options: object) -> None:
        super().__init__(*arguments, **options | {"delay": 2, "disable": None})

    def display(self, *arguments: object, **options: object) -> bool:
        # The hub's client refreshes its bars, which ignores `delay`, even if all files are cached.
        is_slow = bool(self.n) and self.format_dict["elapsed"] >= self.delay
        return is_slow and bool(super().display(*arguments, **options))


@lru_cache(maxsize=1)
def _hub_answers(minute: int) -> bool:
    """One bounded wait for all models. Asked each minute, as Dagster outlives an outage."""
    try:
        get_session().head(constants.ENDPOINT, timeout=10)
    except Exception:
        return False
    return True
