"""The split and label tables, checked and reduced to one row for each study."""

import zlib
from pathlib import Path

import polars as pl

from rtt_assets.cohort import limits
from rtt_assets.cohort.files import open_unpacked
from rtt_assets.cohort.mimic.locate import TABLES_PROJECT
from rtt_assets.errors import StudyError
from rtt_assets.findings import FINDINGS

SPLIT_NAMES = ("train", "validate", "test")
ID = r"^[0-9]+$"


def read_splits(file: Path) -> pl.DataFrame:
    """study_id, subject_id and split."""
    images = _read(file, ["study_id", "subject_id", "split"])
    _require(file, images, "study_id", ID, "a number")
    _require(file, images, "subject_id", ID, "a number")
    _require(file, images, "split", f"^({'|'.join(SPLIT_NAMES)})$", "train, validate or test")
    return _one_row_per_study(file, images)


def read_labels(file: Path) -> pl.DataFrame:
    """study_id, no_finding, and whether any of the other 13 observations is positive."""
    table = _read(file, ["study_id", *FINDINGS])
    _require(file, table, "study_id", ID, "a number")
    for finding in FINDINGS:
        _require(file, table, finding, r"^((-1|0|1)(\.0+)?)?$", "1.0, 0.0, -1.0 or empty")
    studies = table.select(
        "study_id",
        no_finding=pl.col("No Finding").str.starts_with("1"),
        positive=pl.any_horizontal(pl.exclude("study_id", "No Finding").str.starts_with("1")),
    )
    return _one_row_per_study(file, studies)


def _read(file: Path, columns: list[str]) -> pl.DataFrame:
    try:
        with open_unpacked(file) as unpacked:
            content = unpacked.read()
        limits.check_rows_read(content.count(b"\n") - 1, file)
        table = pl.read_csv(content, infer_schema=False)
    except PermissionError as error:
        raise StudyError(f"Cannot read {file}: {error.strerror}.") from None
    except OSError, EOFError, zlib.error, pl.exceptions.PolarsError:
        raise _unusable(file, "is damaged, or is no CSV file") from None
    if absent := [name for name in columns if name not in table.columns]:
        raise _unusable(file, f"has no column {', '.join(absent)}")
    blank_line = pl.all_horizontal(pl.all().is_null())
    return table.filter(~blank_line).select(columns).fill_null("")


def _require(file: Path, table: pl.DataFrame, column: str, pattern: str, meaning: str) -> None:
    wrong = (~table[column].str.contains(pattern)).arg_true()
    if len(wrong):
        raise _unusable(
            file,
            f"has {len(wrong):,} rows whose {column} is not {meaning}, "
            f"first in row {wrong[0] + 1:,} below the header",
        )


def _one_row_per_study(file: Path, table: pl.DataFrame) -> pl.DataFrame:
    studies = table.unique()
    doubled = studies.filter(pl.col("study_id").is_duplicated())["study_id"].sort()
    if len(doubled):
        raise _unusable(file, f"has rows that disagree about study {doubled[0]}")
    return studies


def _unusable(file: Path, fault: str) -> StudyError:
    return StudyError(f"{file} {fault}. Download it again from {TABLES_PROJECT}.")
