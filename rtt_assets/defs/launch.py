"""`rtt run` as one Dagster run, in this process."""

import signal
import threading
import uuid

import dagster as dg

from rtt_assets.defs.assets import assets_of
from rtt_assets.defs.automation import job_of
from rtt_assets.defs.instance import mark_alive, mark_ended
from rtt_assets.defs.names import Names
from rtt_assets.defs.resources import HeldStudy
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.selection import Selection

# The console is for progress and results. The instance still gets every event.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
TAGS = {"rtt/started": "outside the UI, which cannot re-execute it: launch update_study"}
LOOK_EVERY_SECONDS = 2


def launch(pipeline: Pipeline, selection: Selection, instance: dg.DagsterInstance) -> None:
    """What could not be made is left in the ledger's `failures`."""
    names, run_id, ended = Names(), str(uuid.uuid4()), threading.Event()
    definitions = dg.Definitions(
        assets=[assets_of(pipeline, names)],
        jobs=[job_of(selection.steps(pipeline.ledger), names)],
        resources={names.resource: HeldStudy(pipeline, selection)},
    )

    def heed_terminate() -> None:
        """The UI cannot reach this process, and only marks the run."""
        while not ended.wait(LOOK_EVERY_SECONDS):
            run = instance.get_run_by_id(run_id)
            if run and run.status == dg.DagsterRunStatus.CANCELING:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
                return

    watcher = threading.Thread(target=heed_terminate, daemon=True)
    if not instance.is_ephemeral and threading.current_thread() is threading.main_thread():
        watcher.start()
    try:
        # Already here, since a kill can come between Dagster's making the run and starting it.
        mark_alive(instance, pipeline.study, run_id)
        definitions.resolve_job_def(names.job).execute_in_process(
            QUIET, instance, run_id=run_id, tags=TAGS
        )
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except dg.DagsterError, dg.Failure:
        if pipeline.stopped_by:
            raise pipeline.stopped_by from None
        if not pipeline.ledger.failures:
            raise
    finally:
        ended.set()
        mark_ended(run_id)
