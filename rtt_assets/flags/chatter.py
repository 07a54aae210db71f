"""What a model says around a translation, or in place of it: preambles, notes and refusals.

A report does not speak of its writer, its reader or its own wording. One sign of that in a clause
may be chance, as in "I cannot exclude pneumonia"; two are talk.
"""

import re
from functools import cache
from typing import NamedTuple

from rtt_assets.flags.words import any_of, sentences, size, vocabulary, words_key
from rtt_assets.study.languages import Language

_MARKUP = " \t\r\n*_#>`~\"'«»“”„¡¿-"
_COLONS = (":", "：")
# Thai has no stops, and only a space before a label.
_WITHIN = r"(?!(?<=[\u0e01-\u0e5b]) \S{1,12}:)[^:：\n。！？।.!?(（\[]|[.!?](?=[\w:])"
_CLAUSE = re.compile(rf"[(（\[ ]?(?:{_WITHIN})*[:：\n。！？।.!?)）\]*]*")
_FENCE = re.compile(r"```(?:[a-z]*\n)?|~~~(?:[a-z]*\n)?")
_LIST_ITEM = re.compile(r"\s*(?:\d+[.)、]|[-•*] )")
_BRACKETED_END = re.compile(r"[.!?。।\n][ *_]{0,4}([(（\[][^\n]{15,400}[)）\]])[.。*_]{0,3}\Z")
TALK = 2


class Signs(NamedTuple):
    """Patterns for lower-case text. faults.toml explains each."""

    speaker: re.Pattern[str]
    task: re.Pattern[str]
    me: re.Pattern[str]
    assent: re.Pattern[str]
    label: re.Pattern[str]
    any: re.Pattern[str]


class Clause(NamedTuple):
    start: int
    text: str
    signs: int
    is_personal: bool


class _Other(NamedTuple):
    """What the text on the other side of the leg has, and so means nothing in this one."""

    opens_with_a_heading: bool
    has_labels: bool
    has_quotes: bool


def read_chatter(
    output: str, given: str, source: Language, target: Language
) -> tuple[set[str], str]:
    """The kinds of chatter that this leg added, and the output without them."""
    signs = _signs(source, target)
    text = _FENCE.sub(lambda it: " " * len(it[0]), _fold(output))
    has_layout = any(map(text.__contains__, (*_COLONS, "\n\n", "(", "（", "[")))
    if not (has_layout or signs.any.search(text)):
        return set(), output
    given = _fold(given)
    # What the input has, this leg only carries on.
    theirs = _clauses(given, signs, _Other(False, True, True))
    carried = max((it.signs for it in theirs), default=0)
    opens_alike = (
        bool(theirs) and theirs[0].text.endswith(_COLONS) and _colons(given) >= _colons(text)
    )
    has_label = any(signs.label.match(it.text) for it in theirs) or _colons(given) >= _colons(text)
    other = _Other(opens_alike, has_label, '"' in given)
    clauses = _clauses(text, signs, other) if carried < TALK else []
    talk = [it for it in clauses if it.signs >= TALK + bool(carried and it.is_personal)]
    content = next((it.start for it in clauses if not it.signs), len(text))
    start = _after_a_first_line(text, given)
    if opening := [it for it in talk if it.start < content]:
        if (end := _preamble_end(opening, text, signs)) is None:
            return {"refusal"}, ""
        start = end
    notes = [it.start for it in talk if it.start >= start]
    end = min([*notes, *_extra_at_the_end(text, start, given)], default=None)
    flags = {name for name, it in {"preamble": start, "note": end is not None}.items() if it}
    return flags, output[start:end]


def _preamble_end(talk: list[Clause], text: str, signs: Signs) -> int | None:
    """None if this talk opens no translation."""
    handovers = [it for it in talk if it.text.endswith(_COLONS) and signs.task.search(it.text)]
    last = (handovers or talk[-1:])[0]
    end = last.start + len(last.text)
    if not text[end:].strip(_MARKUP):
        # As in 'The translation is "No edema."'
        return last.start + 1 if '"' in last.text else None
    declines = any(it.is_personal for it in talk) and not signs.assent.match(talk[0].text)
    return None if declines and not handovers else end


def _fold(text: str) -> str:
    """Lower case at the same length, so that a place in it is a place in the text."""
    return text.replace("İ", "i").replace("’", "'").lower()


def _clauses(text: str, signs: Signs, other: _Other) -> list[Clause]:
    found: list[Clause] = []
    is_opening = True
    for match in _CLAUSE.finditer(text):
        clause = match[0].lstrip(_MARKUP + "(（[").rstrip(" \t\r\n*_")
        if not any(map(str.isalpha, clause)):
            continue
        personal = len(set(signs.speaker.findall(clause))) + bool(signs.me.search(clause))
        task = len(set(signs.task.findall(clause)))
        is_title = match[0].endswith("\n") and len(clause.split()) <= 2
        hands_over = clause.endswith(_COLONS) and not other.opens_with_a_heading
        is_quoting = '"' in clause and not other.has_quotes
        is_set_apart = task and (is_quoting or (is_opening and (hands_over or is_title)))
        is_note = not is_opening and not other.has_labels and signs.label.match(clause)
        is_plain = is_note or (not found and signs.assent.match(clause))
        count = personal + task + bool(is_set_apart) + TALK * bool(is_plain)
        found.append(Clause(match.start() + match[0].index(clause), clause, count, personal > 0))
        is_opening &= count > 0
    return found


def _colons(text: str) -> int:
    return sum(map(text.count, _COLONS))


def _after_a_first_line(text: str, given: str) -> int:
    """One that hands over with a colon, in any words."""
    line, _, rest = text.lstrip().partition("\n")
    is_sentence = size(line) >= 20 and (len(line.split()) >= 3 or "：" in line)
    hands_over = is_sentence and line.rstrip(_MARKUP).endswith(_COLONS) and not _colons(given)
    return len(text) - len(rest) if hands_over and _is_extra(line, rest, given) else 0


def _extra_at_the_end(text: str, start: int, given: str) -> list[int]:
    """Where a bracket or a paragraph starts that the input does not have, in any words."""
    starts, text = [], text.rstrip()
    if not any(map(given.__contains__, "(（[")) and (aside := _BRACKETED_END.search(text, start)):
        starts.append(aside.start(1))
    body, _, last = text[start:].strip().rpartition("\n\n")
    is_new = body.count("\n\n") >= given.strip().count("\n\n") and last not in body
    if body and is_new and not _LIST_ITEM.match(last) and _is_extra(last, body, given):
        starts.append(len(text) - len(last))
    return starts


def _is_extra(part: str, rest: str, given: str) -> bool:
    """Whether `rest` alone accounts for the input, so that `part` is more than a new layout."""
    kept, added, expected = size(rest), size(part), size(given)
    # Where no stops mark the sentences, as in Thai, length alone must tell.
    has_stops = len(sentences(given + " x")) > 1
    return (
        added >= 12
        and kept >= (0.6 if has_stops else 1.0) * expected
        and kept + added >= 1.15 * expected
        and len(sentences(rest)) >= len(sentences(given))
    )


@cache
def _signs(source: Language, target: Language) -> Signs:
    talk = vocabulary()["talk"]
    codes = sorted({"en", words_key(source.code), words_key(target.code)})

    def of(kind: str, *more: str) -> str:
        listed = " ".join([*(talk[kind].get(code, "") for code in codes), *more])
        return any_of(listed.split())

    names = (re.escape(it.name.lower().split()[0]) for it in (source, target))
    speaker, task, assent = of("speaker"), of("task", talk["translation"], *names), of("assent")
    return Signs(
        speaker=re.compile(speaker),
        task=re.compile(task),
        me=re.compile(rf"\A(?!.*{any_of(talk['reporting'].split())}).*?{of('me')}"),
        assent=re.compile(rf"{assent} ?(?:[,.!:，。！、،।—]|\Z)"),
        label=re.compile(rf"{of('label')}[*_ ]{{0,3}}[:：]"),
        any=re.compile(f"{speaker}|{task}|{assent}"),
    )
