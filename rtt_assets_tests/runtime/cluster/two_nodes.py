"""A Ray cluster of two nodes, in namespaces of its own that reach nothing but their loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

ADDRESS = "127.0.0.1:6379"
HERE = Path(__file__).parent
AS_ROOT = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
# When the first process of a PID namespace ends, so do all the others.
UNSHARE = ["unshare", *AS_ROOT, "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]


class TwoNodes:
    def __init__(self, folder, holder, environment):
        self.folder, self._holder, self._environment = folder, holder, environment

    def python(self, *arguments):
        spaces = f"/proc/{self._holder.pid}/ns"
        enter = [f"--net={spaces}/net", f"--pid={spaces}/pid_for_children", f"--mount={spaces}/mnt"]
        if AS_ROOT:
            enter += [f"--user={spaces}/user", "--preserve-credentials"]
        command = ["nsenter", *enter, f"--wd={self.folder}", sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, env=self._environment, capture_output=True, text=True, timeout=600
        )

    def rtt_run(self, study, until):
        return self.python("-m", "rtt_assets", "run", study.path, "--until", until)

    def take_events(self):
        """What workers did since the last call, in order."""
        files = sorted((self.folder / "events").iterdir())
        events = [json.loads(file.read_text()) for file in files]
        for file in files:
            file.unlink()
        return events

    def logs(self):
        files = (self.folder / "ray/session_latest/logs").rglob("*")
        return "".join(file.read_text(errors="replace") for file in files if file.is_file())


@contextmanager
def two_nodes():
    if lacking := [it for it in ("unshare", "nsenter", "ip") if not shutil.which(it)]:
        pytest.skip(f"needs {', '.join(lacking)} (util-linux, iproute2)")
    trial = subprocess.run([*UNSHARE, "ip", "link", "set", "lo", "up"], capture_output=True)
    if trial.returncode:
        pytest.skip(f"Ray is started only in a network namespace: {trial.stderr.decode()}")
    # Short, since Ray's sockets lie in it.
    with tempfile.TemporaryDirectory(prefix="rtt", dir="/tmp") as name:
        folder = Path(name)
        (folder / "events").mkdir()
        # Without this file Ray asks the clouds' metadata services, even with statistics off.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(HERE.parents[2]),
            "HOME": name,
            "OMP_NUM_THREADS": "1",
            "HF_HUB_OFFLINE": "1",
            "RAY_TMPDIR": name,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            # Keeps Ray on 127.0.0.1, where it would look for a route to the internet.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        on_nodes = {"PYTHONPATH": f"{HERE.parents[2]}:{HERE / 'on_nodes'}", "CLUSTER_FOLDER": name}
        with subprocess.Popen(
            [*UNSHARE, sys.executable, __file__],
            env=environment | on_nodes,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as holder:
            assert "ready\n" in holder.stdout, "the cluster did not start"
            yield TwoNodes(folder, holder, environment)


def _serve_until_stdin_closes():
    routes = subprocess.run(["ip", "route"], capture_output=True, check=True).stdout
    assert os.getpid() == 1 and not routes and socket.if_nameindex() == [(1, "lo")]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}
    cluster = Cluster(shutdown_at_exit=False)
    head = {"gcs_server_port": 6379, "no_monitor": True, "include_log_monitor": False}
    cluster.add_node(**head, **node, _system_config={"health_check_period_ms": 500})
    os.environ["IS_SECOND_NODE"] = "1"
    cluster.add_node(**node)
    print("ready", flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    _serve_until_stdin_closes()
