"""Does a low COMET or chrF point to the reports whose labels changed?"""

from collections.abc import Iterator

import numpy as np

from rtt_assets.measures.wording import TITLES
from rtt_assets.paper.claims.evidence import NOT_SUPPORTED, SUPPORTED, Claim, Evidence
from rtt_assets.stats.screening import screen
from rtt_assets.study.grid import Cell
from rtt_assets.verdicts.judgement import UNDECIDED

USEFUL_AUROC = 0.6
FEWEST_OF_EACH = 10


def per_report_claims(evidence: Evidence, predictor: str, name: str) -> Iterator[Claim]:
    frames = [evidence.scores_of(Cell(name, it.code, 1)) for it in evidence.languages(name)]
    damaged = np.array([frame["labels_changed"] > 0 for frame in frames])
    auroc, caught = screen(np.array([it[predictor] for it in frames]), damaged, evidence.resamples)
    if auroc.ci_low is None or auroc.ci_high is None:
        yield Claim(
            predictor,
            name,
            "auroc",
            UNDECIDED,
            f"There is no AUROC: it {auroc.reason}. Use more reports.",
        )
        return
    is_enough = min(damaged.any(axis=0).sum(), (~damaged).any(axis=0).sum()) >= FEWEST_OF_EACH
    if not is_enough or auroc.ci_low <= USEFUL_AUROC <= auroc.ci_high:
        verdict = UNDECIDED
    else:
        verdict = SUPPORTED if auroc.ci_low > USEFUL_AUROC else NOT_SUPPORTED
    said = (
        f"Report by report, a low {TITLES[predictor]} spots a changed label with an AUROC of "
        f"{auroc.value:.2f} ({auroc.ci_low:.2f} to {auroc.ci_high:.2f}), where 0.5 is chance."
    )
    if not is_enough:
        said += (
            f" That is undecided until {FEWEST_OF_EACH} reports have a changed label and as many "
            "have none: use more reports."
        )
    elif verdict == UNDECIDED:
        said += f" The interval holds {USEFUL_AUROC}, from which it is of use: use more reports."
    yield Claim(predictor, name, "auroc", verdict, said, *auroc[:3])
    said = (
        f"Reviewing the tenth of translations with the lowest {TITLES[predictor]} would catch "
        f"{caught.value:.0%} of the {damaged.sum():,} with a changed label."
    )
    yield Claim(predictor, name, "caught", None, said, *caught[:3])
