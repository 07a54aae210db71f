"""The columns of a table that say which findings a report truly has."""

import json
from collections.abc import Mapping, Sequence

from rtt_assets.cohort.table.columns import Column
from rtt_assets.errors import StudyError
from rtt_assets.findings import FINDINGS, LABEL_NAMES
from rtt_assets.layout.placeholders import is_missing
from rtt_assets.study.sections import TableCohort

# The numbers are those of the CheXpert tables.
LABEL_OF = (
    {name: name for name in LABEL_NAMES}
    | dict.fromkeys(["1", "1.0", "1,0", "yes", "y", "true"], "positive")
    | dict.fromkeys(["0", "0.0", "0,0", "no", "n", "false"], "negative")
    | dict.fromkeys(["-1", "-1.0", "-1,0"], "uncertain")
)


def columns_of(settings: TableCohort) -> dict[str, Column]:
    """By finding, as the labelers spell it."""
    usual = {name.lower(): name for name in FINDINGS}
    return {
        usual.get(finding.lower(), finding): Column(
            heading, f"Mend the heading for {finding} in `label_columns` under [cohort]."
        )
        for finding, heading in (settings.label_columns or {}).items()
    }


def read(columns: Mapping[str, Column], cells: Sequence[str], place: str) -> str | None:
    """An empty cell is unknown. The word "blank" is the class of a finding that is not named."""
    labels = {}
    for (finding, column), cell in zip(columns.items(), cells, strict=True):
        value = cell.strip().casefold()
        if value in LABEL_OF:
            labels[finding] = LABEL_OF[value]
        # "None" and a dash may as well mean "absent" as "unknown".
        elif value and (
            not is_missing(value) or value == "none" or not any(map(str.isalpha, value))
        ):
            raise StudyError(
                f"{place} has no label in the column {column.name!r}. Write 1 or 0, yes or no, or "
                f"one of {', '.join(LABEL_NAMES)}; leave the cell empty where it is not known."
            )
    return json.dumps(labels, sort_keys=True) if labels else None
