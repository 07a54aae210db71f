"""Find a study file, read it, and say plainly what is wrong with it."""

import difflib
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rtt_assets.errors import StudyError
from rtt_assets.study.model import Study
from rtt_assets.study.sections import Section

PACKAGED = Path(__file__).with_name("templates")
QUICK_START = PACKAGED / "quickstart.toml"


def find_study(path: Path | None = None, default: Path | None = None) -> Path:
    """Return `path`, else $RTT_STUDY, else ./study.toml if it exists, else `default`."""
    if stated := path or os.environ.get("RTT_STUDY"):
        return Path(stated).expanduser().absolute()
    if (local := Path.cwd() / "study.toml").exists():
        return local
    if default is None:
        raise StudyError(
            f"No study file: {local} does not exist, and RTT_STUDY is not set. Give the path of a "
            "study file, or write one with `rtt init`; `rtt init quickstart` is the quick start."
        )
    return default


def load_study(path: Path) -> Study:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StudyError(
            f"Cannot read the study file {path}: {error.strerror}. "
            "Check the path, or write a new one with `rtt init`."
        ) from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise StudyError(
            f"{path} is not valid TOML: {error}. "
            "Text needs quotes, and a Windows path needs single quotes."
        ) from None
    # A packaged study must not write into the installed package.
    folder = Path.cwd() if path.parent.resolve() == PACKAGED.resolve() else path.absolute().parent
    try:
        return Study.model_validate(
            {"output": f"data/{path.stem}", **given},
            context={"folder": folder, "file": path.absolute()},
        )
    except ValidationError as error:
        faults = "".join(
            f"\n  {_explain(fault, given)}"
            for fault in error.errors()
            if fault["type"] != "default_factory_not_called"
        )
        raise StudyError(f"Mend the study file {path}:{faults}") from None


def _explain(fault: ErrorDetails, given: dict[str, Any]) -> str:
    key, table = _as_typed(fault["loc"], given)
    context = fault.get("ctx", {})
    match fault["type"]:
        case "extra_forbidden":
            return f"{key}: unknown key. {_hint(str(fault['loc'][-1]), table)}"
        case "missing":
            return f"{key}: missing. Add it; `rtt init` writes an example."
        case "union_tag_not_found":
            return f"{key}.kind: missing. Add it; `rtt init` writes an example."
        case "union_tag_invalid":
            return f"{key}.kind: {context['tag']!r} is unknown. Use {context['expected_tags']}."
    message = context.get("error", fault["msg"])
    return f"{key}: {message}." if key else f"{message}."


def _as_typed(location: tuple[int | str, ...], table: Any) -> tuple[str, dict[str, Any]]:
    """The key, less the list positions and kinds that pydantic adds, and the table that has it."""
    keys, holder = [], table
    for at, part in enumerate(location, 1):
        if not isinstance(table, dict) or part == "[key]":
            break
        if part in table or (at == len(location) and part != table.get("kind", "rules")):
            keys.append(str(part))
            holder, table = table, table.get(part)
    return ".".join(keys), holder


def _hint(unknown: str, table: dict[str, Any]) -> str:
    """Among the keys of the sections that fit the rest of its table best."""
    if unknown in Study.model_fields:
        return "Move it above the first [table], or remove it."

    def fit(section: type[Section]) -> tuple[bool, int]:
        kind = section.model_fields.get("kind")
        is_kind = kind is not None and table.get("kind") in get_args(kind.annotation)
        return is_kind, len(section.model_fields.keys() & table.keys())

    sections = list(sections_under(Section))
    best = max(map(fit, sections))
    keys = {key for it in sections if fit(it) == best for key in it.model_fields}
    close = difflib.get_close_matches(unknown.lower(), keys - {unknown}, n=1, cutoff=0.7)
    return f"Did you mean {close[0]}?" if close else "Remove it; docs/study-file.md lists the keys."


def sections_under(section: type[Section]) -> Iterator[type[Section]]:
    yield section
    for narrower in section.__subclasses__():
        yield from sections_under(narrower)
