"""Real Ollama and real llama.cpp on loopback, serving SmolLM2. `.ci/servers` installs them."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from huggingface_hub import snapshot_download

from rtt_assets_tests.builders.ui import eventually

INSTALLED = Path(__file__).parents[2] / ".venv" / "servers"
NAME, CONTEXT = "smol", 512
MODELFILE = f'''FROM ./weights
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
PARAMETER num_ctx {CONTEXT}
'''


def program(name):
    places = [*map(str, INSTALLED.glob("*/bin")), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(places)) or pytest.skip(
        f"needs {name}, which .ci/servers installs"
    )


class _Server:
    def __init__(self, folder):
        self.folder, self._running = folder, ExitStack()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self.environment = os.environ

    def stop(self):
        self._running.close()

    def _start(self, *command):
        self.stop()
        self._running.enter_context(self._process(command))

    @contextmanager
    def _process(self, command):
        with (
            (self.folder / "server.log").open("a") as log,
            subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            ) as process,
        ):
            try:
                eventually(lambda: process.poll() is not None or self._is_up())
                assert process.poll() is None, (self.folder / "server.log").read_text()
                yield
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, 9)

    def _is_up(self):
        with suppress(OSError):
            return build_opener(ProxyHandler({})).open(f"{self.url}/models", timeout=5).read()


class Ollama(_Server):
    def __init__(self, folder):
        super().__init__(folder)
        self._program = program("ollama")
        self.environment = os.environ | {
            "HOME": str(folder),
            "OLLAMA_MODELS": str(folder / "models"),
            "OLLAMA_HOST": f"127.0.0.1:{self.port}",
            "OLLAMA_NO_CLOUD": "1",
        }

    def import_weights(self):
        """Gives the GGUF file of each quantization."""
        wanted = ["*.json", "model.safetensors", "merges.txt"]
        fetched = snapshot_download(
            "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=wanted, ignore_patterns="*/*"
        )
        shutil.copytree(fetched, self.folder / "weights")
        (self.folder / "Modelfile").write_text(MODELFILE)
        self._start(self._program, "serve")
        files = {}
        for it in ("q8_0", "q4_K_M"):
            self._call("create", it, "-q", it)
            files[it] = re.search("^FROM (.+)", self._call("show", it, "--modelfile"), re.M)[1]
        return files

    def serve(self, quantization):
        self._start(self._program, "serve")
        self._call("cp", quantization, NAME)

    def _call(self, *arguments):
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True}
        return subprocess.run([self._program, *arguments], check=True, text=True, **options).stdout


class LlamaCpp(_Server):
    def __init__(self, folder, files):
        super().__init__(folder)
        self._program, self._files = program("llama-server"), files

    def serve(self, quantization):
        options = f"--alias {NAME} -t 1 --offline -c {CONTEXT} --host 127.0.0.1 --port {self.port}"
        self._start(self._program, "-m", self._files[quantization], *options.split())
