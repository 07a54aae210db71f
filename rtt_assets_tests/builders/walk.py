"""Walk one route's chains, without Dagster or DuckDB."""

from contextlib import closing

from rtt_assets.cohort.report import Report
from rtt_assets.errors import RttError
from rtt_assets.store.cache import Cache
from rtt_assets.study.model import Study
from rtt_assets.translate.chain import Chains
from rtt_assets.translate.engines.kinds import make_translator
from rtt_assets.translate.walk import walk_routes


def study_with(folder, section, pivots, study_folder=None):
    settings = {"cohort": {"kind": "table", "path": "unread.csv", "text_column": "text"}}
    settings |= {"pivots": pivots, "output": folder, "translators": {"it": section}}
    return Study.model_validate(settings, context={"folder": study_folder or folder})


def walk(folder, section, texts, rounds=(1,), pivot="de", route=None, study_folder=None):
    folder.mkdir(exist_ok=True)
    study = study_with(folder, section, [pivot], study_folder)
    route = route or study.routes[0]
    reports = [Report(f"r{number:03}", text) for number, text in enumerate(texts)]
    with closing(Cache(folder / "cache.sqlite")) as cache:
        translator = make_translator(study, "it", cache)
        translator.identify()
        routes = {route: Chains(translator, route, reports, rounds)}
        ((_, chains),) = walk_routes(routes, cache, lambda: None)
    if isinstance(chains, RttError):
        raise chains
    for trips in chains.trips.values():
        trips.sort()
    return chains
