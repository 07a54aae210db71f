"""Asset checks. Each looks at a whole table: a run over a range records no partition for them."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)

from rtt_assets.defs.names import Names
from rtt_assets.errors import without_report_text
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.plan import reasons
from rtt_assets.pipeline.selection import Selection
from rtt_assets.pipeline.step import Step
from rtt_assets.store.partitions import Partition
from rtt_assets.study.disclosure import model_name
from rtt_assets.study.grid import WHOLE, Cell
from rtt_assets.verdicts.judgement import FAIL, PASS, overall
from rtt_assets.verdicts.limits import caveat

UP_TO_DATE, WITHIN_LIMITS = "up_to_date", "within_limits"
PASSED_BEFORE = "routes that passed before"
WARN, ERROR = dg.AssetCheckSeverity.WARN, dg.AssetCheckSeverity.ERROR


def specs_of(step: Step, names: Names) -> Iterator[dg.AssetCheckSpec]:
    key = names.key(step.name)
    for check in step.integrity():
        yield dg.AssetCheckSpec(check.name, asset=key, description=check.about, blocking=True)
    about = "No partition is missing, or made from other settings, reports or models than today's."
    yield dg.AssetCheckSpec(UP_TO_DATE, asset=key, description=about)
    if step.name == "verdicts":
        about = "As `rtt check`: an error where a route fails or no longer passes, else a warning."
        yield dg.AssetCheckSpec(WITHIN_LIMITS, asset=key, description=about)


def integrity(pipeline: Pipeline, step: Step, names: Names) -> Iterator[dg.AssetCheckResult]:
    """New rows were checked before they were stored. This finds what befell them since."""
    for check in step.integrity():
        try:
            if faults := pipeline.store.faults(check):
                pipeline.ledger.withdraw(faults)
            said = f"Withdrawn: {', '.join(map(str, faults))}." if faults else None
            found = {"faults": sum(faults.values())}
        except Exception as error:
            said, found = str(without_report_text(error)), {}
        yield _result(names.check(step.name, check.name), not said, said, ERROR, found)


def standing(
    pipeline: Pipeline, instance: dg.DagsterInstance, names: Names
) -> Iterator[dg.AssetCheckResult]:
    """What the ledger says of every asset, and the verdict."""
    ledger = pipeline.ledger
    due = Selection().due(ledger)
    for name, step in ledger.steps.items():
        cells = due.get(name, [])
        said = " ".join(f"{it}." for it in reasons(ledger, step, cells)) or None
        found = {"out of date": len(cells), "partitions": ", ".join(map(str, cells[:200]))}
        found = found if cells and step.per_cell else {}
        yield _result(names.check(name, UP_TO_DATE), not cells, said, WARN, found)
    if Partition("verdicts") in ledger.records:
        yield _within_limits(pipeline, instance, names)


def unknown(key: dg.AssetCheckKey, error: Exception) -> dg.AssetCheckResult:
    return _result(key, False, str(without_report_text(error)), WARN, {})


def report(instance: dg.DagsterInstance, result: dg.AssetCheckResult) -> None:
    """Outside a run's own checks, and only if it is news."""
    assert result.asset_key and result.check_name
    key = dg.AssetCheckKey(result.asset_key, result.check_name)
    # The UI shows only a check of the latest materialization, and tells by whole seconds if it
    # is not told which.
    target = None
    for made in instance.fetch_materializations(key.asset_key, 1).records:
        target = Target(storage_id=made.storage_id, run_id=made.run_id, timestamp=made.timestamp)
    news = result.passed, result.description, target
    for last in filter(_is_done, _history(instance, key)[:1]):
        said = last.evaluation
        if (said.passed, said.description, said.target_materialization_data) == news:
            return
    instance.report_runless_asset_event(
        dg.AssetCheckEvaluation(
            *key,
            result.passed,
            result.metadata,
            target,
            severity=result.severity,
            description=result.description,
        )
    )


def _within_limits(
    pipeline: Pipeline, instance: dg.DagsterInstance, names: Names
) -> dg.AssetCheckResult:
    ledger, key = pipeline.ledger, names.check("verdicts", WITHIN_LIMITS)
    is_current = Partition("verdicts") in ledger.current
    rows = pipeline.store.stored("verdicts").read()
    routes = {
        Cell(name, code, 1).route: overall(it["verdict"]) if is_current else "out of date"
        for (name, code), it in rows.group_by("translator", "pivot_lang", maintain_order=True)
    }
    last: Any = next((it.evaluation.metadata for it in _history(instance, key) if _is_done(it)), {})
    before = {name: it.value for name, it in last.items()}
    passed = {name for name, it in before.items() if it == PASS}
    passed.update(before.get(PASSED_BEFORE, "").split())
    turned = sorted(name for name in passed if routes.get(name, PASS) != PASS)
    verdict = overall(rows["verdict"]) if is_current else "out of date"
    labeler = model_name(pipeline.steps["labels"].settings(WHOLE))
    return _result(
        key,
        verdict == PASS,
        f"{verdict}, by the labeler {labeler}. {caveat(pipeline.study)}",
        ERROR if verdict == FAIL or turned else WARN,
        routes | ({PASSED_BEFORE: " ".join(turned)} if turned else {}),
    )


def _history(instance: dg.DagsterInstance, key: dg.AssetCheckKey) -> Sequence[Any]:
    """Newest first, with those that a run has only planned."""
    return instance.event_log_storage.get_asset_check_execution_history(key, limit=20)


def _is_done(record: Any) -> bool:
    return record.status.name in ("SUCCEEDED", "FAILED")


def _result(
    key: dg.AssetCheckKey,
    passed: bool,
    description: str | None,
    severity: dg.AssetCheckSeverity,
    metadata: dict[str, Any],
) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=key.asset_key,
        check_name=key.name,
        passed=passed,
        description=description,
        severity=severity,
        metadata=metadata,
    )
