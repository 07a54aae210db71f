"""A server that somebody else wrote, with a real model."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rtt_assets.errors import RttError
from rtt_assets_tests.builders.ui import eventually
from rtt_assets_tests.builders.walk import walk


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1"]
    with subprocess.Popen([*command, "--port", str(port)]) as process:
        try:
            with socket.socket() as client:
                eventually(lambda: not client.connect_ex(("127.0.0.1", port)))
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_transformers_serve(tmp_path, url):
    section = {"kind": "openai", "model": "HuggingFaceTB/SmolLM2-135M-Instruct", "base_url": url}
    section |= {"max_tokens": 3, "concurrency": 1}

    chains = walk(tmp_path, section, ["The heart is enlarged and there is mild edema."], pivot="fr")

    (trip,) = chains.trips[1]
    assert trip.pivot_text and trip.text
    assert "truncated" in trip.flags
    assert all(hop.answer.prompt_tokens > 40 for hop in chains.hops.values())
    with pytest.raises(RttError, match=r"HTTP 422.*extra_body"):
        walk(tmp_path, section | {"extra_body": {"repetition_penalty": 1.0}}, ["Edema."])
