"""Real processes, ended at awkward moments."""

import os
import random
import signal
import time
from collections import Counter

import dagster as dg
import pytest

from rtt_assets_tests.builders.study import SAMPLE, served

pytestmark = pytest.mark.slow
CONCURRENCY = 4


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def repeats(calls):
    return sum(n - 1 for n in Counter(call[:3] for call in calls).values())


def test_twenty_kills_change_no_table_and_repeat_only_what_was_in_flight(make_study, server):
    settings = {"reports": SAMPLE[:40], "pivots": ["es", "de", "zh"], "rounds": [1, 3, 6]}
    settings["translators"] = {"llm": served(server, concurrency=CONCURRENCY)}
    unbroken, study = (
        make_study("unbroken", **settings),
        make_study("killed", dagster_on_disk=True, **settings),
    )
    unbroken.run()
    needed, asked_again = len(server.calls), repeats(server.calls)
    server.calls.clear()
    server.delay, rng = 0.004, random.Random(0)
    claims = study.output / "hosts"

    for kill in range(20):
        # Most kills fall among the requests; the rest in the set-up and the later assets.
        among_requests = 2 <= kill < 15
        until = ["--until", "labels"] if kill < 18 else []
        target = len(server.calls) + rng.randint(1, needed // 10)
        with study.spawn("run", *until) as process:
            if among_requests:
                wait_until(lambda: len(server.calls) >= target, process)  # noqa: B023
            else:
                wait_until(lambda: any(claims.glob(f"*@{process.pid}-*")), process)
                time.sleep(rng.uniform(0, 3 if kill < 2 else 12 if kill >= 18 else 5))
            process.send_signal(rng.choice([signal.SIGKILL, signal.SIGINT]))
            process.communicate(timeout=120)
    assert len(server.calls) > needed / 3
    # A run with nothing to do never opens Dagster, and leaves a killed one to the UI's sensor.
    (study.output / "report.html").unlink(missing_ok=True)
    study.run()

    assert study.tables() == unbroken.tables()
    assert repeats(server.calls) - asked_again <= 20 * CONCURRENCY
    instance = study.dagster
    assert all(run.is_finished for run in instance.get_runs())
    for asset in ("translations", "labels", "embeddings", "metrics"):
        assert len(instance.get_materialized_partitions(dg.AssetKey(asset))) == 9


def test_a_cluster_that_serves_one_model_at_a_time_and_ends_its_jobs(make_study, make_server):
    translator = {"kind": "openai", "base_url": "$RTT_TEST_URL", "concurrency": CONCURRENCY}
    study = make_study(
        reports=SAMPLE[:30],
        translators={name: translator | {"model": name} for name in ("llama", "qwen")},
    )

    for name in ("llama", "qwen"):
        first, second = make_server(delay=0.01), make_server()
        job = "run", "--translator", name, "--until", "translations"
        with study.spawn(*job, env=os.environ | {"RTT_TEST_URL": first.url}) as process:
            wait_until(lambda: len(first.calls) > 100, process)  # noqa: B023
            process.terminate()
            assert "Finished work is saved" in process.communicate(timeout=60)[0]
        assert process.returncode == 1
        first.stop()
        with study.spawn(*job, env=os.environ | {"RTT_TEST_URL": second.url}) as process:
            said = process.communicate()[0]
        assert process.returncode == 0, said
        second.stop()
        assert repeats(first.calls + second.calls) <= CONCURRENCY + 0.02 * 360
    study.run()

    assert len(study.cells("metrics")) == 8
