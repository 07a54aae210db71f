"""How far the steps have got, for whoever watches."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

Watcher = Callable[[str, int, int], None]
"""Told a task's name, how much of it is done, and how much there is."""


class Progress:
    def __init__(self) -> None:
        self._watchers: list[Watcher] = []

    @contextmanager
    def watched_by(self, watcher: Watcher) -> Iterator[None]:
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def tell(self, task: str, done: int, total: int) -> None:
        for watcher in self._watchers:
            watcher(task, done, total)


def progress_lines(say: Callable[[str], None], every_seconds: float) -> Watcher:
    last_said = time.monotonic()
    first_seen: dict[str, tuple[float, int]] = {}

    def watch(task: str, done: int, total: int) -> None:
        nonlocal last_said
        now = time.monotonic()
        since, done_then = first_seen.setdefault(task, (now, done))
        if done >= total:
            first_seen.pop(task)
        elif now - last_said >= every_seconds and done > done_then:
            last_said = now
            left = timedelta(seconds=round((total - done) * (now - since) / (done - done_then)))
            say(f"{task}: {done:,} of {total:,}, about {left} left")

    return watch
