import json
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import transformers
from sentence_transformers import SentenceTransformer

from rtt_assets.downstream.embedder import Embedder
from rtt_assets.downstream.lengths import TokenCounter
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.study.sections import EmbedderSection
from rtt_assets_tests.builders.checkpoints import write_cls_pooled

WORDS = ["No", "LEFT", "effusion,", "2.5", "é", "胸", "\n", "[MASK]", "edema?", "🙂", "\x00", "a-b"]
RANDOM = np.random.default_rng(0)
TEXTS = [" ".join(RANDOM.choice(WORDS, size)) for size in RANDOM.integers(0, 200, 60)]
USE_BOTH = """
import sys
from pathlib import Path
from rtt_assets.downstream.embedder import Embedder
from rtt_assets.downstream.lengths import TokenCounter
from rtt_assets.study.sections import EmbedderSection
embedder = Embedder(EmbedderSection(), Path())
for model in embedder, TokenCounter(embedder.checkpoint):
    model.check()
    model.load()(["No edema."])
print(sorted({"torch", "transformers"} & set(sys.modules)))
"""


def assert_as_the_library(name, folder):
    expected = SentenceTransformer(name, device="cpu").encode(TEXTS)

    vectors = Embedder(EmbedderSection(model=name), folder).load()(TEXTS).values

    apart = np.linalg.norm(vectors - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert apart.max() < 1e-3


def test_the_default_model_gives_the_librarys_vectors(tmp_path):
    assert_as_the_library(EmbedderSection().model, tmp_path)


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("sentence_bert_config.json", {"max_seq_length": 17}),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}),
        ("config.json", {"hidden_act": "tanh"}),
        ("config.json", {"layer_norm_eps": 0.1}),
        (
            "config_sentence_transformers.json",
            {"prompts": {"a": "no "}, "default_prompt_name": "a"},
        ),
    ],
)
def test_whatever_a_model_sets_its_vectors_are_the_librarys(tmp_path, file, settings):
    write_cls_pooled(tmp_path)
    file = tmp_path / file
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | settings))

    assert_as_the_library(str(tmp_path), tmp_path)


def test_tokens_are_counted_as_transformers_does(tmp_path):
    name = EmbedderSection().model
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    counts = TokenCounter(Checkpoint(name, tmp_path)).load()(TEXTS).values

    assert counts[:, 0].tolist() == [len(tokenizer.tokenize(it)) for it in TEXTS]


def test_once_converted_the_default_model_needs_no_torch(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for _ in range(2):
        said = subprocess.check_output([sys.executable, "-c", USE_BOTH], text=True)

    assert said == "[]\n"


def test_vectors_that_are_made_while_other_steps_run_are_the_same(make_study, monkeypatch):
    found, load = {}, Mock(wraps=Embedder.load_beside_others)
    monkeypatch.setattr(Embedder, "load_beside_others", lambda self: load(self))
    for cores in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        study = make_study(cores, embedder={})
        study.translate("--pivot", "es")
        assert not load.called
        study.run("--until", "metrics")
        assert load.called
        load.reset_mock()
        rows = study.sql("SELECT vector FROM embeddings ORDER BY pivot_lang, round, report_id")
        found[cores] = np.array(rows), study.sql("SELECT value FROM metrics ORDER BY ALL")

    assert np.allclose(found["1"][0], found["2"][0], atol=1e-5)
    assert found["1"][1] == found["2"][1]
