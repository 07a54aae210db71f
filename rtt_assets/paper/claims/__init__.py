"""The paper's three claims, each tested: supported, not supported or undecided."""

from collections.abc import Iterator
from itertools import product

from rtt_assets.paper.claims.across_pivots import across_pivots, within_script
from rtt_assets.paper.claims.evidence import Claim, Evidence
from rtt_assets.paper.claims.per_report import per_report_claims
from rtt_assets.paper.claims.plateau import plateau
from rtt_assets.paper.correlations import PREDICTORS
from rtt_assets.verdicts.judgement import UNDECIDED

ONE_WAY = "It takes a round-trip study, in which every language has the same reports."


def weigh_claims(evidence: Evidence) -> Iterator[Claim]:
    study, ready = evidence.study, []
    if study.one_way:
        for claim, name in product(("plateau", *PREDICTORS), study.translators):
            yield Claim(claim, name, "all", UNDECIDED, ONE_WAY)
        return
    for name in study.translators:
        if waiting := evidence.not_current(name):
            for claim in ("plateau", *PREDICTORS):
                yield Claim(
                    claim,
                    name,
                    "all",
                    UNDECIDED,
                    f"Not current: {', '.join(waiting)}. Use `rtt run`.",
                )
        else:
            ready.append(name)
            yield from plateau(evidence, name)
    for predictor in PREDICTORS:
        if 1 not in study.rounds or (predictor == "comet" and not study.comet):
            why = (
                "COMET is not computed. Add [comet]."
                if 1 in study.rounds
                else "Round 1 is not scored. Add it to `rounds`."
            )
            yield from (Claim(predictor, name, "all", UNDECIDED, why) for name in ready)
            continue
        yield from across_pivots(evidence, predictor, ready)
        for name in ready:
            if predictor == "difficulty":
                yield from within_script(evidence, name)
            else:
                yield from per_report_claims(evidence, predictor, name)
