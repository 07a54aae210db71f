import os
import shutil
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from rtt_assets.downstream.comet import environment
from rtt_assets.downstream.comet.model import WEIGHTS, Comet, pack
from rtt_assets.downstream.comet.process import WorkerProcess
from rtt_assets.errors import RttError, StudyError
from rtt_assets.runtime import user_cache
from rtt_assets.runtime.host import Host, Outputs
from rtt_assets.study.sections import CometSection
from rtt_assets_tests.builders.checkpoints import call_comet_library, write_comet
from rtt_assets_tests.builders.hub import COMMIT, serve_hub

EDEMA, OPACITY = "Mild pulmonary edema.", "Left lower lobe opacity may be pneumonia."
TRIPLES = [
    (EDEMA, EDEMA, EDEMA),
    (OPACITY, "Left lobe opacity may be pneumonia.", OPACITY),
    (EDEMA, "", EDEMA),
    ('Edema "pulmonar" leve. 肺', "Slight lung edema.", EDEMA),
    (OPACITY, "no " * 700, OPACITY),
]
PACKED = [pack(*triple) for triple in TRIPLES]
KINDS = ["regression_metric", "referenceless_regression_metric", "unified_metric"]


class EncodingCache:
    def __init__(self):
        self.known, self.encoded = {}, []

    def __call__(self, identity, encode, texts):
        known = self.known.setdefault(repr(identity), {})
        if new := [text for text in texts if text not in known]:
            self.encoded += new
            known.update(zip(new, zip(*encode(new), strict=True), strict=True))
        return Outputs(*map(np.array, zip(*(known[text] for text in texts), strict=True)))


def make_comet(path, cache=None, **settings):
    return Comet(CometSection(model=str(path), **settings), path, cache or EncodingCache())


def list_worker_ids():
    """Return the process ids of this process's COMET workers."""
    children = " ".join(file.read_text() for file in Path("/proc/self/task").glob("*/children"))
    commands = {int(pid): Path(f"/proc/{pid}/cmdline").read_bytes() for pid in children.split()}
    return {pid for pid, command in commands.items() if b"serve_requests" in command}


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    return {kind: write_comet(tmp_path_factory.mktemp(kind), kind=kind) for kind in KINDS}


@pytest.fixture(scope="module")
def directory(directories):
    return directories["regression_metric"]


@pytest.fixture(scope="module")
def workers(directories):
    """The functions of one running worker for each kind, since a start takes seconds."""
    return {kind: make_comet(directory).load_parts() for kind, directory in directories.items()}


@pytest.fixture
def score_texts(directories, workers):
    def score(packed, kind="regression_metric", cache=None, **settings):
        return make_comet(directories[kind], cache, **settings).assemble(workers[kind])(packed)

    return score


@pytest.mark.parametrize("kind", KINDS)
def test_scores_equal_those_of_predict(directories, score_texts, kind):
    expected = call_comet_library("predict_scores", directories[kind] / WEIGHTS, TRIPLES)
    cache = EncodingCache()

    scores, cut = score_texts(PACKED, kind, cache)

    assert (scores.shape, scores.dtype) == ((len(PACKED), 1), np.float32)
    assert_allclose(scores[:, 0], expected, atol=1e-5, rtol=0)
    assert np.diff(sorted(expected)).min() > 1e-4
    assert cut.tolist() == [False] * 4 + [True]
    assert bool(cache.encoded) == (kind == "regression_metric")


def test_score_depends_on_neither_order_nor_batch(score_texts):
    single_scores = [score_texts([packed]).values[0] for packed in PACKED]

    assert_allclose(score_texts(PACKED[::-1]).values[::-1], single_scores, atol=1e-5)


def test_each_text_is_encoded_once_whatever_its_role_and_the_src_setting(score_texts):
    cache = EncodingCache()

    score_texts(PACKED[:3], cache=cache)
    score_texts(PACKED, cache=cache, src="pivot")

    assert sorted(cache.encoded) == sorted({text for triple in TRIPLES for text in triple})


def test_text_in_any_role_is_marked_beyond_510_ids(score_texts):
    fits, long = "no " * 508, "no " * 508 + "a"
    triples = [(fits, fits, fits), (long, fits, fits), (fits, long, fits), (fits, fits, long)]

    scores, cut = score_texts([pack(*triple) for triple in triples])

    assert cut.tolist() == [False, True, True, True]
    assert np.ptp(scores) < 1e-5


def test_jointly_encoded_texts_are_marked_by_their_joint_length(score_texts):
    packed = [pack("no " * 254, "no " * word_count, "no " * 700) for word_count in (254, 255)]

    assert score_texts(packed, "unified_metric").cut.tolist() == [False, True]


def test_worker_error_withholds_the_text(workers):
    with pytest.raises(RttError, match="Unexpected JSONDecodeError") as failure:
        workers["unified_metric"]["predict"](["Secret edema."])

    assert "Secret" not in str(failure.value)


def test_worker_prints_nothing_writes_no_file_and_ends_on_release(
    directories, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    host, other_ids = Host(), list_worker_ids()

    host.parts(make_comet(directories["referenceless_regression_metric"]))["predict"](PACKED)
    assert len(list_worker_ids() - other_ids) == 1
    host.release()

    assert list_worker_ids() <= other_ids
    assert tuple(capfd.readouterr()) == ("", "")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_dead_worker_is_named_and_finished_scores_are_kept(
    make_study, server, directory, monkeypatch
):
    study = make_study(comet={"model": str(directory)}, rounds=[1])
    server.damage = lambda text, pivot: f"{text} {pivot}"
    call, other_ids, encoded = WorkerProcess.call, list_worker_ids(), []

    def kill_at_third_batch(worker, function_name, *arguments):
        if function_name == "encode":
            encoded.append(arguments[0])
            if len(encoded) == 3:
                os.kill(*(list_worker_ids() - other_ids), signal.SIGKILL)
        return call(worker, function_name, *arguments)

    monkeypatch.setattr(WorkerProcess, "call", kill_at_third_batch)

    status, _, error_output = study.rtt("run")

    assert status == 1
    assert "COMET's worker process was ended by signal 9" in error_output
    assert study.cells("comet_scores") == {("llm", "es", 1)}
    study.run()
    assert len(study.cells("comet_scores")) == 2
    assert encoded[3:] == [encoded[2]]


def test_model_may_be_the_checkpoint_file(directory, score_texts, tmp_path):
    by_file = make_comet(directory / WEIGHTS)

    assert by_file.revision() == make_comet(directory).revision()
    assert_allclose(by_file.load()(PACKED).values, score_texts(PACKED).values)
    shutil.copytree(directory / "checkpoints", tmp_path / "checkpoints")
    with pytest.raises(RttError, match=r"hparams\.yaml"):
        make_comet(tmp_path / WEIGHTS).check()


def test_other_weights_or_library_version_reuse_no_encoding(
    directory, workers, tmp_path, monkeypatch
):
    cache, revisions = EncodingCache(), set()

    def score_with(path):
        revisions.add(make_comet(path).revision())
        make_comet(path, cache).assemble(workers["regression_metric"])(PACKED[:1])

    score_with(directory)
    score_with(write_comet(tmp_path, seed=1))
    monkeypatch.setattr(environment, "get_pinned_version", lambda: "9.9.9")
    score_with(directory)

    assert len(revisions) == len(cache.encoded) == 3


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda saved: saved["state_dict"].pop("estimator.ff.6.bias"), r"lacks 1 .*ff.6.bias"),
        (lambda saved: saved.update(epoch=Fraction(1, 2)), "could run code"),
        (lambda saved: saved["state_dict"]["estimator.ff.6.bias"].fill_(np.nan), "NaN"),
    ],
)
def test_unusable_checkpoint_is_refused(tmp_path, edit, message):
    with pytest.raises(RttError, match=message):
        make_comet(write_comet(tmp_path, edit=edit)).load()(PACKED)


def test_checkpoint_from_older_libraries_gives_the_same_scores(score_texts, tmp_path):
    def imitate_older_libraries(saved):
        saved["state_dict"]["encoder.model.embeddings.position_ids"] = torch.arange(514)[None]
        saved.update({"pytorch-lightning_version": "1.8.3.post1", "global_step": 9, "epoch": 1})

    older = make_comet(write_comet(tmp_path, edit=imitate_older_libraries))

    assert_allclose(older.load()(PACKED).values, score_texts(PACKED).values)


def test_stated_interpreter_scores_a_hub_model_and_nothing_is_built(directory, tmp_path):
    files = {name: (directory / name).read_bytes() for name in ("hparams.yaml", WEIGHTS)}
    code = f"""
from rtt_assets.downstream.comet.model import Comet, pack
from rtt_assets.study.sections import CometSection
print(Comet(CometSection(), Path(), None).revision())
section = CometSection(python={str(environment.get_or_build_interpreter())!r})
model = Comet(section, Path(), lambda identity, encode, texts: encode(texts))
print(model.revision())
print(model.load()([pack("a", "b", "c")]).values.shape, "torch" in sys.modules)
"""
    with serve_hub(files, tmp_path) as hub:
        assert hub.run(code).splitlines() == [f"{COMMIT}, unbabel-comet 2.2.7"] * 2 + [
            "(1, 1) False"
        ]
    assert not list(tmp_path.glob("rtt-assets/comet-*"))


@pytest.mark.parametrize("python", [sys.executable, "./absent", "absent-python"])
def test_stated_interpreter_without_the_library_is_refused(directory, python):
    with pytest.raises(StudyError, match=r"`comet.python`: .* that has unbabel-comet"):
        make_comet(directory, python=python).check()


def test_failed_build_is_announced_explained_and_not_kept(directory, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(user_cache, "user_cache", lambda: tmp_path)
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("UV_OFFLINE", "1")

    with pytest.raises(RttError, match=r"Cannot build the environment .* `rtt fetch`"):
        make_comet(directory).check()

    assert "Building an environment for unbabel-comet" in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["uv"]


def test_pinned_version_is_the_installed_one():
    interpreter = environment.get_or_build_interpreter()

    assert environment.query_installed_version(interpreter) == environment.get_pinned_version()
    subprocess.run([environment.find_uv_bin(), "pip", "check", "-q", "-p", interpreter], check=True)


@pytest.mark.parametrize("kind", ["regression_metric", "unified_metric"])
def test_bfloat16_is_in_the_settings_and_shares_no_encoding(directories, score_texts, kind):
    cache = EncodingCache()
    lowered = make_comet(directories[kind], cache, precision="bfloat16")

    exact_scores = score_texts(PACKED, kind, cache).values
    difference = np.abs(exact_scores - lowered.load()(PACKED).values)

    assert 0 < difference.max() < 0.05
    assert "precision" not in make_comet(directories[kind]).settings
    assert lowered.settings["precision"] == "bfloat16"
