"""COMET's worker process. It loads one checkpoint, and then answers requests on its pipes."""

import os
import sys
from pathlib import Path
from typing import Any, cast

from rtt_assets.downstream.comet import network
from rtt_assets.downstream.comet.protocol import receive_message, send_message
from rtt_assets.errors import RttError, without_report_text
from rtt_assets.runtime.batching import Batcher
from rtt_assets.runtime.state_dicts import read_state, refuse_missing


def serve_requests() -> None:
    """Answer each request on standard input, until that pipe is closed."""
    # What libraries print must not mix with the responses.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    worker = _Worker()
    while True:
        try:
            function_name, arguments = receive_message(sys.stdin.buffer)
        except EOFError:
            return
        try:
            result = worker.functions[function_name](*arguments)
        # A tokenizer's panic is no Exception, and may quote its text.
        except BaseException as error:
            if function_name == "load" and not isinstance(error, RttError):
                # The worker has received no report yet, so the message may be shown.
                result = RuntimeError(f"{type(error).__name__}: {error}")
            else:
                result = without_report_text(cast(Exception, error))
        send_message(responses, result)


class _Worker:
    def __init__(self) -> None:
        self.functions: dict[str, Any] = {"load": self._load_model, "start": self._start_scoring}

    def _load_model(
        self, name: str, weights_file: str, class_identifier: str, options: dict[str, Any]
    ) -> None:
        """Load the checkpoint on the CPU, and refuse it if a weight is missing."""
        from comet.models import str2model
        from transformers.modeling_utils import no_init_weights  # type: ignore[attr-defined]

        # Read safely first: some versions of Lightning unpickle whatever they are given.
        saved_names = set(read_state(Path(weights_file), "state_dict"))
        # Drawing random weights, only to overwrite them, would take most of the time.
        with no_init_weights():
            model = str2model[class_identifier].load_from_checkpoint(
                weights_file,
                map_location="cpu",
                load_pretrained_weights=False,
                strict=False,
                **options,
            )
        refuse_missing(name, model.state_dict().keys() - saved_names)
        self._name, self._model = name, model

    def _start_scoring(self, precision: str) -> list[str]:
        """Move the model to its device, and return the names of the functions that score."""
        from comet.models import RegressionMetric

        model = self._model
        if precision == "bfloat16":
            network.encode_in_bfloat16(model)
        batcher = Batcher(model, self._name)
        # Not isinstance: the reference-free subclass has another head.
        if type(model) is RegressionMetric:
            self.functions = dict(network.halves(model, batcher))
        else:
            self.functions = {"predict": network.score_by_predict(model, batcher)}
        return list(self.functions)
