"""What a long call says while it works. By default, that goes to the logger `rtt_assets`."""

import logging
from contextlib import AbstractContextManager, nullcontext

from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.progress import Watcher, progress_lines

LOG_EVERY_SECONDS = 30
log = logging.getLogger("rtt_assets")


class Listener:
    def say(self, line: str) -> None:
        log.info(line)

    def warn(self, line: str) -> None:
        log.warning(line)

    def progress(self) -> AbstractContextManager[Watcher]:
        return nullcontext(progress_lines(log.info, LOG_EVERY_SECONDS))

    def ran(self, pipeline: Pipeline) -> None:
        """A run has made all that it could, and still holds the study's lock."""
