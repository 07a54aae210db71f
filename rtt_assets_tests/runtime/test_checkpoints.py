import hashlib
import json

import pytest

from rtt_assets.errors import RttError, StudyError
from rtt_assets.runtime import user_cache
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.user_cache import file_sha256
from rtt_assets_tests.builders.hub import COMMIT, serve_hub

ON_HUB = (
    "from rtt_assets.runtime.checkpoints import Checkpoint\nit = Checkpoint('org/model', Path())\n"
)
INDEX = json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}).encode()
SHARDED = {"model.safetensors.index.json": INDEX, "1.safetensors": b"1", "2.safetensors": b"2"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return Checkpoint(folder.name, folder.parent)


def test_a_local_revision_follows_the_visible_content_and_not_the_place(tmp_path):
    first = write(tmp_path / "a", {"config.json": b"{}", "pool/x": b"1"})
    moved = write(tmp_path / "b", {"config.json": b"{}", "pool/x": b"1", ".cache/x": b"2"})
    changed = write(tmp_path / "c", {"config.json": b"{}", "pool/x": b"2"})

    assert first.revision == moved.revision != changed.revision


def test_a_remembered_checksum_is_dropped_when_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(user_cache, "user_cache", lambda: tmp_path)
    for size in (10_000_001, 10_000_002):
        (tmp_path / "weights").write_bytes(bytes(size))
        expected = hashlib.sha256(bytes(size)).hexdigest()

        assert [file_sha256(tmp_path / "weights") for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize("name", ["./model", "a/b/c", "models/chexbert.pth", "model.ckpt"])
def test_an_absent_path_is_not_taken_for_a_hub_id(tmp_path, name):
    with pytest.raises(StudyError, match=r"no model at .* Mend `base_model`"):
        _ = Checkpoint(name, tmp_path, key="base_model").revision


def test_absent_weights_and_shards_are_named(tmp_path):
    with pytest.raises(RttError, match="holds no weights"):
        _ = write(tmp_path / "a", {"config.json": b"{}"}).with_weights
    partial = {name: content for name, content in SHARDED.items() if name != "2.safetensors"}
    with pytest.raises(RttError, match=r"holds no 2\.safetensors"):
        _ = write(tmp_path / "b", partial).with_weights


@pytest.mark.parametrize("mirror", [False, True])
def test_what_was_learned_from_the_hub_serves_offline(tmp_path, mirror):
    code = ON_HUB + "it.with_weights\nprint(it.revision, it.has('modules.json'))"
    with serve_hub({"config.json": b"{}", **SHARDED}, tmp_path, mirror=mirror) as hub:
        assert hub.run(code) == hub.run(code, offline=True) == f"{COMMIT} False"
        assert sorted(hub.downloads) == sorted(["config.json", *SHARDED])
        assert "or learn that there is none" in hub.run(ON_HUB + "it.has('other')", offline=True)


def test_a_model_that_was_never_fetched_fails_offline(tmp_path):
    with serve_hub({"config.json": b"{}"}, tmp_path) as hub:
        assert "Use `rtt fetch`" in hub.run(ON_HUB + "it.revision", offline=True)


def test_a_large_file_is_fetched_only_when_asked_for_and_then_serves_offline(tmp_path):
    fetch = ON_HUB + "print(it.revision, it.file('big.pth').read_text())"
    with serve_hub({"big.pth": b"weights"}, tmp_path) as hub:
        assert hub.run(ON_HUB + "print(it.revision)") == COMMIT
        assert hub.downloads == []
        assert hub.run(fetch) == hub.run(fetch, offline=True) == f"{COMMIT} weights"
        assert hub.downloads == ["big.pth"]


def test_weights_are_fetched_in_one_format_for_each_folder(tmp_path):
    wanted = ["config.json", "model.safetensors", "2_Dense/pytorch_model.bin"]
    others = ["pytorch_model.bin", "tf_model.h5", "onnx/model.onnx", "consolidated.safetensors"]
    with serve_hub({name: name.encode() for name in wanted + others}, tmp_path) as hub:
        hub.run(ON_HUB + "it.with_weights")

    assert sorted(hub.downloads) == sorted(wanted)


def test_cached_model_shows_no_progress_bar_on_a_terminal(tmp_path):
    code = f"""
import io
class Terminal(io.StringIO):
    def isatty(self): return True
sys.stderr = terminal = Terminal()
{ON_HUB}it.with_weights
print(repr(terminal.getvalue()))
"""
    with serve_hub({"config.json": b"{}", **SHARDED}, tmp_path) as hub:
        hub.run(code)

        assert hub.run(code) == "''"
