"""What a study is made from, as observed assets: its file, its reports, and the weights."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

import dagster as dg

from rtt_assets.defs.names import REPORTS, STUDY_FILE, Names
from rtt_assets.defs.resources import StudyResource
from rtt_assets.errors import RttError, without_report_text
from rtt_assets.hashing import digest
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.step import Step
from rtt_assets.study.model import Study

DATA_VERSION = "dagster/data_version"

warnings.filterwarnings("ignore", "Function `multi_observable_source_asset`", dg.BetaWarning)


def _sources_of(step: Step, study: Study, names: Names) -> list[dg.AssetKey]:
    """The file is no direct source of `cohort`, which Dagster would call stale after any edit."""
    if step.name == "translations":
        return [names.key(STUDY_FILE), *map(names.weights, study.translators)]
    return [names.key(REPORTS)] * (step.name == "cohort")


def parents_of(step: Step, study: Study, names: Names) -> list[dg.AssetKey]:
    return [*map(names.key, step.upstream), *_sources_of(step, study, names)]


def provenance(instance: dg.DagsterInstance, parents: list[dg.AssetKey]) -> dict[str, str]:
    """As Dagster tags an output. Without it, a parent that was only told again looks changed."""
    tags = {}
    for key in parents:
        last = instance.get_latest_data_version_record(key)
        told = last and (last.asset_materialization or last.asset_observation)
        name, version = key.to_user_string(), ((told and told.tags) or {}).get(DATA_VERSION)
        tags[f"dagster/input_data_version/{name}"] = version or "NULL"
        tags[f"dagster/input_event_pointer/{name}"] = str(last.storage_id) if last else "NULL"
    return tags


def source_assets(study: Study, names: Names) -> dg.AssetsDefinition:
    about = {
        names.key(STUDY_FILE): "The study's settings.",
        names.key(REPORTS): "The reports that the study takes from its source.",
        **{names.weights(it): "What answers under this name." for it in study.translators},
    }

    @dg.multi_observable_source_asset(  # type: ignore[untyped-decorator]
        name=names.of("observe_sources"),
        specs=[dg.AssetSpec(key, description=it) for key, it in about.items()],
        group_name=names.of("sources"),
        can_subset=True,
        required_resource_keys={names.resource},
    )
    def observe(context: dg.AssetExecutionContext) -> Iterator[dg.ObserveResult]:
        resource: StudyResource = getattr(context.resources, names.resource)
        try:
            pipeline = resource.look()
            for name, translator in pipeline.translators.items():
                if names.weights(name) in context.selected_asset_keys:
                    context.log.info(f"{name}: {translator.verify(120).sentence}")
                translator.heed_checks()
            found = versions(pipeline, names)
        except Exception as error:
            raise dg.Failure(str(without_report_text(error))) from None
        for key in found.keys() & context.selected_asset_keys:
            yield dg.ObserveResult(asset_key=key, data_version=dg.DataVersion(found[key]))

    return cast(dg.AssetsDefinition, observe)


def versions(pipeline: Pipeline, names: Names) -> dict[dg.AssetKey, str]:
    study, ledger = pipeline.study, pipeline.ledger
    found = {
        names.key(STUDY_FILE): digest(study.model_dump(mode="json"))[:12],
        names.key(REPORTS): pipeline.source.hash[:12],
    }
    for name in study.translators:
        cells = [route.cell(1) for route in study.routes_of(name)]
        revisions = [ledger.revision(ledger.steps["translations"], it) for it in cells]
        if known := sorted({it for it in revisions if isinstance(it, str)}):
            found[names.weights(name)] = known[0] if len(known) == 1 else digest(known)[:12]
    return found


def observe_changes(instance: dg.DagsterInstance, pipeline: Pipeline, names: Names) -> None:
    with suppress(RttError):
        for key, version in versions(pipeline, names).items():
            last = [it.asset_observation for it in instance.fetch_observations(key, 1).records]
            if not any(it and it.tags.get(DATA_VERSION) == version for it in last):
                observation = dg.AssetObservation(key, tags={DATA_VERSION: version})
                instance.report_runless_asset_event(observation)
