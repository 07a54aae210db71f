from collections import OrderedDict
from fractions import Fraction

import pytest
import torch
from safetensors.torch import load_file

from rtt_assets.errors import RttError
from rtt_assets.runtime.state_dicts import load_checkpoint
from rtt_assets_tests.builders.translation_models import write_marian
from rtt_assets_tests.builders.walk import walk


def save_in_legacy_format(saved, file):
    torch.save(saved, file, _use_new_zipfile_serialization=False)
    return file


def test_tensors_equal_those_that_were_saved(tmp_path):
    base = torch.arange(24.0).reshape(4, 6)
    state = OrderedDict(
        whole=base,
        strided_view=base[1:, ::2].T,
        parameter=torch.nn.Parameter(base * 2),
        scalar=torch.tensor(7),
        empty=torch.zeros(0, 3),
        **{str(dtype): base.to(dtype) for dtype in (torch.half, torch.bfloat16, torch.bool)},
    )
    state._metadata = {"": {"version": 1}}
    file = save_in_legacy_format({"epoch": 3, "state": state}, tmp_path / "model.pth")

    loaded = load_checkpoint(file)

    assert loaded["epoch"] == 3
    torch.testing.assert_close(loaded["state"], state, rtol=0, atol=0)


def test_other_objects_are_refused(tmp_path):
    file = save_in_legacy_format({"epoch": Fraction(1, 2)}, tmp_path / "model.pth")

    with pytest.raises(RttError, match="could run code"):
        load_checkpoint(file)


@pytest.mark.parametrize("missing_bytes", [1, 400, 408, 460])
def test_truncated_file_is_refused(tmp_path, missing_bytes):
    file = save_in_legacy_format({"weight": torch.ones(100)}, tmp_path / "model.pth")
    file.write_bytes(file.read_bytes()[:-missing_bytes])

    with pytest.raises(RttError, match="Download it again"):
        load_checkpoint(file)


def test_translation_model_in_legacy_format_gives_the_same_text(tmp_path):
    results = []
    for directory in (tmp_path / "current", tmp_path / "legacy"):
        for source, target in [("en", "de"), ("de", "en")]:
            write_marian(model := directory / f"{source}-{target}", target)
            if directory.name == "legacy":
                weights = model / "model.safetensors"
                save_in_legacy_format(load_file(weights), model / "pytorch_model.bin")
                weights.unlink()
        section = {"kind": "seq2seq", "model": "./{source}-{target}"}
        results.append(walk(directory, section, ["Small left effusion."]).trips)

    assert results[0] == results[1]
