"""What all of a user's studies share on this machine. Nothing confidential goes here."""

import contextlib
import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from rtt_assets.hashing import digest


def user_cache() -> Path:
    return user_cache_path("rtt-assets", ensure_exists=True)


def made_once(kind: str, make: Callable[[Path], None], *identity: object) -> Path:
    """A folder that `make` fills. It is renamed into place, so a killed one is never used."""
    if not (folder := user_cache() / f"{kind}-{digest(*identity)}").exists():
        with tempfile.TemporaryDirectory(dir=user_cache()) as scratch:
            (draft := Path(scratch) / kind).mkdir()
            make(draft)
            # Another study may have got there first.
            with contextlib.suppress(OSError):
                draft.rename(folder)
    return folder


def file_sha256(file: Path) -> str:
    """Remembered until the file is touched, since weights take many seconds to read."""
    stat = file.stat()
    state = digest(str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    memo = user_cache() / "sha256" / state
    if memo.exists() and len(known := memo.read_text()) == 64:
        return known
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if stat.st_size > 10_000_000:
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(found)
    return found
