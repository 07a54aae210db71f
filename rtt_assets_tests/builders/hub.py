"""A stand-in for the Hugging Face hub on the loopback interface."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from platformdirs import user_cache_path

COMMIT = "ab" * 20
UV_CACHE = os.environ.get("UV_CACHE_DIR") or str(user_cache_path("uv"))
# A real repository has files that no model needs, and that are therefore never fetched.
UNUSED_FILES = {"README.md": b"# A model", ".gitattributes": b"*.bin filter=lfs"}


class Hub(ThreadingHTTPServer):
    """Serves `files` (name to content) as any model's repository; or a dict of those, by model."""

    def __init__(self, files, home, gated, mirror):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.home, self.gated, self.mirror = files, home, gated, mirror
        self.downloads = []

    def environment(self, offline=False):
        """That of a user of this hub, whose caches start empty."""
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home),
            # COMET's packages need not be downloaded again.
            "UV_CACHE_DIR": UV_CACHE,
            "HF_HUB_OFFLINE": str(int(offline)),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        others = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))}
        return others | settings

    def run(self, code, *, offline=False):
        """Run Python as a user of this hub, since the client reads its address on import.

        Returns what the code prints, and the message of any RttError that ends it.
        """
        script = (
            "import sys\nfrom pathlib import Path\nfrom rtt_assets.errors import RttError\n"
            "try:\n    exec(sys.argv[1])\nexcept RttError as error:\n    print(error)"
        )
        command = [sys.executable, "-c", script, code]
        done = subprocess.run(
            command, env=self.environment(offline), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


@contextmanager
def serve_hub(files, home, *, gated=False, mirror=False):
    """A mirror does not say why it has no file."""
    with Hub(files, home, gated, mirror) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._send_headers()

    def do_GET(self):
        if self.path.startswith("/api/"):
            self._describe()
        elif content := self._send_headers():
            self.server.downloads.append(
                self._name if self._files is self.server.files else self._path
            )
            self.wfile.write(content)

    def _describe(self):
        """A gated model's files are listed too."""
        if (files := self._files) is None:
            # The real hub does not tell an absent model from a private one.
            self.send_response(401)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("X-Error-Message", "Invalid username or password.")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        files = UNUSED_FILES | files
        about = {"id": "org/model", "sha": COMMIT, "siblings": [{"rfilename": it} for it in files]}
        tree = [
            {"type": "file", "path": name, "size": len(it), "oid": hashlib.sha256(it).hexdigest()}
            for name, it in files.items()
        ]
        body = json.dumps(tree if "/tree/" in self.path else about).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    @property
    def _files(self):
        files = self.server.files
        if not any(isinstance(it, dict) for it in files.values()):
            return files
        return next((it for name, it in files.items() if f"/{name}/" in self._path + "/"), None)

    @property
    def _path(self):
        return self.path.partition("?")[0]

    @property
    def _name(self):
        return self.path.partition("/resolve/")[2].partition("/")[2]

    def _send_headers(self):
        content = None if self.server.gated else (self._files or {}).get(self._name)
        if content is None and self.server.mirror:
            self.send_response(404)
        elif content is None:
            self.send_response(401 if self.server.gated else 404)
            self.send_header("X-Error-Code", "GatedRepo" if self.server.gated else "EntryNotFound")
        else:
            self.send_response(200)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content

    def log_message(self, *_):
        pass
