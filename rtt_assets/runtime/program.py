"""A user's own program, given as an argument list, and the files that identify its version."""

import glob
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rtt_assets.errors import RttError, StudyError
from rtt_assets.hashing import digest
from rtt_assets.runtime.user_cache import file_sha256
from rtt_assets.study.disclosure import SCRIPT
from rtt_assets.study.sections import CommandLabeler, CommandTranslator


@dataclass
class Program:
    """The `command` and `files` of a translator or a labeler. The program runs without a shell."""

    section: CommandLabeler | CommandTranslator
    folder: Path
    """The study's directory, in which the program runs."""
    output: Path
    is_stored_hash: Callable[[str], bool] = lambda _: False
    """Tells whether the study has stored results under a value of `files_hash`."""

    @property
    def name(self) -> str:
        """Part of stored keys. Results show only what `disclosure.model_name` leaves of it."""
        words = (Path(it).name if Path(it).is_absolute() else it for it in self.section.command)
        return " ".join(" ".join(words).split())[:80]

    def executable(self) -> Path:
        name = self.section.command[0]
        found = shutil.which(self.folder / Path(name).expanduser() if os.sep in name else name)
        if not found:
            raise RttError(f"There is no program {name}. Install it, or mend `command`.")
        return Path(found)

    @cached_property
    def files_hash(self) -> str:
        """The hash of the executable and its scripts. Stored cache keys depend on its form."""
        return _hash_files(self._code_files)

    @cached_property
    def data_file_hashes(self) -> dict[str, str]:
        """The hash of each file that `files` names, by a hash of its relative path."""
        return {
            digest(os.path.relpath(file, self.folder)): file_sha256(file)
            for pattern in self.section.files or ()
            for file in self._list_data_files(pattern)
            if file not in self._code_files
        }

    def list_untracked_arguments(self) -> list[str]:
        """Return the arguments that name an existing path whose edits would go unnoticed."""
        arguments = self.section.command[1:]
        paths = [re.sub(r"^[\w-]+=", "", word) for word in arguments if not SCRIPT.fullmatch(word)]
        paths += [word for word in arguments if SCRIPT.fullmatch(word) and "{" in word]
        return [
            path
            for path in paths
            # A word of placeholders alone, such as `{source}-{target}`, is no file name.
            if re.search(r"[^\W_]", re.sub(r"\{\w+\}", "", path))
            if find_paths(self.folder, glob.escape(path))
        ]

    @cached_property
    def _code_files(self) -> list[Path]:
        executable = self.executable()
        # `Path.is_file` is false for a word that is too long for a file name.
        arguments = [word for word in self.section.command[1:] if (self.folder / word).is_file()]
        all_files = [executable, *(self.folder / word for word in arguments)]
        scripts = [
            executable,
            *(self.folder / word for word in filter(SCRIPT.fullmatch, arguments)),
        ]
        # Up to release 0.2.0 every file argument was hashed. Those results stay valid until one
        # of the files changes.
        if all_files != scripts and self.is_stored_hash(_hash_files(all_files)):
            return all_files
        return scripts

    def _list_data_files(self, pattern: str) -> Iterator[Path]:
        if not (paths := find_paths(self.folder, pattern)):
            raise StudyError(
                f"`files`: {pattern!r} matches nothing in {self.folder}. Correct or remove it."
            )
        for path in paths:
            if self.output.resolve().is_relative_to(path.resolve()):
                raise StudyError(
                    f"`files`: {pattern!r} contains the study's `output`, which every run changes. "
                    "Name only the files that the program reads."
                )
            yield from list_visible_files(path)


def find_paths(directory: Path, pattern: str) -> list[Path]:
    """Return the paths that match a glob `pattern`, in which `{source}` and its like are `*`."""
    pattern = re.sub(r"\{\w+\}", "*", os.path.expanduser(pattern))  # noqa: PTH111
    return sorted(directory / name for name in glob.glob(pattern, root_dir=directory))  # noqa: PTH207


def list_visible_files(path: Path) -> Iterator[Path]:
    """Yield `path` if it is a file, else the files under it that are not hidden or bytecode."""
    if path.is_file():
        yield path
    for parent, directories, names in path.walk():
        directories[:] = sorted(name for name in directories if _is_visible(name))
        files = (parent / name for name in sorted(names) if _is_visible(name))
        yield from filter(Path.is_file, files)


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__pycache__"))


def _hash_files(files: Sequence[Path]) -> str:
    return digest([file_sha256(file) for file in files])
