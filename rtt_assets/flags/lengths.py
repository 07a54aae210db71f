"""Find a translation that is far too short or too long for its input."""

import re

from rtt_assets.flags.words import sentences, size

# A translator may write these out, or coin them.
_ABBREVIATION = re.compile(
    r"\b(?:[A-Z]{2,5}|[a-z]/[a-z]|[^\W\d]{1,4}\.(?= ?[a-z]|\w\.))(?![^\W\d])"
)
WRITTEN_OUT = 16
# Chinese and Thai join what English makes sentences of.
_PAUSE = re.compile(r"[，、；;\n]|(?<=[\u0e01-\u0e5b]) ")


def is_much_shorter(output: str, given: str) -> bool:
    # "No A. No B. No C." may become "No A, B or C."
    said_once = " ".join(dict.fromkeys(given.split())) if len(given) < 300 else given
    return _outgrows(said_once, output, ratio=1.7)


def is_much_longer(output: str, given: str) -> bool:
    return _outgrows(output, given, ratio=1.5)


def _outgrows(longer: str, shorter: str, ratio: float) -> bool:
    """By `ratio` with more sentences, or by twice that without."""
    excess = size(longer) - 20
    if excess <= ratio * (least := size(shorter)):
        return False
    if not shorter.isupper() or len(shorter) < 12:
        least += WRITTEN_OUT * len(_ABBREVIATION.findall(shorter))
    statements = len(sentences(_PAUSE.sub(". ", shorter)))
    has_more = len(sentences(longer.replace("\n", ". "))) > statements
    return excess > (ratio if has_more else 2 * ratio) * least
