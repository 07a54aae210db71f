"""False alarms, missed changes and the cost of the checks, on simulated servers.

python -m bench.identity [SEEDS]
"""

import sys
import tempfile
from pathlib import Path

from rtt_assets_tests.builders import simulated
from rtt_assets_tests.builders.simulated import WAYS_TO_VARY, Weights

NIGHTS = 730


def count(trial, seeds, *arguments, **behaviour):
    found = 0
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            found += trial(Path(folder), Weights(seed, **behaviour), *arguments)
    return found


def checks(folder, weights, size):
    _, (chains,) = simulated.run(folder, weights, simulated.reports(size, weights.seed))
    return len(weights.asked) - len(chains.hops)


def main(seeds):
    for way in WAYS_TO_VARY:
        for varies in (0.05, 0.5):
            server = {"way": way, "varies": varies}
            alarms = [count(simulated.false_alarms, seeds, it, NIGHTS, **server) for it in (4, 200)]
            noticed = count(simulated.is_noticed, seeds, 200, 1.0, **server)
            small, large = count(checks, seeds, 4, **server), count(checks, 3, 2500, **server)
            print(
                f"{way}, {varies:.0%} vary: false alarms in {seeds} runs of {NIGHTS} nights, 4 and "
                f"200 reports: {alarms}; a whole swap noticed in {noticed}; checks for 8 and 5,000 "
                f"requests: {small / seeds:.0f} and {large / 3:.0f}",
                flush=True,
            )
    noticed = count(simulated.is_noticed, 10 * seeds, 200, 0.1)
    print(
        f"steady: a tenth changed, noticed in {noticed} of {10 * seeds}; checks for 8 and 5,000 "
        f"requests: {count(checks, 1, 4)} and {count(checks, 1, 2500)}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
