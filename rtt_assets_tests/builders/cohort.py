"""A cohort, with no more of a study around it than it needs."""

from rtt_assets.cohort import Source
from rtt_assets.cohort.report import Report
from rtt_assets.cohort.selection import Reading, select
from rtt_assets.study.model import Study


def study_around(cohort, **settings):
    translators = {"copy": {"kind": "command", "command": ["cat"]}}
    if not any(dict(cohort).get(key) for key in ("language", "language_column")):
        settings.setdefault("pivots", ["de"])
    return Study(cohort=cohort, output="data", translators=translators, **settings)


def read_cohort(cohort, **settings):
    return Source(study_around(cohort, **settings)).cohort


def selected(reports, seed=0, **cohort):
    """From reports, or from texts, which are then numbered."""
    reports = [Report(f"{n:03}", it) if isinstance(it, str) else it for n, it in enumerate(reports)]
    study = study_around({"kind": "table", "path": "reports.csv", **cohort}, seed=seed)
    return select(Reading("the source", reports, {}), study, study.cohort.limit)
