"""Work that may as well start early, on cores that would otherwise wait."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor


class Background:
    """Its errors are dropped: whoever needs the work does it again, and meets them."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._is_closing = threading.Event()

    def add(self, job: Callable[[], object]) -> None:
        self._thread.submit(job)

    def end_if_closing(self) -> None:
        """For a job to call between its parts."""
        if self._is_closing.is_set():
            raise CancelledError

    def close(self) -> None:
        """Drops all that is left. It can be used again."""
        self._is_closing.set()
        self._thread.shutdown(cancel_futures=True)
        self._thread = ThreadPoolExecutor(1)
        self._is_closing.clear()
