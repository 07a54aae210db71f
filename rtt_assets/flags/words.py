"""Read faults.toml, and measure text in ways that hold across scripts."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import regex

# Scripts that put no spaces between words. The line-break class SA is Thai's and its neighbours'.
_KANA = r"\p{Hiragana}\p{Katakana}ー"
_UNSPACED = rf"\p{{Line_Break=SA}}\p{{Tibetan}}\p{{Han}}{_KANA}"
_WORD = regex.compile(rf"(?V1)[\p{{L}}--[{_UNSPACED}]]+|[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]")
_ASCII_LETTERS_ONLY = bytes(code if chr(code).isalpha() else 32 for code in range(256))
_HAN = regex.compile(r"\p{Han}+")
_SYLLABLES = regex.compile(rf"[\p{{Ethiopic}}\p{{Hangul}}{_KANA}]+")
_ALPHABETIC = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}]")
# A stop after a digit at the start of an item, or inside a number, ends no sentence.
_SENTENCE_END = re.compile(r"[.!?](?<!\b\d.)(?!\w)|[。！？।؟۔։።။។]")


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("faults.toml").read_text(encoding="utf-8"))


def words_key(code: str) -> str:
    """The key of a language in faults.toml: "pt" for "pt-BR"."""
    base = re.split("[-_]", code.lower())[0]
    return str(vocabulary()["same_words"].get(base, base))


def any_of(entries: Iterable[str]) -> str:
    """One pattern for entries of faults.toml, each a whole word if it is Latin, Greek or Cyrillic.

    Grouping by first letter lets `re` skip most places, which makes it several times faster.
    """
    rests: dict[str, list[str]] = {}
    for entry in entries:
        is_word = _ALPHABETIC.match(entry[0]) and not entry.endswith("*")
        rest = entry[1:].removesuffix("*").replace("_", " ")
        rests.setdefault(entry[0], []).append(rest + r"(?!\w)" * bool(is_word))
    branches = (
        first + (r"(?<!\w.)" if _ALPHABETIC.match(first) else "") + f"(?:{'|'.join(rest)})"
        for first, rest in rests.items()
    )
    return f"(?:{'|'.join(branches)})"


def words(text: str) -> list[str]:
    """Runs of letters; single letters in the scripts that have no spaces."""
    if text.isascii():
        return text.encode().translate(_ASCII_LETTERS_ONLY).decode().split()
    return list(_WORD.findall(text))


def sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text) if any(map(str.isalpha, part))]


def size(text: str) -> int:
    """About as many characters as English needs to say the same."""
    if text.isascii():
        return len(text)
    han, syllables = (sum(map(len, letters.findall(text))) for letters in (_HAN, _SYLLABLES))
    return len(text) + 2 * han + syllables
