"""`rtt ui`."""

import os
import socket
import subprocess
import sysconfig
from pathlib import Path

from rtt_assets.defs.instance import home_of
from rtt_assets.errors import RttError
from rtt_assets.store.lock import claim_host
from rtt_assets.study.file import load_study

# The UI has no log-in, and can start runs.
HOST = "127.0.0.1"


def serve_ui(path: Path, port: int) -> None:
    study = load_study(path)
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise RttError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another with --port."
        ) from None
    with claim_host(study.output):
        environment = os.environ | {"DAGSTER_HOME": str(home_of(study)), "RTT_STUDY": str(path)}
        print(f"Dagster is starting at http://{HOST}:{port}. Ctrl-C stops it.", flush=True)
        arguments = f"dev -m rtt_assets.definitions --host {HOST} --port {port} --log-level warning"
        command = [f"{sysconfig.get_path('scripts')}/dg", *arguments.split()]
        with subprocess.Popen(command, env=environment) as dagster:
            try:
                if dagster.wait():
                    raise RttError("Dagster stopped; its messages above say why.")
            except KeyboardInterrupt:
                dagster.terminate()
                dagster.wait()
