"""Reports from Open-i, the Indiana University collection (Demner-Fushman et al., JAMIA 2016)."""

import re
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

from rtt_assets.cohort import limits
from rtt_assets.cohort.report import Report
from rtt_assets.cohort.selection import Reading
from rtt_assets.cohort.table.columns import Column
from rtt_assets.cohort.table.formats import table_rows
from rtt_assets.errors import RttError, StudyError
from rtt_assets.layout.placeholders import is_missing
from rtt_assets.runtime.user_cache import user_cache
from rtt_assets.study.sections import OpenICohort

URL = "https://openi.nlm.nih.gov/imgs/collections/NLMCXR_reports.tgz"
SHA256 = "8fb6de7eec73d8c3665067ad4bb003ccd57f971ae316d2642e1627ac7268667a"
SECTIONS = {
    "impression": ["IMPRESSION"],
    "findings": ["FINDINGS"],
    "both": ["FINDINGS", "IMPRESSION"],
}
# Names that start with a dot are macOS's shadows of the real files.
XML_FILE = "[!.]*.xml"
TABLE = "indiana_reports.csv"
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
CURE = f"Set `path` under [cohort] to NLMCXR_reports.tgz, its unpacked folder, or {TABLE}."


class Entry(NamedTuple):
    report_id: str
    first_term: str
    text: str


def read_open_i(settings: OpenICohort) -> Reading:
    path = settings.path or download(URL, SHA256)
    if not path.exists():
        raise StudyError(f"There is nothing at {path}. {CURE} Leave it out to download them.")
    if (path / TABLE).is_file():
        path /= TABLE
    labels = SECTIONS[settings.section]
    is_table = path.is_file() and path.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)
    found = _from_table(path, labels, settings.encoding) if is_table else _from_xml(path, labels)
    try:
        # Sorted, so that every form of the collection keeps the same one of two duplicates.
        entries = sorted(found)
    except tarfile.TarError, zlib.error, OSError, EOFError, ElementTree.ParseError:
        raise StudyError(f"{path} is damaged, or is not the Open-i archive. {CURE}") from None
    reports = []
    drops = {"normal": 0, "no indexing": 0}
    for entry in entries:
        # Both of these terms always stand alone.
        term = " ".join(entry.first_term.lower().split())
        if settings.abnormal_only and term in drops:
            drops[term] += 1
        else:
            reports.append(Report(entry.report_id, entry.text))
    return Reading(str(path), reports, drops)


def download(url: str, sha256: str) -> Path:
    import pooch

    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", path=user_cache()))
    except ValueError:
        raise RttError(f"The download from {url} has the wrong checksum. {CURE}") from None
    except OSError as error:
        raise RttError(
            f"Cannot download {url} ({type(error).__name__}). Fetch it some other way. {CURE}"
        ) from None


def _from_table(path: Path, labels: list[str], encoding: str | None) -> Iterator[Entry]:
    cure = f'{CURE} For other tables, use kind = "table".'
    columns = [Column(name, cure) for name in ("uid", "MeSH", *map(str.lower, labels))]
    for number, (uid, terms, *parts) in table_rows(path, columns, encoding):
        digits = re.fullmatch(r"(?:CXR)?([0-9]{1,9})(?:\.0)?", uid.strip())
        if not digits:
            raise StudyError(f"Row {number:,} of {path} has no number in the column 'uid'. {cure}")
        # A data frame writes a missing section as "nan", which must not be joined to the other.
        text = " ".join(part for part in parts if not is_missing(part))
        yield Entry(f"CXR{digits[1]}", terms.partition(";")[0], text or parts[0])


def _from_xml(path: Path, labels: list[str]) -> Iterator[Entry]:
    for content in _folder_files(path) if path.is_dir() else _archive_files(path):
        document = ElementTree.fromstring(content)
        uid = document.find("uId[@id]")
        if uid is None:
            raise StudyError(f"{path} holds XML files that are not Open-i reports. {CURE}")
        parts = [document.findtext(f".//AbstractText[@Label='{it}']", "") for it in labels]
        yield Entry(uid.attrib["id"], document.findtext("MeSH/major", ""), " ".join(parts))


def _folder_files(folder: Path) -> Iterator[bytes]:
    for count, file in enumerate(folder.rglob(XML_FILE), 1):
        limits.check_rows_read(count, folder)
        limits.check_record_size(file.stat().st_size, file)
        yield file.read_bytes()


def _archive_files(path: Path) -> Iterator[bytes]:
    with tarfile.open(path) as archive:
        for count, member in enumerate(archive, 1):
            limits.check_rows_read(count, path)
            limits.check_unpacked_size(member.offset_data + member.size, path)
            if PurePosixPath(member.name).match(XML_FILE) and (file := archive.extractfile(member)):
                limits.check_record_size(member.size, f"{member.name} in {path}")
                yield file.read()
