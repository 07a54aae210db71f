"""COMET as a model of the pipeline: its settings, its revision, and the reuse of its encodings."""

import json
import shutil
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from rtt_assets.downstream.comet import environment
from rtt_assets.downstream.comet.process import WorkerProcess
from rtt_assets.downstream.model import Predict, Remember, TextModel
from rtt_assets.errors import RttError, StudyError
from rtt_assets.hashing import digest
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.host import Outputs, Parts
from rtt_assets.runtime.user_cache import file_sha256
from rtt_assets.study.sections import CometSection
from rtt_assets.versions import Behaviour, list_raised_versions

HPARAMS, BASE = "hparams.yaml", "pretrained_model"
WEIGHTS = "checkpoints/model.ckpt"


def pack(src: str, mt: str, ref: str) -> str:
    """The three texts of one score as one text. Stored cache keys depend on this exact form."""
    return json.dumps([src, mt, ref], ensure_ascii=False)


class Comet(TextModel):
    """Reads texts made by `pack`, and gives rows of one score."""

    behaviour = Behaviour.COMET

    def __init__(self, section: CometSection, study_folder: Path, remember: Remember) -> None:
        self._section = section
        self._checkpoint = Checkpoint(section.model, study_folder, section.revision)
        self._remember = remember
        self._lowered = {} if section.precision == "float32" else {"precision": section.precision}

    def __getstate__(self) -> dict[str, Any]:
        """The cache stays with the driver, and a Ray node finds its own library's version."""
        state = vars(self) | {"_remember": None}
        state.pop("_library_version", None)
        return state

    @property
    def settings(self) -> dict[str, Any]:
        return self._section.model_dump(include={"model", "src"}) | self._lowered

    def revision(self) -> str:
        """Name the weights and the library, without building an environment or loading a model."""
        library = f"{environment.PACKAGE} {self._library_version}"
        if self._checkpoint.path:
            return f"{digest([file_sha256(file) for file in self._files()])}, {library}"
        return f"{self._checkpoint.revision}, {library}"

    def check(self) -> None:
        self._start_worker().close()

    def load(self) -> Predict:
        return self.assemble(self.load_parts())

    def load_parts(self) -> Parts:
        worker = self._start_worker()
        function_names = worker.call("start", self._section.precision)
        return {name: partial(worker.call, name) for name in function_names}

    def assemble(self, parts: Parts) -> Predict:
        score = parts.get("predict") or partial(self._score_by_embeddings, parts)
        return lambda texts: self._finite(score(texts))

    def _score_by_embeddings(self, parts: Parts, packed: Sequence[str]) -> Outputs:
        """This model reads its three texts apart, so an original is encoded once for all cells."""
        row_of: dict[str, int] = {}
        triples = np.array(
            [[row_of.setdefault(text, len(row_of)) for text in json.loads(it)] for it in packed]
        )
        identity = {"comet encoder": self.revision(), **self._lowered}
        identity |= dict.fromkeys(list_raised_versions([self.behaviour]), "")
        vectors, cut = self._remember(
            identity, lambda texts: self._finite(parts["encode"](texts)), list(row_of)
        )
        return Outputs(parts["estimate"](list(vectors[triples])).values, cut[triples].any(axis=1))

    def _finite(self, outputs: Outputs) -> Outputs:
        if not np.isfinite(outputs.values).all():
            raise RttError(f"{self._section.model} gave NaN or infinite values. Check its weights.")
        return outputs

    def _files(self) -> tuple[Path, Path]:
        path = self._checkpoint.path
        if path is None or path.is_dir():
            return self._checkpoint.file(HPARAMS), self._checkpoint.file(WEIGHTS)
        hparams = path.absolute().parent.parent / HPARAMS
        if not hparams.is_file():
            raise StudyError(
                f"COMET needs {hparams} to read {path}. Keep the layout of the download: "
                f"{HPARAMS} and {WEIGHTS} in one folder."
            )
        return hparams, path.absolute()

    @property
    def _stated_interpreter(self) -> Path | None:
        """The interpreter that `comet.python` names, by a path or as a command on PATH."""
        if not (name := self._section.python):
            return None
        on_path = None if "/" in name else shutil.which(name)
        return self._checkpoint.study_folder / Path(on_path or name).expanduser()

    @cached_property
    def _library_version(self) -> str:
        if interpreter := self._stated_interpreter:
            return environment.query_installed_version(interpreter)
        return environment.get_pinned_version()

    def _start_worker(self) -> WorkerProcess:
        """Fetch the model's files, and return a worker that has loaded them."""
        self.revision()
        hparams_file, weights_file = self._files()
        with self._checkpoint.loading():
            hparams = yaml.safe_load(hparams_file.read_bytes())
            class_identifier, base_name = hparams["class_identifier"], hparams[BASE]
        options = {BASE: str(Checkpoint(base_name, self._checkpoint.study_folder).without_weights)}
        if hparams.get("layer_transformation") == "sparsemax_patch":
            # What the library's own loader makes of that.
            options["layer_transformation"] = "softmax"
        worker = WorkerProcess(self._stated_interpreter or environment.get_or_build_interpreter())
        with self._checkpoint.loading():
            worker.call("load", self._section.model, str(weights_file), class_identifier, options)
        return worker
