import random
import threading
import time
from contextlib import nullcontext

import pytest
from aiohttp import web

from rtt_assets.errors import RttError
from rtt_assets.translate.answers import input_was_cut
from rtt_assets_tests.builders.server import completion, scramble
from rtt_assets_tests.builders.study import SAMPLE, served
from rtt_assets_tests.builders.walk import walk

REPORT = "No edema."
IN_PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": "Edema?"}]},
    {"type": "text", "text": "Clear."},
]


def coming_back(reply, report=REPORT):
    """Answers the report's way back with `reply()`, and all else as usual."""
    return lambda call: reply() if call.text == scramble(report) else None


def error(status, message="", **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


def test_the_request_is_the_papers(tmp_path, server):
    walk(tmp_path, served(server, extra_body={"repetition_penalty": 1.0}), [REPORT], pivot="zh")

    assert server.calls[0].body == {
        "model": "fake-model",
        "temperature": 0,
        "top_p": 1,
        "seed": 0,
        "max_tokens": 512,
        "repetition_penalty": 1.0,
        "messages": [
            {
                "role": "system",
                "content": "You are an expert AI radiologist fluent in English and Chinese.\n\n"
                "Translate the following English Chest X-Ray report into Chinese.\n\n"
                "Provide ONLY the Chinese translation, with no introductory text or explanation.",
            },
            {"role": "user", "content": REPORT},
        ],
    }


@pytest.mark.parametrize(("tokens", "is_cut"), [(1024, True), (2400, False)])
def test_a_cut_prompt_is_seen_in_chinese_too(tokens, is_cut):
    assert input_was_cut(tokens, "两肺野清晰，心影大小如常。" * 320) == is_cut


def test_a_prompt_of_ones_own_may_hold_other_braces(tmp_path, server):
    prompt = "Put the following {source} Chest film into {target.language}. No {json}."

    walk(tmp_path, served(server, prompt=prompt), [REPORT])

    assert [call.body["messages"][0]["content"] for call in server.calls] == [
        "Put the following English Chest film into German. No {json}.",
        "Put the following German Chest film into English. No {json}.",
    ]


@pytest.mark.parametrize(
    ("reply", "text", "flags"),
    [
        (lambda: completion("<think>Edema?</think>Clear lungs."), "Clear lungs.", ["reasoning"]),
        (lambda: completion("Edema?</think>\nClear lungs."), "Clear lungs.", ["reasoning"]),
        (lambda: completion("<think>Edema? Well"), "", ["empty", "reasoning"]),
        (lambda: completion(None, reasoning="Edema?"), "", ["empty", "reasoning"]),
        (lambda: completion("Clear.", reasoning_content="Edema?"), "Clear.", ["reasoning"]),
        (lambda: completion("There is no", "length"), "There is no", ["truncated"]),
        (lambda: completion("Clear.", "eos_token"), "Clear.", []),
        (lambda: completion("Clear.", "END_TURN"), "Clear.", []),
        (lambda: completion("There is no", "max_tokens"), "There is no", ["truncated"]),
        (lambda: completion(IN_PARTS), "Clear.", ["reasoning"]),
        (lambda: completion("Clear.", "repetition"), "Clear.", ["repetition"]),
        (lambda: completion("", "content_filter"), "", ["empty", "refusal"]),
        (lambda: completion("I think this is scarring."), "I think this is scarring.", []),
        (lambda: completion("Nodule <4 mm."), "Nodule <4 mm.", []),
        (lambda: completion("Clear \ud83d"), "Clear ?", []),
        (lambda: completion("Clear.", usage={"prompt_tokens": 1}), "Clear.", []),
        (lambda: error(400, "This model's maximum context length is 8"), "", ["empty", "too_long"]),
        (lambda: error(500, "exceed_context_size_error"), "", ["empty", "too_long"]),
    ],
)
def test_what_an_answer_means(tmp_path, make_server, reply, text, flags):
    server = make_server(intercept=coming_back(reply))

    chains = walk(tmp_path, served(server), [REPORT])

    assert chains.trips[1][0][2:4] == (text, flags)
    assert len(server.calls) == 2


def test_the_raw_answer_is_kept_and_an_empty_text_stays_empty(tmp_path, make_server):
    server = make_server(intercept=coming_back(lambda: completion("<think>Edema?")))

    chains = walk(tmp_path, served(server), [REPORT], rounds=[9])

    assert chains.trips[9] == [("r000", "", "", ["empty", "reasoning"], 1)]
    assert [hop.answer.answer for hop in chains.hops.values()] == [
        scramble(REPORT),
        "<think>Edema?",
    ]


@pytest.mark.parametrize(
    ("reply", "flag"),
    [
        (lambda: completion("Clear.", usage={"prompt_tokens": 1024}), "input_truncated"),
        (lambda: error(400, "maximum context length"), "too_long"),
        (
            lambda: completion("Cl", "length", {"prompt_tokens": 4090, "completion_tokens": 6}),
            "truncated",
        ),
    ],
)
def test_what_the_context_size_cut_is_flagged_and_asked_again_later(
    tmp_path, make_server, reply, flag
):
    long = " ".join(f"w{number}" for number in range(2200))
    server = make_server(intercept=coming_back(reply, long))
    assert flag in walk(tmp_path, served(server), [long]).trips[1][0].flags
    server.intercept = None

    assert walk(tmp_path, served(server), [long]).trips[1][0].flags == []
    assert len(server.calls) == 3


FAILURES = {
    "HTTP 500": lambda: error(500, REPORT),
    "HTTP 400": lambda: error(400, REPORT),
    "HTTP 429": lambda: error(429, REPORT),
    "HTTP 200 without a completion": lambda: error(200, REPORT),
    "finish reason abort": lambda: completion("No ed", "abort"),
    "finish reason tool_calls": lambda: completion(None, "tool_calls"),
    "finish reason None": lambda: completion("No ed", None),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failure_is_named_and_never_stored(tmp_path, make_server, cause):
    server = make_server(intercept=coming_back(FAILURES[cause]))

    with pytest.raises(RttError, match=cause) as failure:
        walk(tmp_path, served(server, patience=0.2), [REPORT])

    assert REPORT not in str(failure.value)
    assert (len(server.calls) > 2) == (cause != "HTTP 400")
    server.intercept = None
    assert walk(tmp_path, served(server), [REPORT]).trips[1][0][2:4] == (REPORT, [])


def test_an_address_without_a_path_stays_that_host(tmp_path, server):
    address = server.url.removesuffix("/v1")

    # This server has nothing under /chat/completions, and says so.
    with pytest.raises(RttError, match="404"):
        walk(tmp_path, served(server, base_url=address), [REPORT])


def test_a_timeout_is_retried(tmp_path, server):
    server.delay = lambda: 5 if len(server.calls) == 1 else 0

    assert walk(tmp_path, served(server, timeout=1), [REPORT]).trips[1][0].text == REPORT
    assert len(server.calls) == 3


def test_retry_after_is_honoured(tmp_path, make_server):
    times = []

    def busy_at_first():
        times.append(time.monotonic())
        return error(429, **{"Retry-After": "1"}) if len(times) == 1 else None

    walk(tmp_path, served(make_server(intercept=coming_back(busy_at_first))), [REPORT])

    assert times[1] - times[0] >= 1


def test_a_rejected_report_is_named_or_goes_on_empty(tmp_path, make_server):
    server = make_server(intercept=coming_back(lambda: error(400)))
    with pytest.raises(RttError, match=r"Report r001 .*skip_rejected = true"):
        walk(tmp_path, served(server), ["Mass.", REPORT])

    trips = walk(tmp_path, served(server, skip_rejected=True), ["Mass.", REPORT]).trips[1]

    assert [trip[2:4] for trip in trips] == [("Mass.", []), ("", ["empty", "rejected"])]


def test_one_failure_in_five_changes_nothing(tmp_path, server, make_server):
    rng = random.Random(0)
    flaky = make_server(
        intercept=lambda _: error(rng.choice([500, 503])) if rng.random() < 0.2 else None
    )
    (tmp_path / "flaky").mkdir()

    found = walk(tmp_path / "flaky", served(flaky), SAMPLE[:30], rounds=[3])

    assert found.trips == walk(tmp_path, served(server), SAMPLE[:30], rounds=[3]).trips


def test_a_server_that_is_away_for_a_while_is_waited_for(tmp_path, server):
    def go_away(call):
        if len(server.calls) == 10:
            threading.Thread(target=lambda: (server.stop(), time.sleep(1), server.start())).start()

    server.intercept, server.delay = go_away, 0.01

    assert len(walk(tmp_path, served(server, concurrency=2), SAMPLE[:20]).trips[1]) == 20


def test_requests_spread_over_replicas_within_concurrency_and_a_dead_one_is_survived(
    tmp_path, make_server
):
    one, two, dead = (make_server(delay=0.005) for _ in range(3))
    dead.stop()
    section = served(one, concurrency=3) | {"base_url": [dead.url, one.url, two.url]}

    chains = walk(tmp_path, section, SAMPLE[:40], rounds=[2])

    assert min(len(one.calls), len(two.calls)) > len(chains.hops) / 4
    assert one.most_in_flight == two.most_in_flight == 3


def test_the_environment_cannot_divert_a_request_or_lend_it_a_key(
    tmp_path, make_server, monkeypatch
):
    server, other = make_server(), make_server()
    for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "hosted-secret")

    walk(tmp_path, served(server), [REPORT])

    assert len(server.calls) == 2
    assert not other.calls + other.checks
    assert "hosted-secret" not in str(server.calls)


def test_a_redirect_is_not_followed(tmp_path, make_server):
    other = make_server()
    moved = {"Location": f"{other.url}/chat/completions"}
    server = make_server(intercept=coming_back(lambda: error(307, **moved)))

    with pytest.raises(RttError, match="redirect"):
        walk(tmp_path, served(server), [REPORT])

    assert not other.calls


@pytest.mark.parametrize(("status", "cure"), [(401, "api_key_env"), (404, "ollama pull")])
def test_a_wrong_key_or_model_fails_at_once(tmp_path, make_server, status, cure):
    server = make_server(intercept=lambda _: error(status))

    with pytest.raises(RttError, match=cure):
        walk(tmp_path, served(server), [REPORT])

    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (lambda: completion("No" + " no" * 30, None), "No" + " no" * 30),
        (lambda: completion("Clear." + "\n" * 30, None), "Clear."),
        (lambda: error(500, "prediction aborted, token repeat limit reached"), ""),
    ],
)
def test_a_loop_that_ollama_stopped_is_damage(tmp_path, make_server, reply, text):
    (trip,) = walk(tmp_path, served(make_server(intercept=coming_back(reply))), [REPORT]).trips[1]

    assert trip.text == text
    assert "repetition" in trip.flags


def test_a_shared_context_that_is_full_is_no_report_that_is_too_long(tmp_path, server):
    def full(call):
        if server.in_flight >= 2 or call.text == SAMPLE[0]:
            return error(500, "Context size has been exceeded.")

    server.intercept, server.delay = full, 0.005

    trips = walk(tmp_path, served(server, concurrency=4), SAMPLE[:12]).trips[1]

    assert [trip.flags for trip in trips] == [["empty", "too_long"]] + [[]] * 11


@pytest.mark.parametrize(("context", "flags"), [(512, ["input_truncated"]), (700, [])])
def test_a_prompt_that_was_cut_by_little_is_flagged(tmp_path, server, context, flags):
    def counting(call):
        tokens = min(context, 23 + len(call.text.split()) * (1 if call.text[:2] == "a " else 2))
        return completion(scramble(call.text), usage={"prompt_tokens": tokens})

    server.intercept = counting
    long = " ".join(f"w{number}" for number in range(300))

    trips = walk(tmp_path, served(server), [long, long[:700], REPORT]).trips[1]

    assert [trip.flags for trip in trips] == [flags, [], []]


@pytest.mark.parametrize(
    ("listed", "is_refused"),
    [
        (["SmolLM2-135M.gguf"], True),
        (["/models/Fake-Model-Q4_K_M.gguf"], False),
        # As Azure, whose deployments have names of their own.
        (["SmolLM2-135M.gguf", "another"], False),
    ],
)
def test_a_server_that_answers_with_another_model_is_refused(tmp_path, server, listed, is_refused):
    server.listed = listed
    server.intercept = lambda call: completion(scramble(call.text), model=listed[0])

    with pytest.raises(RttError, match="serves only 'Smol") if is_refused else nullcontext():
        assert walk(tmp_path, served(server), [REPORT]).trips[1][0].text == REPORT


def test_fields_can_be_left_out_and_the_prompt_can_go_in_the_users_message(tmp_path, server):
    section = served(server, omit=["max_tokens", "seed", "temperature"], prompt_role="user")

    walk(tmp_path, section, [REPORT])

    for call in server.calls + server.checks:
        assert set(call.body) == {"model", "top_p", "messages"}
    ((role, content),) = (it.values() for it in server.calls[0].body["messages"])
    assert role == "user"
    assert content.startswith("You are") and content.endswith(f"explanation.\n\n{REPORT}")


def test_a_server_that_hangs_is_given_up_after_its_patience(tmp_path, server):
    server.delay = lambda: 600 * (len(server.calls) > 3)

    with pytest.raises(RttError, match=r"no answer for 0\.5 s"):
        walk(tmp_path, served(server, patience=0.5), SAMPLE[:6])


@pytest.mark.parametrize("status", [None, 503, 504])
def test_one_report_that_always_hangs_or_fails_is_named_and_is_no_outage(tmp_path, server, status):
    if status:
        server.intercept = lambda call: error(status) if call.text == REPORT else None
    else:
        server.intercept = lambda call: setattr(server, "delay", 600 * (call.text == REPORT))

    with pytest.raises(RttError, match=r"Report r001 .* answers others"):
        walk(tmp_path, served(server, patience=0.4, timeout=0.6), ["Mass.", REPORT])


@pytest.mark.parametrize(
    "reply",
    [
        [b"not HTTP at all\r\n\r\n"],
        [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"zz\r\n"],
        [b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n", b"{"],
        [b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n", *[b" "] * 9000],
    ],
    ids=["no HTTP", "a bad chunk", "cut off", "a byte at a time"],
)
def test_a_broken_or_endless_reply_is_asked_for_again(tmp_path, server, reply):
    server.intercept = lambda _: reply if len(server.calls) == 1 and not server.checks else None

    assert walk(tmp_path, served(server, timeout=0.5), [REPORT]).trips[1][0].text == REPORT
