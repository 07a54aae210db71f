"""Python imports this in every process of the test cluster. It notes calls and plants faults."""

import json
import os
import signal
import sys
import time
from pathlib import Path

from rtt_assets.runtime.host import Host

FOLDER = Path(os.environ["CLUSTER_FOLDER"])
load, free_memory = Host._load, Host._free_memory


def take(fault):
    """True for one caller only."""
    try:
        (FOLDER / fault).unlink()
    except FileNotFoundError:
        return False
    return True


def note(model, part, items=()):
    import ray

    event = {"model": type(model).__name__, "part": part, "items": list(map(str, items))}
    event |= {"node": ray.get_runtime_context().get_node_id(), "pid": os.getpid()}
    (FOLDER / "events" / f"{time.time_ns()}-{os.getpid()}").write_text(json.dumps(event))


def watched_load(host, model):
    note(model, "load")
    calls = []

    def watched(name, part):
        def call(items):
            print(items, flush=True)
            print(items, file=sys.stderr, flush=True)
            if (FOLDER / "choke").exists():
                raise ValueError(items)
            if calls and take("kill-worker"):
                os.kill(os.getpid(), signal.SIGKILL)
            if os.environ.get("IS_SECOND_NODE") and take("kill-node"):
                os.kill(os.getppid(), signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)
            calls.append(name)
            result = part(items)
            note(model, name, items)
            return result

        return call

    return {name: watched(name, part) for name, part in load(host, model).items()}


def watched_free_memory(host):
    free_memory(host)
    note(None, "leave")


Host._load, Host._free_memory = watched_load, watched_free_memory
