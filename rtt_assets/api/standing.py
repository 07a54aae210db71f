"""What a study says of the routes that are about to be put to work."""

from collections.abc import Iterator, Mapping

from rtt_assets.api import checking
from rtt_assets.errors import RttError
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.provenance import differences, model_of, named
from rtt_assets.store.partitions import Partition
from rtt_assets.study.grid import Route
from rtt_assets.study.model import Study
from rtt_assets.verdicts.judgement import PASS

NO_LIMITS = "no verdict, since the study sets no limits"


def standings(study: Study, routes: Mapping[Route, str | None]) -> Iterator[tuple[bool, str]]:
    """Given why each route's weights are unverified, if they are: whether all is well, and what."""
    try:
        pipeline = Pipeline(study)
        ledger = pipeline.ledger
        checked = checking.check(pipeline, verify=False).routes if study.limits else []
    except RttError as error:
        yield from ((False, f"{it.name}: its verdict cannot be read. {error}") for it in routes)
        return
    asset = "evidence" if study.limits else "translations"
    verdicts = {it.route.name: it.verdict for it in checked}
    for route, unverified in routes.items():
        head = f"{route.name} ({route.language.name})"
        is_studied = route.cell(1) in pipeline.study.cells
        if not is_studied or Partition(asset, route.cell(1)) not in ledger.records:
            yield False, f"{head}: no verdict, since the study has not judged this route."
            continue
        verdict = verdicts.get(route.name)
        evidence = "one way" if study.one_way else "by round trip, which flatters"
        said = f"its verdict is {verdict.upper()} ({evidence})" if verdict else NO_LIMITS
        is_same, weights = _weights(ledger, asset, route, unverified)
        yield verdict == PASS and is_same, f"{head}: {said}. {weights}"


def _weights(ledger: Ledger, asset: str, route: Route, unverified: str | None) -> tuple[bool, str]:
    step, cell = ledger.steps[asset], route.cell(1)
    judged = ledger.records[Partition(step.name, cell)].inputs
    if changes := differences(model_of(judged), model_of(ledger.inputs(step, cell))):
        return False, (
            f"The weights or settings are not those that were judged: {'; '.join(changes)}. "
            "`rtt decide` or `rtt run` judges them."
        )
    if unverified:
        return False, f"The weights could not be checked: {unverified}"
    return True, f"The weights are still those that were judged ({named(judged)})."
