"""Which of a labeler's names may be shown in shared results. A program may quote the text."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import polars as pl

from rtt_assets.downstream.rules.vocabulary import shipped, tokenize
from rtt_assets.findings import FINDINGS
from rtt_assets.hashing import digest
from rtt_assets.study.disclosure import SCRIPT
from rtt_assets.study.model import Study

UNNAMED = "unnamed label"


def public_names(study: Study) -> Callable[[str], str]:
    """A name is known to be safe if it is one of ours, or the study file or the script has it."""
    if study.labeler.kind != "command":
        return str
    written = [*FINDINGS, *study.labeler.command]
    scripts = [study.folder / it for it in study.labeler.command if SCRIPT.fullmatch(it)]
    for file in [study.file, *scripts]:
        with suppress(OSError):
            written.append(file.read_text(encoding="utf-8", errors="replace"))
    known = _plain("\n".join(written))

    @cache
    def shown(name: str) -> str:
        is_safe = _plain(name) in known or _is_a_term(name)
        return name if is_safe else f"{UNNAMED} {digest(name)[:6]}"

    return shown


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", f" {text.casefold()} ")


def _is_a_term(name: str) -> bool:
    node = shipped().phrases
    for token in tokenize(name):
        if token not in node.children:
            return False
        node = node.children[token]
    return name.isascii() and node.term is not None and node.term.kind == "mention"


def renaming(rows: pl.DataFrame, study: Study) -> dict[str, str]:
    """For each `finding` of these rows."""
    shown = public_names(study)
    return {it: shown(it) for it in rows["finding"].drop_nulls().unique()}


def with_public_names(rows: pl.DataFrame, study: Study) -> pl.DataFrame:
    return rows.with_columns(pl.col("finding").replace(renaming(rows, study)))
