"""Find the headings of a report, however they are written.

MIMIC-CXR has a parser of its own, which must follow the official one.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rtt_assets.layout.signatures import SIGNATURE

FINDINGS, IMPRESSION, BOTH, OWN = "findings", "impression", "both", "own"
QUESTION, STUDY, SIGNED = "question", "study", "signed"
_AND = r" ?(?:and|&|/) ?"
_KINDS = {
    BOTH: f"findings?{_AND}(?:impression|conclusion)s?|impressions?{_AND}findings",
    QUESTION: (
        r"(?:clinical )?(?:reason|indication|purpose)s?(?: (?:for|of) (?:the |this )?\w+)?"
        "|clinical (?:impression|findings|history|indications?|information|info|details|data|notes?"
        "|question|context|diagnosis|suspicion|problem|statement|background|summary)"
        "|(?:exam |study |medical )?indications?|(?:medical |patient |relevant )?history|hx"
        "|anamnesis|(?:chief|presenting) complaints?"
        "|(?:diagnostic |medical )?(?:question|query)|referral|request"
        "|(?:refer|order|admi|pre-?op|provision|work|suspect|present)[a-z]* (?:diagnos[ie]s|dx)"
        "|indicación|indikation|fragestellung|anamnese|indicazione|indicação|motivo"
    ),
    FINDINGS: (
        r"(?:(?:imaging|radiolog\w+|radiographic|x-ray|exam\w*) )?findings?"
        "|hallazgos|befund|résultats?|reperti|achados"
    ),
    IMPRESSION: (
        r"(?:(?:in|final|overall|diagnostic|imaging|radiolog\w+) )?(?:impression|conclusion)s?"
        f"(?:{_AND}(?:recommendations?|plan))?"
        "|conclusión|conclusiones|impresión(?: diagnóstica)?|beurteilung|conclusion[ei]|conclusão"
        "|impressão(?: diagnóstica)?"
    ),
    # These stand in only where a report lacks the usual heading.
    "for_findings": (
        r"(?:(?:exam\w*|imaging|radiolog\w+|x-ray|study) )?"
        "(?:observations?|descriptions?|report(?: text| body)?|results?|appearances?"
        "|manifestations?|body|narrative)"
    ),
    "for_impression": (
        r"(?:(?:in|final|overall|diagnostic|imaging|radiolog[\w']+) )?(?:opinion|summary|assessment"
        f"|diagnos[ie]s|dx|impr?|concl?|comments?|synopsis|evaluation"
        f"|concluding \\w+|verdict|résumé)(?:{_AND}plan)?"
    ),
    "for_either": "interpretation",
    STUDY: "comparisons?(?: (?:stud(?:y|ies)|exams?|films?))?|exam(?:ination)?",
    "other": (
        "recommendations?|notifications?|communications?|technique|procedure"
        "|addendum|attestation|critical results?|disclaimer"
    ),
}
_END = (
    r"(?P<end>[ \t\xa0*=#_\]】>.]{0,40}(?:[:：]\*{0,2}|\r|(?=\n))"
    r"|[\]】]|[ \t]{0,3}[-–—]{1,2}(?=\s))"
)
_MAY_END = re.compile(r"[:：\]】]|[-–—](?=\s)|\n")
LONGEST_ALONE = 48
ORNAMENT = " \t\xa0*#=_[【<■□●○▶►◆◇▪•§"
# "Other findings:" and "no acute findings:" go on with the section that they are in.
_QUALIFIER = re.compile(
    r"\b(?:other|additional|incidental|acute|following|these|key|new|significant|chronic|no|urgent"
    r"|critical|unexpected|important|emergent|in|my|of|the|for) $",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"^(?:\d|[IVX]+)[.)]\Z", re.MULTILINE)
LOOK_BEHIND = 80


class Heading(NamedTuple):
    kind: str
    start: int
    end: int
    starts_line: bool


def headings_of(report: str, own: str | None = None) -> list[Heading]:
    """In order, and with signatures. Any that is not listed, such as "Lungs:", is plain text."""
    signed = [Heading(SIGNED, *it.span(), True) for it in SIGNATURE.finditer(report)]
    return sorted([*named_headings(report, own), *signed], key=lambda it: it.start)


def named_headings(report: str, own: str | None = None) -> Iterator[Heading]:
    has_capitals = not report.islower()
    matches = (_heading(it, has_capitals) for it in _matches(report + "\n", _pattern(own)))
    found = [it for it in matches if it]
    seen, kinds = set[str](), {it.kind for it in found}
    for heading in found:
        if kind := _stands_for(heading.kind, kinds, seen):
            seen.add(kind)
            yield heading._replace(kind=kind)


def _stands_for(kind: str, kinds: set[str], seen: set[str]) -> str | None:
    lacks = {it for it in (FINDINGS, IMPRESSION) if kinds.isdisjoint([it, BOTH]) and it not in seen}
    if kind == "for_either":
        is_first = FINDINGS not in seen and not kinds.isdisjoint([IMPRESSION, "for_impression"])
        kind = "for_findings" if is_first else "for_impression"
    if kind == "for_findings":
        return FINDINGS if FINDINGS in lacks and IMPRESSION not in seen else None
    if kind == "for_impression":
        # Above the findings, "Diagnosis:" is the referrer's.
        is_above = FINDINGS not in seen and not kinds.isdisjoint([FINDINGS, "for_findings"])
        return QUESTION if is_above else IMPRESSION if IMPRESSION in lacks else None
    return kind


@cache
def _pattern(own: str | None) -> re.Pattern[str]:
    kinds = ({OWN: r"\s+".join(map(re.escape, own.split()))} if own else {}) | _KINDS
    names = "|".join(f"(?P<{kind}>{it})" for kind, it in kinds.items())
    return re.compile(rf"(?<!\w)(?:{names})(?!\w)(?:\(s\))?{_END}", re.IGNORECASE | re.MULTILINE)


def _matches(report: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """Only where a heading may end, since the pattern is slow."""
    done = 0
    for end in _MAY_END.finditer(report):
        start = max(
            done,
            end.start() - LOOK_BEHIND,
            report.rfind("\n", max(0, end.start() - LOOK_BEHIND), end.start()),
        )
        if end[0] not in "\r\n" or end.start() - start < LONGEST_ALONE:
            for match in pattern.finditer(report, start, end.end() + 2):
                done = match.end()
                yield match


def _heading(match: re.Match[str], has_capitals: bool) -> Heading | None:
    end = match["end"]
    kind = next(name for name, it in match.groupdict().items() if it)
    before = match.string[max(0, match.start() - LOOK_BEHIND) : match.start()]
    previous = _NUMBER.sub("", before.rstrip(ORNAMENT + "-"))[-1:]
    starts_line, starts_sentence = previous in ("", "\n", "\r"), previous in "\n\r.;!?。"
    is_capital, is_usual = match[0][0].isupper(), kind in (BOTH, FINDINGS, IMPRESSION, OWN)
    if any(map(end.__contains__, "]】")):
        is_heading = before[-1:] in ("[", "【") and (starts_sentence or is_usual)
    elif ":" not in end and "：" not in end:
        # Wrapping can leave a word such as "comparison" alone on a line.
        is_title = kind == "for_findings" and "report" in match[0].lower()
        is_heading = starts_line and "." not in end and not is_title
        is_heading &= is_capital or is_usual or not has_capitals
    elif kind.startswith("for_"):
        is_heading = (starts_sentence and (is_capital or not has_capitals)) or (
            match[0].isupper() and before.rstrip()[-1:].islower()
        )
    else:
        # Exports often join the lines, which leaves a heading in the middle of one.
        is_heading = starts_sentence or (
            (is_capital or not has_capitals) and not _QUALIFIER.search(before)
        )
    return Heading(kind, match.start(), match.end(), starts_line) if is_heading else None
