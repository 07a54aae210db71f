"""The version of each behaviour that stored results depend on.

Raise a number when the same input would give another output. The results that depend on that
behaviour then become stale, and no others. rtt_assets_tests/golden fails until that is done.
"""

from collections.abc import Iterable
from enum import StrEnum


class Behaviour(StrEnum):
    """A separately versioned part of rtt-assets. Stored records and cache keys hold its value."""

    FLAGS = "flags"
    SENTENCE_SPLITTING = "sentence splitting"
    ERROR_METRICS = "error metrics"
    SCORES = "scores"
    STATISTICS = "statistics"
    RULE_LABELER = "Rules"
    CHEXBERT = "CheXbert"
    COMMAND_LABELER = "OwnLabeler"
    EMBEDDER = "Embedder"
    COMET = "Comet"
    TOKEN_COUNTER = "TokenCounter"


VERSIONS = {
    Behaviour.FLAGS: 2,
    Behaviour.SENTENCE_SPLITTING: 1,
    Behaviour.ERROR_METRICS: 1,
    Behaviour.SCORES: 1,
    Behaviour.STATISTICS: 1,
    Behaviour.RULE_LABELER: 1,
    Behaviour.CHEXBERT: 1,
    Behaviour.COMMAND_LABELER: 1,
    Behaviour.EMBEDDER: 1,
    Behaviour.COMET: 1,
    Behaviour.TOKEN_COUNTER: 1,
}


def list_raised_versions(behaviours: Iterable[Behaviour]) -> list[str]:
    """Return a text such as "flags 2" for each of `behaviours` whose version is above 1.

    Version 1 is omitted, so declaring a new dependency changes no stored record or cache key.
    """
    return [f"{name} {VERSIONS[name]}" for name in behaviours if VERSIONS[name] > 1]
