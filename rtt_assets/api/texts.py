"""One pair of texts, with no study."""

import warnings
from types import SimpleNamespace
from typing import NamedTuple

import polars as pl

from rtt_assets.downstream.rules import label_texts
from rtt_assets.errors import StudyError
from rtt_assets.findings import FINDINGS
from rtt_assets.flags.faults import find_faults
from rtt_assets.flags.holds import find_holds, say_unchecked, unchecked
from rtt_assets.measures import HARMS
from rtt_assets.measures.pairs import Labelled, Pairs
from rtt_assets.study.languages import ENGLISH, Language, base_code, known_languages
from rtt_assets.translate.answers import read_answer
from rtt_assets.translate.translator import Answer


class Comparison(SimpleNamespace):
    """An attribute for each column of `report_damage`: a list of findings, or a truth value."""

    labeler: str
    lost: list[str]
    invented: list[str]
    sides_swapped: bool
    negation_changed: bool
    measurement_changed: bool


class CheckedTranslation(NamedTuple):
    text: str
    """The translation, less any reasoning."""
    flags: list[str]
    unchecked: list[str]
    """The holds whose words are not known in these languages."""


def compare(reference: str, candidate: str) -> Comparison:
    """What changed between two English texts, with findings as the `rules` labeler reads them."""
    baselines, candidates = (pl.DataFrame({"text": [it]}) for it in (reference, candidate))
    pairs = Pairs(baselines, candidates)
    pairs.labels = Labelled(list(FINDINGS), label_texts([reference]), label_texts([candidate]))
    return Comparison(
        labeler="rules", **{it.name: it.tally(pairs).by_report().to_list()[0] for it in HARMS}
    )


def check_translation(
    text: str, translation: str, source: str, target: str = "en"
) -> CheckedTranslation:
    """The flags of a translation against its source, and its holds: side, negation and number."""
    languages = _language(source), _language(target)
    kept, flags = read_answer(Answer(translation), text)
    if not text.strip():
        flags.discard("empty")
    flags = find_faults(kept, text, *languages, flags)
    if gap := say_unchecked(*languages):
        warnings.warn(f"{gap[0].upper()}{gap[1:]}.", stacklevel=2)
    holds = find_holds(kept, text, *languages)
    return CheckedTranslation(kept, sorted(flags) + holds, unchecked(*languages))


def _language(typed: str) -> Language:
    if language := {ENGLISH.code: ENGLISH, **known_languages()}.get(base_code(typed)):
        return language
    # Not quoted: arguments in the wrong order would put a report here.
    raise StudyError("`source` or `target` is no known language. Use a code such as 'de'.")
