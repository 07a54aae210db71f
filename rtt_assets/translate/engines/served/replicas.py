"""Spread requests over a server's replicas, and outlast their failures."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from rtt_assets.errors import RttError
from rtt_assets.translate.translator import Answer, Ask, Rejected, Request, Unavailable

# With one failure in five, a million requests have 1 chance in 250 that any uses them all up.
ATTEMPTS = 12
# Each costs a slot for all of `timeout`.
TIMEOUTS = 3
LONGEST_PAUSE = 2.0


class Failed(Exception):
    """One attempt failed, perhaps because of this request. The message holds no report text."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Away(Failed):
    """The server is down or busy, whatever the request."""


class Dropped(Away):
    """No answer came, which is the server's state or else this request's doing."""

    def __init__(self, cause: str, retry_after: float = 0, is_slow: bool = False) -> None:
        super().__init__(cause, retry_after)
        self.is_slow = is_slow


class Silent(Away):
    """It takes requests and answers none, not even a tiny one. Its patience is used up."""


@dataclass
class _Replica:
    url: str
    ask: Ask
    failures_in_a_row: int = 0
    last_answer: float = 0


class Replicas:
    def __init__(self, replicas: Mapping[str, Ask], slots_each: int, patience: float) -> None:
        self._patience = patience
        self._last_answer = 0.0
        self._given_up: Unavailable | None = None
        # A slot comes back when its request ends, so a faster replica takes more of them.
        self._slots: asyncio.Queue[_Replica] = asyncio.Queue()
        self._replicas = [_Replica(*it) for it in replicas.items()]
        for replica in self._replicas * slots_each:
            self._slots.put_nowait(replica)

    async def ask(self, request: Request) -> Answer:
        failures = drops = 0
        is_spared = False
        failed_at = time.monotonic()
        waited_from: float | None = None
        while True:
            replica = await self._slots.get()
            try:
                return await self._attempt(replica, request)
            except Away as error:
                if isinstance(error, Dropped) and (
                    not drops or await self._serves_others(replica, request, failed_at)
                ):
                    drops += 1
                    if drops >= (TIMEOUTS if error.is_slow else ATTEMPTS):
                        raise Rejected(
                            f"{replica.url} answers others, but failed it {drops} times ({error})"
                        ) from None
                failed_at = time.monotonic()
                waited_from = waited_from or time.monotonic() + error.retry_after
                is_silent = isinstance(error, Silent)
                quiet = time.monotonic() - max(0 if is_silent else waited_from, self._last_answer)
                if quiet > self._patience:
                    if not is_silent and await self._serves_others(replica, request, failed_at):
                        if is_spared:
                            raise Rejected(
                                f"{replica.url} answers others, but never this one ({error})"
                            ) from None
                        # The server may have come back just now.
                        is_spared = True
                        continue
                    said = f"{replica.url} gave no answer for {self._patience:g} s ({error})"
                    self._given_up = self._given_up or Unavailable(
                        f"{error if is_silent else said}. Finished translations are saved. Check "
                        "the server, or raise `patience`; then run the same command to go on."
                    )
                    raise self._given_up from None
                await asyncio.sleep(error.retry_after or 0.1)
            except Failed as error:
                failures += 1
                if failures == ATTEMPTS:
                    raise Rejected(f"{replica.url} failed {failures} times ({error})") from None
                await asyncio.sleep(error.retry_after or _pause(failures))

    async def _serves_others(self, replica: _Replica, request: Request, since: float) -> bool:
        """Where no other request tells, a tiny one that holds no report does."""
        if replica.last_answer <= since and not self._given_up:
            with suppress(Failed, RttError, TimeoutError):
                tiny = request._replace(text="1.", max_tokens=1)
                await asyncio.wait_for(replica.ask(tiny), self._patience)
                self._last_answer = replica.last_answer = time.monotonic()
        return replica.last_answer > since

    async def _attempt(self, replica: _Replica, request: Request) -> Answer:
        rest = 0.0
        try:
            if self._given_up:
                raise self._given_up
            answer = await replica.ask(request)
        except Failed as error:
            replica.failures_in_a_row += 1
            # Failing is quick, so without a rest a dead replica would draw most requests.
            if isinstance(error, Silent):
                rest = self._patience * (len(self._replicas) > 1)
            elif isinstance(error, Away) or any(not it.failures_in_a_row for it in self._replicas):
                rest = error.retry_after or _pause(replica.failures_in_a_row)
            raise
        else:
            replica.failures_in_a_row = 0
            self._last_answer = replica.last_answer = time.monotonic()
            return answer
        finally:
            if rest:
                asyncio.get_running_loop().call_later(rest, self._slots.put_nowait, replica)
            else:
                self._slots.put_nowait(replica)


def _pause(failures: int) -> float:
    return min(LONGEST_PAUSE, 0.01 * 2.0 ** min(failures, 10))
