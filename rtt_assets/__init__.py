"""Measure what machine translation breaks in clinical reports, and in which languages."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rtt_assets.errors import RttError, StudyError

if TYPE_CHECKING:
    from rtt_assets.api import check_translation, compare, open_study

__all__ = ["RttError", "StudyError", "check_translation", "compare", "open_study"]


def __getattr__(name: str) -> Any:
    """The API is imported when it is first used, so that `rtt --help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("rtt_assets.api"), name)
