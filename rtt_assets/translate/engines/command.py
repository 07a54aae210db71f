"""The `command` translator: any program that reads a text and writes its translation."""

import asyncio
import contextlib
import os
import re
import signal
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from typing import Any

from rtt_assets.hashing import digest
from rtt_assets.runtime.program import Program
from rtt_assets.store.tables import Store
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import Language, base_code
from rtt_assets.study.model import Study
from rtt_assets.study.sections import CommandTranslator
from rtt_assets.translate.chain import longest_translation
from rtt_assets.translate.identity.recognised import FIRST, Recognised, Records
from rtt_assets.translate.translator import Answer, Ask, Rejected, Request, Session, round_up

ATTEMPTS = 3


class Command(Recognised):
    output_unit = "bytes"

    def __init__(
        self, section: CommandTranslator, study: Study, records: Records, confidential: bool
    ) -> None:
        super().__init__(section, records, confidential)
        self._section, self._store = section, Store(study.database)
        self._program = Program(section, study.folder, study.output, self._is_stored_hash)
        self._codes = {base_code(it): code for it, code in section.codes.items()} | section.codes
        self.slots = self.chains = section.concurrency
        self.skip_rejected = section.skip_rejected

    def settings(self, route: Route) -> dict[str, Any]:
        return {
            "model": self._program.name,
            "stated revision": self._section.revision,
            "command": [self._arguments(leg.source, leg.target) for leg in route.legs],
        }

    @cached_property
    def model(self) -> str:
        return self._hash_model(self._program.files_hash)

    def files(self) -> dict[str, str]:
        hashes = self._program.data_file_hashes
        # The last entry changes when a file is added to a named directory, or removed from it.
        return hashes | {digest(self._section.files): digest(sorted(hashes))} if hashes else {}

    def revision(self, route: Route) -> str:
        """Its first weights add nothing to the hash, which stored keys are made from."""
        name = self.epoch.name if self.epoch else FIRST
        if self.epoch and self.changed_files(self.epoch):
            name = "edited since"
        return self._program.files_hash + f", {name}" * (name != FIRST)

    def check(self, routes: Sequence[Route]) -> None:
        self._program.executable()

    def max_tokens(self, piece: str, original: str) -> int:
        """In bytes, of which a character takes up to four."""
        return round_up(4 * longest_translation(original), 4096)

    @contextlib.asynccontextmanager
    async def session(self) -> AsyncIterator[Session]:
        room = asyncio.Semaphore(self.slots)

        async def ask(request: Request) -> Answer:
            async with room:
                return await self._ask(request)

        async def replicas() -> dict[str, Ask]:
            return {"the program": ask}

        yield Session(ask, replicas)

    def _hash_model(self, files_hash: str) -> str:
        return digest(self._section.command, self._section.revision, files_hash)

    def _is_stored_hash(self, files_hash: str) -> bool:
        _, epochs = self._records.epochs.known(self._hash_model(files_hash))
        return bool(epochs) or self._store.has_revision(files_hash)

    def _arguments(self, source: Language, target: Language) -> list[str]:
        values = {
            "{source}": self._codes.get(source.code, source.code),
            "{target}": self._codes.get(target.code, target.code),
            "{source_name}": source.name,
            "{target_name}": target.name,
        }
        return [
            re.sub(r"\{\w+\}", lambda it: values.get(it[0], it[0]), word)
            for word in self._section.command[1:]
        ]

    async def _ask(self, request: Request) -> Answer:
        for _ in range(ATTEMPTS - 1):
            with contextlib.suppress(Rejected):
                return await self._run(request)
        return await self._run(request)

    async def _run(self, request: Request) -> Answer:
        name, pipe = self._section.command[0], asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            self._program.executable(),
            *self._arguments(request.source, request.target),
            cwd=self._program.folder,
            stdin=pipe,
            stdout=pipe,
            # Programs quote their input when they complain.
            stderr=asyncio.subprocess.DEVNULL,
            # Its own process group, so that a pipeline of programs can be ended whole.
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        try:
            async with asyncio.timeout(self._section.timeout):
                process.stdin.write(request.text.encode() + b"\n")
                process.stdin.close()
                try:
                    endless = await process.stdout.readexactly(request.max_tokens)
                    return Answer(endless.decode(errors="ignore"), finish_reason="length")
                except asyncio.IncompleteReadError as ended:
                    if status := await process.wait():
                        raise Rejected(f"{name} ended with status {status}") from None
                    return Answer(ended.partial.decode())
        except TimeoutError:
            raise Rejected(f"{name} took more than {self._section.timeout:g} s") from None
        except UnicodeDecodeError:
            raise Rejected(f"{name} wrote something that is not UTF-8") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.communicate()
