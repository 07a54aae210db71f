"""Reports from a folder with one .txt file for each."""

import os
from collections.abc import Iterator
from pathlib import Path

from rtt_assets.cohort import limits
from rtt_assets.cohort.files import text_lines
from rtt_assets.cohort.report import Report
from rtt_assets.errors import StudyError


def folder_reports(folder: Path, encoding: str | None) -> Iterator[Report]:
    """The id is the file's path from the folder, without .txt."""
    # Sorted, so that of two files with one text the same one is always kept.
    files = sorted(_text_files(folder))
    if not files:
        raise StudyError(
            f"The folder {folder} has no .txt files. Set `path` under [cohort] to a folder with "
            "one for each report, or to the table's own file."
        )
    total = 0
    for file in files:
        lines, size = [], 0
        for line in text_lines(file, encoding):
            size += len(line)
            limits.check_record_size(size, file)
            lines.append(line)
        total += size
        limits.check_unpacked_size(total, folder)
        yield Report(file.relative_to(folder).with_suffix("").as_posix(), "".join(lines))


def _text_files(folder: Path) -> Iterator[Path]:
    count = 0
    # By default a subfolder that cannot be listed is passed over, and its reports with it.
    for parent, folders, names in os.walk(folder, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            # The shadows that macOS and Word put beside a file are no reports.
            if name.lower().endswith(".txt") and not name.startswith((".", "~$")):
                count += 1
                limits.check_rows_read(count, folder)
                yield Path(parent, name)


def _raise(error: OSError) -> None:
    raise error
