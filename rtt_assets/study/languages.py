"""The languages that a study can name. docs/method.md gives the source of languages.csv."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DIFFICULTY_SCALE = "US Foreign Service Institute, four categories"


@dataclass(frozen=True)
class Language:
    code: str
    name: str
    difficulty: int | None = None
    script: str | None = None
    """ISO 15924."""
    flores: str | None = None
    """The FLORES-200 code, by which NLLB knows it."""
    letters: str = ""
    """Common letters beyond a-z. A vocabulary that lacks them cannot write the language."""


ENGLISH = Language("en", "English", script="Latn", flores="eng_Latn")


@cache
def known_languages() -> dict[str, Language]:
    with Path(__file__).with_name("languages.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    return {code: Language(code, name, int(level), *more) for code, name, level, *more in rows}


def base_code(typed: str) -> str:
    """The code for a name, a three-letter code or a regional tag such as pt-BR, if it is known."""
    typed = typed.strip().lower()
    base = re.split(r"[-_(]", typed)[0].strip()
    return _codes().get(typed) or _codes().get(base) or typed


@cache
def _codes() -> dict[str, str]:
    languages = [ENGLISH, *known_languages().values()]
    three_letters = {str(it.flores)[:3]: it.code for it in reversed(languages)}
    return three_letters | {key: it.code for it in languages for key in (it.name.lower(), it.code)}
