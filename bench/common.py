"""The inputs of the benchmarks, and their clocks."""

import os
import random
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rtt_assets.study.sections import OpenICohort
from rtt_assets.translate.engines.local.sentences import split_sentences
from rtt_assets_tests.builders.cohort import read_cohort
from rtt_assets_tests.builders.study import StudyFolder

PIVOTS = ["es", "fr", "pt", "it", "de", "hi", "th", "zh"]
ROUNDS = [1, 5, 10, 15]


class Row(NamedTuple):
    work: str
    ours: str
    beside: str = ""
    result: str = ""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


@cache
def open_i(section: str = "impression") -> list[str]:
    """From $OPEN_I, or downloaded. Shuffled, so that any first few are a fair sample."""
    path = os.environ.get("OPEN_I")
    settings = OpenICohort(kind="open-i", path=path or None, section=section, abnormal_only=False)
    # A table reads the tag as a line break, and the oracles would not.
    texts = [report.text.replace("<BR>", " ") for report in read_cohort(settings).reports]
    random.Random(17).shuffle(texts)
    return texts


def reports(count: int) -> list[str]:
    """Past the archive's size, new impressions are put together from its sentences."""
    texts, rng = dict.fromkeys(open_i()[:count]), random.Random(0)
    sentences = sorted({it for text in open_i() for it in split_sentences(text) if len(it) > 5})
    while len(texts) < count:
        texts[" ".join(rng.sample(sentences, rng.choice([2, 2, 3])))] = None
    return list(texts)


def served_study(
    folder: Path,
    count: int,
    urls: list[str],
    concurrency: int = 64,
    translators: int = 1,
    **settings: Any,
) -> StudyFolder:
    section = {"kind": "openai", "base_url": urls, "concurrency": concurrency}
    named = {f"t{n}": section | {"model": f"m{n}"} for n in range(translators)}
    settings = {"pivots": PIVOTS, "rounds": ROUNDS, "translators": named} | settings
    return StudyFolder(folder, reports=reports(count), **settings)


def rtt(study: StudyFolder, *arguments: str, expected: int = 0) -> Cost:
    """A whole process, start-up included."""
    start = time.perf_counter()
    process = study.spawn(*arguments, stdout=subprocess.DEVNULL, stderr=None)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expected
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1e6)


def median_of_three(measure: Callable[[int], Any]) -> Any:
    """`measure` is given the number of its turn."""
    return sorted(map(measure, range(3)))[1]


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result
