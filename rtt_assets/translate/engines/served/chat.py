"""One chat completion from an OpenAI-compatible server, and what its reply means.

Servers quote the request in their errors, so a reply's body is searched but never repeated.
"""

import asyncio
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import aiohttp
from aiohttp.http import HttpProcessingError

from rtt_assets.errors import RttError
from rtt_assets.translate.answers import FLAG_OF_FINISH, SMALLEST_CONTEXT, input_was_cut
from rtt_assets.translate.engines.served.replicas import Away, Dropped, Failed
from rtt_assets.translate.translator import Answer, Rejected

OVERFLOW = re.compile(
    r"exceed_context_size|context[ _](length|size|window)|max(imum)?[ _]model[ _]len"
    r"|`inputs` (tokens \+|must have less)|maximum allowed length",
    re.IGNORECASE,
)
# Ollama stops a model that repeats one token: with this error, or with the text and no reason.
LOOP_STOPPED = re.compile("repeat limit", re.IGNORECASE)
ENDS_IN_A_LOOP = re.compile(r"(.{1,24}?)\1{9,}\s*\Z", re.DOTALL)
SAME_FINISH = (
    dict.fromkeys(["eos", "end_turn", "stop_sequence", "complete", "completed", "end"], "stop")
    | dict.fromkeys(["max_tokens", "max_output_tokens", "max_length", "model_length"], "length")
    | dict.fromkeys(["refusal", "safety"], "content_filter")
)
CHECK_HEADER = {"Rtt-Purpose": "check"}
"""So that a server's log can tell checks from translations."""
TOO_LONG = Answer("", finish_reason="too_long", provisional=True)
LONGEST_RETRY_AFTER = 120.0


class Crowded(Exception):
    """The context was full, which other requests may have caused."""


class Client(NamedTuple):
    """Plain HTTP: the `openai` package spends more on a request than a fast server does."""

    url: str
    session: aiohttp.ClientSession


def make_client(url: str, api_key: str | None) -> Client:
    session = aiohttp.ClientSession(
        # Its caller bounds the requests in flight.
        connector=aiohttp.TCPConnector(limit=0),
        headers={"Authorization": f"Bearer {api_key or 'none'}", "Accept": "application/json"},
        timeout=aiohttp.ClientTimeout(sock_connect=5),
        cookie_jar=aiohttp.DummyCookieJar(),
        # A proxy would hear the reports, as would the target of a redirect.
        trust_env=False,
    )
    return Client(url.rstrip("/"), session)


async def models(client: Client, seconds: float) -> dict[str, dict[str, Any]] | None:
    """Return the entries of the server's model list by their ids, or None if nothing answers."""
    try:
        async with (
            asyncio.timeout(seconds),
            client.session.get(f"{client.url}/models", allow_redirects=False) as reply,
        ):
            if reply.status == 401:
                raise _refusal(client, reply.status)
            listed = json.loads(await reply.read())["data"] if reply.status == 200 else []
        return {str(it["id"]): dict(it) for it in listed}
    except aiohttp.ServerDisconnectedError:
        # A server that hangs up on one request is still there.
        return {}
    except TimeoutError, aiohttp.ClientConnectionError:
        return None
    except aiohttp.ClientError, HttpProcessingError, ValueError, LookupError, TypeError:
        return {}


async def complete(
    client: Client, body: dict[str, Any], seconds: float, is_check: bool
) -> tuple[Answer, object]:
    """With the name that the reply gives its model."""
    try:
        async with (
            asyncio.timeout(seconds),
            client.session.post(
                f"{client.url}/chat/completions",
                json=body,
                headers=CHECK_HEADER if is_check else None,
                allow_redirects=False,
            ) as reply,
        ):
            content = await reply.read()
    # Before TimeoutError, which a connection that was never made is too.
    except aiohttp.ClientConnectionError, aiohttp.ClientPayloadError:
        raise Dropped("no connection") from None
    except TimeoutError:
        raise Dropped("timed out", is_slow=True) from None
    except aiohttp.ClientError, HttpProcessingError:
        raise Dropped("a reply that is not HTTP") from None
    if (status := reply.status) < 300:
        return _answer_in(content, body)
    said = content.decode(errors="replace")
    if status == 500 and LOOP_STOPPED.search(said):
        return Answer("", finish_reason="repetition"), None
    if status in (400, 413, 422, 500) and OVERFLOW.search(said):
        if status == 500 and "exceed_context_size" not in said:
            raise Crowded
        return TOO_LONG, None
    if status in (408, 502, 504):
        raise Dropped(f"HTTP {status}", _retry_after(reply.headers))
    if status in (429, 503):
        raise Away(f"HTTP {status}", _retry_after(reply.headers))
    if status == 409 or status >= 500:
        raise Failed(f"HTTP {status}", _retry_after(reply.headers))
    raise _refusal(client, status)


def _answer_in(reply: bytes, body: dict[str, Any]) -> tuple[Answer, object]:
    try:
        completion = json.loads(reply)
        choice = completion["choices"][0]
        message, finish_reason = choice["message"], choice.get("finish_reason")
        content, thoughts = _in_parts(message.get("content") or "")
        reasoning = message.get("reasoning") or message.get("reasoning_content") or thoughts
        content = _storable(content)
        reasoning = _storable(reasoning) if reasoning else None
        usage = completion.get("usage") or {}
        prompt_tokens, completion_tokens = (
            None if usage.get(key) is None else int(usage[key])
            for key in ("prompt_tokens", "completion_tokens")
        )
    except ValueError, LookupError, TypeError, AttributeError:
        raise Failed("HTTP 200 without a completion") from None
    if (word := str(finish_reason).lower()) in (*FLAG_OF_FINISH, *SAME_FINISH):
        finish_reason = SAME_FINISH.get(word, word)
    if finish_reason is None and ENDS_IN_A_LOOP.search((content or reasoning or "")[-600:]):
        finish_reason = "repetition"
    if finish_reason not in list(FLAG_OF_FINISH):
        # Named only if it looks like a name, and is no word of the report.
        word = str(finish_reason)
        is_name = (
            re.fullmatch(r"[a-z_]{1,24}|None", word) and word not in body["messages"][-1]["content"]
        )
        raise Failed(f"finish reason {word if is_name else 'unknown'}")
    context_ran_out = (
        finish_reason == "length"
        and completion_tokens is not None
        and completion_tokens < body.get("max_tokens", 0)
        and (prompt_tokens or 0) + completion_tokens >= SMALLEST_CONTEXT
    )
    provisional = context_ran_out or input_was_cut(prompt_tokens, body["messages"][-1]["content"])
    answer = Answer(
        content, reasoning, finish_reason, prompt_tokens, completion_tokens, provisional
    )
    return answer, completion.get("model")


def _in_parts(content: Any) -> tuple[str, str]:
    """The text and the thinking. Mistral's servers give them as a list."""
    if not isinstance(content, list):
        return content, ""
    texts = (it["text"] for it in content if it["type"] == "text")
    thoughts = (
        _in_parts(it.get(it["type"]) or it.get("text") or "")[0]
        for it in content
        if it["type"] != "text"
    )
    return "".join(texts), "".join(thoughts)


def _storable(text: str) -> str:
    """An answer cut inside an emoji holds half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _refusal(client: Client, status: int) -> RttError:
    said = f"{client.url} answered HTTP {status}"
    if status in (401, 403):
        return RttError(f"{said}. Set `api_key_env` to the name of a variable with a valid key.")
    if status in (404, 405):
        return RttError(
            f"{said}. Check that it serves `model` (with Ollama: `ollama pull` it), and that "
            "`base_url` ends in /v1."
        )
    if status < 400:
        return RttError(f"{said}, a redirect, which is not followed. Put its target in `base_url`.")
    return Rejected(f"{said}; its log says why (see `model`, `extra_body`, `omit`, `prompt_role`)")


def _retry_after(headers: Mapping[str, str]) -> float:
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif (value := headers.get("retry-after", "0"))[:1].isalpha():
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        else:
            seconds = float(value)
    except ValueError, TypeError:
        return 0
    return max(0.0, min(LONGEST_RETRY_AFTER, seconds))
