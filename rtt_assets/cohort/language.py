"""Tell reports that are not in the language that the study says."""

import re
from collections.abc import Sequence

import regex

from rtt_assets.errors import StudyError
from rtt_assets.study.identification import is_clearly_not
from rtt_assets.study.languages import ENGLISH, Language

JUDGED_REPORTS = 400
JUDGED_CHARACTERS = 600
TOGETHER = 8
# Fewer than this could be names, abbreviations or chance.
MIN_DISTINCT_SIGNS = 4

WORD = re.compile(r"\b[^\W\d_]{2,}\b")
LATIN_LETTER = regex.compile(r"\p{Latin}")
OTHER_LETTER = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]")

_ENGLISH = """
    the of and is are with without there or to at on for has been not from in right left lung
    lungs heart chest clear acute mild small large disease effusion tube unchanged seen
"""
# Common words of reports, leaving out those that English reports also use. Words with accents
# need no listing.
_OTHER = {
    "Spanish": """de del el la los las en con sin una por que hay se derrame derecho derecha
        izquierdo izquierda leve hallazgos signos cardiomegalia pulmonar pulmonares alteraciones""",
    "Portuguese": "da das dos em com sem uma ou direito direita esquerdo esquerda sinais seios",
    "French": "le les des du une pas sans avec dans aux droit droite gauche pulmonaire cardiaque",
    "Italian": """di della dei il nel nella senza destro destra sinistra versamento pleurico
        polmonare lieve assenza segni""",
    "German": """der die das und ist kein keine ohne mit im bei rechts links beidseits nachweis
        erguss pleuraerguss herz lunge infiltrat stauung kardiomegalie befund""",
    "Dutch": "het een geen van zonder normale afwijkingen longen hart pleuravocht beiderzijds",
    "Nordic": "och og ingen inga ikke uten utan uden venstre",
    "Polish": "bez nie jest oraz prawej lewej zmian serca pola",
    "Romanian": "fara cu si pe nu din drept stang dreapta stanga plaman leziuni normale pulmonara",
    "Turkish": "ve ile yok sol izlendi izlenmedi mevcut",
    "Indonesian": "dan tidak tak tampak pada dengan dalam kanan kiri paru jantung",
}
ENGLISH_WORDS = frozenset(_ENGLISH.split())
OTHER_WORDS = frozenset(" ".join(_OTHER.values()).split())


def is_foreign(text: str, language: Language) -> bool:
    if is_clearly_not(text, language):
        return True
    # The library needs some six words, and many impressions have three.
    return language == ENGLISH and len(_signs_of_another_language(text)) > 1


def require_language(texts: Sequence[str], language: Language, source: str) -> None:
    """A few strays are counted and left out. Where they are most, the study file is wrong."""
    judged = texts[:: len(texts) // JUDGED_REPORTS + 1]
    unclear = [text for text in judged if not is_clearly_not(text, language)]
    # Impressions that are too short to tell their language one by one tell it together.
    groups = [unclear[at : at + TOGETHER] for at in range(0, len(unclear), TOGETHER)]
    pooled = sum(
        len(it) for it in groups if is_clearly_not(re.sub(r"\d", "", " ".join(it)), language)
    )
    foreign = len(judged) - len(unclear) + pooled * (4 * pooled > 3 * len(unclear))
    if language == ENGLISH:
        signs = [found for text in judged if (found := _signs_of_another_language(text))]
        if len(set().union(*signs)) >= MIN_DISTINCT_SIGNS:
            foreign = max(foreign, len(signs))
    if 2 * foreign <= len(judged):
        return
    cure = (
        "To study them as they are, give their `language` under [cohort]: `rtt init one-way` "
        "writes an example, and docs/one-way.md explains it. If they are English, check "
        "`text_column` and `encoding`."
        if language == ENGLISH
        else "Check `language`, `text_column` and `encoding` under [cohort]."
    )
    raise StudyError(
        f"The reports in {source} are not in {language.name}: {foreign:,} of the "
        f"{len(judged):,} examined are in another language or script. {cure}"
    )


def _signs_of_another_language(text: str) -> set[str]:
    """The foreign letters or words of a text, where they outweigh its English ones."""
    text = text[:JUDGED_CHARACTERS].lower()
    letters = OTHER_LETTER.findall(text)
    if len(letters) > len(LATIN_LETTER.findall(text)):
        return set(letters)
    words = WORD.findall(text)
    other = [it for it in words if it in OTHER_WORDS or (len(it) > 2 and not it.isascii())]
    return set(other) if len(other) > sum(it in ENGLISH_WORDS for it in words) else set()
