"""A model on its host, behind the cache: it runs only on texts that it has never read."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from rtt_assets.downstream.model import Predict, TextModel
from rtt_assets.hashing import digest
from rtt_assets.pipeline.progress import Progress
from rtt_assets.runtime.background import Background
from rtt_assets.runtime.host import Host, Outputs
from rtt_assets.store.cache import Cache
from rtt_assets.study.disclosure import model_name
from rtt_assets.versions import list_raised_versions

# Results are stored after each chunk, so this bounds what a killed run loses.
CHUNK = 256


class Reader:
    def __init__(
        self,
        model: TextModel,
        host: Host,
        cache: Cache,
        progress: Progress,
        background: Background | None = None,
    ) -> None:
        self.model = model
        self._cache, self._progress, self._shared_host = cache, progress, host
        self._host = host.here() if model.stays_here else host
        self._is_checked = False
        self._background, self._uncounted = background, set[str]()

    @cached_property
    def revision(self) -> str:
        return self.model.revision()

    def check(self) -> None:
        """Once for all of its steps, since it may load the weights."""
        if not self._is_checked:
            self.model.check()
            self._is_checked = True

    def read(self, texts: Sequence[str]) -> Outputs:
        model = self.model
        if self._background:
            self._background.close()
            vars(self).pop("_beside_others", None)

        def run(chunk: Sequence[str]) -> Outputs:
            if self._host is not self._shared_host:
                # The driver is a node too, so a worker may hold its GPU.
                self._shared_host.release()
            return model.assemble(self._host.parts(model))(chunk)

        def chunk_size() -> int:
            return len(texts) if model.starts_for_each_call else CHUNK * self._host.workers

        progress = partial(self._progress.tell, model_name(model.settings))
        return self._through_cache(run, texts, chunk_size=chunk_size, progress=progress)

    def read_meanwhile(self, texts: Sequence[str]) -> None:
        """While other steps run, if the model runs here and leaves them room."""
        if self._background and self._host is self._host.here():
            self._background.add(partial(self._read_in, self._background, texts))

    def count_as_read(self, texts: Sequence[str]) -> int:
        """How many of them the model has read in this run. Each is counted once."""
        self._uncounted -= (fresh := self._uncounted.intersection(texts))
        return len(fresh)

    @cached_property
    def _beside_others(self) -> Predict | None:
        return self.model.load_beside_others()

    def _read_in(self, background: Background, texts: Sequence[str]) -> None:
        if predict := self._beside_others:

            def run(chunk: Sequence[str]) -> Outputs:
                background.end_if_closing()
                return predict(chunk)

            self._through_cache(run, texts)

    def _through_cache(self, predict: Predict, texts: Sequence[str], **options: Any) -> Outputs:
        def noting(chunk: Sequence[str]) -> Outputs:
            outputs = predict(chunk)
            self._uncounted.update(chunk)
            return outputs

        model = self.model
        versions = list_raised_versions([model.behaviour])
        identity = model.behaviour, model.settings, self.revision, *versions
        return through_cache(self._cache, identity, noting, texts, dtype=model.dtype, **options)


def through_cache(
    cache: Cache,
    identity: object,
    predict: Predict,
    texts: Sequence[str],
    chunk_size: Callable[[], int] = lambda: CHUNK,
    dtype: type[np.generic] = np.float32,
    progress: Callable[[int, int], None] | None = None,
) -> Outputs:
    """A stored value is one byte that says whether the text was cut, then the row.

    `chunk_size` is asked before each chunk, since workers are counted only once they have work.
    """
    prefix = digest(identity)
    keys = {text: digest(prefix, text) for text in set(texts)}
    known = cache.get_all(keys.values())
    values = {text: known[key] for text, key in keys.items() if key in known}
    # By length, so that a batch holds little padding.
    missing = sorted(keys.keys() - values.keys(), key=lambda text: (-len(text), text))
    done = 0
    while done < len(missing):
        chunk = missing[done : done + chunk_size()]
        done += len(chunk)
        rows, cuts = predict(chunk)
        for text, row, cut in zip(chunk, rows.astype(dtype), cuts, strict=True):
            values[text] = bytes([int(cut)]) + row.tobytes()
        cache.put((keys[text], values[text]) for text in chunk)
        if progress and len(missing) > len(chunk):
            progress(done, len(missing))
    stored = [values[text][1:] for text in texts]
    return Outputs(
        np.array(stored)
        if dtype is np.bytes_
        else np.frombuffer(b"".join(stored), dtype).reshape(len(texts), -1),
        np.array([values[text][0] for text in texts], dtype=bool),
    )
