"""Whether a text is clearly in another language than it should be, by py3langid.

Reports are too terse to prove their language, so only strong evidence of another one counts.
"""

import unicodedata
from functools import cache
from typing import Any

import regex

from rtt_assets.study.languages import ENGLISH, Language, known_languages

CHARACTERS_READ = 400
# Log-likelihoods. At these thresholds, none of 22,246 texts in nine languages counts as foreign.
LEAD = 32
# For each byte, so that a long text is not taken for its language's near neighbour.
LEAD_FOR_A_BYTE = 0.25
# Codes and gibberish fit some language best, but hardly better than they fit all the others.
ABOVE_THE_REST_FOR_A_BYTE, ENGLISH_ABOVE_THE_REST = 1.2, 0.9
# Not told apart, or not in all of their scripts.
ALIKE = [{"bs", "hr", "sr", "sl"}, {"da", "no"}, {"id", "ms"}, {"cs", "sk"}]

_LATIN = regex.compile(r"\p{Latin}+")


def is_clearly_not(text: str, language: Language) -> bool:
    """False also for a language that the library does not know."""
    # A word that comes again is no new evidence.
    text = " ".join(dict.fromkeys(text[:CHARACTERS_READ].lower().split()))
    if language.script != "Latn" and any(map(str.isalpha, own := _LATIN.sub(" ", text))):
        # Thai and Hindi reports keep many English terms.
        text = " ".join(own.split())
    if not _another_leads(text, language.code):
        return False
    # An eponym or "café au lait" makes no English report French.
    plain = regex.sub(r"(?<=\p{Latin})\p{M}", "", unicodedata.normalize("NFD", text))
    return language != ENGLISH or _another_leads(plain, language.code)


def _another_leads(text: str, code: str) -> bool:
    identifier = _load_identifier()
    if code not in identifier.nb_classes:
        return False
    ranking = identifier.rank(text)
    (rival, best_score), (_, median_score) = ranking[0], ranking[len(ranking) // 2]
    size = len(text.encode(errors="replace"))
    if rival == code or best_score - dict(ranking)[code] <= max(LEAD, LEAD_FOR_A_BYTE * size):
        return False
    threshold = ENGLISH_ABOVE_THE_REST if rival == ENGLISH.code else ABOVE_THE_REST_FOR_A_BYTE
    is_alike = any({code, rival} <= group for group in ALIKE)
    return not is_alike and bool(best_score - median_score > threshold * size)


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages({ENGLISH.code, *known_languages()} & set(identifier.labels))
    return identifier
