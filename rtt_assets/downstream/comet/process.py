"""Start COMET's worker process, call its functions, and stop it."""

import contextlib
import os
import signal
import subprocess
import weakref
from pathlib import Path
from typing import Any

from rtt_assets.downstream.comet.protocol import receive_message, send_message
from rtt_assets.errors import RttError

# The worker imports this package by its path. Its parent directory must stay off `sys.path`,
# since it may hold libraries that were built for another Python.
_BOOTSTRAP = """
import sys
from importlib.util import module_from_spec, spec_from_file_location
spec = spec_from_file_location("rtt_assets", sys.argv[1])
spec.loader.exec_module(sys.modules.setdefault("rtt_assets", module_from_spec(spec)))
from rtt_assets.downstream.comet.worker import serve_requests
serve_requests()
"""


class WorkerProcess:
    """A running worker. It is stopped by `close`, or once nothing refers to this object."""

    def __init__(self, interpreter: Path) -> None:
        self._process = subprocess.Popen(
            [interpreter, "-I", "-c", _BOOTSTRAP, Path(__file__).parents[2] / "__init__.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Libraries print the values that they fail on, and those are report text.
            stderr=None if os.environ.get("RTT_DEBUG") else subprocess.DEVNULL,
            # The worker is given local files only.
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
            # Ctrl-C must reach this process alone, which then stops the worker.
            start_new_session=True,
        )
        self.close = weakref.finalize(self, _stop_process, self._process)

    def call(self, function_name: str, *arguments: object) -> Any:
        """Call a function of the worker, and return its result or raise its error."""
        process = self._process
        assert process.stdin and process.stdout
        if process.returncode is not None:
            raise _describe_exit(process.returncode)
        try:
            send_message(process.stdin, (function_name, arguments))
            result = receive_message(process.stdout)
        except BrokenPipeError, EOFError:
            raise _describe_exit(process.wait()) from None
        except BaseException:
            self.close()
            raise
        if isinstance(result, Exception):
            raise result
        return result


def _stop_process(process: subprocess.Popen[bytes]) -> None:
    # Leaving the `with` block closes the pipes and waits, so the GPU is free on return.
    with contextlib.suppress(BrokenPipeError), process:
        process.kill()


def _describe_exit(status: int) -> RttError:
    cause = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
    if status == -signal.SIGKILL:
        cause += " (SIGKILL), as happens when memory runs out"
    return RttError(
        f"COMET's worker process {cause}. Finished scores are saved; run the same command to "
        "continue. With RTT_DEBUG=1 the worker's output is shown, which may quote a report."
    )
