"""How names and numbers are written, alike in figures, pages and the terminal."""

from collections.abc import Mapping
from typing import Any

from rtt_assets.measures import MEASURES, SCORE_NAMED

TITLES = {it.name: it.title for it in MEASURES} | {"difficulty": "difficulty"}
NO_VALUE = "–"


def number(value: float | None, metric: str = "", digits: int = 3) -> str:
    digits = min(digits, SCORE_NAMED[metric].digits) if metric else digits
    return NO_VALUE if value is None else f"{value:.{digits}f}"


def interval(row: Mapping[str, Any], metric: str = "", digits: int = 3) -> str:
    if row["ci_low"] is None:
        return ""
    return f"[{number(row['ci_low'], metric, digits)}, {number(row['ci_high'], metric, digits)}]"


def p_value(value: float | None) -> str:
    return NO_VALUE if value is None else f"{value:.3f}" if value >= 0.001 else "<0.001"


def p_is(value: float) -> str:
    return f"p = {value:.3f}" if value >= 0.001 else "p < 0.001"


def rho_and_p(row: Mapping[str, Any]) -> str:
    if row["rho"] is None:
        return "rho undefined"
    return f"rho = {row['rho']:.2f}, {p_is(row['p_value'])}"


def share(value: float) -> str:
    """Short, but a small one is not shown as none."""
    return f"{round(100 * value, 1 if value >= 0.01 else 2):g}%"
