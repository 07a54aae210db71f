"""One address, and what it takes several requests to learn of the server there."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from rtt_assets.errors import RttError
from rtt_assets.study.sections import OpenAITranslator
from rtt_assets.translate.answers import INPUT_CUT, SMALLEST_CONTEXT
from rtt_assets.translate.engines.served import addresses, chat
from rtt_assets.translate.engines.served.replicas import Failed, Silent
from rtt_assets.translate.translator import Answer, Rejected, Request

Body = Callable[..., dict[str, Any]]
"""That of a request. Its keywords replace sampling settings."""

LONGEST_LOOK = 20.0
# More than any chat template adds.
TEMPLATE_TOKENS = 128


class Endpoint:
    def __init__(self, url: str, section: OpenAITranslator, body: Body) -> None:
        self._url, self._section, self._body = url, section, body
        self.client = chat.make_client(url, addresses.api_key(section))
        # Reports and checks share it.
        self._room, self._clearing = asyncio.Semaphore(section.concurrency), asyncio.Lock()
        self._listed: dict[str, dict[str, Any]] = {}
        self._last_reply = time.monotonic()
        self._sign_of_life: asyncio.Task[None] | None = None
        self._measuring = asyncio.Lock()
        self._fits, self._cuts_to = SMALLEST_CONTEXT - 1, 0

    async def is_up(self) -> bool:
        listed = await chat.models(self.client, min(LONGEST_LOOK, self._section.patience))
        self._listed = listed or {}
        return listed is not None

    @property
    def remembers(self) -> bool:
        """llama.cpp reuses what it computed for earlier prompts, and its answers depend on that.

        A retry reuses the same again, so a changed answer would stay like that of new weights.
        """
        return self._has_owner("llamacpp") and bool(
            self._section.extra_body.get("cache_prompt", True)
        )

    async def ask(self, request: Request, is_check: bool = False) -> Answer:
        # Sampled answers would tell nothing of the weights.
        body = self._body(request, **({"temperature": 0} if is_check else {}))
        if is_check and self.remembers:
            body["cache_prompt"] = False
        try:
            async with self._room:
                answer = await self._complete_within_context(request, body, is_check)
        except chat.Crowded:
            answer = await self._alone(request, body, is_check)
        if not answer.provisional and await self._was_cut(request, body, answer.prompt_tokens or 0):
            return answer._replace(finish_reason=INPUT_CUT, provisional=True)
        return answer

    async def _complete_within_context(
        self, request: Request, body: dict[str, Any], is_check: bool
    ) -> Answer:
        """Lower `max_tokens` if needed, so that only a prompt that does not fit is `too_long`.

        vLLM and SGLang refuse a request whose prompt and `max_tokens` together exceed the context.
        """
        if not (requested := body.get("max_tokens")):
            return await self._complete(request, body, is_check)

        async def complete(cap: int) -> Answer:
            answer = await self._complete(request, body | {"max_tokens": cap}, is_check or cap == 1)
            # With a larger context this answer would not be truncated, so a later run asks again.
            is_truncated = cap < requested and answer.finish_reason == "length"
            return answer._replace(provisional=answer.provisional or is_truncated)

        # A prompt has no more tokens than bytes, so this cap is accepted without measuring it.
        context = self._get_context_length()
        cap = context - _count_prompt_bytes(body) - TEMPLATE_TOKENS
        cap = min(requested, cap) if context and 2 * cap >= context else requested
        answer = await complete(cap)
        if answer != chat.TOO_LONG and not (cap < requested and answer.finish_reason == "length"):
            return answer
        if (probe := await complete(1)) == chat.TOO_LONG:
            return probe
        if context and probe.prompt_tokens:
            # SGLang also refuses a request that fills its context exactly.
            cap = min(requested, context - probe.prompt_tokens - 1)
        else:
            cap //= 2
        while cap > 1:
            if (answer := await complete(cap)) != chat.TOO_LONG:
                return answer
            cap //= 2
        return chat.TOO_LONG

    def _get_context_length(self) -> int:
        """Return the `max_model_len` that the server lists for the model, or 0."""
        entry = self._listed.get(self._section.model) or next(iter(self._listed.values()), {})
        is_its_entry = self._section.model in self._listed or len(self._listed) == 1
        length = entry.get("max_model_len") if is_its_entry else None
        return length if isinstance(length, int) else 0

    def _has_owner(self, owner: str) -> bool:
        return any(entry.get("owned_by") == owner for entry in self._listed.values())

    async def _alone(self, request: Request, body: dict[str, Any], is_check: bool) -> Answer:
        """llama.cpp's slots share one context, and all of them fail when it is full."""
        async with self._clearing, AsyncExitStack() as all_slots:
            for _ in range(self._section.concurrency):
                await all_slots.enter_async_context(self._room)
            for _ in range(3):
                with suppress(chat.Crowded):
                    return await self._complete(request, body, is_check)
        return chat.TOO_LONG

    async def _complete(self, request: Request, body: dict[str, Any], is_check: bool) -> Answer:
        """A request may take all of `timeout`, but only while the server shows signs of life."""
        started, silence = time.monotonic(), self._section.silence
        reply = asyncio.create_task(self._send(body, is_check, self._section.timeout))
        try:
            while not reply.done():
                left = max(started, self._last_reply) + silence / 2 - time.monotonic()
                if left > 0:
                    await asyncio.wait([reply], timeout=left)
                    continue
                if not self._sign_of_life or self._sign_of_life.done():
                    tiny = self._body(request._replace(text="1.", max_tokens=1))
                    self._sign_of_life = asyncio.create_task(self._knock(tiny, silence / 2))
                await asyncio.wait([reply, self._sign_of_life], return_when="FIRST_COMPLETED")
                if not reply.done() and time.monotonic() - self._last_reply >= silence:
                    raise Silent(f"{self._url} gave no answer for {silence:g} s")
            return reply.result()
        finally:
            reply.cancel()

    async def _knock(self, body: dict[str, Any], seconds: float) -> None:
        with suppress(Failed, RttError):
            await self._send(body, True, seconds)

    async def _send(self, body: dict[str, Any], is_check: bool, seconds: float) -> Answer:
        answer, replied_name = await chat.complete(self.client, body, seconds, is_check)
        self._last_reply = time.monotonic()
        # A gateway that maps names to models replies with a third name.
        if replied_name in (self._section.model, *self._listed):
            self._refuse_unlisted_model()
        return answer

    def _refuse_unlisted_model(self) -> None:
        """llama.cpp, SGLang and TGI answer under any name, and their replies may echo that name.

        A hosted service lists many models, and may also serve names that it does not list.
        """
        names, requested = list(self._listed), self._section.model
        is_complete_list = len(names) == 1 or self._has_owner("sglang")
        if is_complete_list and not any(_is_akin(name, requested) for name in names):
            raise RttError(
                f"{self._url} serves only {names[0][-80:]!r}, and answers with it when asked for "
                f"{requested!r}. Write its name in `model`; or, if it is that model, start the "
                "server with that name (llama.cpp: --alias; SGLang: --served-model-name)."
            )

    async def _was_cut(self, request: Request, body: dict[str, Any], tokens: int) -> bool:
        """Ollama cuts a prompt to its context, and reports success. A longer one then ties."""
        if tokens > self._fits and not self._cuts_to:
            size = _count_prompt_bytes(body)
            async with self._measuring:
                if self._fits < tokens <= size + TEMPLATE_TOKENS and not self._cuts_to:
                    await self._measure(request, tokens)
        return bool(self._cuts_to) and tokens == self._cuts_to

    async def _measure(self, request: Request, tokens: int) -> None:
        """With a filler of at least twice as many tokens, which holds no report."""
        filler = request._replace(text="a " * 2 * tokens, max_tokens=1)
        counted = 0
        with suppress(Rejected, chat.Crowded):
            async with self._room:
                body = self._body(filler)
                counted = (await self._complete(filler, body, True)).prompt_tokens or 0
        if 0 < counted < 2 * tokens:
            self._cuts_to = counted
        # A server that refuses what is too long cuts nothing.
        self._fits = counted or 2**31


def _count_prompt_bytes(body: dict[str, Any]) -> int:
    return sum(len(message["content"].encode()) for message in body["messages"])


def _is_akin(one: str, other: str) -> bool:
    """A server may add a folder, a size, a quantization or a tag to the name."""
    one, other = (re.sub(r"[\W_]", "", it.rpartition("/")[2].casefold()) for it in (one, other))
    return one in other or other in one
