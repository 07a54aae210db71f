"""The Python interpreter of COMET's worker: the study's own, or one that uv builds once."""

import logging
import re
import shutil
import subprocess
from pathlib import Path

from uv import find_uv_bin

from rtt_assets.errors import RttError, StudyError
from rtt_assets.runtime.user_cache import made_once

log = logging.getLogger(__name__)

PACKAGE = "unbabel-comet"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
# unbabel-comet needs numpy 1, which has no build for a later Python.
PYTHON_VERSIONS = ">=3.11,<3.13"
_PRINT_VERSION = (
    "import sys; from importlib.metadata import version; "
    f"assert sys.version_info >= (3, 11); print(version({PACKAGE!r}))"
)


def get_pinned_version() -> str:
    """Return the version of unbabel-comet that `get_or_build_interpreter` installs."""
    (version,) = re.findall(rf"^{PACKAGE}==(\S+)", REQUIREMENTS.read_text(), re.MULTILINE)
    return str(version)


def query_installed_version(interpreter: Path) -> str:
    """Return the version of unbabel-comet that the interpreter named by `comet.python` has."""
    try:
        return subprocess.check_output(
            [interpreter, "-I", "-c", _PRINT_VERSION], stderr=subprocess.DEVNULL, text=True
        ).strip()
    except OSError, subprocess.CalledProcessError:
        raise StudyError(
            f"`comet.python`: {interpreter} is not a Python 3.11 or 3.12 that has {PACKAGE}. "
            "Correct the path, or remove the key to let rtt-assets build an environment."
        ) from None


def get_or_build_interpreter() -> Path:
    """Return the interpreter of the pinned environment in the user's cache directory."""
    environment = made_once("comet", _build_environment, REQUIREMENTS.read_text())
    if not (environment / "bin" / "python").exists():
        # It is a link to a Python installation that has been removed since.
        shutil.rmtree(environment)
        environment = made_once("comet", _build_environment, REQUIREMENTS.read_text())
    return environment / "bin" / "python"


def _build_environment(directory: Path) -> None:
    log.warning(
        "Building an environment for %s in %s. This is done once, and downloads about 3 GB.",
        PACKAGE,
        directory.parents[1],
    )
    _run_uv(directory, "venv", "--no-project", "--relocatable", "--python", PYTHON_VERSIONS, ".")
    _run_uv(directory, "pip", "sync", "--python", "bin/python", REQUIREMENTS)


def _run_uv(directory: Path, *arguments: str | Path) -> None:
    process = subprocess.run(
        [find_uv_bin(), "--quiet", *arguments], cwd=directory, capture_output=True, text=True
    )
    if process.returncode:
        cause = " ".join(process.stderr.split())[-500:]
        raise RttError(
            f"Cannot build the environment for {PACKAGE}: {cause} -- Use `rtt fetch` where there "
            "is a network, or set `python` under [comet] to a Python 3.11 or 3.12 that has "
            f"{PACKAGE}."
        )
