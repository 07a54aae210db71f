"""What the claims are tested on, and the row that each test gives."""

from dataclasses import dataclass
from typing import NamedTuple

from rtt_assets.paper.correlations import Values, not_current
from rtt_assets.stats.bootstrap import Resamples
from rtt_assets.study.languages import Language
from rtt_assets.study.model import Study
from rtt_assets.verdicts.comparisons import ScoresOf

SUPPORTED, NOT_SUPPORTED = "supported", "not supported"


class Claim(NamedTuple):
    claim: str
    translator: str
    test: str
    verdict: str | None
    """None for a figure that only informs."""
    sentence: str
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_holm: float | None = None


@dataclass
class Evidence:
    study: Study
    values: Values
    scores_of: ScoresOf
    resamples: Resamples
    varying: set[str]
    """Translators whose answers were reused although they proved not to be deterministic."""

    def languages(self, translator: str) -> list[Language]:
        return [route.language for route in self.study.routes_of(translator)]

    def not_current(self, translator: str) -> list[str]:
        cells = [cell for cell in self.study.cells if cell.translator == translator]
        return sorted(not_current(self.values, cells))
