import threading
from contextlib import closing

import numpy as np
import pytest

from rtt_assets.downstream.model import TextModel
from rtt_assets.pipeline.progress import Progress
from rtt_assets.pipeline.reader import CHUNK, Reader
from rtt_assets.runtime.background import Background
from rtt_assets.runtime.host import Host, Outputs
from rtt_assets.store.cache import Cache
from rtt_assets.versions import Behaviour

TEXTS = ["x" * size for size in range(1, 3 * CHUNK)]


class Lengths(TextModel):
    behaviour = Behaviour.TOKEN_COUNTER
    settings = {"model": "lengths"}  # noqa: RUF012

    def __init__(self, fails_beside_others):
        self.read, self.has_begun, self._fails = [], threading.Event(), fails_beside_others

    def revision(self):
        return "1"

    def load(self):
        def predict(texts):
            self.read += texts
            return Outputs(np.array([[len(it)] for it in texts]), np.zeros(len(texts), bool))

        return predict

    def load_beside_others(self):
        def predict(texts):
            self.has_begun.set()
            if self._fails:
                raise MemoryError
            return self.load()(texts)

        return predict


@pytest.mark.parametrize("fails", [False, True])
def test_each_text_is_read_and_counted_once_however_far_the_background_got(tmp_path, fails):
    model = Lengths(fails)
    with closing(Cache(tmp_path / "cache")) as cache, closing(Background()) as background:
        reader = Reader(model, Host(), cache, Progress(), background)
        reader.read_meanwhile(TEXTS)
        assert model.has_begun.wait(30)

        outputs = reader.read(TEXTS)

    assert outputs.values[:, 0].tolist() == list(map(len, TEXTS))
    assert sorted(model.read) == TEXTS
    assert [reader.count_as_read(TEXTS) for _ in range(2)] == [len(TEXTS), 0]
