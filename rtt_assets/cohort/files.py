"""From a file, gzipped or not, to its bytes or its lines of text."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from rtt_assets.cohort import limits
from rtt_assets.errors import StudyError

ENCODING_CURE = (
    'Save it as UTF-8 (in Excel, "CSV UTF-8"), or set `encoding` under [cohort] to the one it '
    'has, such as "cp1252", "utf-16", or "utf-16-le" where it has no byte-order mark.'
)
# UTF-16 without its mark is valid UTF-8, with a NUL beside each letter.
WIDE_LETTER = re.compile(r"\x00[A-Za-z]\x00")
# What Latin-1 makes of the quotes and dashes of cp1252.
C1_CONTROL = re.compile("[\x80-\x9f]")


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def open_unpacked(path: Path) -> gzip.GzipFile | io.BufferedReader:
    # By content, because browsers unpack a download and keep its name.
    if not first_bytes(path).startswith(b"\x1f\x8b"):
        limits.check_unpacked_size(path.stat().st_size, path)
        return path.open("rb")
    # A gzip file does not state its size reliably, so it is measured before any of it is kept.
    with gzip.open(path) as file:
        while file.read(1 << 18):
            limits.check_unpacked_size(file.tell(), path)
    return gzip.open(path)


def text_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Every kind of line end comes as a line feed."""
    codec = _codec(encoding or "utf-8")
    wrong_encoding = f"{path} is not text in the encoding {encoding or 'utf-8'}. {ENCODING_CURE}"
    try:
        with io.TextIOWrapper(open_unpacked(path), encoding=codec) as file:
            lines = iter(lambda: file.readline(limits.MAX_RECORD_SIZE + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > limits.MAX_RECORD_SIZE:
                    limits.check_record_size(len(line), f"Line {number:,} of {path}")
                if "\0" in line:
                    if WIDE_LETTER.search(line):
                        raise StudyError(wrong_encoding)
                    # Fixed-width exports pad with it.
                    line = line.replace("\0", " ")
                if not line.isascii() and not codec.startswith("utf"):
                    _refuse_garbled(line, codec, f"Line {number:,} of {path}")
                # Files that were joined end to end have a mark at the start of each.
                yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise StudyError(wrong_encoding) from None
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise StudyError(f"{path} is damaged or cut short. Copy or pack it again.") from None


def _codec(encoding: str) -> str:
    try:
        " ".encode(encoding)
    except LookupError, ValueError:
        raise StudyError(
            f"{encoding!r} is no known encoding. Set `encoding` under [cohort] to a name such as "
            '"utf-8", "cp1252" or "utf-16".'
        ) from None
    return codecs.lookup(encoding).name


def _refuse_garbled(line: str, codec: str, place: str) -> None:
    """The older encodings accept nearly any bytes, so a wrong one raises no error by itself."""
    content = line.encode(codec)
    if not content.isascii() and "\ufffd" not in content.decode(errors="replace"):
        raise StudyError(
            f"{place} is UTF-8, and reading it as {codec} would garble it. Leave `encoding` out "
            "of [cohort], and see that all of the text is saved as UTF-8."
        )
    if C1_CONTROL.search(line):
        raise StudyError(f"{place} is not text in the encoding {codec}. {ENCODING_CURE}")
