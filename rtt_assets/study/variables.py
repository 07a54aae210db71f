"""Settings whose values are in the environment: keys, and addresses written as `$NAME`."""

import os
import re
from collections.abc import Callable

from rtt_assets.errors import RttError, StudyError


def variable_in(given: str) -> str | None:
    """The NAME of `$NAME` or `${NAME}`."""
    return given.strip("${}") if re.fullmatch(r"\$\w+|\$\{\w+\}", given) else None


def from_environment[T](name: str, key: str, what: str, check: Callable[[str], T]) -> T:
    """`key` is the setting that names the variable, which should hold `what`."""
    if not (held := os.environ.get(name, "").strip()):
        raise RttError(
            f"`{key}` names the environment variable {name}, which is not set. Set it to {what}."
        )
    try:
        return check(held)
    except ValueError as error:
        raise StudyError(f"In the environment variable {name}: {error}.") from None
