import gc
import json

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

from rtt_assets.downstream.embedder import Embedder
from rtt_assets.errors import RttError
from rtt_assets.study.sections import EmbedderSection
from rtt_assets_tests.builders.checkpoints import (
    WIDTH,
    edit_weights,
    gemma_text_model,
    write_bert,
    write_cls_pooled,
    write_gemma,
)
from rtt_assets_tests.builders.hub import serve_hub

# The last three are close enough in length to share a padded batch.
TEXTS = [
    "Mild edema.",
    "",
    "Right lower lobe opacity may be atelectasis or pneumonia.",
    "Left lower lobe opacity may be edema or pneumonia.",
    "Left lower lobe opacity may be edema or a new pneumonia.",
]
POOLINGS = {"mean": lambda it: it.mean(0), "last": lambda it: it[-1], "first": lambda it: it[0]}


def embedder(folder, **settings):
    return Embedder(EmbedderSection(model=str(folder), **settings), folder)


def one_by_one(model, location, pooling):
    """The oracle: no batch, no padding and no mask."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(location)
    with torch.no_grad():
        states = [model(torch.tensor([tokenizer(text).input_ids]))[0][0] for text in TEXTS]
    return np.array([POOLINGS[pooling](it).numpy() for it in states])


def write_text_gemma(folder):
    return write_gemma(folder, "text")


WRITERS = [write_gemma, write_text_gemma, write_bert, write_cls_pooled]


def test_the_default_model_is_pooled_by_the_mean_and_normalized(tmp_path):
    name = EmbedderSection().model
    means = one_by_one(transformers.AutoModel.from_pretrained(name), name, "mean")

    outputs = Embedder(EmbedderSection(), tmp_path).load()([*TEXTS, "no " * 254, "no " * 255])

    assert_allclose(outputs.values[:5], means / np.linalg.norm(means, axis=1)[:, None], atol=1e-5)
    assert outputs.cut.tolist() == [False] * 6 + [True]


@pytest.mark.parametrize(("setting", "pooling"), [(None, "first"), ("mean", "mean")])
def test_a_models_own_pooling_holds_unless_the_study_sets_one(tmp_path, setting, pooling):
    expected = one_by_one(write_cls_pooled(tmp_path), tmp_path, pooling)

    assert_allclose(embedder(tmp_path, pooling=setting).load()(TEXTS).values, expected, atol=1e-4)


@pytest.mark.parametrize("layout", ["multimodal", "text"])
@pytest.mark.parametrize("pooling", [None, "last"])
def test_gemma_in_a_padded_batch_equals_the_saved_model_on_each_text(tmp_path, layout, pooling):
    expected = one_by_one(gemma_text_model(), write_gemma(tmp_path, layout), pooling or "mean")

    vectors = embedder(tmp_path, pooling=pooling).load()(TEXTS).values

    assert_allclose(vectors, expected, atol=1e-4)
    assert len(np.unique(vectors.round(2), axis=0)) == len(TEXTS)


@pytest.mark.parametrize("write", [write_gemma, write_cls_pooled])
def test_the_study_sets_the_precision_and_vectors_are_always_float32(tmp_path, write):
    write(tmp_path)
    exact = embedder(tmp_path).load()(TEXTS).values
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"dtype": "float16"}))

    rough = embedder(tmp_path, precision="bfloat16").load()(TEXTS).values

    assert np.array_equal(embedder(tmp_path).load()(TEXTS).values, exact)
    assert rough.dtype == exact.dtype == np.float32
    assert 0 < np.abs(rough - exact).mean() < 0.1


def test_float16_is_not_offered():
    with pytest.raises(ValueError, match="bfloat16"):
        EmbedderSection(precision="float16")


@pytest.mark.parametrize(("write", "fits"), [(write_gemma, 511), (write_cls_pooled, 510)])
def test_long_texts_are_cut_and_marked(tmp_path, write, fits):
    write(tmp_path)

    vectors, cut = embedder(tmp_path).load()(["no " * fits, "no " * fits + "edema"])

    assert cut.tolist() == [False, True]
    assert_allclose(vectors[0], vectors[1], atol=1e-5)


def test_empty_text_works_with_a_tokenizer_that_adds_no_token(tmp_path):
    file = write_text_gemma(tmp_path) / "tokenizer.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"post_processor": None}))

    assert embedder(tmp_path).load()(["", "no"]).values.shape == (2, WIDTH)


def test_the_vision_tower_does_not_stay_in_memory(tmp_path):
    predict = embedder(write_gemma(tmp_path)).load()
    gc.collect()

    alive = {type(it).__name__ for it in gc.get_objects()}

    assert "Gemma3TextModel" in alive and "SiglipEncoder" not in alive
    assert predict(TEXTS).values.shape == (len(TEXTS), WIDTH)


def without(*parts):
    def edit(state):
        for name in [name for name in state if any(part in name for part in parts)]:
            del state[name]

    return edit


@pytest.mark.parametrize("write", WRITERS)
def test_a_missing_weight_is_named_with_the_model_and_precision(tmp_path, write):
    write(tmp_path)
    edit_weights(tmp_path, without("1.mlp.up_proj.weight", "1.intermediate.dense.weight"))

    with pytest.raises(RttError, match=r"in float32 lacks 1 .*(up_proj|dense)\.weight") as caught:
        embedder(tmp_path).load()
    assert str(tmp_path) in str(caught.value)


@pytest.mark.parametrize("write", [write_gemma, write_bert, write_cls_pooled])
def test_unused_parts_may_be_missing(tmp_path, write):
    write(tmp_path)
    whole = embedder(tmp_path).load()(TEXTS).values
    edit_weights(tmp_path, without("pooler", "vision_tower"))

    assert_allclose(embedder(tmp_path).load()(TEXTS).values, whole, atol=1e-5)


@pytest.mark.parametrize("write", [write_gemma, write_cls_pooled])
@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_broken_vectors_are_refused(tmp_path, write, value):
    write(tmp_path)
    edit_weights(tmp_path, lambda state: [weight.fill_(value) for weight in state.values()])

    with pytest.raises(RttError, match="in bfloat16 gave NaN, infinite or zero") as caught:
        embedder(tmp_path, precision="bfloat16").load()(TEXTS)
    assert str(tmp_path) in str(caught.value)


@pytest.mark.parametrize(
    ("write", "absent"),
    [
        (write_gemma, "model.safetensors"),
        (write_gemma, "tokenizer*"),
        (write_cls_pooled, "model.safetensors"),
        (write_cls_pooled, "vocab.txt"),
    ],
)
def test_the_check_fails_without_weights_or_tokenizer(tmp_path, write, absent):
    write(tmp_path)
    embedder(tmp_path).check()
    for file in tmp_path.glob(absent):
        file.unlink()

    with pytest.raises(RttError, match="`model`"):
        embedder(tmp_path).check()


CHECK_MEDGEMMA = """
from rtt_assets.downstream.embedder import Embedder
from rtt_assets.study.sections import EmbedderSection
try:
    Embedder(EmbedderSection(model="google/medgemma-4b-it"), Path()).check()
finally:
    assert "torch" not in sys.modules
"""


def test_a_gated_model_says_how_to_get_access(tmp_path):
    with serve_hub({"config.json": b"{}"}, tmp_path, gated=True) as hub:
        message = hub.run(CHECK_MEDGEMMA)

    assert "terms at https://huggingface.co/google/medgemma-4b-it" in message
    assert "HF_TOKEN" in message


def test_the_check_fails_when_the_hub_has_no_weights(tmp_path):
    with serve_hub({"config.json": b"{}"}, tmp_path) as hub:
        assert "google/medgemma-4b-it holds no weights" in hub.run(CHECK_MEDGEMMA)


@pytest.mark.parametrize(
    ("stored", "precision"),
    [
        ({"dtype": "bfloat16"}, "bfloat16"),
        ({"torch_dtype": "bfloat16"}, "bfloat16"),
        ({"dtype": "float16"}, "float32"),
        ({}, "float32"),
    ],
)
def test_by_default_only_a_checkpoint_stored_in_bfloat16_runs_in_it(tmp_path, stored, precision):
    file = write_gemma(tmp_path) / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | stored))
    expected = embedder(tmp_path, precision=precision).load()(TEXTS).values

    assert np.array_equal(embedder(tmp_path).load()(TEXTS).values, expected)
    assert ("bfloat16" in embedder(tmp_path).revision()) == (precision == "bfloat16")


def test_bfloat16_on_a_cpu_is_as_close_to_float32_as_torchs_own(tmp_path):
    exact = embedder(write_gemma(tmp_path, "text")).load()(TEXTS).values
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype="bfloat16").model
    model.norm.register_forward_hook(lambda _, __, states: states.float())
    native = one_by_one(model, tmp_path, "mean")

    ours = embedder(tmp_path, precision="bfloat16").load()(TEXTS).values

    assert np.abs(ours - exact).mean() < 1.5 * np.abs(native - exact).mean()
