"""Find the reports and the two tables, however the downloads were laid out."""

import os
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rtt_assets.errors import StudyError
from rtt_assets.study.sections import MimicCohort

REPORTS = "mimic-cxr-reports.zip"
# These names keep 2.0.0 in later releases.
SPLITS = "mimic-cxr-2.0.0-split.csv"
LABELS = "mimic-cxr-2.0.0-chexpert.csv"
REPORTS_PROJECT = "MIMIC-CXR (https://physionet.org/content/mimic-cxr/)"
TABLES_PROJECT = "MIMIC-CXR-JPG (https://physionet.org/content/mimic-cxr-jpg/)"
# As deep as physionet.org/files/mimic-cxr/2.1.0/mimic-cxr-reports/files.
DEPTH = 6
PATIENTS = re.compile(r"p\d+")


class Files(NamedTuple):
    reports: Path
    """The archive, or the folder that holds p10 to p19."""
    splits: Path
    labels: Path


def locate(settings: MimicCohort) -> Files:
    path = settings.path
    tables_path = settings.tables_path or path
    tables_folder = tables_path.parent if tables_path.is_file() else tables_path
    reports = path if path.is_file() else _find_reports(path)
    splits, labels = _find_table(tables_folder, SPLITS), _find_table(tables_folder, LABELS)
    if reports and splits and labels:
        return Files(reports, splits, labels)
    wanted = [
        (reports, f"{REPORTS} or its unpacked files/ folder", REPORTS_PROJECT, path),
        (splits, f"{SPLITS}.gz", TABLES_PROJECT, tables_folder),
        (labels, f"{LABELS}.gz", TABLES_PROJECT, tables_folder),
    ]
    missing = "".join(
        f"  {name}, from {project}: not in {folder}"
        f"{'' if folder.exists() else ', which does not exist'}\n"
        for found, name, project, folder in wanted
        if not found
    )
    raise StudyError(
        f"The cohort needs files from PhysioNet:\n{missing}Put them there, packed or not, or set "
        "`path` under [cohort] to where they are (and `tables_path`, if the tables lie apart)."
    )


def _find_reports(root: Path) -> Path | None:
    for folder in _folders(root):
        if (folder / REPORTS).is_file():
            return folder / REPORTS
        # The images of MIMIC-CXR-JPG lie in a tree of the same shape, so look into a few patients.
        patients = islice(folder.glob("p[0-9][0-9]/p[0-9]*"), 10)
        if any(any(patient.glob("s*.txt")) for patient in patients):
            return folder
    return None


def _find_table(root: Path, name: str) -> Path | None:
    candidates = (folder / file for folder in _folders(root) for file in (f"{name}.gz", name))
    return next((file for file in candidates if file.is_file()), None)


def _folders(root: Path) -> Iterator[Path]:
    """The nearest first, and a newer release before an older one. Never a patient's folder."""
    queue = deque([(root, 0)])
    while queue:
        folder, depth = queue.popleft()
        try:
            with os.scandir(folder) as entries:
                names = [entry.name for entry in entries if entry.is_dir()]
        except (FileNotFoundError, PermissionError) as error:
            if folder == root and isinstance(error, PermissionError):
                raise StudyError(f"Cannot read {root}: {error.strerror}.") from None
            continue
        yield folder
        queue.extend(
            (folder / name, depth + 1)
            for name in sorted(names, reverse=True)
            if depth < DEPTH and not name.startswith(".") and not PATIENTS.fullmatch(name)
        )
