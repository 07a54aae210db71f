"""Before any work: which models are being served, and is all else there?"""

from typing import NamedTuple

from rtt_assets.errors import RttError, StudyError
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.selection import Selection
from rtt_assets.pipeline.step import Absent, Step
from rtt_assets.runtime.host import Host


class Doubts(NamedTuple):
    absent: list[Absent]
    others: list[str]

    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*map(str, self.absent), *self.others]))


def preflight(ledger: Ledger, selection: Selection, host: Host) -> Doubts:
    """Raise, naming all that is missing, unless there is work worth starting.

    What only some cells need, as they do their translator, does not stop the others. Anything
    else does, since the first steps cost the most and could not be scored.
    """
    steps = selection.steps(ledger)
    for step in steps:
        ledger.identify(step, selection.cells(ledger, step))
    due = {ledger.steps[name]: cells for name, cells in selection.due(ledger).items()}

    # First, since the other checks may fetch models for minutes.
    if any(step.uses_host(cells) for step, cells in due.items()):
        host.check()

    absent: list[Absent] = []
    missing: list[RttError] = []
    is_stuck = False
    for step, cells in due.items():
        try:
            found = step.check(cells)
        except RttError as error:
            missing.append(error)
            continue
        if found:
            absent += found
            ledger.look_up_revisions_again()
            is_stuck |= _cannot_start(ledger, selection, step)

    is_wrong = any(isinstance(it, StudyError) for it in [*(it.error for it in absent), *missing])
    if missing or is_wrong or is_stuck:
        lines = list(dict.fromkeys(map(str, [*absent, *missing])))
        message = lines[0] if len(lines) == 1 else "\n- ".join(["Nothing was started:", *lines])
        raise (StudyError if is_wrong else RttError)(message)
    return Doubts(absent, [line for step in steps for line in step.warnings()])


def _cannot_start(ledger: Ledger, selection: Selection, step: Step) -> bool:
    """A model that was seen before may have all of its answers in the cache."""
    pending = set(ledger.pending(step))
    return all(
        cell in pending and isinstance(ledger.revision(step, cell), RttError)
        for cell in selection.cells(ledger, step)
    )
