"""No page outlives its results."""

import re
from collections.abc import Iterable
from pathlib import Path

from rtt_assets.store.files import write_whole

_NOTICE = (
    b'<div role="alert" style="position:sticky;top:0;z-index:9;padding:1rem;'
    b'background:#fbdccb;border:3px solid #b3400a"><b>Out of date: do not rely on this page.</b> '
    b"The study, its reports or a model has changed since it was made. <code>rtt plan</code> says "
    b"what, and <code>rtt run</code> makes it anew.</div>"
    b"<style>.verdict{background:#eee!important;text-decoration:line-through}</style>"
)
_BEFORE_THE_BODY = 32_000


def retire(files: Iterable[Path]) -> None:
    """A page says that it is out of date. A table or a figure cannot, and is deleted."""
    for file in files:
        if file.suffix != ".html":
            file.unlink(missing_ok=True)
        elif file.exists() and not is_retired(file):
            write_whole(
                file, re.sub(rb"<body[^>]*>", rb"\g<0>" + _NOTICE, file.read_bytes(), count=1)
            )


def is_retired(page: Path) -> bool:
    with page.open("rb") as file:
        return _NOTICE in file.read(_BEFORE_THE_BODY)
