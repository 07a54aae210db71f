"""The `evidence` asset: what each route has shown, as counts that any limits can be held to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import ClassVar, cast

import polars as pl

from rtt_assets.cohort import Source
from rtt_assets.hashing import digest
from rtt_assets.measures.retrieval import MRR
from rtt_assets.pipeline.inquiries import Inquiries
from rtt_assets.pipeline.progress import Progress
from rtt_assets.pipeline.reader import Reader
from rtt_assets.pipeline.step import Absent, Outcomes, Result, TablesOf
from rtt_assets.pipeline.steps.pool import reports_of, through
from rtt_assets.pipeline.steps.translating import TO_ASK_AGAIN, Roster, Translating, hops_of
from rtt_assets.store.cache import Cache
from rtt_assets.store.deciding import DecideState
from rtt_assets.store.partitions import Record
from rtt_assets.store.schema import frame
from rtt_assets.store.sightings import today
from rtt_assets.store.views import View
from rtt_assets.study.grid import WHOLE, Cell, Route
from rtt_assets.study.model import Study
from rtt_assets.translate.asking import Asking, ask_all
from rtt_assets.translate.broker import WALKS, Budget, restless
from rtt_assets.translate.chain import Trip
from rtt_assets.verdicts.evidence import COLUMNS, LIMITED
from rtt_assets.verdicts.inquiry import Inquiry
from rtt_assets.versions import Behaviour

DATE, CUT_SHORT, _GATHERED_FOR = "date", "cut short by the budget", "gathered for"
_SAMPLE_INCOMPLETE = "sample incomplete"
# After `rtt decide` without a budget, a later run may send this multiple of the requests that a
# flawless route needs, or as many as its stored evidence took, whichever is more.
FLAWLESS_COST_FACTOR = 3


class Evidence(Translating):
    name = "evidence"
    group = "scores"
    version = 2
    behaviours = (
        *Translating.behaviours,
        Behaviour.ERROR_METRICS,
        Behaviour.SCORES,
        Behaviour.STATISTICS,
    )
    description = (
        "What round 1 did to the reports that bear on each limit, taken in one order. "
        "One row for each route, measure, finding and set of reports."
    )
    made_from: ClassVar = {it: ["text", "flags", "labels"] for it in ("n", "harm", "worst")}

    def __init__(
        self,
        source: Source,
        study: Study,
        roster: Roster,
        cache: Cache,
        deciding: DecideState,
        readers: tuple[Reader, Reader],
        stored: Callable[[str], View],
        progress: Progress,
    ) -> None:
        super().__init__(study, roster, cache)
        assert study.limits
        self._source, self._deciding, self._progress = source, deciding, progress
        self._labeler, self._embedder = readers
        self._earlier_hops, self._limits = stored("evidence_hops"), study.limits
        self.views = ("source_embeddings",) if MRR.limit in study.limits.bounds else ()
        # For all of a run, however many parts Dagster makes of it.
        self.budget = Budget()

    def waits_for(self, asset: str) -> bool:
        """It adds the cohort's translations to what it draws, where they are there."""
        return asset != "translations" or not self._deciding.request

    def lacks(self, record: Record) -> str | None:
        new = [it.name for it in LIMITED if it.name not in record.details["measures"].split()]
        return f"it lacks {', '.join(new)}" if new else None

    def is_provisional(self, cell: Cell, record: Record) -> bool:
        """Counts stay true when the limits change, but other reports may then be needed."""
        is_open = record.details[_GATHERED_FOR] != self._purpose(record.details[CUT_SHORT])
        return is_open or record.details[_SAMPLE_INCOMPLETE] or super().is_provisional(cell, record)

    def _purpose(self, is_cut_short: bool) -> str:
        if not (request := self._deciding.request):
            return "the cohort"
        return digest(self._limits.model_dump(), is_cut_short and request)[:12]

    def check(self, cells: Sequence[Cell]) -> list[Absent]:
        self._labeler.check()
        return super().check(cells)

    def uses_host(self, cells: Sequence[Cell]) -> bool:
        return not self._labeler.model.stays_here or super().uses_host(cells)

    def compute(self, cells: Sequence[Cell], tables_of: TablesOf) -> Outcomes:
        askings: dict[Cell, Asking] = {}
        task = "routes settled"

        def tell() -> None:
            self._progress.tell(task, sum(it.is_done for it in askings.values()), len(cells))

        due = cells
        for _ in range(WALKS):
            with tables_of(WHOLE) as tables:
                fresh = self.make(due, **tables)
                if not askings:
                    self.budget.most = self._compute_budget(fresh)
            askings.update(zip(due, fresh, strict=True))
            ask_all(fresh, self._translators, self._cache, tell)
            if not (due := [cell for cell, it in askings.items() if it.is_misled and not it.error]):
                break
        self._progress.tell(task, len(cells), len(cells))
        outcomes = {
            cell: it.error or (restless() if it.is_misled else self._result(it))
            for cell, it in askings.items()
        }
        # A call of `rtt decide` that stores no evidence must not govern later runs.
        if any(isinstance(outcome, Result) for outcome in outcomes.values()):
            self._deciding.save_request()
        yield outcomes

    def make(
        self,
        cells: Sequence[Cell],
        pool: pl.DataFrame,
        translations: View,
        **for_mrr: View,
    ) -> list[Asking]:
        originals = for_mrr["source_embeddings"].read() if for_mrr else None
        inquiries = Inquiries(
            self._study,
            self._source.cohort,
            reports_of(pool),
            through(self._labeler),
            None if originals is None else (originals, self._embedder),
        )
        askings = []
        for cell in cells:
            self._refill(self._earlier_hops, route := self._study.route_of(cell))
            inquiry = inquiries.of(route, may_draw=bool(self._deciding.request))
            asking = Asking(inquiry, partial(self._spend_budget, route))
            rows = translations.read(cell, Trip._fields).iter_rows()
            asking.arrived = [(route, Trip(*row)) for row in rows]
            askings.append(asking)
        return askings

    def _compute_budget(self, askings: Sequence[Asking]) -> int | None:
        """Return the request limit of this run. Only `rtt decide` itself may draw without one."""
        request = self._deciding.request
        if not request or self._deciding.active_request or request.budget is not None:
            return request.budget if request else None
        budget = 0
        for asking in askings:
            inquiry = cast(Inquiry, asking.asker)
            stored_hops = self._earlier_hops.read(inquiry.route.cell(1), ["key"])
            budget += max(len(stored_hops), FLAWLESS_COST_FACTOR * self._count_requests(inquiry))
        return budget

    def _count_requests(self, inquiry: Inquiry) -> int:
        """Estimate the requests that a flawless translator needs to pass."""
        translator, legs = self._translators[inquiry.route.translator], inquiry.route.legs
        drawn, sampled = inquiry.at_best()
        return sum(
            len(translator.split(report.text, legs[0].source)) * leg_count
            for reports, leg_count in [(drawn, len(legs)), (sampled, 1)]
            for report in reports
        )

    def _spend_budget(self, judged_route: Route, route: Route) -> None:
        # Every run sends the packaged sample one way, whatever budget `rtt decide` has left.
        is_sample = route != judged_route
        self.budget.spend(may_exceed=is_sample and not self._deciding.active_request)

    def cost(
        self, cells: Sequence[Cell], alike: Callable[[], Mapping[Cell, Record]]
    ) -> Iterator[str]:
        if cells and (request := self._deciding.request):
            budget = (
                "a bounded number of" if request.budget is None else f"at most {request.budget:,}"
            )
            yield (
                f"A run also settles {len(cells)} routes again, as `rtt decide` does, in {budget} "
                "requests beside the sample's."
            )
        elif cells and not self._study.one_way:
            yield "Each route also sends the sample one way, in at most 100 requests."

    def _result(self, asking: Asking) -> Result:
        inquiry, hops = cast(Inquiry, asking.asker), hops_of(*asking.chains.values())
        counts = [(*key, *count) for key, count in inquiry.counts().items()]
        return Result(
            {
                self.name: frame(self.name, COLUMNS, counts),
                "evidence_reports": frame("evidence_reports", *inquiry.reports()),
                "evidence_hops": hops,
            },
            {
                **self._translators[inquiry.route.translator].remarks(),
                "reports": len(inquiry.trial.trips),
                "measures": " ".join(it.name for it in LIMITED),
                "requests made": sum(it.requests_made for it in asking.chains.values()),
                TO_ASK_AGAIN: int(hops["provisional"].sum()),
                DATE: today(),
                _SAMPLE_INCOMPLETE: asking.is_cut_short and not inquiry.is_sample_complete,
                CUT_SHORT: asking.is_cut_short,
                _GATHERED_FOR: self._purpose(asking.is_cut_short),
            },
        )
