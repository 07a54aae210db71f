"""Which models made a result, and what changed since, in words."""

import re
from collections.abc import Mapping
from typing import Any

from rtt_assets.study.disclosure import WITHHELD, model_name, shown

METHOD_VERSION = "method version"
"""The key, in a partition's inputs, of the version of the code that computed the partition."""


def named(inputs: Mapping[str, Any]) -> str:
    return f"{model_name(inputs)} @ {short_revision(inputs['revision'])}"


def model_of(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Its settings and revision, whatever it was given and however we read its answers."""
    return {key: it for key, it in inputs.items() if key not in ("upstream", METHOD_VERSION)}


def short_revision(revision: str) -> str:
    return re.sub(r"\b([0-9a-f]{12})[0-9a-f]{20,}", r"\1", revision)


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Name each setting that changed, with its values where they are short."""
    found, shown_before, shown_now = [], shown(before), shown(now)
    for key in dict.fromkeys([*now, *before]):
        old, new = before.get(key), now.get(key)
        if key == "upstream" or old == new or (key == "revision" and not new):
            continue
        old, new = shown_before.get(key), shown_now.get(key)
        if key == "revision":
            old, new = short_revision(old or "none"), short_revision(str(new))
        is_short = max(len(str(old)), len(str(new))) <= 60 and not isinstance(new, dict | list)
        is_short &= old != new and WITHHELD not in (old, new)
        found.append(f"{key} changed from {old} to {new}" if is_short else f"{key} changed")
    return found
