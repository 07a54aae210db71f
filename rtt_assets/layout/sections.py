"""Cut a whole report to one of its sections."""

import re
from collections.abc import Iterator
from itertools import filterfalse

from rtt_assets.layout.headings import (
    BOTH,
    FINDINGS,
    IMPRESSION,
    ORNAMENT,
    OWN,
    QUESTION,
    SIGNED,
    STUDY,
    Heading,
    headings_of,
    named_headings,
)
from rtt_assets.layout.placeholders import is_missing

USUAL = (FINDINGS, IMPRESSION, BOTH)
_STATEMENT_END = re.compile(r"[.!?](?=\s|$)|\n|$")
_LABEL = re.compile(r"(?:^|(?<=[.?] ))[ \t]*([^\W\d][\w /&-]{0,40}):([ \t\r]*$)?", re.MULTILINE)
_NUMBERED = re.compile(r"(?<!\S)(\d{1,2})[.)]\s")
_BULLET = re.compile(r"^[ \t]*[-*•] ", re.MULTILINE)
_RULE = re.compile(
    r"\n\s*(?:\d|[IVX]+)[.)]\s*\Z|\A\s*[-=_*~]{3,}|(?<!\S)[-=*~]{3,}\s*\Z|\n\s*_{4,}\s*\Z"
)


def cut_to_section(report: str, section: str) -> str | None:
    """The section's text, which is empty if it is absent; None if there is none of its sort.

    Any other name than those in `USUAL` is a heading.
    """
    own = None if section in USUAL else section
    found = [it for it in _sections(report, own) if (it[0] == OWN) == bool(own)]
    if not found:
        return None
    if section == BOTH:
        found.sort(key=lambda it: it[0] == IMPRESSION)
    bodies = [body for kind, body in found if own or BOTH in (kind, section) or kind == section]
    # An addendum may repeat a section word for word.
    return "\n\n".join(dict.fromkeys(filterfalse(is_missing, bodies)))


def without_questions(report: str) -> tuple[str, str]:
    """Less the reason for the examination; and apart, what follows that and may belong to it."""
    headings = list(named_headings(report))
    kept, doubtful, done = list[str](), list[str](), 0
    first = next((it for it in headings if it.kind in USUAL), None)
    if first and first.kind == FINDINGS and (label := _LABEL.search(report, 0, first.start)):
        # Whatever its label, what stands above the findings is none of them.
        report, above = (
            report[: label.start()] + report[first.start :],
            report[label.start() : first.start],
        )
        doubtful += without_questions(above)[:1]
        headings = list(named_headings(report))
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        if heading.kind != QUESTION or heading.start < done:
            continue
        end = following.start if following else len(report)
        start = end - len(report[heading.end : end].lstrip())
        own_end = _statement_end(report, start, end)
        if label := _LABEL.search(report, own_end, end):
            end = label.start()
        elif following and following.kind not in (IMPRESSION, BOTH):
            own_end = end
        kept.append(report[done : heading.start])
        doubtful.append(report[own_end:end])
        done = end
    return "\n\n".join([*kept, report[done:]]), "\n\n".join(doubtful)


def _sections(report: str, own: str | None) -> Iterator[tuple[str, str]]:
    headings = headings_of(report, own)
    ends = [*(it.start for it in headings[1:]), len(report)]
    opened, body = None, ""
    for heading, end in zip(headings, ends, strict=False):
        text = report[heading.end : end]
        if opened and _goes_on(report, opened, body, heading, text):
            body += report[heading.start : end]
            continue
        if opened:
            yield opened.kind, _trimmed(body.rstrip(ORNAMENT))
        opened, body = (heading if heading.kind in (*USUAL, OWN) else None), text
        if heading.kind == OWN and (label := _next_like(report, heading, end)):
            yield OWN, _trimmed(report[heading.end : label.start()])
            opened = None
    if opened:
        yield opened.kind, _trimmed(body)


def _goes_on(report: str, opened: Heading, body: str, label: Heading, text: str) -> bool:
    """Whether a heading is only a label inside the section, which has more to say after it."""
    is_empty = not any(map(str.isalpha, body[-2000:]))
    if label.kind in (*USUAL, OWN, SIGNED):
        is_echo = label.kind == FINDINGS and opened.kind == IMPRESSION and not label.starts_line
        return is_echo and len(body.split()) == 1 and body.strip().isalpha() and body.isupper()
    rest = text[_statement_end(text, len(text) - len(text.lstrip()), len(text)) :]
    numbers = _NUMBERED.findall(body := body[-2000:])
    if numbers and str(int(numbers[-1]) + 1) in _NUMBERED.findall(text)[:1]:
        return True
    # "Comparison: None." says nothing, and "Comparison: the effusion is larger." does.
    says_more = label.kind == STUDY and len(text.split(maxsplit=4)) > 3
    if opened.kind != IMPRESSION and (says_more or _LABEL.search(rest)):
        return opened.kind != OWN or not label.starts_line
    if is_empty and not label.starts_line:
        return True
    name, section = (report[it.start : it.end] for it in (label, opened))
    is_lesser = section.isupper() and not name.isupper()
    is_listed = _BULLET.search(body) and _BULLET.search(rest) and text.partition("\n")[0].strip()
    return any(map(str.isalpha, rest)) and bool(is_empty or is_lesser or is_listed)


def _next_like(report: str, heading: Heading, end: int) -> re.Match[str] | None:
    """A heading of the user's own ends at any label that is set as it is."""
    name = report[heading.start : heading.end]
    stands_alone = not report[heading.end : end].partition("\n")[0].strip()
    for label in _LABEL.finditer(report, heading.end, end):
        is_in_line = label.start() > 0 and report[label.start() - 1] != "\n"
        is_alike = label[1].isupper() == name.isupper() and (
            label[2] is not None or not stands_alone or name.isupper()
        )
        has_text = report[heading.end : label.start()].strip()
        if is_alike and has_text and (name.isupper() or not is_in_line or "\n" not in report):
            return label
    return None


def _statement_end(text: str, start: int, end: int) -> int:
    found = _STATEMENT_END.search(text, start, end)
    return found.end() if found else end


def _trimmed(body: str) -> str:
    return _RULE.sub("", body).strip()
