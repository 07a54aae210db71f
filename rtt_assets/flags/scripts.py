"""Check that a translation is written in the script of its language."""

from functools import cache
from typing import NamedTuple

import regex

from rtt_assets.flags.copying import needs_translating
from rtt_assets.flags.words import size, vocabulary, words_key
from rtt_assets.study.languages import Language

_LATIN_WORD = regex.compile(r"\p{Latin}{2,}")


class Writing(NamedTuple):
    own: regex.Pattern
    """Runs of the language's own letters."""
    foreign: regex.Pattern
    """Letters that have no place in it."""
    may_be_latin: bool


def has_foreign_letters(output: str, given: str, source: Language, target: Language) -> bool:
    writing = _writing(target.code, target.script)
    if writing is None or output.isascii():
        return False
    foreign = set("".join(writing.foreign.findall(output)))
    if foreign and (of_source := _writing(source.code, source.script)):
        # What was already foreign in the input is an earlier leg's fault.
        foreign.difference_update("".join(of_source.foreign.findall(given)))
    return bool(foreign)


def lacks_own_script(output: str, target: Language) -> bool:
    """Whether a language with a script of its own was answered in Latin letters."""
    writing = _writing(target.code, target.script)
    if writing is None or writing.may_be_latin or not (latin := _LATIN_WORD.findall(output)):
        return False
    own = size("".join(writing.own.findall(output)))
    if not own:
        return needs_translating(latin, target, shortest=2)
    # Thai and Hindi reports keep many English terms, so only a near absence counts.
    return 6 * own < len("".join(latin)) and needs_translating(latin, target) and len(latin) >= 8


@cache
def _writing(code: str, script: str | None) -> Writing | None:
    """None where the script is not known, and so cannot be checked."""
    if not script or not script.isalpha():
        return None
    lists = vocabulary()["scripts"]
    scripts = [
        *lists["parts"].get(script.title(), [script.title()]),
        *lists["also"].get(words_key(code), []),
    ]
    own = "".join(rf"\p{{Script={name}}}" for name in scripts)
    foreign = rf"[^\P{{L}}\p{{Latin}}\p{{Common}}\p{{Greek}}{own}]+"
    if "Grek" not in scripts:
        # One or two Greek letters are a symbol, as in "α1" and "μm".
        foreign += r"|\p{Greek}{3,}"
    try:
        return Writing(regex.compile(f"[{own}]+"), regex.compile(foreign), "Latn" in scripts)
    except regex.error:
        return None
