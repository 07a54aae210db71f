"""A report's findings and impression, by the rules of the official parser (MIT-LCP/mimic-cxr).

Its authors also correct 54 studies by hand. Those corrections are not applied.
"""

import re
from collections.abc import Iterator

HEADER = re.compile(r"\n ([A-Z ()/,-]+):\s")

# Only the spellings that the looser rules in `_kind` would miss. "ndication" is surely a slip
# for an indication, but the official parser takes it for an impression.
IMPRESSION_NAMES = frozenset(
    {"conclusion", "ndication", "impresson", "imprression", "imoression", "impressoin"}
    | {"imprssion", "impresion", "imperssion", "mpression", "impession"}
)
FINDINGS_NAMES = frozenset(
    {"finding", "findins", "findindgs", "findgings", "findngs", "findnings", "finidngs"}
)
# The first of these that a name contains settles it.
KEYWORDS = ("impression", "findings", "history", "comparison", "addendum")
VIEW = re.compile(
    r"chest|portable|ribs|bone window|two views|(frontal|lateral|pa|ap|one) view"
    r"|pa and lat|ap and lateral|lateral and (pa|ap)|frontal (and|(semi-)?upright)"
)


def find_sections(report: str) -> dict[str, str]:
    """The last "findings" and the last "impression" that hold any text, where there are such."""
    return {
        kind: " ".join(body.split())
        for name, body in _split(report)
        if (kind := _kind(name)) in ("findings", "impression") and body.strip()
    }


def _split(report: str) -> Iterator[tuple[str, str]]:
    header = HEADER.search(report)
    while header:
        # The search starts inside the body, so its first line is never taken for a header.
        following = HEADER.search(report, header.end())
        end = following.start() if following else len(report)
        yield header[1].lower().strip(), report[header.end() : end]
        header = following


def _kind(name: str) -> str:
    if name in IMPRESSION_NAMES:
        return "impression"
    if name in FINDINGS_NAMES:
        return "findings"
    for keyword in KEYWORDS:
        if keyword in name:
            return keyword
    return "findings" if VIEW.search(name) else name
