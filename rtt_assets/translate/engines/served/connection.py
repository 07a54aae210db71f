"""Open clients for all replicas of one server, for reports and for checks."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import Self

from rtt_assets.study.sections import OpenAITranslator
from rtt_assets.translate.engines.served import addresses
from rtt_assets.translate.engines.served.endpoint import Body, Endpoint
from rtt_assets.translate.engines.served.replicas import Replicas
from rtt_assets.translate.translator import Ask


class Connection:
    def __init__(self, section: OpenAITranslator, confidential: bool, body: Body) -> None:
        self._section = section
        self._endpoints = {
            url: Endpoint(url, section, body)
            for url in addresses.permitted_urls(section, confidential)
        }
        self.pool = self._replicas({url: it.ask for url, it in self._endpoints.items()})

    async def open(self, stack: AsyncExitStack) -> Self:
        for endpoint in self._endpoints.values():
            await stack.enter_async_context(endpoint.client.session)
        if not await self._answering():
            raise addresses.no_server(self._section)
        return self

    @property
    def remembers(self) -> bool:
        return any(it.remembers for it in self._endpoints.values())

    async def one_by_one(self) -> dict[str, Ask]:
        """Those that are up. If none is, the first is waited for."""
        urls = list(self._endpoints)
        up = await self._answering() if len(urls) > 1 else urls
        return {
            url: self._replicas({url: partial(self._endpoints[url].ask, is_check=True)}).ask
            for url in up or urls[:1]
        }

    async def _answering(self) -> list[str]:
        up = await asyncio.gather(*(it.is_up() for it in self._endpoints.values()))
        return [url for url, is_up in zip(self._endpoints, up, strict=True) if is_up]

    def _replicas(self, asks: dict[str, Ask]) -> Replicas:
        return Replicas(asks, self._section.concurrency, self._section.patience)
