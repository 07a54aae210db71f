"""A study's steps with its files, for the length of one run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from rtt_assets.cohort import Source
from rtt_assets.errors import RttError
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.progress import Progress
from rtt_assets.pipeline.selection import Selection
from rtt_assets.pipeline.steps import steps_of
from rtt_assets.pipeline.steps.pages import Files
from rtt_assets.runtime.background import Background
from rtt_assets.runtime.cluster.driver import Cluster
from rtt_assets.runtime.host import Host
from rtt_assets.store.cache import Cache
from rtt_assets.store.deciding import DecideState
from rtt_assets.store.lock import run_lock
from rtt_assets.store.partitions import Partition
from rtt_assets.store.tables import Store
from rtt_assets.study.model import Study
from rtt_assets.translate.engines.kinds import make_translator
from rtt_assets.translate.translator import OTHER, SAME, SLOW


class Pipeline:
    """It drives the steps, and is never handed to one. Making one reads no model and no result."""

    def __init__(self, study: Study) -> None:
        self.source = Source(study)
        self.study = study = self.source.resolved()
        self.store = Store(study.database)
        self.host = Cluster(study.compute, study.cohort.confidential) if study.compute else Host()
        self.progress, self._background = Progress(), Background()
        self.stopped_by: RttError | None = None
        self._cache = Cache(study.output / "cache.sqlite")
        self.deciding = DecideState(study.output / "decide.json")
        self.translators = {
            it: make_translator(study, it, self._cache, self.host) for it in study.translators
        }
        self.steps = steps_of(
            study,
            self.source,
            self.translators,
            self.store,
            self._cache,
            self.deciding,
            self.host,
            self.progress,
            self._background,
        )

    @cached_property
    def ledger(self) -> Ledger:
        """Read once. Whoever means to write takes the lock first."""
        return Ledger(self.steps, self.study.cells, self.store)

    def kept_current(self) -> Selection:
        """What the schedule makes. A study that was only ever decided may have a vast cohort."""
        was_run = any(it.asset == "translations" for it in self.ledger.records)
        request = self.deciding.request
        # `rtt decide --budget 0` only labels the source.
        is_decided = bool(self.study.limits and request and request.budget != 0)
        return Selection(verdicts_only=is_decided and not was_run)

    def reason_to_run(self, seconds: float) -> tuple[str | None, list[str]]:
        """A look that changes no result and ends in time. Also says what it could not check."""
        if due := self.kept_current().due(self.ledger):
            return f"{next(iter(due))} is missing or stale", []
        unchecked = []
        for name, it in self.translators.items():
            weights = None if it.is_pinned else it.verify(seconds / len(self.translators))
            # Where the time is too short to tell, a run tells.
            if weights and weights.state in (OTHER, SLOW):
                return f"{name} may serve other weights", []
            if weights and weights.state != SAME:
                unchecked.append(f"{name} could not be checked. {weights.sentence}")
        return None, unchecked

    def retire_pages(self, even_if_current: bool = False) -> None:
        """Call with the lock held."""
        for step in self.steps.values():
            record = self.ledger.records.get(partition := Partition(step.name))
            is_stale = even_if_current or partition not in self.ledger.current
            if isinstance(step, Files) and record and is_stale:
                step.retire(record)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with (
            run_lock(self.study.output),
            closing(self._cache),
            closing(self.host),
            closing(self._background),
        ):
            yield
