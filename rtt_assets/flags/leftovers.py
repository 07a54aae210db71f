"""Find control tokens, tags and wrappers that are no part of a translation."""

import re

# Placeholders are translated too, so each kind is counted against the input, and not compared.
_KINDS = [
    # Not "<5 mm and >3 cm".
    re.compile(r"<[/|｜]?[^\W\d](?:[^<>\s]{0,40}|[^<>\d]{0,30}\S)(?:\s[\w-]+=[^<>]{1,200})?\s?/?>"),
    re.compile(r"\[/[A-Z_]+\]|\[(?:[A-Z]+_[A-Z_]+|INST|SEP|CLS|PAD|UNK|EOS|BOS|END|gMASK)\]"),
    re.compile(r"\[\||<[!?]|>>\w+<<|\b[a-z]{3}_[A-Z][a-z]{3}\b|\b__[a-z]{2,3}__"),
    re.compile(r"&#?\w{2,8};"),
    re.compile(r"\\(?:[nrt\"]|u[\da-fA-F]{4}|[a-z]+\{)"),
    re.compile(r"""\A(?:\{|\[\s*["'{\[]|"[a-z_]+"\s*:)"""),
]
_SIGNS = re.compile("[\x00-\x08\x0e-\x1f\ufffd▁⁇ĠĊ]")
_ANY = re.compile(r"""[<\[&\\{_]|\A["']""")


def has_leftovers(output: str, given: str) -> bool:
    if _SIGNS.search(output) and not _SIGNS.search(given):
        return True
    return _ANY.search(output) is not None and any(
        len(kind.findall(output)) > len(kind.findall(given)) for kind in _KINDS
    )
