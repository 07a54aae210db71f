"""What of a study's settings may be shown in results that are shared. The rest may be secret."""

import re
from collections.abc import Mapping
from typing import Any

from rtt_assets.study.sections import PAPER_PROMPT

SAFE = {
    *("revision", "stated revision", "method version", "language", "flores"),
    *("omit", "prompt_role", "precision", "pooling", "src", "kind", "section", "splits"),
}
"""Beside numbers and truth values."""
WITHHELD = "not shown"
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[^/]*)?")
SCRIPT = re.compile(r"(?:[^=]*/)?([\w-]+\.(?:py|sh|R|pl|rb|js|jar))")


def model_name(settings: Mapping[str, Any]) -> str:
    """A path shows only its last part, and a command only its program and its script."""
    name: str = settings["model"]
    if "command" in settings:
        program, *words = name.split()
        scripts = (found[1] for word in words[:3] if (found := SCRIPT.fullmatch(word)))
        return " ".join([program.rpartition("/")[2], *scripts])
    # One name may hold two models, or stand in brackets after the model's kind.
    parts = re.split(r"( and |^\w+ \(|\)$)", name)
    return "".join(
        it if _HUB_ID.fullmatch(it) else it.rstrip("/").rpartition("/")[2] for it in parts
    )


def shown(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A prompt of one's own may quote reports as examples."""
    known = {
        key: it
        for key, it in settings.items()
        if key in SAFE or isinstance(it, int | float) or it == PAPER_PROMPT
    }
    for key in settings.keys() & {"model", "base_model", "tokenizer"}:
        known[key] = model_name(settings if key == "model" else {"model": settings[key]})
    return {key: known.get(key, WITHHELD) for key, it in settings.items() if it not in (None, {})}
