"""From the rows of a table, or the files of a folder, to reports."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path

from rtt_assets.cohort import limits
from rtt_assets.cohort.report import Report
from rtt_assets.cohort.selection import Reading, looks_like_an_id
from rtt_assets.cohort.table import true_labels
from rtt_assets.cohort.table.columns import Column, plain
from rtt_assets.cohort.table.folder import folder_reports
from rtt_assets.cohort.table.formats import table_rows
from rtt_assets.errors import StudyError
from rtt_assets.layout.markup import decode_inline_html, markup_in
from rtt_assets.layout.placeholders import is_missing
from rtt_assets.layout.sections import USUAL, cut_to_section
from rtt_assets.study.file import PACKAGED
from rtt_assets.study.languages import ENGLISH, base_code
from rtt_assets.study.sections import TableCohort

SAMPLE = PACKAGED / "sample_reports.csv"
SAMPLE_LANGUAGES = ("es", "fr", "pt", "it", "de", "hi", "th", "zh")
ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+")
HOLDS = {
    "text_column": "reports",
    "id_column": "ids",
    "patient_column": "patients",
    "language_column": "languages",
    "reference_column": "English translations",
}


def read_sample(language: str | None = None) -> Reading:
    """In another language, its English is the reference."""
    columns = {"text_column": "impression"}
    if language:
        if (code := base_code(language)) not in SAMPLE_LANGUAGES:
            raise StudyError(
                f"The sample has no reports in {language!r}. Set `language` under [cohort] to one "
                f"of {', '.join(SAMPLE_LANGUAGES)}, or study a table of your own."
            )
        columns = {"text_column": code, "reference_column": "impression", "language": language}
    settings = {"kind": "table", "path": SAMPLE, "id_column": "report_id", **columns}
    return read_table(TableCohort.model_validate(settings))


def read_table(settings: TableCohort) -> Reading:
    path = settings.path
    drops: Counter[str] = Counter()
    try:
        found = _from_folder(settings) if path.is_dir() else _from_file(settings, drops)
        found = map(partial(_plain_text, path), found)
        if settings.section:
            found = _cut(found, settings.section, path, drops)
        # Already here, so that a file of them is refused before all of it is read.
        reports = list(limits.without_long(found, path, settings.skip_long, drops))
    except OSError as error:
        raise StudyError(
            f"Cannot read the reports at {error.filename or path}: {error.strerror}. Set `path` "
            "under [cohort] to a CSV, Excel, Parquet or JSON Lines file, or a folder of .txt files."
        ) from None
    return Reading(str(path), reports, dict(drops))


def _plain_text(path: Path, report: Report) -> Report:
    reference = report.reference and decode_inline_html(report.reference)
    report = report._replace(text=decode_inline_html(report.text), reference=reference)
    for text in filterfalse(is_missing, [report.text, report.reference or ""]):
        if markup := markup_in(text):
            raise StudyError(
                f"Report {report.report_id} in {path} holds {markup}, which hides its headings "
                "and would be translated. Export the reports as plain text, with real line breaks."
            )
    return report


def _from_folder(settings: TableCohort) -> Iterator[Report]:
    # Passing over one would change the results without a word.
    for key in ("patient_column", "language_column", "reference_column", "label_columns"):
        if getattr(settings, key):
            raise StudyError(
                f"{settings.path} is a folder, which has no columns. Leave `{key}` out of "
                "[cohort], or put the reports in a table with that column."
            )
    language = settings.language or ENGLISH.code
    return (
        it._replace(language=language) for it in folder_reports(settings.path, settings.encoding)
    )


def _from_file(settings: TableCohort, drops: Counter[str]) -> Iterator[Report]:
    path = settings.path
    # A wrong path is the first thing to say.
    path.stat()
    columns = _columns(settings)
    labelled = true_labels.columns_of(settings)
    wanted = [*columns.values(), *labelled.values()]
    headings = [plain(column.name) for column in wanted]
    rows = table_rows(path, wanted, settings.encoding, settings.sheet)
    for count, row in enumerate(rows, 1):
        if all(plain(cell) == name for cell, name in zip(row.cells, headings, strict=True)):
            drops["repeated header"] += 1
            continue
        cells = dict(zip(columns, map(str.strip, row.cells), strict=False))
        text, report_id = cells["text_column"], cells.get("id_column", str(count))
        if not text and not report_id:
            drops["empty"] += 1
            continue
        if not looks_like_an_id(report_id):
            raise StudyError(
                f"Row {row.number:,} of {path} has no short id in the column "
                f"{settings.id_column!r}. Give each report one, such as r017, or leave "
                "`id_column` out to number them."
            )
        patient = cells.get("patient_column", "")
        if ROUNDED.fullmatch(patient) or ROUNDED.fullmatch(report_id):
            raise StudyError(
                f"Row {row.number:,} of {path} has an id that a spreadsheet has rounded, as in "
                "1.2E+15, so unlike ones may now be the same. Export it again, with ids as text."
            )
        stated = settings.language or ("" if settings.is_one_way else ENGLISH.code)
        yield Report(
            report_id,
            text,
            # "NA" in many rows is not one patient.
            None if is_missing(patient) else patient,
            cells.get("language_column") or stated,
            cells.get("reference_column"),
            true_labels.read(labelled, row.cells[len(columns) :], f"Row {row.number:,} of {path}"),
        )


def _columns(settings: TableCohort) -> dict[str, Column]:
    if not settings.text_column:
        raise StudyError(f"{settings.path} needs a `text_column`. {_cure('text_column')}")
    if settings.id_column and plain(settings.id_column) == plain(settings.text_column):
        raise StudyError(
            "`id_column` and `text_column` under [cohort] name the same column, and ids are "
            "written to the logs. Leave `id_column` out to number the reports."
        )
    if plain(settings.reference_column or "") == plain(settings.text_column):
        raise StudyError(
            "`reference_column` and `text_column` under [cohort] name the same column. The "
            "reference is a person's English translation of the report."
        )
    return {key: Column(name, _cure(key)) for key in HOLDS if (name := getattr(settings, key))}


def _cure(key: str) -> str:
    return f"Set `{key}` under [cohort] to the heading of the column that holds the {HOLDS[key]}."


def _cut(
    reports: Iterable[Report], section: str, path: Path, drops: Counter[str]
) -> Iterator[Report]:
    is_usual = section in USUAL
    reason = "no findings or impression" if section == "both" else f"no {section}"
    any_heading = False
    for report in reports:
        limits.check_record_size(len(report.text), f"Report {report.report_id} in {path}")
        text = cut_to_section(report.text, section)
        any_heading |= text is not None
        if text:
            # Its translation may have no such heading, and is then not known to say the same.
            reference = report.reference and cut_to_section(report.reference, section)
            yield report._replace(text=text, reference=reference)
        else:
            drops[reason] += 1
    if drops[reason] and not any_heading:
        raise StudyError(
            f"No report in {path} has {'a FINDINGS or IMPRESSION' if is_usual else 'that'} "
            f"heading, so none can be cut to `section` = {section!r}. Give the heading as the "
            "reports write it. Leave `section` out of [cohort] to use each text whole."
        )
