"""The `openai` translator: a language model behind any OpenAI-compatible server."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from anyio.from_thread import start_blocking_portal

from rtt_assets.errors import RttError
from rtt_assets.hashing import digest
from rtt_assets.study.grid import Route
from rtt_assets.study.sections import OpenAITranslator
from rtt_assets.translate.engines.served import addresses
from rtt_assets.translate.identity.recognised import Recognised, Records
from rtt_assets.translate.translator import Answer, Ask, Request, Session, round_up

if TYPE_CHECKING:
    from rtt_assets.translate.engines.served.connection import Connection

# Half of the context that the paper's servers are given.
MOST_TOKENS = 4096


class Server(Recognised):
    def __init__(
        self, section: OpenAITranslator, seed: int, records: Records, confidential: bool
    ) -> None:
        super().__init__(section, records, confidential)
        self._section = section
        self._sampling = {"temperature": section.temperature, "top_p": section.top_p, "seed": seed}
        self._settings = (
            section.model_dump(include={"model", "prompt", "max_tokens", "extra_body"})
            # Only where they are set, since stored keys are made without them.
            | section.model_dump(include={"omit", "prompt_role"}, exclude_defaults=True)
            | self._sampling
            | {"stated revision": section.revision}
        )
        self.replicas = addresses.count_replicas(section)
        self.slots = section.concurrency * self.replicas
        # More than the slots, so that chains which wait for a twin's request leave none idle.
        self.chains = 4 * self.slots
        self.skip_rejected, self.is_pinned = section.skip_rejected, section.pin
        self.patience, self.samples = section.patience, section.temperature > 0
        self.canary_tokens = section.max_tokens or self.canary_tokens

    @cached_property
    def model(self) -> str:
        return digest(self._settings, self._section.revision)

    def settings(self, route: Route) -> dict[str, Any]:
        return self._settings

    def revision(self, route: Route) -> str:
        if not self.epoch:
            raise addresses.no_server(self._section)
        return self.epoch.name

    def may_hear_confidential(self) -> bool:
        try:
            return self.is_confidential or bool(addresses.permitted_urls(self._section, True))
        except RttError:
            return False

    def max_tokens(self, piece: str, original: str) -> int:
        # Hindi and Thai can take more than one token for each English character.
        return self._section.max_tokens or min(MOST_TOKENS, round_up(256 + 2 * len(original), 256))

    def check(self, routes: Sequence[Route]) -> None:
        async def connect() -> None:
            async with AsyncExitStack() as stack:
                await self._connect(stack)

        with start_blocking_portal() as portal:
            portal.call(connect)

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Session]:
        async with AsyncExitStack() as stack:
            connected = cache(lambda: asyncio.create_task(self._connect(stack)))

            async def ask(request: Request) -> Answer:
                return await (await connected()).pool.ask(request)

            async def replicas() -> dict[str, Ask]:
                return await (await connected()).one_by_one()

            yield Session(ask, replicas)

    def _body(self, request: Request, **overrides: object) -> dict[str, Any]:
        section = self._section
        # Not `format`: a prompt may hold other braces.
        prompt = section.prompt.replace("{source}", request.source.name)
        prompt = prompt.replace("{target}", request.target.name)
        fields = {**self._sampling, "max_tokens": request.max_tokens, **overrides}
        said = {"system": prompt, "user": request.text}
        if section.prompt_role == "user":
            said = {"user": f"{prompt}\n\n{request.text}"}
        return {
            "model": section.model,
            **{key: it for key, it in fields.items() if key not in section.omit},
            **section.extra_body,
            "messages": [{"role": role, "content": content} for role, content in said.items()],
        }

    async def _connect(self, stack: AsyncExitStack) -> Connection:
        # The client takes a while to import, which `rtt plan` need not spend.
        from rtt_assets.translate.engines.served.connection import Connection

        connection = await Connection(self._section, self.is_confidential, self._body).open(stack)
        self.always_varies = connection.remembers
        return connection
