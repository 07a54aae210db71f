import hashlib
import shutil
from fractions import Fraction

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from rtt_assets.downstream import chexbert
from rtt_assets.downstream.chexbert import CheXbert
from rtt_assets.errors import RttError
from rtt_assets.findings import FINDINGS, Label
from rtt_assets.study.sections import CheXbertLabeler
from rtt_assets_tests.builders.checkpoints import write_bert, write_chexbert
from rtt_assets_tests.builders.hub import COMMIT, serve_hub

TEXTS = [
    "Mild pulmonary edema.",
    "",
    "No  pneumothorax.\n Small left effusion.",
    "Right lower lobe opacity may be atelectasis or pneumonia.",
    "Left lower lobe opacity may be edema or pneumonia.",
    "no " * 510,
    "no " * 509 + "a b c d e f g",
]


def labeler(folder, model="chexbert.pth"):
    section = CheXbertLabeler(kind="chexbert", model=model, base_model="base_model")
    return CheXbert(section, folder)


def labels(folder, model="chexbert.pth"):
    return labeler(folder, model).load()(TEXTS).values.tolist()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_chexbert(tmp_path_factory.mktemp("chexbert")).parent


def test_labels_equal_a_plain_forward_pass_of_each_text(folder, tmp_path):
    bert, tokenizer = write_bert(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    state = torch.load(folder / "chexbert.pth", weights_only=False)["model_state_dict"]
    expected = []
    for text in TEXTS:
        ids = tokenizer.convert_tokens_to_ids(["[CLS]", *tokenizer.tokenize(text)[:510], "[SEP]"])
        first = bert(torch.tensor([ids])).last_hidden_state[0, 0]
        heads = (f"module.linear_heads.{head}" for head in range(14))
        expected.append(
            [int((state[f"{it}.weight"] @ first + state[f"{it}.bias"]).argmax()) for it in heads]
        )

    outputs = labeler(folder).load()(TEXTS)

    assert outputs.values.tolist() == expected
    assert outputs.values.dtype == np.int8
    assert len(set(map(tuple, expected))) >= 5
    assert outputs.cut.tolist() == [False] * 6 + [True]


@pytest.mark.parametrize(
    ("head", "index", "finding", "label"),
    [
        (2, 1, "Lung Opacity", Label.POSITIVE),
        (3, 1, "Lung Lesion", Label.POSITIVE),
        (13, 1, "No Finding", Label.POSITIVE),
        (0, 2, "Enlarged Cardiomediastinum", Label.NEGATIVE),
        (12, 3, "Support Devices", Label.UNCERTAIN),
    ],
)
def test_heads_and_classes_have_their_names(tmp_path, head, index, finding, label):
    def only_one_head_speaks(state):
        for name in state:
            if "linear_heads" in name:
                state[name].zero_()
        state[f"module.linear_heads.{head}.bias"][index] = 1

    write_chexbert(tmp_path, edit=only_one_head_speaks)

    found = dict(zip(FINDINGS, labels(tmp_path)[0], strict=True))

    assert found == dict.fromkeys(FINDINGS, Label.BLANK) | {finding: label}


def test_a_checkpoint_saved_by_newer_libraries_gives_the_same_labels(folder, tmp_path):
    saved = torch.load(folder / "chexbert.pth", weights_only=False)["model_state_dict"]
    state = {name.removeprefix("module."): weight for name, weight in saved.items()}
    state["bert.embeddings.position_ids"] = torch.arange(512)[None]
    torch.save({"model_state_dict": state}, tmp_path / "new.pth")

    assert labels(folder, str(tmp_path / "new.pth")) == labels(folder)


def test_the_model_may_be_the_folder_and_its_revision_is_the_files_checksum(folder):
    checksum = hashlib.sha256((folder / "chexbert.pth").read_bytes()).hexdigest()

    assert labels(folder, ".") == labels(folder)
    assert labeler(folder, ".").revision() == labeler(folder).revision()
    assert labeler(folder).revision().startswith(checksum)


@pytest.mark.parametrize(
    "name", ["linear_heads.13.bias", "bert.encoder.layer.1.output.dense.weight"]
)
def test_a_missing_weight_is_named(tmp_path, name):
    write_chexbert(tmp_path, edit=lambda state: state.pop(f"module.{name}"))

    with pytest.raises(RttError, match=f"lacks 1 of its weights .{name}"):
        labeler(tmp_path).check()


@pytest.mark.parametrize("name", ["linear_heads.14.bias", "linear_heads.0.bias"])
def test_a_surplus_or_misshapen_weight_is_named(tmp_path, name):
    write_chexbert(tmp_path, edit=lambda state: state.update({f"module.{name}": torch.ones(9)}))

    with pytest.raises(RttError, match=f"{name}.*`base_model`"):
        labeler(tmp_path).check()


def test_nan_does_not_pass_for_blank(tmp_path):
    write_chexbert(tmp_path, edit=lambda state: state["module.linear_heads.4.bias"].fill_(np.nan))

    with pytest.raises(RttError, match="NaN"):
        labels(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda file: torch.save({"epoch": Fraction(1, 2)}, file), "could run code"),
        (lambda file: torch.save({"state_dict": {}}, file), "has no model_state_dict"),
        (lambda file: file.write_bytes(file.read_bytes()[:-999]), "is damaged"),
        (lambda file: file.write_text("<html>Sign in</html>"), "Download it again"),
        (lambda file: (file.parent / "base_model/vocab.txt").unlink(), "`base_model`"),
    ],
)
def test_unusable_files_fail_the_check(folder, tmp_path, spoil, fault):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    spoil(tmp_path / "chexbert.pth")

    with pytest.raises(RttError, match=fault):
        labeler(tmp_path).check()


def test_only_an_unpublished_file_is_warned_of_and_only_once(folder, caplog, monkeypatch):
    model = labeler(folder)
    model.check()
    model.load()
    monkeypatch.setattr(chexbert, "PUBLISHED_SHA256", model.revision()[:64])
    labeler(folder).check()

    assert caplog.text.count("not the published CheXbert") == 1


def test_the_hub_revision_needs_neither_the_weights_nor_torch(tmp_path):
    code = """
from rtt_assets.downstream.chexbert import CheXbert
from rtt_assets.study.sections import CheXbertLabeler
model = CheXbert(CheXbertLabeler(kind="chexbert"), Path())
print(model.settings["model"], model.revision(), "torch" in sys.modules)
"""
    with serve_hub({"chexbert.pth": b"large", "config.json": b"{}"}, tmp_path) as hub:
        printed = hub.run(code)

    assert printed == f"CheXbert (StanfordAIMI/RRG_scorers) {COMMIT}, base model {COMMIT} False"
    assert hub.downloads == []


def test_bfloat16_is_a_choice_that_shows_in_the_settings(folder):
    section = CheXbertLabeler(
        kind="chexbert", model="chexbert.pth", base_model="base_model", precision="bfloat16"
    )
    rough = CheXbert(section, folder)

    assert "precision" not in labeler(folder).settings
    assert rough.settings == labeler(folder).settings | {"precision": "bfloat16"}
    assert (rough.load()(TEXTS).values == labels(folder)).mean() > 0.9
