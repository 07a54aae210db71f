"""Each route's inquiry, with what routes share worked out once."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rtt_assets.cohort.report import Report
from rtt_assets.cohort.selection import Cohort
from rtt_assets.cohort.table.reader import SAMPLE_LANGUAGES, read_sample
from rtt_assets.measures.retrieval import matrix
from rtt_assets.pipeline.reader import Reader
from rtt_assets.pipeline.steps.pool import Label, labelled
from rtt_assets.stats.bootstrap import Floats
from rtt_assets.stats.retrieval import retrieve
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import ENGLISH
from rtt_assets.study.model import Study
from rtt_assets.translate.chain import Trip
from rtt_assets.verdicts.inquiry import Inquiry, Readers
from rtt_assets.verdicts.limits import limits_of
from rtt_assets.verdicts.pool import Pool


class Inquiries:
    def __init__(
        self,
        study: Study,
        cohort: Cohort,
        reports: Sequence[Report],
        label: Label,
        retrieval: tuple[pl.DataFrame, Reader] | None = None,
    ) -> None:
        """`retrieval` is the cohort's vectors and the embedder, where MRR has a limit."""
        self._study, self._reports, self._label = study, reports, label
        self._cohort, self._retrieval = cohort, retrieval
        self._pools: dict[str, Pool] = {}
        self._samples: dict[str, Pool] = {}

    def of(self, route: Route, may_draw: bool) -> Inquiry:
        study, code = self._study, route.language.code
        pool = self._pool(code if study.one_way else ENGLISH.code)
        readers = Readers(self._label, self._ranks(pool))
        limits = limits_of(study, pool.findings)
        return Inquiry(route, pool, self._sample(code), limits, readers, may_draw)

    def _pool(self, code: str) -> Pool:
        if code not in self._pools:
            own = [it for it in self._reports if it.language == code]
            reports = self._cohort.reports
            is_whole = len(self._reports) > len(reports)
            growth = 1 if is_whole else 1 + self._cohort.over_limit / len(reports)
            retrieved = [it.report_id for it in reports if it.baseline is not None]
            self._pools[code] = Pool(own, round(len(own) * growth), retrieved)
        return self._pools[code]

    def _sample(self, code: str) -> Pool | None:
        if self._study.one_way or (code := code.partition("-")[0]) not in SAMPLE_LANGUAGES:
            return None
        if code not in self._samples:
            reports = [
                it._replace(true_labels=self._sample_labels[it.report_id])
                for it in read_sample(code).reports
            ]
            self._samples[code] = Pool(reports, len(reports))
        return self._samples[code]

    @cached_property
    def _sample_labels(self) -> dict[str, str | None]:
        return {
            it.report_id: it.true_labels for it in labelled(read_sample().reports, 0, self._label)
        }

    def _ranks(self, pool: Pool) -> partial[Floats] | None:
        if not self._retrieval:
            return None
        vectors, embedder = self._retrieval
        vectors = vectors.filter(pl.col("report_id").is_in(list(pool.place_of)))
        row_of = {report_id: at for at, report_id in enumerate(vectors["report_id"])}
        return partial(_reciprocal_ranks, row_of, matrix(vectors), embedder) if row_of else None


def _reciprocal_ranks(
    row_of: dict[str, int], vectors: NDArray[np.float32], embedder: Reader, trips: Sequence[Trip]
) -> Floats:
    """Only the cohort's reports have one."""
    ranks, known = np.ones(len(trips)), np.array([it.report_id in row_of for it in trips])
    if trips := [it for it in trips if it.report_id in row_of]:
        rows = [row_of[it.report_id] for it in trips]
        queries = embedder.read([it.text for it in trips])
        empty = np.array([not it.text for it in trips])
        ranks[known] = retrieve(queries.values, vectors, empty, rows).reciprocal_rank
    return ranks
