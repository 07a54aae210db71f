"""How much a cohort may hold. Each limit lies well above real collections: MIMIC-CXR, the
largest, has 228,000 reports in 140 MB."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rtt_assets.cohort.report import Report
from rtt_assets.errors import StudyError

MAX_REPORT_CHARACTERS = 20_000
MAX_ROWS_READ = 1_000_000
# A sheet whose columns are formatted to the bottom has 1,048,576 of them.
MAX_BLANK_ROWS = 2_000_000
MAX_REPORTS_KEPT = 250_000
MAX_UNPACKED_BYTES = 2_000_000_000
# One line, field or file that holds one report with all that surrounds it.
MAX_RECORD_SIZE = 5_000_000

SMALLER_FILE = "Set `path` under [cohort] to a copy with only the reports and columns you need."


def without_long(
    reports: Iterable[Report], source: Path | str, may_skip: bool, drops: Counter[str]
) -> Iterator[Report]:
    for report in reports:
        text = max(report.text, report.reference or "", key=len)
        # Padding does not count, but a huge text is not split into words to find that out.
        if len(text) <= MAX_REPORT_CHARACTERS or (
            len(text) <= MAX_RECORD_SIZE and len(" ".join(text.split())) <= MAX_REPORT_CHARACTERS
        ):
            yield report
        elif may_skip:
            drops["too long"] += 1
        else:
            raise StudyError(
                f"Report {report.report_id} in {source} has {len(text):,} characters; the limit "
                f"is {MAX_REPORT_CHARACTERS:,}. To leave out such reports and count them, set "
                "`skip_long = true` under [cohort]. Or cut them with `section`."
            )


def check_record_size(size: int, record: Path | str) -> None:
    if size > MAX_RECORD_SIZE:
        raise StudyError(
            f"{record} is far too long for one report: the limit is {MAX_REPORT_CHARACTERS:,} "
            f"characters, and {MAX_RECORD_SIZE:,} with all that surrounds it. Shorten or remove it."
        )


def check_rows_read(count: int, source: Path) -> None:
    if count > MAX_ROWS_READ:
        raise StudyError(
            f"{source} has more than {MAX_ROWS_READ:,} rows or files, which is the limit. "
            f"{SMALLER_FILE}"
        )


def check_blank_rows(count: int, source: Path) -> None:
    if count > MAX_BLANK_ROWS:
        raise StudyError(
            f"{source} has more than {MAX_BLANK_ROWS:,} blank rows, which is the limit. "
            "Delete them."
        )


def check_unpacked_size(size: int, source: Path) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise StudyError(
            f"{source} holds more than {MAX_UNPACKED_BYTES / 1e9:g} GB once unpacked, which is "
            f"the limit. {SMALLER_FILE}"
        )


def check_reports_kept(count: int, source: str) -> None:
    if count > MAX_REPORTS_KEPT:
        raise StudyError(
            f"The cohort from {source} would have {count:,} reports. Set `limit` under [cohort] "
            f"to {MAX_REPORTS_KEPT} or less, to draw a seeded sample."
        )
