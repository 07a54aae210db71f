"""The `command` labeler: a user's own model, with texts in and labels out as JSON Lines."""

import json
import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

import numpy as np

from rtt_assets.downstream.model import Predict, TextModel
from rtt_assets.errors import RttError
from rtt_assets.findings import Label
from rtt_assets.hashing import digest
from rtt_assets.runtime.host import Outputs
from rtt_assets.runtime.program import Program
from rtt_assets.study.disclosure import model_name
from rtt_assets.study.sections import CommandLabeler
from rtt_assets.versions import Behaviour

# The numbers are those of the CheXpert tables; true and false equal 1 and 0.
LABEL_OF: dict[object, Label] = {label.name.lower(): label for label in Label} | {
    None: Label.BLANK,
    1: Label.POSITIVE,
    0: Label.NEGATIVE,
    -1: Label.UNCERTAIN,
}
SECONDS_TO_START = 600
SHAPE = '{"labels": {"NAME": "positive", ...}}, with positive, negative, uncertain or blank'


class OwnLabeler(TextModel):
    """A row is the JSON of a text's labels by name, since only the program knows the names."""

    behaviour = Behaviour.COMMAND_LABELER
    dtype = np.bytes_
    starts_for_each_call = True
    # The program may exist only on this machine.
    stays_here = True

    def __init__(self, section: CommandLabeler, program: Program) -> None:
        self._section = section
        self._program = program

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "model": self._program.name,
            "command": self._section.command,
            "stated revision": self._section.revision,
        }

    def revision(self) -> str:
        files_hash, others = self._program.files_hash, self._program.data_file_hashes
        return digest(files_hash, others) if others else files_hash

    def load(self) -> Predict:
        return self._predict

    def _predict(self, texts: Sequence[str]) -> Outputs:
        lines = (json.dumps({"id": at, "text": text}) + "\n" for at, text in enumerate(texts))
        answers = [it for it in self._run("".join(lines), len(texts)).splitlines() if it.strip()]
        rows = dict(self._row(at, line) for at, line in enumerate(answers))
        if len(answers) != len(texts) or rows.keys() != set(range(len(texts))):
            raise self._fault(
                f"wrote {len(answers):,} lines for {len(texts):,} texts, or other ids"
            )
        return Outputs(np.array([rows[at] for at in range(len(texts))]), np.zeros(len(texts), bool))

    def _run(self, lines: str, count: int) -> bytes:
        seconds = self._section.timeout or SECONDS_TO_START + count
        with (
            subprocess.Popen(
                [self._program.executable(), *self._section.command[1:]],
                cwd=self._program.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # Programs quote their input when they complain.
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as process,
        ):
            try:
                written = process.communicate(lines.encode(), seconds)[0]
            except subprocess.TimeoutExpired:
                raise self._fault(f"took over {seconds:g} s, its `timeout`") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            raise self._fault(f"ended with status {process.returncode}")
        return written

    def _row(self, at: int, line: bytes) -> tuple[int, bytes]:
        try:
            answer = json.loads(line)
            labels = answer["labels"]
            if isinstance(labels, list):
                labels = dict.fromkeys(map(str, labels), 1)
            coded = {
                name: LABEL_OF[value.lower() if isinstance(value, str) else value]
                for name, value in labels.items()
            }
            return int(answer.get("id", at)), json.dumps(coded).encode()
        except ValueError, LookupError, TypeError, AttributeError:
            raise self._fault(f"wrote a line {at + 1} that is not {SHAPE}") from None

    def _fault(self, what: str) -> RttError:
        return RttError(
            f"The labeler `{model_name(self.settings)}` {what}. Its output is withheld, as it may "
            'quote a report. Try it by hand on {"id": 0, "text": "No edema."}'
        )
