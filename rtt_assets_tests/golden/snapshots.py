"""Summarise outputs, and record the summaries in snapshots.json beside their versions.

After raising a version, record the new outputs:

    python -m rtt_assets_tests.golden.snapshots

To add inputs, or after a change that leaves stored results valid, delete the entry first.
"""

import json
import math
import tempfile
from pathlib import Path

import numpy as np

from rtt_assets.hashing import digest
from rtt_assets.versions import VERSIONS
from rtt_assets_tests.golden.outputs import BEHAVIOUR_OUTPUTS, compute_study_tables

SNAPSHOT_FILE = Path(__file__).with_name("snapshots.json")


def summarise_output(versions, output):
    """Hash all but the floats, whose last digits depend on the CPU. Those are summed instead."""
    floats = []

    def extract_floats(value):
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, dict):
            return {key: extract_floats(item) for key, item in sorted(value.items())}
        if isinstance(value, list | tuple):
            return [extract_floats(item) for item in value]
        if isinstance(value, float) and math.isfinite(value):
            floats.append(value)
            return "float"
        return value

    output_hash = digest(extract_floats(output))
    # Bounded terms keep a small value from vanishing beside a large one; weights fix the order.
    terms = [math.asinh(value) * math.cos(index) for index, value in enumerate(floats)]
    return {
        "versions": ", ".join(f"{name} {number}" for name, number in sorted(versions.items())),
        "hash": output_hash,
        "float_sum": round(math.fsum(terms), 8),
    }


def summarise_behaviour(behaviour):
    return summarise_output({behaviour: VERSIONS[behaviour]}, BEHAVIOUR_OUTPUTS[behaviour]())


def summarise_tables(directory):
    tables = compute_study_tables(directory)
    return {name: summarise_output(*table) for name, table in tables.items()}


def read_snapshots():
    return json.loads(SNAPSHOT_FILE.read_text())


def list_unversioned_changes(summaries):
    """Return a message for each output that differs from its snapshot under the same versions."""
    snapshots = read_snapshots()
    return [
        f"The output of {name!r} changed, and no version did. Raise one of: {summary['versions']}."
        for name, summary in summaries.items()
        if (snapshot := snapshots.get(name)) and snapshot["versions"] == summary["versions"]
        if snapshot["hash"] != summary["hash"]
        or abs(snapshot["float_sum"] - summary["float_sum"]) > 1e-6
    ]


def record_snapshots():
    with tempfile.TemporaryDirectory() as directory:
        summaries = {str(name): summarise_behaviour(name) for name in BEHAVIOUR_OUTPUTS}
        summaries |= summarise_tables(Path(directory))
    if messages := list_unversioned_changes(summaries):
        raise SystemExit("\n".join(messages))
    SNAPSHOT_FILE.write_text(json.dumps(summaries, indent=1) + "\n")


if __name__ == "__main__":
    record_snapshots()
