"""The `seq2seq` translator: a local model, sentence by sentence, in batches of whatever waits."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rtt_assets.errors import RttError, StudyError
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.conversions import converted
from rtt_assets.runtime.host import Host, Parts
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import ENGLISH, Language
from rtt_assets.study.sections import Seq2SeqTranslator
from rtt_assets.translate.engines.local.families import Unsupported
from rtt_assets.translate.engines.local.model import LocalModel
from rtt_assets.translate.engines.local.sentences import split_sentences
from rtt_assets.translate.translator import DEVICE, Answer, Request, Session, Translator, round_up

# Answers are stored after each batch, so this bounds what a killed run loses.
LARGEST_BATCH = 256
MOST_TOKENS = 480
log = logging.getLogger(__name__)


class _Model(NamedTuple):
    checkpoint: Checkpoint
    precision: str
    beams: int
    device: str

    def revision(self) -> str:
        return self.checkpoint.revision

    def load_parts(self) -> Parts:
        model = LocalModel(*self)
        return {"translate": model.translate, "device": lambda items: [model.device] * len(items)}


class Seq2Seq(Translator):
    chains = 1024
    in_process = True

    def __init__(self, section: Seq2SeqTranslator, study_folder: Path, host: Host) -> None:
        super().__init__(section)
        self._section = section
        self._host = host
        self._devices: set[str] = set()
        self.slots = self.chains = self.chains * host.backlog
        self._named = cache(lambda name: Checkpoint(name, study_folder, section.revision))

    def settings(self, route: Route) -> dict[str, Any]:
        names = dict.fromkeys(it.name for it in self._checkpoints(route))
        stated = self._section.model_dump(include={"precision", "beams"})
        return {"model": " and ".join(names), **stated, "flores": route.language.flores}

    def revision(self, route: Route) -> str:
        return "+".join(dict.fromkeys(it.revision for it in self._checkpoints(route)))

    def check(self, routes: Sequence[Route]) -> None:
        model = cache(lambda checkpoint: LocalModel(*self._model(checkpoint)))
        refusals, obstacles = [], {route: self.obstacle(route) for route in routes}
        if routes and all(obstacles.values()):
            raise next(filter(None, obstacles.values()))
        for route in (it for it in routes if not obstacles[it]):
            for leg, checkpoint in zip(route.legs, self._checkpoints(route), strict=True):
                try:
                    model(checkpoint).direction(leg.source, leg.target)
                except Unsupported as why:
                    refusals.append(
                        f"{checkpoint.name} cannot serve the pivot {route.language.code}: {why}."
                    )
                    break
        if refusals:
            raise StudyError(
                " ".join(refusals)
                + " Choose another model, or list the `pivots` that this one serves."
            )

    def obstacle(self, route: Route) -> RttError | None:
        try:
            self.revision(route)
        except RttError as error:
            return error
        return None

    def fetch(self, routes: Sequence[Route]) -> None:
        self.check(routes)
        whole = [route for route in routes if not self.obstacle(route)]
        for checkpoint in dict.fromkeys(it for route in whole for it in self._checkpoints(route)):
            converted(checkpoint, self._section.precision)
        if obstacles := dict.fromkeys(map(str, filter(None, map(self.obstacle, routes)))):
            raise RttError("\n".join(obstacles))

    def remarks(self) -> dict[str, str]:
        return {DEVICE: " and ".join(sorted(self._devices))} if self._devices else {}

    def split(self, text: str, language: Language) -> list[str]:
        return split_sentences(text, language.code)

    def passes_through(self, piece: str) -> bool:
        """Given only a list number, these models make up a sentence."""
        return not any(map(str.isalpha, piece))

    def max_tokens(self, piece: str, original: str) -> int:
        # Three tokens for four bytes is about three times what a translation takes.
        size = min(len(piece.encode()), 16 + _longest_sentence(original))
        return min(MOST_TOKENS, round_up(12 + 3 * size // 4, 16))

    @contextlib.asynccontextmanager
    async def session(self) -> AsyncIterator[Session]:
        waiting: asyncio.Queue[tuple[Request, asyncio.Future[Answer]]] = asyncio.Queue()

        async def ask(request: Request) -> Answer:
            answer = asyncio.Future[Answer]()
            waiting.put_nowait((request, answer))
            return await answer

        def translate(requests: list[Request]) -> dict[Request, Answer | Exception]:
            batches: dict[Checkpoint, list[Request]] = {}
            for request in requests:
                batches.setdefault(self._checkpoint(*request[:2]), []).append(request)
            answers: dict[Request, Answer | Exception] = {}
            for checkpoint, batch in batches.items():
                try:
                    parts = self._host.parts(self._model(checkpoint), owner=self)
                    answers.update(zip(batch, parts["translate"](batch), strict=True))
                    self._note_device(parts["device"]([None])[0])
                except Exception as error:
                    answers.update(dict.fromkeys(batch, error))
            return answers

        async def serve() -> None:
            while True:
                batch = [await waiting.get()]
                # The chains that the last batch freed need a few turns of the loop to ask again.
                await asyncio.sleep(0.01)
                more = min(waiting.qsize(), LARGEST_BATCH * self._host.workers)
                batch += [waiting.get_nowait() for _ in range(more)]
                answers = await asyncio.to_thread(translate, [request for request, _ in batch])
                for request, promise in batch:
                    if promise.cancelled():
                        continue
                    if isinstance(answer := answers[request], Answer):
                        promise.set_result(answer)
                    else:
                        promise.set_exception(answer)

        server = asyncio.create_task(serve())
        try:
            yield Session(ask)
        finally:
            server.cancel()
            await asyncio.to_thread(self._host.release)

    def _note_device(self, device: str) -> None:
        if device not in {*self._devices, "cpu", "cuda"}:
            log.warning("Warning: %s runs on the %s.", self._section.model, device)
        self._devices.add(device)

    def _model(self, checkpoint: Checkpoint) -> _Model:
        return _Model(
            checkpoint, self._section.precision, self._section.beams, self._section.device
        )

    def _checkpoints(self, route: Route) -> list[Checkpoint]:
        return [self._checkpoint(leg.source, leg.target) for leg in route.legs]

    def _checkpoint(self, source: Language, target: Language) -> Checkpoint:
        name = (target == ENGLISH and self._section.back_model) or self._section.model
        return self._named(name.replace("{source}", source.code).replace("{target}", target.code))


@lru_cache(maxsize=2 * Seq2Seq.chains)
def _longest_sentence(original: str) -> int:
    return max(len(sentence.encode()) for sentence in split_sentences(original))
