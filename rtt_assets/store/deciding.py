"""decide.json, which records that `rtt decide` was used, so that later runs keep its verdicts."""

import json
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import NonNegativeInt

from rtt_assets.store.files import read_json, write_whole


class DecideRequest(NamedTuple):
    """One call of `rtt decide`. The field names are the keys of decide.json."""

    budget: NonNegativeInt | None
    at: float


class DecideState:
    """The call of `rtt decide` that governs this run: the active one, or else the stored one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.active_request: DecideRequest | None = None

    @property
    def request(self) -> DecideRequest | None:
        return self.active_request or self._stored_request

    def start_request(self, budget: int | None) -> None:
        """Let `budget` govern this run. Nothing is written before `save_request`."""
        _ = self._stored_request
        self.active_request = DecideRequest(budget, time.time())

    def save_request(self) -> None:
        """Store the active request, if any. A budget of 0 does not replace a stored request."""
        request = self.active_request
        if request and (request.budget != 0 or not self._stored_request):
            write_whole(self._path, json.dumps(request._asdict()).encode())

    @cached_property
    def _stored_request(self) -> DecideRequest | None:
        if not self._path.exists():
            return None
        remedy = "Delete it, then run `rtt decide` again. No translation is lost."
        return read_json(self._path, DecideRequest, remedy)
