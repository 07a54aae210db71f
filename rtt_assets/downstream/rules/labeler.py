"""Label whole texts, and name the revision of the rules."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rtt_assets.downstream.rules.forms import read_forms
from rtt_assets.downstream.rules.places import drop_other_organs
from rtt_assets.downstream.rules.scope import scoped_mentions
from rtt_assets.downstream.rules.segments import sentences
from rtt_assets.downstream.rules.sizes import resolve_sizes
from rtt_assets.downstream.rules.terms import Status
from rtt_assets.downstream.rules.vocabulary import (
    OwnFindings,
    Vocabulary,
    vocabulary_for,
)
from rtt_assets.findings import FINDINGS, NO_FINDING, Label
from rtt_assets.layout.sections import without_questions
from rtt_assets.versions import VERSIONS, Behaviour

_LABELS = {
    Status.UNSTATED: Label.BLANK,
    Status.QUERIED: Label.UNCERTAIN,
    Status.NEGATIVE: Label.NEGATIVE,
    Status.UNCERTAIN: Label.UNCERTAIN,
    Status.POSITIVE: Label.POSITIVE,
}
_NO_FINDING = FINDINGS.index(NO_FINDING)
_DEVICES = FINDINGS.index("Support Devices")
_ABNORMAL = (Label.POSITIVE, Label.UNCERTAIN)


def label_texts(texts: Sequence[str], findings: OwnFindings | None = None) -> NDArray[np.int8]:
    """One row of `Label` values for each text, with columns in the order of FINDINGS.

    Or of `findings`, which gives the terms for each of one's own.
    """
    return label_with(vocabulary_for(findings), texts)


def label_with(vocabulary: Vocabulary, texts: Sequence[str]) -> NDArray[np.int8]:
    labels = np.full((len(texts), len(vocabulary.findings)), Label.BLANK, dtype=np.int8)
    for row, text in enumerate(texts):
        report, doubtful = without_questions(text) if ":" in text or "\n" in text else (text, "")
        found = _read(report, vocabulary)
        found = _read(doubtful, vocabulary) | found if doubtful else found
        is_normal = not any(it in _ABNORMAL for at, it in found.items() if at != _DEVICES)
        # An empty translation must not pass for a normal report.
        if is_normal and not vocabulary.own and text.strip():
            found[_NO_FINDING] = Label.POSITIVE
        for column, label in found.items():
            labels[row, column] = label
    return labels


def revision() -> str:
    """Return the version of the rules, which is raised whenever they would give another label."""
    return f"v{VERSIONS[Behaviour.RULE_LABELER]}"


def _read(text: str, vocabulary: Vocabulary) -> dict[int, Label]:
    statuses: dict[int, Status] = {}
    for sentence in map(read_forms, sentences(text, vocabulary)):
        for segment in sentence:
            drop_other_organs(segment)
        resolve_sizes(sentence)
        for mention in scoped_mentions(sentence):
            for column in mention.term.findings:
                statuses[column] = max(mention.status, statuses.get(column, Status.UNSTATED))
    return {column: _LABELS[status] for column, status in statuses.items()}
