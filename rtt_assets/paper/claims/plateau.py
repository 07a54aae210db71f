"""Does drift level off? A paired equivalence test between the second round scored and the last."""

from collections.abc import Iterator

from rtt_assets.measures.per_report import DOWNSTREAM, per_report
from rtt_assets.measures.wording import TITLES
from rtt_assets.paper.claims.evidence import NOT_SUPPORTED, SUPPORTED, Claim, Evidence
from rtt_assets.stats.paired import Difference, difference
from rtt_assets.study.grid import Cell
from rtt_assets.verdicts.judgement import UNDECIDED

# In the order in which one pivot's outcome decides for all.
MOVES = {
    NOT_SUPPORTED: "moves by more than",
    UNDECIDED: "may or may not stay within",
    SUPPORTED: "stays within",
}
FROZEN = (
    " But this translator is not deterministic, and reusing its answers freezes chains."
    " Set `reuse = false` to test the claim."
)


def plateau(evidence: Evidence, name: str) -> Iterator[Claim]:
    rounds, margin = evidence.study.rounds, evidence.study.plateau_margin
    if len(rounds) < 3:
        yield Claim("plateau", name, "all", UNDECIDED, "It takes three scored `rounds` to tell.")
        return
    languages, early, late = evidence.languages(name), rounds[1], rounds[-1]
    for metric in DOWNSTREAM:
        pivots: dict[str, list[str]] = {verdict: [] for verdict in MOVES}
        for language in languages:
            frames = (evidence.scores_of(Cell(name, language.code, it)) for it in (early, late))
            first, second = (per_report(frame, metric) for frame in frames)
            found = difference(first, second, evidence.resamples)
            moved = f"{found.value:+.3f}" if found else "undefined"
            pivots[_verdict(found, margin, len(languages))].append(f"{language.name} ({moved})")
        parts = {
            key: f"{MOVES[key]} {margin:g} for {', '.join(it)}" for key, it in pivots.items() if it
        }
        said = f"From round {early} to {late}, {TITLES[metric]} {'; it '.join(parts.values())}."
        if name in evidence.varying:
            yield Claim("plateau", name, metric, UNDECIDED, said + FROZEN)
        else:
            verdict = next(iter(parts))
            cure = " More reports, or a wider `plateau_margin`, would decide it."
            yield Claim("plateau", name, metric, verdict, said + cure * (verdict == UNDECIDED))


def _verdict(found: Difference | None, margin: float, pivots: int) -> str:
    """To level off, every pivot must, which needs no correction. One that moves needs it."""
    if found and found.exceeds(margin, 0.05 / pivots):
        return NOT_SUPPORTED
    return SUPPORTED if found and found.is_within(margin) else UNDECIDED
