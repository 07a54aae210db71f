"""The run queue of a study's own instance, which dagster.yaml names."""

from contextlib import suppress
from functools import cache
from typing import Any

import dagster as dg

LOOK_EVERY_SECONDS = 2


class PromptQueue(dg.QueuedRunCoordinator):
    @property
    def dequeue_interval_seconds(self) -> int:
        """Only the daemon asks, as it starts."""
        # Should Dagster move what this needs, only its own pace comes back.
        with suppress(ImportError, AttributeError):
            _start_backfills_at_once()
        return 1


@cache
def _start_backfills_at_once() -> None:
    """The daemon looks at them twice a minute, and no setting changes that."""
    from dagster._daemon import backfill, controller

    look, seen = backfill.execute_backfill_iteration, set[str]()

    def look_anew(workspace: Any, *arguments: Any, **options: Any) -> Any:
        # It hears of a reload a little late, and would fail a new pivot's backfill as unknown.
        if newest := {it.backfill_id for it in workspace.instance.get_backfills(limit=1)} - seen:
            workspace.refresh_workspace()
            seen.update(newest)
        return look(workspace, *arguments, **options)

    backfill.execute_backfill_iteration = look_anew  # type: ignore[assignment]
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = LOOK_EVERY_SECONDS
