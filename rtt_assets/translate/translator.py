"""What the chain needs from a translator."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple

from rtt_assets.errors import RttError
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import Language
from rtt_assets.study.sections import BaseTranslator


class Request(NamedTuple):
    source: Language
    target: Language
    text: str
    max_tokens: int


class Answer(NamedTuple):
    """As it came. The cache holds these fields in this order."""

    answer: str
    reasoning: str | None = None
    finish_reason: str = "stop"
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    provisional: bool = False
    """Shaped by the server's set-up and not by the model, so a later run asks again."""


Ask = Callable[[Request], Awaitable[Answer]]


class Session(NamedTuple):
    ask: Ask
    replicas: Callable[[], Awaitable[dict[str, Ask]]] | None = None
    """For checks: a way to ask each one that is up, with no sampling. By its name."""


SAME, OTHER, AWAY, SLOW, ANOTHERS = "same", "other", "away", "slow", "another study's"
REMARKS = NEWS, DEVICE = "weights", "ran on"
"""The keys of `Translator.remarks`."""


class Weights(NamedTuple):
    state: str
    sentence: str


class Rejected(RttError):
    """One request that keeps failing while the translator is there."""


class Unavailable(RttError):
    """The translator gives no answers, whatever the request."""


class Translator(ABC):
    """Making one costs nothing: no file is read, no server is asked, no model is imported."""

    slots = 1
    """How many requests it works on at once."""
    chains = 1
    """How many reports to have under way, so that it never waits for work."""
    skip_rejected = False
    is_pinned = False
    """Whether its translations are kept even if it has other weights now."""
    output_unit = "tokens"
    """What `max_tokens` counts."""
    in_process = False
    """Whether it loads a model here. Those take turns."""
    news: str | None = None
    """For the terminal and the log, once `identify` has found other weights."""

    def __init__(self, section: BaseTranslator) -> None:
        self.reuse = section.reuses

    @abstractmethod
    def settings(self, route: Route) -> dict[str, Any]:
        """All that the study file says and that affects answers. `model` names it in results."""

    @abstractmethod
    def revision(self, route: Route) -> str:
        """The exact weights, as far as they can be known without asking the translator."""

    @abstractmethod
    def check(self, routes: Sequence[Route]) -> None:
        """Raise StudyError if the study asks the impossible, RttError if it is not there now."""

    @abstractmethod
    def max_tokens(self, piece: str, original: str) -> int:
        """Must be bounded by the original: tied to the last hop, a loop doubles at every hop."""

    @abstractmethod
    def session(self) -> AbstractAsyncContextManager[Session]:
        """Must connect or load only when first asked, since the cache may hold every answer."""

    def identify(self) -> None:  # noqa: B027
        """Bring `revision` up to date, where only asking the translator can tell."""

    def verify(self, seconds: float) -> Weights:
        """As `identify`, but it changes no revision and ends in time."""
        return Weights(SAME, "Its revision is still that.")

    def heed_checks(self) -> None:  # noqa: B027
        """Let `revision` show what `verify` has seen. For a look at the study, not for a run."""

    def obstacle(self, route: Route) -> RttError | None:
        """What this route lacks though others may go on, such as a model of its own."""
        return None

    def knows(self, route: Route) -> bool:
        """Whether a change of its weights would show in this route."""
        return True

    def remarks(self) -> dict[str, str]:
        """What else results should say of the model that made them."""
        return {}

    def fetch(self, routes: Sequence[Route]) -> None:  # noqa: B027
        """Download and convert whatever these routes need, so that they need no network."""

    def split(self, text: str, language: Language) -> list[str]:
        """The pieces of a report that are translated one by one."""
        return [text]

    def passes_through(self, piece: str) -> bool:
        return False


def round_up(number: int, step: int) -> int:
    """Coarse caps let reports of unlike length share the answer to one text."""
    return -(-number // step) * step
