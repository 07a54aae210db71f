"""[compute] without a cluster."""

import socket
import subprocess
import sys

import pytest

from rtt_assets.errors import StudyError
from rtt_assets.runtime.cluster import address, driver
from rtt_assets.runtime.cluster.sizing import size_for
from rtt_assets.study.sections import ComputeSection


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize("given", ["auto", "local", "head", "ray://head:10001", "head:0", ""])
def test_only_a_host_and_port_is_an_address(given):
    with pytest.raises(ValueError, match="host and port"):
        ComputeSection(ray_address=given)


def test_a_variable_cannot_make_ray_start_a_cluster(monkeypatch):
    monkeypatch.setenv("HEAD", "local")

    with pytest.raises(StudyError, match="variable HEAD: write the host and port"):
        address.reachable_address("$HEAD", confidential=False)


@pytest.mark.parametrize(
    ("found", "confidential", "is_refused"),
    [
        (["10.0.0.1"], True, False),
        (["203.0.113.7"], False, False),
        (["203.0.113.7"], True, True),
        (["10.0.0.1", "203.0.113.7"], True, True),
    ],
)
def test_confidential_reports_go_only_to_private_addresses(
    monkeypatch, found, confidential, is_refused
):
    dialled = []
    monkeypatch.setattr(address.privacy, "resolve", lambda host: found)
    monkeypatch.setattr(
        socket, "create_connection", lambda to, _: dialled.append(to) or socket.socket()
    )

    if is_refused:
        with pytest.raises(StudyError, match="confidential"):
            address.reachable_address("head:6379", confidential)
    else:
        assert address.reachable_address("head:6379", confidential) == "head:6379"
    assert dialled == ([] if is_refused else [("head", 6379)])


@pytest.mark.parametrize(
    ("is_installed", "cure"), [(True, "No Ray cluster answers at"), (False, "EXTRAS=ray")]
)
def test_nothing_starts_without_ray_or_a_cluster(
    study, server, closed_port, monkeypatch, is_installed, cure
):
    monkeypatch.setattr(driver, "find_spec", lambda name: is_installed)
    study.edit(compute={"ray_address": closed_port})

    status, _, said = study.rtt("run", "--until", "labels")

    assert status == 1 and cure in said
    assert not (study.output / "cache.sqlite").exists()


def test_it_makes_nothing_stale_and_ray_is_imported_only_for_work(study, closed_port):
    study.run("--until", "labels")
    study.edit(compute={"ray_address": closed_port, "workers": 3})
    command = ["-X", "importtime", "-m", "rtt_assets", "run", study.path, "--until", "labels"]

    ended = subprocess.run([sys.executable, *command], capture_output=True, text=True)

    assert "Everything is current" in ended.stdout
    imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert imported & {"ray", "torch", "polars"} == {"polars"}


def test_make_is_told_to_install_ray(study):
    study.edit(compute={"ray_address": "$HEAD"})
    command = [sys.executable, "-m", "rtt_assets.study.extras", study.path]

    assert subprocess.check_output(command, text=True).split() == ["ray"]


@pytest.mark.parametrize(
    ("nodes", "wanted", "size"),
    [
        ([{"CPU": 4}, {"CPU": 64, "GPU": 4}, {"CPU": 8, "GPU": 2}], None, (6, 4, 1)),
        ([{"CPU": 64, "GPU": 4}], 2, (2, 8, 1)),
        ([{"CPU": 64, "GPU": 4}], 9, (4, 8, 1)),
        ([{}, {"CPU": 32}, {"CPU": 32}], None, (8, 8, 0)),
        ([{"CPU": 4}, {"CPU": 6}], None, (2, 4, 0)),
        ([{"CPU": 1}, {"CPU": 1}], None, (2, 1, 0)),
        ([{"CPU": 32}, {"CPU": 32}], 2, (2, 32, 0)),
        ([{"CPU": 2}], 5, (2, 1, 0)),
        ([{}], None, (0, 1, 0)),
    ],
)
def test_workers_follow_the_cluster(nodes, wanted, size):
    assert size_for(nodes, wanted) == size
