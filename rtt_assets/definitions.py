"""The Dagster definitions that `dg` loads: those of $RTT_STUDY, else of ./study.toml."""

import dagster as dg

from rtt_assets.defs.build import build_definitions
from rtt_assets.study.file import find_study

__all__ = ["build_definitions", "defs"]


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(find_study())
