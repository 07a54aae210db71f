"""Run the named benchmarks, or all, and print a Markdown table."""

import importlib
import sys
import tempfile
from pathlib import Path

MODULE_OF = {
    "chains": "chains",
    "slots": "chains",
    "holds": "chains",
    "replicas": "chains",
    "local": "local",
    "decide": "deciding",
    "networks": "networks",
    "bootstrap": "scoring",
    "rules": "scoring",
    "wide": "scale",
    "whole": "scale",
    "quickstart": "scale",
    "paper": "scale",
    "tenfold": "scale",
}

if unknown := set(sys.argv[1:]) - set(MODULE_OF):
    sys.exit(f"No benchmark {unknown.pop()}. Choose from: {' '.join(MODULE_OF)}")
print("| Work | rtt-assets | Beside | Result |\n|---|---|---|---|")
for name in sys.argv[1:] or MODULE_OF:
    with tempfile.TemporaryDirectory() as folder:
        for row in getattr(importlib.import_module(f"bench.{MODULE_OF[name]}"), name)(Path(folder)):
            print(f"| {' | '.join(row)} |", flush=True)
