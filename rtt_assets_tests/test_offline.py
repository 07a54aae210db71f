"""After `rtt fetch`, a study runs in a namespace that has no network."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from huggingface_hub import snapshot_download

from rtt_assets.study.file import PACKAGED
from rtt_assets_tests.builders import checkpoints, translation_models
from rtt_assets_tests.builders.hub import serve_hub
from rtt_assets_tests.builders.study import SAMPLE

pytestmark = pytest.mark.slow
NO_NETWORK = ["unshare", "--net", sys.executable, "-m", "rtt_assets"]
SMALL = {"reports": SAMPLE[:2], "pivots": ["de"], "rounds": [1]}


@pytest.fixture(autouse=True)
def _namespaces():
    if not shutil.which("unshare") or subprocess.run([*NO_NETWORK[:2], "true"]).returncode:
        pytest.skip("needs the right to make a network namespace")


def template(name):
    return tomllib.loads((PACKAGED / f"{name}.toml").read_text())


def rtt(study, *arguments, environment):
    with study.spawn(*arguments, env=environment) as process:
        said = process.communicate(timeout=400)[0]
    assert "Retrying" not in said
    return process.returncode, said


def test_the_quick_starts_models(make_study):
    settings = SMALL | {"translators": template("quickstart")["translators"], "embedder": None}
    make_study("online", **settings).rtt("fetch")
    offline = make_study("offline", program=NO_NETWORK, **settings)

    status, said = rtt(offline, "run", "--until", "metrics", environment=os.environ)

    assert status == 0, said
    assert len(offline.cells("metrics")) == 2


def test_the_loaders_of_the_paper_and_of_open_i_from_an_empty_cache(make_study, tmp_path):
    paper, nllb = template("paper"), template("open-i")["translators"]
    repositories = generated(tmp_path / "made", paper, nllb["nllb"]["model"])
    settings = SMALL | {key: paper[key] for key in ("labeler", "embedder", "comet")}
    settings |= {"translators": nllb, "pivots": ["zh"]}
    offline = make_study(program=NO_NETWORK, **settings)

    with serve_hub(repositories, tmp_path / "home") as hub:
        status, said = rtt(offline, "run", environment=hub.environment())
        assert status == 1 and "Use `rtt fetch`" in said and "local_files_only" not in said
        status, said = rtt(make_study(**settings), "fetch", environment=hub.environment())
        assert status == 0, said
        assert "Building an environment for unbabel-comet" in said
        assert len(hub.downloads) == len(set(hub.downloads))
    assert list((tmp_path / "home").glob("rtt-assets/ctranslate2-*"))
    status, said = rtt(offline, "run", "--until", "metrics", environment=hub.environment())

    assert status == 0, said
    assert offline.sql("SELECT count(value) FROM metrics WHERE metric = 'comet'") == [(1,)]


def generated(folder, paper, nllb):
    """Of the real layouts, under the real names. COMET's large tokenizer is XLM-RoBERTa's own."""
    import torch
    from safetensors.torch import load_file

    base = "xlm-roberta-large"
    chexbert = checkpoints.write_chexbert(folder / "chexbert")
    checkpoints.write_gemma(folder / "gemma")
    translation_models.write_nllb(folder / "nllb")
    # As the real one, which has no safetensors.
    torch.save(load_file(folder / "nllb/model.safetensors"), folder / "nllb/pytorch_model.bin")
    (folder / "nllb/model.safetensors").unlink()
    comet = checkpoints.write_comet(folder / "comet", tokenizer=_large_tokenizer())
    hparams = comet / "hparams.yaml"
    hparams.write_text(hparams.read_text().replace(str(comet / "encoder"), base))
    shutil.move(comet / "encoder", folder / base)
    shutil.move(chexbert.parent / "base_model", folder / "bert")
    folders = {
        paper["labeler"]["model"]: chexbert.parent,
        "google-bert/bert-base-uncased": folder / "bert",
        paper["embedder"]["model"]: folder / "gemma",
        paper["comet"]["model"]: comet,
        base: folder / base,
        nllb: folder / "nllb",
    }
    return {
        name: {str(it.relative_to(top)): it.read_bytes() for it in top.rglob("*") if it.is_file()}
        for name, top in folders.items()
    }


def _large_tokenizer():
    return snapshot_download("FacebookAI/xlm-roberta-base", allow_patterns=["tokenizer*.json"])
