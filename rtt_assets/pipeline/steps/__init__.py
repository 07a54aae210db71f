"""The assets of a study, a file for each stage, and what each is given."""

from collections.abc import Mapping
from functools import partial

from rtt_assets.cohort import Source
from rtt_assets.downstream.comet.model import Comet
from rtt_assets.downstream.embedder import Embedder
from rtt_assets.downstream.labelers import make_labeler
from rtt_assets.downstream.lengths import TokenCounter
from rtt_assets.pipeline.progress import Progress
from rtt_assets.pipeline.reader import CHUNK, Reader, through_cache
from rtt_assets.pipeline.samples import Samples
from rtt_assets.pipeline.step import Step, linked
from rtt_assets.pipeline.steps import readings
from rtt_assets.pipeline.steps.changes import Changes
from rtt_assets.pipeline.steps.cohort import CohortStep
from rtt_assets.pipeline.steps.damage import Damage
from rtt_assets.pipeline.steps.evidence import Evidence
from rtt_assets.pipeline.steps.metrics import Metrics, SourceMetrics
from rtt_assets.pipeline.steps.pages import ReportPage, ReviewPage
from rtt_assets.pipeline.steps.pool import PoolStep
from rtt_assets.pipeline.steps.summaries import Claims, Comparisons, Correlations, Verdicts
from rtt_assets.pipeline.steps.translating import Roster
from rtt_assets.pipeline.steps.translations import Translations
from rtt_assets.runtime.background import Background
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.host import Host
from rtt_assets.store.cache import Cache
from rtt_assets.store.deciding import DecideState
from rtt_assets.store.tables import Store
from rtt_assets.study.model import Study
from rtt_assets.translate.translator import Translator


def steps_of(
    study: Study,
    source: Source,
    translators: Mapping[str, Translator],
    store: Store,
    cache: Cache,
    deciding: DecideState,
    host: Host,
    progress: Progress,
    background: Background,
) -> dict[str, Step]:
    """Upstream first, and those of one model together, so that it is loaded once."""
    reader = partial(Reader, host=host, cache=cache, progress=progress)
    roster, labeler = Roster(translators), reader(make_labeler(study, store))
    embedder = Embedder(study.embedder, study.folder)
    tokenizer = Checkpoint(study.tokenizer, study.folder) if study.tokenizer else None
    counter = reader(TokenCounter(tokenizer or embedder.checkpoint))
    vectors, samples = reader(embedder, background=background), Samples(study.seed)
    comet_steps, has_references = [], study.cohort.has_references
    if study.comet and has_references:
        remember = partial(through_cache, cache, chunk_size=lambda: CHUNK * host.workers)
        comet = Comet(study.comet, study.folder, remember)
        comet_steps = readings.comet_scores(reader(comet), from_pivot=study.comet.src == "pivot")
    return linked(
        [
            CohortStep(source),
            Translations(study, source, roster, cache, store.stored, progress),
            *readings.labels(labeler),
            *([PoolStep(source, labeler, deciding)] if study.limits else []),
            # Before the embeddings, which are read meanwhile.
            Damage(samples, study.language if study.one_way else None),
            *(readings.embeddings(vectors) if has_references else []),
            *comet_steps,
            SourceMetrics(samples, counter),
            Metrics(samples, counter),
            *(
                [
                    Evidence(
                        source,
                        study,
                        roster,
                        cache,
                        deciding,
                        (labeler, vectors),
                        store.stored,
                        progress,
                    )
                ]
                if study.limits
                else []
            ),
            Correlations(study, samples),
            *([Verdicts(study, samples)] if study.limits else []),
            Claims(study, samples),
            Comparisons(study, samples),
            Changes(study, samples),
            ReportPage(study, store.stored),
            ReviewPage(study, store.stored),
        ]
    )
