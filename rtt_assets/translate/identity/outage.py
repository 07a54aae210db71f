"""Tell a translation from what a server says, with status 200, when it cannot translate."""

import asyncio
import re
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from rtt_assets.flags.words import size
from rtt_assets.translate.answers import STOCK
from rtt_assets.translate.translator import Answer, Ask, Rejected, Request, Unavailable

LONGEST_MESSAGE = 400
REMEMBERED = 4096
# A translator may rightly give two unlike texts one answer, and even three short ones.
UNLIKE_FOR_STOCK = 3
SHORTEST_UNLIKE = 16
MOST_IN_COMMON = 0.2
# For an answer that was seen to pass. If it strikes a fifth of requests, 1 in 15,625 stays.
RETURNS = 6

# Messages carry the time, or the request's id.
_NUMBERS = re.compile(r"\b[\w-]*\d[\w-]*")
_ERROR = re.compile(r"\W*(error|exception|traceback)\b", re.IGNORECASE)


class Sentry:
    """Doubts an answer that is empty or that unlike requests share, and asks for it again."""

    def __init__(self, patience: float, spare: Iterable[Request] = ()) -> None:
        """`spare` are requests that are known to get a translation."""
        self._patience = patience
        self._spare, self._good = deque(spare), deque[Request](maxlen=8)
        self._inputs: dict[tuple[str, str, str], list[str]] = {}
        self._stock: set[str] = set()
        self._passing: set[str] = set()
        self._returned: Counter[Request] = Counter()
        self._trial: asyncio.Task[bool] | None = None

    def guarding(self, ask: Ask) -> Ask:
        async def guarded(request: Request) -> Answer:
            self.note(request, answer := await ask(request))
            return await self.settle(ask, request, answer)

        return guarded

    def note(self, request: Request, answer: Answer) -> None:
        if form := _form(answer):
            inputs = self._inputs.pop(key := _key(request, form), [])
            if len(inputs) < 8 and all(_is_unlike(request.text, it) for it in inputs):
                inputs.append(request.text)
            self._inputs[key] = inputs
            is_error = _ERROR.match(form) and not re.search("err|exce|f[ae]l", request.text, re.I)
            if is_error or sum(size(it) >= SHORTEST_UNLIKE for it in inputs) >= UNLIKE_FOR_STOCK:
                self._stock.add(form)
            if len(self._inputs) > REMEMBERED:
                del self._inputs[next(iter(self._inputs))]
        if not answer.provisional and not self.is_odd(request, answer):
            self._good.append(request)

    def is_odd(self, request: Request, answer: Answer) -> bool:
        """It may turn so later, since the first to get a shared answer cannot know."""
        form = _form(answer)
        return form is not None and (
            not form
            or form in self._stock
            or form in self._passing
            or len(self._inputs.get(_key(request, form), ())) > 1
        )

    def has_passed(self, answer: Answer) -> bool:
        """Whether it is what the server said in an outage."""
        return _form(answer) in self._passing

    async def settle(self, ask: Ask, request: Request, answer: Answer) -> Answer:
        """An odd answer stands only if it returns while other requests succeed."""
        deadline = time.monotonic() + self._patience
        while self.is_odd(request, answer):
            form = _form(answer) or ""
            if self._returned[request] >= (RETURNS if form in self._passing else 1):
                return answer._replace(finish_reason=STOCK) if form in self._stock else answer
            is_well = await self._others_succeed(ask, request)
            self.note(request, answer := await ask(request))
            if _form(answer) != form and (not is_well or not form or form in self._stock):
                self._passing.add(form)
            self._returned[request] += is_well
            if not is_well and self.is_odd(request, answer):
                if time.monotonic() > deadline:
                    said = "the same answer to unlike reports" if form else "only empty answers"
                    raise Unavailable(
                        f"For {self._patience:g} s the translator gave {said}, and translated "
                        "nothing. Finished translations are saved. See its log, or try it by "
                        "hand; then run the same command to go on."
                    )
                await asyncio.sleep(self._patience / 30)
        return answer

    async def aclose(self) -> None:
        if self._trial:
            self._trial.cancel()
            await asyncio.gather(self._trial, return_exceptions=True)

    async def _others_succeed(self, ask: Ask, but: Request) -> bool:
        """All who doubt at one time share one request."""
        if not self._trial or self._trial.done():
            self._trial = asyncio.create_task(self._try_another(ask, but))
        return await asyncio.shield(self._trial)

    async def _try_another(self, ask: Ask, but: Request) -> bool:
        while self._good:
            if (request := self._good.pop()) != but:
                self._spare.appendleft(request)
        for _ in range(min(2, len(self._spare))):
            request = self._spare[0]
            with suppress(Rejected):
                self.note(request, answer := await ask(request))
                if request != but and not self.is_odd(request, answer):
                    return True
            self._spare.rotate(-1)
        return False


@lru_cache(maxsize=REMEMBERED)
def _form(answer: Answer) -> str | None:
    """None for one whose envelope or length shows that the model was at work."""
    text = answer.answer
    if answer.finish_reason not in ("stop", "eos_token", STOCK) or len(text) > LONGEST_MESSAGE:
        return None
    return None if answer.reasoning else _NUMBERS.sub("0", text.strip())


def _key(request: Request, form: str) -> tuple[str, str, str]:
    return request.source.code, request.target.code, form


def _is_unlike(one: str, other: str) -> bool:
    def triples(text: str) -> set[str]:
        text = f" {_NUMBERS.sub('0', text.casefold())} "
        return {text[at : at + 3] for at in range(len(text) - 2)}

    ones, others = triples(one), triples(other)
    return len(ones & others) < MOST_IN_COMMON * len(ones | others)
