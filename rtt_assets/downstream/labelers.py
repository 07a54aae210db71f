"""The labelers that a study can choose from."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtt_assets.downstream import rules
from rtt_assets.downstream.chexbert import CheXbert
from rtt_assets.downstream.model import Predict, TextModel
from rtt_assets.downstream.own_labeler import OwnLabeler
from rtt_assets.downstream.rules.labeler import label_with
from rtt_assets.downstream.rules.vocabulary import vocabulary_for
from rtt_assets.errors import RttError
from rtt_assets.findings import FINDINGS, LONGEST_FINDING_NAME, MOST_FINDINGS, Label
from rtt_assets.runtime.host import Outputs
from rtt_assets.runtime.program import Program
from rtt_assets.store.tables import Store
from rtt_assets.study.model import Study
from rtt_assets.versions import Behaviour

RULES_MODEL_NAME = "rules"


class Rules(TextModel):
    behaviour = Behaviour.RULE_LABELER
    dtype = np.int8

    def __init__(self, own: Mapping[str, Sequence[str]] | None = None) -> None:
        self._own = own
        self.findings = tuple(own or FINDINGS)

    @property
    def settings(self) -> dict[str, Any]:
        # As pairs, since their order is that of a row.
        own = (
            {"findings": [[name, list(it)] for name, it in self._own.items()]} if self._own else {}
        )
        return {"model": RULES_MODEL_NAME, **own}

    def revision(self) -> str:
        return rules.revision()

    def load(self) -> Predict:
        vocabulary = vocabulary_for(self._own)

        def predict(texts: Sequence[str]) -> Outputs:
            return Outputs(label_with(vocabulary, texts), np.zeros(len(texts), dtype=bool))

        return predict


def make_labeler(study: Study, store: Store) -> TextModel:
    section = study.labeler
    match section.kind:
        case "rules":
            return Rules(section.findings)
        case "chexbert":
            return CheXbert(section, study.folder)
        case "command":
            program = Program(section, study.folder, study.output, store.has_revision)
            return OwnLabeler(section, program)


def named_labels(labeler: TextModel, rows: NDArray[Any]) -> tuple[Sequence[str], NDArray[np.int8]]:
    """The findings, and a column of `Label` for each, from any labeler's rows."""
    if rows.dtype == np.int8:
        return labeler.findings, rows
    by_name = [json.loads(row) for row in rows]
    # A labeler that lists only what it finds may have found nothing.
    names = sorted(set().union(*by_name)) or ["(no label)"]
    if len(names) > MOST_FINDINGS or max(map(len, names)) > LONGEST_FINDING_NAME:
        raise RttError(
            f"The labeler gave more than {MOST_FINDINGS} label names, or one of more than "
            f"{LONGEST_FINDING_NAME} characters. Names are shown in shared pages: use a fixed set."
        )
    return names, np.array(
        [[it.get(name, Label.BLANK) for name in names] for it in by_name], np.int8
    )
