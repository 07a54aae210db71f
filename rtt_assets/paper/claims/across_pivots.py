"""Do a translator's scores at round 1 follow difficulty, COMET or chrF over its pivots?"""

from collections.abc import Iterator
from itertools import product
from math import atanh, sqrt, tanh

from rtt_assets.measures.per_report import DOWNSTREAM
from rtt_assets.measures.wording import TITLES, p_is
from rtt_assets.paper.claims.evidence import NOT_SUPPORTED, SUPPORTED, Claim, Evidence
from rtt_assets.paper.correlations import correlate
from rtt_assets.stats.correlation import CONSTANT_SCORE, Correlation
from rtt_assets.stats.paired import holm
from rtt_assets.study.grid import Cell
from rtt_assets.study.languages import Language
from rtt_assets.verdicts.judgement import UNDECIDED

# The weakest correlation that the paper reports.
PAPER_RHO = 0.83
MUCH_COPIED = 0.1
CONFOUNDED = (
    "The harder pivots are exactly those that are not written in Latin letters, so these pivots "
    "cannot separate difficulty from script. Polish, Turkish and Vietnamese would: they are hard, "
    "and Latin."
)


def across_pivots(evidence: Evidence, predictor: str, translators: list[str]) -> Iterator[Claim]:
    tests = list(product(translators, DOWNSTREAM))
    found = [_rho(evidence, it, evidence.languages(it), predictor, metric) for it, metric in tests]
    # Translators that are not current count in the family, so that finishing one flatters none.
    absent = [1.0] * (len(evidence.study.translators) * len(DOWNSTREAM) - len(tests))
    adjusted = holm([it.p_value or 1.0 for it in found] + absent)
    for (name, metric), it, p in zip(tests, found, adjusted, strict=False):
        head = predictor, name, f"{metric} across pivots"
        if it.rho is None:
            verdict = NOT_SUPPORTED if it.reason == CONSTANT_SCORE else UNDECIDED
            cure = " Add pivots that differ in it." * (verdict == UNDECIDED)
            yield Claim(*head, verdict, f"{TITLES[metric]} has no rho: {it.reason}.{cure}")
            continue
        said = (
            f"Over {it.n} pivots, {TITLES[metric]} and {TITLES[predictor]} have "
            f"rho = {it.rho:.2f} ({p_is(p)} after Holm's correction)"
        )
        languages = evidence.languages(name)
        fewer = ([other for other in languages if other != one] for one in languages)
        rhos = [_rho(evidence, name, some, predictor, metric).rho for some in fewer]
        if defined := [rho for rho in rhos if rho is not None]:
            said += f"; with any one language left out, {min(defined):.2f} to {max(defined):.2f}"
            if needed := [it.name for it, rho in zip(languages, rhos, strict=True) if rho is None]:
                said += f", and none without {' or '.join(needed)}"
        verdict = _verdict(-it.rho if predictor == "difficulty" else it.rho, p, it.n)
        if copied := _much_copied(evidence, name):
            verdict = UNDECIDED
            said += f". But many reports were copied and not translated for {', '.join(copied)}, "
            said += "and copies score perfectly: mend or take out those routes"
        elif verdict == UNDECIDED:
            said += f". That shows neither a link nor one weaker than the paper's {PAPER_RHO}: "
            said += "more pivots would decide it"
        yield Claim(*head, verdict, f"{said}.", it.rho, it.ci_low, it.ci_high, p)


def within_script(evidence: Evidence, name: str) -> Iterator[Claim]:
    rated = [it for it in evidence.languages(name) if it.difficulty and it.script]
    latin = [it for it in rated if it.script == "Latn"]
    other = [it for it in rated if it.script != "Latn"]
    if not latin or not other:
        return
    if max(it.difficulty or 0 for it in latin) < min(it.difficulty or 0 for it in other):
        yield Claim("difficulty", name, "script", None, CONFOUNDED)
    for script, languages in {"Latin script": latin, "other scripts": other}.items():
        for metric in DOWNSTREAM:
            it = _rho(evidence, name, languages, "difficulty", metric)
            said = (
                f"no rho: {it.reason}"
                if it.p_value is None
                else f"rho = {it.rho:.2f} over {it.n} pivots ({p_is(it.p_value)})"
            )
            sentence = f"Within {script}, {TITLES[metric]} has {said}."
            test = f"{metric} within {script}"
            yield Claim("difficulty", name, test, None, sentence, it.rho, it.ci_low, it.ci_high)


def _much_copied(evidence: Evidence, name: str) -> list[str]:
    cells = {it.name: Cell(name, it.code, 1) for it in evidence.languages(name)}
    copied = {key: evidence.scores_of(cell)["untranslated"] for key, cell in cells.items()}
    return [key for key, it in copied.items() if it.sum() > MUCH_COPIED * len(it)]


def _rho(
    evidence: Evidence, name: str, languages: list[Language], predictor: str, metric: str
) -> Correlation:
    cells = [Cell(name, language.code, 1) for language in languages]
    return correlate(evidence.values, cells, predictor, metric, evidence.study.seed)


def _verdict(strength: float, p: float, n: int) -> str:
    """`strength` is rho, signed so that the claimed direction is positive."""
    if p < 0.05:
        return SUPPORTED if strength > 0 else NOT_SUPPORTED
    if n <= 3 or abs(strength) > 0.999:
        return UNDECIDED
    # Fisher's z with Fieller's error, since a bootstrap of so few pivots is too narrow.
    upper = tanh(atanh(strength) + 1.96 * sqrt(1.06 / (n - 3)))
    return NOT_SUPPORTED if upper < PAPER_RHO else UNDECIDED
