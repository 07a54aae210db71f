"""A model on the hub or on disk: its exact revision, and a folder to load it from.

Libraries are only ever given that folder, so none of them asks the hub or picks a revision.
"""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from rtt_assets.errors import RttError, StudyError
from rtt_assets.hashing import digest
from rtt_assets.runtime.legacy_checkpoints import is_legacy_checkpoint
from rtt_assets.runtime.state_dicts import load_checkpoint
from rtt_assets.runtime.user_cache import file_sha256, made_once

if TYPE_CHECKING:
    from rtt_assets.runtime.hub import Repository

# A repository may hold the same weights for five frameworks, so files are fetched by their kind.
SETTINGS = re.compile(r".*\.(json|yaml|txt|model|spm|codes|tiktoken)")
WEIGHTS = (
    re.compile(r"(.*/)?model\.safetensors(\.index\.json)?"),
    re.compile(r"(.*/)?pytorch_model\.bin(\.index\.json)?"),
)


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """A hub id or a path, as the study file has it."""
    study_folder: Path
    stated_revision: str | None = None
    key: str = "model"
    """The setting that messages tell the user to mend."""

    @cached_property
    def path(self) -> Path | None:
        """Where a local model lies; None for one on the hub."""
        path = self.study_folder / Path(self.name).expanduser()
        if path.exists():
            return path
        is_hub_id = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", self.name)
        if not is_hub_id or path.suffix in (".pth", ".pt", ".ckpt"):
            raise StudyError(f"There is no model at {path}. Mend `{self.key}` in the study file.")
        return None

    @cached_property
    def revision(self) -> str:
        """The hub's commit, or a hash of the local files."""
        if self.path is None:
            return self._repository.commit
        if self.path.is_file():
            return file_sha256(self.path)
        return digest([(name, file_sha256(self.path / name)) for name in self._files])

    @cached_property
    def without_weights(self) -> Path:
        """A folder with at least its configuration and tokenizer."""
        return self._fetch(list(filter(SETTINGS.fullmatch, self._files)))

    @cached_property
    def with_weights(self) -> Path:
        """A folder with all of a transformers model, every shard included."""
        safe, pickled = ([it for it in self._files if kind.fullmatch(it)] for kind in WEIGHTS)
        served = {PurePosixPath(name).parent for name in safe}
        weights = safe + [name for name in pickled if PurePosixPath(name).parent not in served]
        folder = self.without_weights
        if not weights:
            self._refuse_if_offline("the weights")
            raise RttError(f"{self.name} holds no weights. Set `{self.key}` to a complete model.")
        for name in weights:
            if (file := self.file(name)).suffix == ".json":
                with self.loading():
                    shards = set(json.loads(file.read_bytes())["weight_map"].values())
                for shard in sorted(shards):
                    self.file(str(PurePosixPath(name).with_name(shard)))
        if any(is_legacy_checkpoint(folder / name) for name in weights):
            return made_once("checkpoint", partial(_copy_in_current_format, folder), self.revision)
        return folder

    def file(self, name: str) -> Path:
        """One of the model's files, fetched if need be."""
        file = (self.without_weights if SETTINGS.fullmatch(name) else self._fetch([name])) / name
        if not file.is_file():
            self._refuse_if_offline(name)
            raise StudyError(
                f"{self.path or self.name} holds no {name}. "
                f"Set `{self.key}` to the folder with the model's files."
            )
        return file

    def has(self, name: str) -> bool:
        with self.loading():
            found = name in self._files if self.path else self._repository.has(name)
        if found is None:
            # To guess "no" could change how the model is run.
            raise RttError(
                f"Cannot get {name} of {self.name} from the hub, or learn that there is none. "
                f"Use `rtt fetch` where there is a network, or set `{self.key}` to a folder with "
                "all of the model's files."
            )
        return found

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Explain a failure to fetch or load. No report is in play yet, so it can be quoted."""
        from huggingface_hub import errors

        try:
            yield
        except RttError:
            raise
        except errors.GatedRepoError:
            raise RttError(
                f"{self.name} is gated. Accept its terms at "
                f"https://huggingface.co/{self.name}, then run `hf auth login` or set HF_TOKEN."
            ) from None
        except errors.RepositoryNotFoundError:
            raise RttError(
                f"The hub has no model {self.name}, or none that is open to you. Mend "
                f"`{self.key}`; or, if it is there for some languages only, list its `pivots`."
            ) from None
        except errors.LocalEntryNotFoundError:
            raise self._not_fetched("") from None
        except Exception as error:
            cause = " ".join(str(error).split())[:300] or type(error).__name__
            raise RttError(
                f"Cannot load the model {self.name}: {cause} -- Check that `{self.key}` is a hub "
                "id that this machine can fetch, or a local path."
            ) from None

    @cached_property
    def _repository(self) -> Repository:
        # The hub's client takes a while to import, which a study of local models need not spend.
        from rtt_assets.runtime.hub import Repository

        with self.loading():
            return Repository(self.name, self.stated_revision)

    @cached_property
    def _files(self) -> list[str]:
        if self.path is None:
            return self._repository.files
        names = sorted(it.relative_to(self.path) for it in self.path.rglob("*") if it.is_file())
        return [it.as_posix() for it in names if not any(p.startswith(".") for p in it.parts)]

    def _refuse_if_offline(self, what: str) -> None:
        if not self.path and not self._repository.is_online:
            raise self._not_fetched(f"{what} of ")

    def _not_fetched(self, part: str) -> RttError:
        return RttError(
            f"Cannot load {part}the model {self.name}: the hub cannot be reached, and that was "
            f"never fetched. Use `rtt fetch` where there is a network, or set `{self.key}` to a "
            "folder."
        )

    def _fetch(self, files: list[str]) -> Path:
        with self.loading():
            return self.path or self._repository.fetch(files)


def _copy_in_current_format(source: Path, target: Path) -> None:
    """Copy a model's directory, converting weights of the format that transformers refuses."""
    import torch

    def copy_file(source_file: str, target_file: str) -> None:
        if source_file.endswith(".bin") and is_legacy_checkpoint(Path(source_file)):
            torch.save(load_checkpoint(Path(source_file)), target_file)
        else:
            shutil.copyfile(source_file, target_file)

    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(source, target, ignore=hidden, copy_function=copy_file, dirs_exist_ok=True)
