"""Print the optional packages that a study needs, for `make run` to install."""

import sys
from contextlib import suppress
from pathlib import Path

from rtt_assets.errors import StudyError
from rtt_assets.study.file import find_study, load_study

if __name__ == "__main__":
    # `rtt run` comes next, and says what is wrong with a study file.
    with suppress(StudyError):
        study = load_study(find_study(*map(Path, sys.argv[1:])))
        if study.compute:
            print("ray")
