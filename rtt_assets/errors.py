"""Errors that a user can act on. Their messages name a cause and a cure, never report text."""

import os
import sqlite3
import traceback
from pathlib import Path


class RttError(Exception):
    """Work that could not be done."""

    exit_status = 1


class StudyError(RttError):
    """A wrong command line or study file, or a file that is not what the study says it is."""

    exit_status = 2


class StorageError(RttError):
    """The study's own files cannot be used, so no later step is worth trying."""


def without_report_text(error: Exception) -> RttError:
    """Make any error safe to log: libraries quote the values that they choke on."""
    if isinstance(error, RttError):
        return type(error)(str(error))
    cure = "Make room or mend the permissions, then run the same command."
    if isinstance(error, OSError) and error.strerror:
        where = f" ({error.filename})" if error.filename else ""
        return StorageError(f"{error.strerror}{where}. {cure}")
    if isinstance(error.__cause__, sqlite3.OperationalError):
        return StorageError(f"Dagster cannot keep its records: {error.__cause__}. {cure}")
    if os.environ.get("RTT_DEBUG"):
        return RttError("".join(traceback.format_exception(error)))
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return RttError(
        f"Unexpected {type(error).__name__} at {where}. Its message is withheld because it may "
        "quote a report; run again with RTT_DEBUG=1 to show and log it."
    )
