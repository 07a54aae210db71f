"""The rules that every cohort goes through, with each drop counted by its reason."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from rtt_assets.cohort import limits
from rtt_assets.cohort.language import is_foreign, require_language
from rtt_assets.cohort.report import Report
from rtt_assets.errors import StudyError
from rtt_assets.hashing import digest
from rtt_assets.layout.lines import folded
from rtt_assets.layout.placeholders import is_missing
from rtt_assets.study.languages import ENGLISH, Language
from rtt_assets.study.model import Study

OVER_LIMIT, NOT_IN = "over limit", "not in "
# Padding, a DOS end-of-file mark and a terminal's colour codes are no part of a report.
NOISE = re.compile(r"[\x00\x1a]|\x1b\[[0-9;]{0,20}m")


class Reading(NamedTuple):
    """What a reader found, and what it dropped by its own source's rules, in their order."""

    source: str
    reports: list[Report]
    drops: dict[str, int]


class Cohort(NamedTuple):
    reports: list[Report]
    """Sorted by id."""
    drops: dict[str, int]

    @property
    def over_limit(self) -> int:
        """How many more the source has."""
        return self.drops.get(OVER_LIMIT, 0)


def select(reading: Reading, study: Study, limit: int | None) -> Cohort:
    """Each language has its own duplicates and its own `limit`, so adding one changes no other."""
    doubled = [id_ for id_, n in Counter(r.report_id for r in reading.reports).items() if n > 1]
    if doubled:
        raise StudyError(
            f"{len(doubled):,} report ids occur more than once in {reading.source}"
            f"{_example(doubled[0])}. Give each report its own id, or leave `id_column` out."
        )
    drops = Counter(reading.drops)
    by_language: dict[str, dict[str, Report]] = {}
    is_own = study.cohort.kind == "table"
    clean = composed if study.one_way else cleaned if is_own else _on_one_line
    may_skip = study.cohort.skip_long
    for report in limits.without_long(reading.reports, reading.source, may_skip, drops):
        reference = cleaned(report.reference or "")
        report = report._replace(
            text=clean(report.text),
            language=study.code_of(report.language) if study.one_way else ENGLISH.code,
            reference=None if is_missing(reference) else reference,
        )
        alike = by_language.setdefault(report.language, {})
        if reason := _reason_to_drop(report, alike, study):
            drops[reason] += 1
        else:
            alike[_gist(report.text)] = report
    sizes = (min(len(it), limit or len(it)) for it in by_language.values())
    limits.check_reports_kept(sum(sizes), reading.source)
    kept = []
    for code, by_text in by_language.items():
        if by_text:
            language = study.language(code) if study.one_way else ENGLISH
            # A column's word for a few rows is no reason to stop the other languages.
            if not getattr(study.cohort, "language_column", None):
                require_language(list(by_text), language, reading.source)
            kept += _draw(by_text, language, limit or len(by_text), study.seed, drops)
    if not kept:
        raise StudyError(
            f"The cohort is empty: {reading.source} gave no usable report "
            f"(dropped: {describe_drops(drops)}). Check [cohort] in the study file."
        )
    return Cohort(sorted(kept), dict(drops))


def cleaned(text: str) -> str:
    """As it is sent to a translator."""
    return folded(NOISE.sub(" ", text))


def composed(text: str) -> str:
    """For a language with accents, which a Mac may save apart from their letters."""
    return unicodedata.normalize("NFC", cleaned(text))


def _on_one_line(text: str) -> str:
    """The public collections are prose, wrapped at any word."""
    return " ".join(NOISE.sub(" ", text).split())


def _gist(text: str) -> str:
    """Of a cleaned text. Its lines decide neither its lot nor whether it is a duplicate."""
    return " ".join(text.split()).casefold() if "\n" in text else text.casefold()


def _reason_to_drop(report: Report, kept: Container[str], study: Study) -> str | None:
    if is_missing(report.text):
        return "placeholder" if report.text else "empty"
    if study.one_way:
        if report.language == ENGLISH.code:
            return "already in English"
        if not study.knows(report.language):
            return "no known language"
        if not study.takes(report.language):
            return "language not among the pivots"
        settings = study.cohort
        if not (report.reference or report.true_labels):
            if settings.has_references:
                return "no reference"
            if settings.has_true_labels:
                return "no true label"
    return "duplicate" if _gist(report.text) in kept else None


def _draw(
    by_text: dict[str, Report], language: Language, limit: int, seed: int, drops: Counter[str]
) -> list[Report]:
    """Languages are identified as reports are drawn, since that is slower than all the rest."""
    order = list(by_text)
    if limit < len(order):
        order.sort(key=lambda text: lot(text, seed))
    drawn: list[Report] = []
    for at, report in enumerate(map(by_text.__getitem__, order)):
        if len(drawn) == limit:
            drops[OVER_LIMIT] += len(order) - at
            break
        if is_foreign(report.text, language):
            drops[NOT_IN + language.name] += 1
        elif report.reference and is_foreign(report.reference, ENGLISH):
            drops["reference not in English"] += 1
        else:
            drawn.append(report)
    return drawn


def lot(text: str, seed: int) -> str:
    """Each text draws its own, so a larger limit contains the smaller one."""
    return digest(seed, _gist(text))


def describe_drops(drops: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in drops.items() if count) or "none"


def _example(report_id: str) -> str:
    return f" ({report_id} is one)" if looks_like_an_id(report_id) else ""


def looks_like_an_id(value: str) -> bool:
    """Ids are quoted in messages, so a column of sentences must not pass for one."""
    if not 0 < len(value) <= 128:
        return False
    words = value.split()
    if len(words) == 1:
        return not (value.endswith(".") and value[:-1].isalpha())
    # "Case 12" and "case B" pass; "No acute disease" does not.
    is_numbered = any(map(str.isdigit, value)) or len(words[-1]) == 1
    return len(words) <= 3 and is_numbered and not value.endswith(".")
