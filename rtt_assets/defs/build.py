"""The definitions of one study."""

from pathlib import Path

import dagster as dg

from rtt_assets.defs.assets import assets_of
from rtt_assets.defs.automation import automation_of
from rtt_assets.defs.names import Names
from rtt_assets.defs.resources import StudyResource
from rtt_assets.defs.sources import source_assets
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.study.file import load_study
from rtt_assets.study.model import Study


def build_definitions(study: Study | Path | str, key_prefix: str | None = None) -> dg.Definitions:
    """Reads no model and no server; and the reports only where a column names their languages.

    `key_prefix` goes before every asset key and name, so that several studies can be merged.
    """
    pipeline = Pipeline(study if isinstance(study, Study) else load_study(Path(study)))
    names = Names(key_prefix)
    graph = dg.Definitions(
        assets=[source_assets(pipeline.study, names), assets_of(pipeline, names)],
        resources={names.resource: StudyResource.of(pipeline.study)},
        # A second process for the one op would only add its start-up.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(graph, automation_of(pipeline, names))
