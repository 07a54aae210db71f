"""What Dagster does unasked: the schedule, the summaries, and the watch for edits."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg

from rtt_assets.defs import checks
from rtt_assets.defs.instance import UNDER_WAY, fail_dead_runs, is_own
from rtt_assets.defs.names import Names
from rtt_assets.defs.resources import StudyResource
from rtt_assets.defs.sources import observe_changes
from rtt_assets.errors import RttError, without_report_text
from rtt_assets.hashing import digest
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.step import Step
from rtt_assets.runtime.program import find_paths, list_visible_files
from rtt_assets.store.lock import run_lock
from rtt_assets.study.file import load_study
from rtt_assets.study.model import Study

# A tick is given 60 s.
SECONDS_TO_PROBE = 30
SECONDS_TO_WAIT = 5
WATCH_EVERY_SECONDS = 5
# For what no file's date shows, such as a new commit on the hub.
LOOK_ANYWAY_SECONDS = 900
RUNNING = dg.DefaultSensorStatus.RUNNING


def automation_of(pipeline: Pipeline, names: Names) -> dg.Definitions:
    study, steps = pipeline.study, pipeline.steps.values()
    job = job_of(steps, names)
    summaries = dg.AutomationConditionSensorDefinition(
        names.of("keep_summaries_current"),
        target=[names.key(step.name) for step in steps if step.summary],
        minimum_interval_seconds=2,
        default_status=RUNNING,
        description="Once a backfill has brought new scores, redoes the answers and the pages.",
    )
    return dg.Definitions(
        jobs=[job],
        schedules=[_schedule(study, names)] if study.schedule else [],
        sensors=[summaries, _watch(pipeline, names)],
    )


def job_of(steps: Iterable[Step], names: Names) -> Any:
    """Of the assets without partitions, so that it takes one click. They bring about the others."""
    return dg.define_asset_job(
        names.job,
        [names.key(step.name) for step in steps if not step.per_cell],
        description="What `rtt run` does: checks every model, then makes what is missing or stale.",
    )


def _schedule(loaded: Study, names: Names) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=names.of("rerun_what_is_stale"),
        cron_schedule=str(loaded.schedule),
        execution_timezone=loaded.timezone,
        job_name=names.job,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        required_resource_keys={names.resource},
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Looks for changed settings, reports and models, and reruns what they make stale."""
        resource: StudyResource = getattr(context.resources, names.resource)
        try:
            pipeline = resource.look()
            if not pipeline.study.schedule:
                return dg.SkipReason("The study file has no `schedule` any more.")
            if _is_busy(context.instance, pipeline.study, names):
                return dg.SkipReason("A run of this study is under way, or waits to be.")
            reason, unchecked = pipeline.reason_to_run(SECONDS_TO_PROBE)
        except Exception as error:
            raise dg.Failure(str(without_report_text(error))) from None
        if reason:
            return dg.RunRequest(tags={"rtt/reason": reason})
        if unchecked:
            return dg.SkipReason(f"Nothing is known to be stale, but {' '.join(unchecked)}")
        return dg.SkipReason("Everything is current, and no model has changed.")

    return schedule


def _watch(loaded: Pipeline, names: Names) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("show_what_is_out_of_date"),
        minimum_interval_seconds=WATCH_EVERY_SECONDS,
        default_status=RUNNING,
        required_resource_keys={names.resource},
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Observes the sources, and keeps the check `up_to_date` true. It starts no run."""
        resource: StudyResource = getattr(context.resources, names.resource)
        instance, seen = context.instance, None
        try:
            study = load_study(Path(resource.path))
            if not study.database.exists():
                return dg.SkipReason("Nothing is stored yet.")
            files = [study.file, *_sources(study)]
            # A run tells of its own work. Without the lock, the database's date is of no interest.
            files += [] if _is_locked(instance, study, wait=0) else [study.database]
            dates = [it.stat().st_mtime_ns for it in files if it.exists()]
            if (seen := digest(dates, time.time() // LOOK_ANYWAY_SECONDS)) == context.cursor:
                return dg.SkipReason("No file has changed.")
            stored, pipeline = study.database.stat().st_mtime_ns, Pipeline(study)
            for translator in pipeline.translators.values():
                translator.heed_checks()
            results = list(checks.standing(pipeline, instance, names))
            observe_changes(instance, pipeline, names)
            if stored != study.database.stat().st_mtime_ns:
                return dg.SkipReason("A run has stored more in the meantime.")
        except Exception as error:
            keys = [names.check(it, checks.UP_TO_DATE) for it in loaded.steps]
            results, seen = [checks.unknown(key, error) for key in keys], None
        for result in results:
            checks.report(instance, result)
        context.update_cursor(seen)
        stale = [it for it in results if it.check_name == checks.UP_TO_DATE and not it.passed]
        return dg.SkipReason(f"{len(stale)} assets are out of date.")

    return sensor


def _sources(study: Study) -> Iterator[Path]:
    """Files that can make a result stale. Of a folder, the first level stands for all."""
    paths = [getattr(study.cohort, key, None) for key in ("path", "tables_path")]
    for section in [*study.translators.values(), study.labeler, study.embedder]:
        words = [*getattr(section, "command", ()), getattr(section, "model", "")]
        paths += [study.folder / it for it in words if 0 < len(it) < 200]
        for pattern in getattr(section, "files", None) or ():
            for path in find_paths(study.folder, pattern):
                yield from list_visible_files(path)
    for path in filter(None, paths):
        yield from [path, *sorted(path.glob("*"))] if path.is_dir() else [path]
    yield study.output / "epochs.json"
    yield from sorted(study.output.glob("seen/*.json"))


def _is_locked(instance: dg.DagsterInstance, study: Study, wait: float) -> bool:
    """While the lock is free, this also clears the queue of runs that were killed."""
    with suppress(RttError), run_lock(study.output, wait):
        fail_dead_runs(instance, study)
        return False
    return True


def _is_busy(instance: dg.DagsterInstance, study: Study, names: Names) -> bool:
    if _is_locked(instance, study, SECONDS_TO_WAIT):
        return True
    # In a team's own deployment, the runs of other jobs are mostly of other things.
    waiting = dg.RunsFilter(
        job_name=None if is_own(instance, study) else names.job,
        statuses=[dg.DagsterRunStatus.QUEUED, *UNDER_WAY],
    )
    return instance.get_runs_count(waiting) > 0
