import gc
import shutil
import signal

import pytest
from hypothesis import settings

from rtt_assets.translate.engines.served import replicas
from rtt_assets_tests.builders.checkpoints import write_bert
from rtt_assets_tests.builders.server import FakeServer
from rtt_assets_tests.builders.study import StudyFolder, served

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # A run collects garbage whenever a model leaves, and would scan all of torch each time.
    gc.freeze()


def pytest_unconfigure():
    # Triton reports frozen objects as leaks.
    gc.unfreeze()


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    monkeypatch.delenv("RTT_STUDY", raising=False)
    monkeypatch.delenv("RTT_DEBUG", raising=False)
    monkeypatch.setattr(replicas, "LONGEST_PAUSE", 0.02)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def make_server():
    servers = []

    def make(**behaviour):
        servers.append(FakeServer(**behaviour))
        return servers[-1]

    yield make
    for server in servers:
        server.close()


@pytest.fixture
def server(make_server):
    return make_server()


@pytest.fixture(scope="session")
def tiny_embedder(tmp_path_factory):
    """For studies that are not about retrieval. It needs no hub and no sentence-transformers."""
    folder = tmp_path_factory.mktemp("embedder")
    write_bert(folder)
    return {"model": str(folder)}


@pytest.fixture
def make_study(tmp_path, capfd, server, tiny_embedder):
    def make(name="study", **settings):
        settings.setdefault("translators", {"llm": served(server)})
        settings.setdefault("embedder", tiny_embedder)
        return StudyFolder(tmp_path / name, capfd, **settings)

    return make


@pytest.fixture
def study(make_study):
    """Eight reports, through `server`, to Spanish and German, scored at rounds 1 and 3."""
    return make_study()


@pytest.fixture(scope="session")
def chromium():
    return (
        shutil.which("chromium")
        or shutil.which("google-chrome")
        or pytest.skip("needs Chromium on the PATH")
    )
