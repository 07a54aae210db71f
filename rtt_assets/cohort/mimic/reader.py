"""Choose the studies by the tables, then read the reports of those alone."""

import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import polars as pl

from rtt_assets.cohort import limits
from rtt_assets.cohort.mimic.locate import REPORTS, REPORTS_PROJECT, Files, locate
from rtt_assets.cohort.mimic.sections import find_sections
from rtt_assets.cohort.mimic.tables import read_labels, read_splits
from rtt_assets.cohort.report import Report
from rtt_assets.cohort.selection import Reading
from rtt_assets.errors import StudyError
from rtt_assets.study.sections import MimicCohort

log = logging.getLogger(__name__)

SECTIONS = {
    "impression": ["impression"],
    "findings": ["findings"],
    "both": ["findings", "impression"],
}
CURE = f"Download {REPORTS} again from {REPORTS_PROJECT}."


def read_mimic(settings: MimicCohort) -> Reading:
    files = locate(settings)
    studies, drops = _choose_studies(files, settings)
    wanted = SECTIONS[settings.section]
    reports, absent = [], []
    with _open_reports(files.reports) as read:
        for study_id, subject_id in studies:
            content = read(study_id, subject_id)
            if content is None:
                absent.append(study_id)
                continue
            sections = find_sections(_decode(content, study_id, files.reports))
            if text := " ".join(sections[name] for name in wanted if name in sections):
                reports.append(Report(study_id, text, subject_id))
    if absent:
        fault = (
            f"{files.reports} lacks the reports of {len(absent):,} of the {len(studies):,} "
            f"chosen studies (s{absent[0]}.txt is one)."
        )
        if len(absent) == len(studies):
            raise StudyError(f"{fault} {CURE}")
        log.warning("%s They are left out of the cohort. %s", fault, CURE)
    drops["no report file"] = len(absent)
    drops[f"no {' or '.join(wanted)}"] = len(studies) - len(absent) - len(reports)
    return Reading(str(files.reports), reports, drops)


def _choose_studies(
    files: Files, settings: MimicCohort
) -> tuple[list[tuple[str, str]], dict[str, int]]:
    """A filter that is switched off has no count, so the counts also say which ones ran."""
    keep = {
        "other split": pl.col("split").is_in(settings.splits),
        "unlabelled": pl.col("positive").is_not_null(),
    }
    if settings.drop_no_finding:
        keep["No Finding"] = ~pl.col("no_finding")
    if settings.require_positive:
        keep["no positive"] = pl.col("positive")
    studies = read_splits(files.splits).join(read_labels(files.labels), on="study_id", how="left")
    drops = {}
    for reason, condition in keep.items():
        kept = studies.filter(condition)
        drops[reason] = len(studies) - len(kept)
        studies = kept
    # Sorted, so that of two studies with one text the same one is always kept.
    return studies.sort("study_id").select("study_id", "subject_id").rows(), drops


@contextmanager
def _open_reports(path: Path) -> Iterator[Callable[[str, str], bytes | None]]:
    """Gives a function from a study and its subject to the report, or None if that is absent."""

    def from_folder(study_id: str, subject_id: str) -> bytes | None:
        file = path / f"p{subject_id[:2]}" / f"p{subject_id}" / f"s{study_id}.txt"
        if not file.is_file():
            return None
        limits.check_record_size(file.stat().st_size, file)
        return file.read_bytes()

    def from_archive(study_id: str, _subject_id: str) -> bytes | None:
        member = members.get(f"s{study_id}.txt")
        if member is None:
            return None
        limits.check_record_size(member.file_size, f"s{study_id}.txt in {path}")
        with archive.open(member) as file:
            # Without a size, zipfile unpacks all that is there, whatever the archive declares.
            return file.read(member.file_size + 1)

    if path.is_dir():
        yield from_folder
        return
    try:
        with ZipFile(path) as archive:
            limits.check_unpacked_size(sum(it.file_size for it in archive.infolist()), path)
            # By the bare name, since an archive that was packed again has other top folders.
            members = {it.filename.rpartition("/")[2]: it for it in archive.infolist()}
            yield from_archive
    except BadZipFile, zlib.error, EOFError, NotImplementedError:
        raise StudyError(f"{path} is damaged, or is no zip archive. {CURE}") from None


def _decode(content: bytes, study_id: str, source: Path) -> str:
    try:
        return content.decode().replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise StudyError(f"s{study_id}.txt in {source} is not UTF-8 text. {CURE}") from None
