"""What `rtt decide` would cost at best, and where the source cannot settle a limit."""

from collections.abc import Iterator, Sequence
from functools import cache

from rtt_assets.downstream.labelers import Rules
from rtt_assets.pipeline.inquiries import Inquiries
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.steps.pool import labelled, reports_of
from rtt_assets.store.partitions import Partition
from rtt_assets.verdicts.judgement import size_to_pass
from rtt_assets.verdicts.limits import too_few
from rtt_assets.verdicts.pool import Read

# The rules label so many in some ten seconds, which a plan may take.
LABELLED_FOR_A_PLAN = 50_000
UNLABELLED = (
    "`rtt decide --budget 0` labels the source and translates nothing. After it, this says what "
    "`rtt decide` would cost."
)


def describe_outlook(pipeline: Pipeline) -> Iterator[str]:
    """A plan starts no model, so with any other labeler than the rules it leaves the sample out."""
    study, cohort = pipeline.study, pipeline.source.cohort
    is_rules, beyond = study.labeler.kind == "rules", cohort.over_limit
    rules = Rules(study.own_findings)
    loaded = cache(rules.load)

    def by_rules(texts: Sequence[str]) -> Read:
        return rules.findings, loaded()(texts).values

    if Partition("pool") in pipeline.ledger.current and (pipeline.deciding.request or not beyond):
        reports = reports_of(pipeline.store.view("pool").read())
    elif is_rules and len(cohort.reports) + beyond <= LABELLED_FOR_A_PLAN:
        reports = labelled(pipeline.source.whole.reports, study.seed, by_rules)
    else:
        yield UNLABELLED
        return
    inquiries = Inquiries(study, cohort, reports, by_rules)
    requests, shortfalls = 0, dict[str, None]()
    for route in study.routes:
        inquiry = inquiries.of(route, may_draw=True)
        drawn, sampled = inquiry.at_best()
        requests += len(drawn) * len(route.legs) + len(sampled) * is_rules
        for limit, count in inquiry.limited():
            if (needed := size_to_pass(count, limit.most_harm) or 0) > count.available:
                where = f" in {route.language.name}" * study.one_way
                name, why = limit.finding or limit.measure.limit, too_few(limit, count, needed)
                shortfalls[f"{name}{where} cannot pass: it takes {why}."] = None
    yield (
        f"rtt decide: {requests:,} requests for {len(study.routes)} routes if all are flawless, "
        "less what is stored. A route that plainly fails takes fewer; one near a limit, many more."
    )
    yield from shortfalls
