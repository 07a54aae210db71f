"""Loopback servers that bound their context, and accept model names, as vLLM and SGLang do."""

import pytest
from aiohttp import web

from rtt_assets.errors import RttError
from rtt_assets_tests.builders.server import completion, scramble
from rtt_assets_tests.builders.study import SAMPLE, served
from rtt_assets_tests.builders.walk import walk


def imitate_context_limit(server, context_length, is_listed):
    """A token is four characters. The prompt and `max_tokens` together must fit the context."""

    def reply(call):
        prompt_tokens = sum(len(message["content"]) for message in call.body["messages"]) // 4
        cap = call.body["max_tokens"]
        if prompt_tokens + cap > context_length:
            message = f"This model's maximum context length is {context_length} tokens."
            return web.json_response({"error": {"message": message}}, status=400)
        text = scramble(call.text)[: 4 * cap]
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": -(-len(text) // 4)}
        return completion(text, "stop" if len(text) == len(call.text) else "length", usage)

    server.intercept, server.listed = reply, ["fake-model"]
    server.context_length = context_length if is_listed else None


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize(
    ("context_length", "settings", "report"),
    [
        (8192, {"max_tokens": 8192}, SAMPLE[0]),
        (4096, {}, " ".join(SAMPLE)[:1800].strip()),
        (4096, {"max_tokens": 4096}, " ".join(SAMPLE)[:5000].strip()),
    ],
    ids=["cap-equals-context", "default-cap", "long-report"],
)
def test_cap_beyond_the_context_is_lowered(
    tmp_path, server, is_listed, context_length, settings, report
):
    imitate_context_limit(server, context_length, is_listed)

    chains = walk(tmp_path, served(server, **settings), [report])

    assert chains.trips[1][0].text == report
    assert not any(hop.answer.provisional for hop in chains.hops.values())


def test_listed_context_length_costs_no_further_request(tmp_path, server):
    imitate_context_limit(server, 8192, is_listed=True)

    walk(tmp_path, served(server, max_tokens=8192), SAMPLE[:5])

    assert len(server.calls) == 10


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize(("length", "flag"), [(3000, "truncated"), (5000, "too_long")])
def test_report_that_does_not_fit_is_flagged_and_asked_again_later(
    tmp_path, server, is_listed, length, flag
):
    report = " ".join(SAMPLE)[:length].strip()
    imitate_context_limit(server, 1024, is_listed)
    assert flag in walk(tmp_path, served(server), [report]).trips[1][0].flags

    imitate_context_limit(server, 16384, is_listed)

    assert walk(tmp_path, served(server), [report]).trips[1][0].text == report


@pytest.mark.parametrize(
    ("owner", "listed"),
    [("sglang", ["Qwen/Qwen2.5-0.5B", "an-adapter"]), ("Qwen/Qwen2.5-0.5B", ["Qwen/Qwen2.5-0.5B"])],
    ids=["sglang", "tgi"],
)
def test_echoed_model_name_is_refused_unless_it_is_listed(tmp_path, server, owner, listed):
    server.owner, server.listed = owner, listed
    server.intercept = lambda call: completion(scramble(call.text), model=call.body["model"])

    with pytest.raises(RttError, match=r"serves only 'Qwen/Qwen2\.5-0\.5B'"):
        walk(tmp_path, served(server, model="meta-llama/Llama-3.3-70B-Instruct"), SAMPLE[:1])
    assert walk(tmp_path, served(server, model=listed[-1]), SAMPLE[:1]).requests_made == 2
