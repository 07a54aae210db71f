"""What `rtt check` and `rtt decide` print."""

import json

from rtt_assets.api.checking import Checked
from rtt_assets.verdicts.judgement import FAIL, PASS, UNDECIDED

EXIT_STATUS = {PASS: 0, FAIL: 1, UNDECIDED: 3}


def as_json(checked: Checked) -> str:
    routes = [
        {
            "translator": it.route.translator,
            "pivot_lang": it.route.language.code,
            **dict(list(it._asdict().items())[1:]),
            "limits": [row._asdict() for row in it.limits],
            "beside": [row._asdict() for row in it.beside],
        }
        for it in checked.routes
    ]
    return json.dumps(checked._asdict() | {"routes": routes}, indent=2)


def as_text(checked: Checked) -> str:
    lines = []
    for it in checked.routes:
        lines.append(f"{it.route.name} ({it.route.language.name}): {it.verdict.upper()}")
        rows = [*it.limits, *it.beside]
        lines += dict.fromkeys(f"  {row.verdict or 'no limit':9}  {row.sentence}" for row in rows)
        if it.is_cut_short and it.verdict == UNDECIDED:
            lines.append("  The budget was spent. `rtt decide` goes on from here.")
        if it.model:
            said = "" if it.weights == rows[0].sentence else it.weights or ""
            lines.append(f"  By {it.model}, judged on {it.date}. {said}".rstrip())
    verdict = f"Verdict: {checked.verdict.upper()} ({checked.evidence}, {checked.date})"
    lines += ["", f"{verdict}, with findings read by the labeler {checked.labeler}."]
    if checked.left_out != "none":
        lines.append(f"It says nothing of the reports that were left out: {checked.left_out}.")
    return "\n".join([*lines, checked.caveat])
