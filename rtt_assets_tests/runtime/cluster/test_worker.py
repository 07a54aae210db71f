"""A worker and a host in this process."""

import gc
import pickle
import shutil
from types import SimpleNamespace

import torch

from rtt_assets.downstream.embedder import Embedder
from rtt_assets.downstream.labelers import Rules
from rtt_assets.runtime import hub
from rtt_assets.runtime.cluster.worker import Worker, parcel_of
from rtt_assets.runtime.host import Host
from rtt_assets.study.sections import EmbedderSection
from rtt_assets_tests.builders.checkpoints import edit_weights, write_gemma
from rtt_assets_tests.builders.translation_models import write_marian
from rtt_assets_tests.builders.walk import walk


def gemma(folder):
    write_gemma(folder / "gemma", "text")
    return Embedder(EmbedderSection(model="gemma"), folder)


def count_alive(name):
    return sum(type(it).__name__ == name for it in gc.get_objects())


def test_a_worker_refuses_other_weights_than_the_drivers(tmp_path):
    parcel = parcel_of(gemma(tmp_path))
    edit_weights(tmp_path / "gemma", lambda state: state["model.norm.weight"].add_(1))

    assert f"but {parcel.revision} on the driver" in str(Worker().run(parcel, "predict", ["no"]))


def test_a_worker_that_lacks_a_local_model_names_its_path(tmp_path):
    parcel = parcel_of(gemma(tmp_path))
    shutil.rmtree(tmp_path / "gemma")

    assert f"no model at {tmp_path / 'gemma'}" in str(Worker().run(parcel, "predict", ["no"]))


def test_a_worker_asks_the_hub_for_the_commit_that_the_driver_found(tmp_path, monkeypatch):
    branches = {"main": "a" * 40}
    monkeypatch.setattr(
        hub, "Repository", lambda name, at: SimpleNamespace(commit=branches.get(at, at))
    )
    section = EmbedderSection(model="some/model", revision="main", precision="float32")
    parcel = parcel_of(Embedder(section, tmp_path))
    branches["main"] = "b" * 40

    assert pickle.loads(parcel.model).checkpoint.revision == "a" * 40


def test_a_model_has_left_the_device_before_the_next_one_loads(tmp_path, monkeypatch):
    gc.collect()
    before, seen, host = count_alive("Gemma3TextModel"), [], Host()
    monkeypatch.setattr(
        torch.cuda, "empty_cache", lambda: seen.append(count_alive("Gemma3TextModel"))
    )
    monkeypatch.setattr(Rules, "load", lambda _: seen.append("next"))
    host.parts(gemma(tmp_path))
    assert count_alive("Gemma3TextModel") == before + 1

    host.parts(Rules())

    assert seen == [before, "next"]


def test_a_translator_leaves_the_device_when_its_routes_end(tmp_path, monkeypatch):
    gc.collect()
    before, seen = count_alive("LocalModel"), []
    monkeypatch.setattr("rtt_assets.runtime.user_cache.user_cache", lambda: tmp_path)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: seen.append(count_alive("LocalModel")))
    write_marian(tmp_path / "en-de", "de")
    write_marian(tmp_path / "de-en", "en")

    walk(tmp_path, {"kind": "seq2seq", "model": "{source}-{target}"}, ["No edema."])

    assert seen == [before]


def test_the_last_model_leaves_the_device_when_the_run_ends(study, monkeypatch):
    gc.collect()
    before, seen = count_alive("Gemma3TextModel"), []
    study.edit(embedder={"model": str(write_gemma(study.folder / "gemma", "text"))})
    monkeypatch.setattr(
        torch.cuda, "empty_cache", lambda: seen.append(count_alive("Gemma3TextModel"))
    )

    study.run("--until", "source_embeddings")

    assert seen == [before]
