"""What is measured: each report's baseline, beside the candidate that a route made of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rtt_assets.findings import LABEL_NAMES, NO_FINDING, Label
from rtt_assets.stats.bootstrap import Estimate, Floats, Resamples
from rtt_assets.stats.kappa import PRESENT, UNKNOWN, Labels, confusions, kappas

NO_REFERENCE = "no report has a reference"
NO_BASELINE = "no report has a reference or a true label"


_NO_RESAMPLES = Resamples([], seed=0)


class Labelled(NamedTuple):
    findings: list[str]
    before: Labels
    after: Labels

    def real(self) -> Labelled:
        """To lose "No Finding" is to gain a finding, which is counted as that."""
        return self.only([name != NO_FINDING for name in self.findings])

    def only(self, wanted: Iterable[bool]) -> Labelled:
        kept = [at for at, is_wanted in enumerate(wanted) if is_wanted]
        findings = [self.findings[at] for at in kept]
        return Labelled(findings, self.before[:, kept], self.after[:, kept])


@dataclass
class Pairs:
    """A row for each pair, in columns, since the statistics take arrays.

    Only the measures whose readings were given can be taken.
    """

    baselines: pl.DataFrame
    """`report_id` and `text`, which is null where a report has no reference."""
    candidates: pl.DataFrame
    """`text` and, where a route made them, `flags`, `period` and, one way, `held`."""
    resamples: Resamples = field(default_factory=lambda: _NO_RESAMPLES)
    baseline_labels: pl.DataFrame = field(default_factory=pl.DataFrame)
    candidate_labels: pl.DataFrame = field(default_factory=pl.DataFrame)
    baseline_vectors: pl.DataFrame | None = None
    candidate_vectors: pl.DataFrame | None = None
    comet: pl.DataFrame | None = None
    tokens: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.candidates)

    @cached_property
    def has_reference(self) -> NDArray[np.bool_]:
        return self.baselines["text"].is_not_null().to_numpy()

    @cached_property
    def texts(self) -> list[tuple[str | None, str]]:
        return list(zip(self.baselines["text"], self.candidates["text"], strict=True))

    @cached_property
    def labels(self) -> Labelled:
        """Where true labels stand in for a reference, only the findings that they give count."""
        ids, baseline, has = self.baselines["report_id"], self.baseline_labels, self.has_reference
        if has.all():
            return label_matrices(ids, baseline, self.candidate_labels)
        findings, before, after = label_matrices(ids, baseline, self.candidate_labels, UNKNOWN)
        before[has], after = before[has].clip(Label.BLANK), after.clip(Label.BLANK)
        return Labelled(findings, before, after).only((before != UNKNOWN).any(axis=0))

    @cached_property
    def classes(self) -> tuple[Labels, Labels]:
        return classes_of(self.labels, binary=not self.has_reference.all())

    @cached_property
    def confusions(self) -> Floats:
        return confusions(*self.classes, self.resamples)

    @cached_property
    def kappas(self) -> dict[str, Estimate]:
        if not self.labels.findings:
            return defaultdict(lambda: Estimate(None, reason=NO_BASELINE))
        found = kappas(self.confusions)
        if not self.has_reference.all():
            found["kappa"] = found["kappa"]._replace(note="binary, against true labels")
        return found


def classes_of(labels: Labelled, binary: bool) -> tuple[Labels, Labels]:
    """For kappa. True labels seldom tell doubt or "not mentioned", so with any it is binary."""
    _, before, after = labels
    if not binary:
        return before, after
    there, now = (PRESENT[it].astype(np.int8) for it in (before, after))
    return np.where(before == UNKNOWN, before, there), now


def label_matrices(
    report_ids: pl.Series, before: pl.DataFrame, after: pl.DataFrame, unnamed: int = Label.BLANK
) -> Labelled:
    """A finding that only one side names is `unnamed` on the other."""
    findings = sorted({*before["finding"].unique(), *after["finding"].unique()})
    kinds = {
        "report_id": pl.Enum(report_ids),
        "finding": pl.Enum(findings),
        "label": pl.Enum(LABEL_NAMES),
    }

    def matrix(rows: pl.DataFrame) -> Labels:
        report, finding, label = (
            rows[key].cast(it).to_physical().to_numpy() for key, it in kinds.items()
        )
        labels = np.full((len(report_ids), len(findings)), unnamed, dtype=np.int8)
        labels[report, finding] = label
        return labels

    return Labelled(findings, matrix(before), matrix(after))
