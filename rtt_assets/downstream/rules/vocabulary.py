"""Read vocabulary.toml into a trie of phrases."""

import re
import tomllib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, get_args

from rtt_assets.downstream.rules.terms import Link, Reach, Status, Term, WordClass
from rtt_assets.findings import FINDINGS

VOCABULARY_FILE = Path(__file__).with_name("vocabulary.toml")

# A hyphen inside a word is dropped like a space; as a dash or a bullet it is a token.
_TOKEN = re.compile(
    r"[a-z]+|\d+(?:\.\d+)?|[(\[][-–−+x ][)\]]|[.,;:=!?/()•—‥\n☐☒☑]|(?<!\S)(?:[-+]ve\b|[-–*])"
)
_CONTRACTED = re.compile(r"n['’]t\b")
OwnFindings = Mapping[str, Sequence[str]]


@dataclass(slots=True)
class Node:
    """The phrases that begin with the same tokens."""

    term: Term | None = None
    children: dict[str, Node] = field(default_factory=dict)
    takes_adverbs: bool = False


@dataclass(frozen=True)
class Vocabulary:
    findings: tuple[str, ...]
    phrases: Node
    adverbs: frozenset[str]
    own: Node | None = None
    """A user's terms, which no phrase may hide."""


def tokenize(text: str) -> list[str]:
    text = text.casefold()
    if "'" in text or "’" in text:
        text = _CONTRACTED.sub(" not", text.replace("’", "'").replace("can't", "cannot"))
    return _TOKEN.findall(text)


@cache
def shipped() -> Vocabulary:
    return build(_tables())


def vocabulary_for(findings: OwnFindings | None) -> Vocabulary:
    """A term counts for every finding that has it, or a part of it, among its own."""
    if not findings:
        return shipped()
    columns: dict[tuple[str, ...], set[int]] = {}
    for column, terms in enumerate(findings.values()):
        for *words, last in filter(None, map(tokenize, terms)):
            for form in _singular_and_plural(last):
                columns.setdefault((*words, form), set()).add(column)
    own = Node()
    for tokens in columns:
        parts = (tokens[i:j] for i, j in combinations(range(len(tokens) + 1), 2))
        named = sorted({column for part in parts for column in columns.get(part, ())})
        _insert(own, tokens, Term("mention", tuple(named)))
    tables = _tables()
    of_the_chest = ("mentions", "hints", "organs", "sizes", "places")
    general: dict[str, Any] = tables | {name: {} for name in of_the_chest}
    general["cues"] = [{key: it[key] for key in it if key != "only"} for it in tables["cues"]]
    return replace(build(general), findings=tuple(findings), own=own)


def _singular_and_plural(word: str) -> list[str]:
    if word.endswith("y"):
        return [word, f"{word[:-1]}ies", f"{word}s"]
    return [word, f"{word}s", f"{word}es"] if len(word) > 2 else [word]


def _tables() -> dict[str, Any]:
    return tomllib.loads(VOCABULARY_FILE.read_text(encoding="utf-8"))


def build(tables: Mapping[str, Any]) -> Vocabulary:
    verbs = {word: number for number, words in tables["verbs"].items() for word in words}
    root, before_adverbs = Node(), frozenset(tables["adverbs"]["after"].split())
    for patterns, term in _entries(tables):
        with_verb = {number: replace(term, verb=number) for number in tables["verbs"]}
        for pattern in patterns:
            for phrase in expand(pattern, tables["sets"]):
                tokens = tokenize(phrase)
                if not tokens:
                    raise ValueError(f"{VOCABULARY_FILE.name} has an empty phrase in {pattern!r}.")
                number = next((verbs[token] for token in tokens if token in verbs), None)
                _insert(root, tokens, with_verb.get(number, term), before_adverbs)
    for word, number in verbs.items():
        node = root.children.setdefault(word, Node())
        node.term = node.term or Term("filler", verb=number)
    return Vocabulary(FINDINGS, root, frozenset(tables["adverbs"]["words"].split()))


def expand(pattern: str, sets: Mapping[str, str]) -> list[str]:
    """Spell out a pattern: `{a|b}` is a choice, and `<name>` is one of the named sets."""
    # For each open choice: its finished options, and the phrases of the one being read.
    stack: list[tuple[list[str], list[str]]] = [([], [""])]
    for part in re.split(r"([{|}]|<\w+>)", pattern):
        if part == "{":
            stack.append(([], [""]))
        elif part in ("|", "}") and len(stack) == 1:
            stack.append(([], []))
            break
        elif part == "|":
            stack[-1] = (stack[-1][0] + stack[-1][1], [""])
        else:
            options = [part]
            if part == "}":
                options = [it for its in stack.pop() for it in its]
            elif part.startswith("<"):
                _require(part[1:-1], tuple(sets))
                options = expand(f"{{{sets[part[1:-1]]}}}", sets)
            stack[-1] = (stack[-1][0], [start + it for start in stack[-1][1] for it in options])
    if len(stack) > 1:
        raise ValueError(f"{VOCABULARY_FILE.name} has an unpaired brace in {pattern!r}.")
    return stack[0][1]


def _entries(vocabulary: Mapping[str, Any]) -> Iterator[tuple[list[str], Term]]:
    for finding, patterns in vocabulary["mentions"].items():
        yield patterns, Term("mention", _columns(finding))
    for finding, patterns in vocabulary["hints"].items():
        yield patterns, Term("mention", _columns(finding), Status.UNCERTAIN)
    for finding, patterns in vocabulary["organs"].items():
        yield patterns, Term("organ", _columns(finding))
    for status, patterns in vocabulary["sizes"].items():
        yield patterns, Term("size", status=Status[status.upper()])
    for cue in vocabulary["cues"]:
        limit = _columns(cue["only"]) if "only" in cue else ()
        for reach in cue.keys() - {"status", "only"}:
            _require(reach, get_args(Reach))
            yield cue[reach], Term("cue", limit, Status[cue["status"].upper()], reach)
    for table, kinds in (("links", Link), ("words", WordClass)):
        for kind, patterns in vocabulary[table].items():
            _require(kind, get_args(kinds))
            yield patterns, Term(kind)
    for findings, patterns in vocabulary["places"].items():
        yield patterns, Term("other", rules_out=() if findings == "chest" else _columns(findings))
    yield vocabulary["exclusions"]["phrases"], Term("other")


def _columns(findings: str) -> tuple[int, ...]:
    names = findings.split(" + ")
    for name in names:
        _require(name, FINDINGS)
    return tuple(FINDINGS.index(name) for name in names)


def _require(name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        raise ValueError(f"{VOCABULARY_FILE.name} names {name!r}. Use one of: {', '.join(known)}.")


def _insert(
    root: Node, tokens: Sequence[str], term: Term, before_adverbs: Container[str] = ()
) -> None:
    node = root
    for token in tokens:
        if token not in node.children:
            node.children[token] = Node(takes_adverbs=token in before_adverbs)
        node = node.children[token]
    if node.term not in (None, term):
        raise ValueError(
            f"{VOCABULARY_FILE.name} gives {' '.join(tokens)!r} two meanings. Remove one of them."
        )
    node.term = term
