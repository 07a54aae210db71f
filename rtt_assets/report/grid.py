"""The answer that report.html opens with: each route's verdict, or else what broke on it."""

from collections import Counter
from typing import Any, NamedTuple
from urllib.parse import urlencode

import polars as pl

from rtt_assets.measures import HARMS, MEASURES
from rtt_assets.measures.faults import FLAGGED, UNTRANSLATED
from rtt_assets.measures.labels import LOST
from rtt_assets.measures.measure import Rate
from rtt_assets.measures.wording import share
from rtt_assets.report.results import Results
from rtt_assets.study.grid import Route
from rtt_assets.verdicts.judgement import FAIL, PASS, UNDECIDED, overall
from rtt_assets.verdicts.limits import NOT_CURRENT, NOT_TRANSLATED

Row = dict[str, Any]
_LIMITED = {it.limit: it for it in MEASURES if it.limit}
_DOUBTS = {
    "labeler": "The labeler sees few findings",
    "language": "Many reports are in another language",
    "kept_english": "{finding} stayed in English",
    "sample_one_way": "The sample lost {finding} one way",
}


class Line(NamedTuple):
    """What a route opens to. Places on its scale run from 0 to 100."""

    verdict: str | None
    sentence: str
    title: str = ""
    places: tuple[float, float, float] | None = None
    """The interval's ends, and the value."""
    limit: float | None = None
    ends: tuple[str, str] = ("", "")
    link: str | None = None
    """To its reports in review.html."""


class Tile(NamedTuple):
    verdict: str | None
    reason: str
    lines: list[Line]


def tiles(results: Results) -> dict[tuple[str, str], Tile]:
    """By language code and translator."""
    study, found = results.study, {}
    table = results.table("verdicts") if study.limits else _any_finding(results)
    for route in study.routes:
        rows = table.filter(translator=route.translator, pivot_lang=route.language.code).to_dicts()
        tile = _judged(route, rows) if study.limits else _broken(route, rows)
        found[route.language.code, route.translator] = tile
    return found


def conclusion(results: Results, grid: dict[tuple[str, str], Tile]) -> str:
    if not results.study.limits:
        return _what_was_lost(results)
    if len(grid) == 1:
        ((route,), (tile,)) = results.study.routes, grid.values()
        said = {PASS: "meets your limits", FAIL: "fails your limits", UNDECIDED: "is undecided"}
        return f"{route.language.name} with {route.translator} {said[str(tile.verdict)]}."
    counts = Counter(it.verdict for it in grid.values())
    verbs = {
        PASS: ("passes", "pass"),
        FAIL: ("fails", "fail"),
        UNDECIDED: ("is undecided", "are undecided"),
    }
    parts = [f"{n} {verb[n > 1]}" for verdict, verb in verbs.items() if (n := counts[verdict])]
    return f"Of {len(grid)} routes held to your limits, {listed(parts)}."


def listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _any_finding(results: Results) -> pl.DataFrame:
    return results.damage.filter(pl.col("finding").is_null(), round=results.first_round)


def _what_was_lost(results: Results) -> str:
    rows = _any_finding(results).filter(measure=LOST.name).drop_nulls("value")
    if not results.scores:
        return "There are no current scores: `rtt run` makes them."
    if rows.is_empty():
        return "Lost findings cannot be counted: no report has a finding that is known."
    values = rows["value"].to_list()
    if not (most := max(values)):
        return "No report lost a finding, as far as the labeler can tell."
    if len(set(map(share, values))) == 1:
        return f"Of the reports with a finding, {share(most)} lost one in translation."
    worst = [
        f"{it['language']} with {it['translator']}" for it in rows.filter(value=most).to_dicts()
    ]
    where = listed(worst) if len(worst) <= 2 else f"{len(worst)} routes"
    span = f"{share(min(values))} to {share(most)}"
    return f"Of the reports with a finding, {span} lost one, most in {where}."


def _judged(route: Route, rows: list[Row]) -> Tile:
    verdict = overall(it["verdict"] for it in rows)
    # What failed comes first, and a critical finding before the rest.
    order = [FAIL, UNDECIDED, PASS, None]
    rows = sorted(rows, key=lambda it: (order.index(it["verdict"]), not it["finding"]))
    rows = list({it["sentence"]: it for it in rows}.values())
    main = rows[0]
    if verdict == PASS:
        main = max((it for it in rows if it["bound"]), key=_nearness)
    more = sum(it["verdict"] == verdict for it in rows) - 1
    reason = _reason(main) + f" (+{more} more)" * (more > 0 and verdict != PASS)
    return Tile(verdict, reason, [_of_verdict(route, it) for it in rows])


def _nearness(row: Row) -> float:
    """How much of what its limit allows the interval takes up."""
    if isinstance(_LIMITED[row["measure"]], Rate):
        return float(row["ci_high"] / row["bound"])
    return float((1 - row["ci_low"]) / (1 - row["bound"]))


def _title(row: Row) -> str:
    return f"Lost {row['finding']}" if row["finding"] else _LIMITED[row["measure"]].title


def _reason(row: Row) -> str:
    if row["sentence"] == NOT_CURRENT:
        return "No current evidence"
    if row["measure"] == "sample_one_way" and row["value"] is None:
        return "The sample is not all sent"
    if row["measure"] in _DOUBTS:
        return _DOUBTS[row["measure"]].format(finding=row["finding"])
    if NOT_TRANSLATED in row["sentence"]:
        return "Reports were not translated"
    if row["value"] is None or (row["bound"] is None and not row["value"]):
        return f"{_title(row)}: too few reports"
    if row["bound"] is None:
        return f"{_title(row)}: {share(row['value'])}, with no limit set"
    said = share if isinstance(_LIMITED[row["measure"]], Rate) else "{:.3g}".format
    doubt = ", too few to tell" * (row["verdict"] == UNDECIDED)
    return f"{_title(row)}: {said(row['value'])} (limit {said(row['bound'])}){doubt}"


def _of_verdict(route: Route, row: Row) -> Line:
    if not (measure := _LIMITED.get(row["measure"])):
        is_sample = row["measure"] == "sample_one_way"
        link = _link(route, LOST.name, row["finding"], 1, "sample") if is_sample else None
        return Line(row["verdict"], row["sentence"], link=link)
    is_rate = isinstance(measure, Rate)
    what = measure.name if is_rate else None
    line = Line(row["verdict"], row["sentence"], _title(row))
    if row["value"] is not None and (row["value"] or not is_rate):
        line = line._replace(link=_link(route, what, row["finding"], 1, "own"))
    return _drawn(line, row, is_rate, row["bound"])


def _broken(route: Route, rows: list[Row]) -> Tile:
    if not rows:
        return Tile(None, "No current scores", [])
    by_name = {it["measure"]: it for it in rows}
    own = [(it, by_name[it.name]) for it in [*HARMS, FLAGGED]]
    lines = []
    for measure, row in own:
        said = f"{row['count']:,} of {row['n']:,} {measure.said}"
        said = f"{said}: {share(row['value'])}." if row["n"] else f"Not counted: {row['reason']}."
        link = _link(route, measure.name, None, row["round"], "cohort") if row["count"] else None
        lines.append(_drawn(Line(None, said, measure.title, link=link), row, True))
    # A copy flatters all else, so it is said first; then lost findings, then the commonest.
    own[1:] = sorted(own[1:], key=lambda it: -it[1]["count"])
    own.insert(0, (UNTRANSLATED, by_name[UNTRANSLATED.name]))
    harms = [f"{it.title}: {share(row['value'])}" for it, row in own if row["count"]]
    nothing = (
        "Nothing changed" if by_name[LOST.name]["n"] else "Nothing that can be counted changed"
    )
    return Tile(None, "; ".join(harms[:2]) or nothing, lines)


def _drawn(line: Line, row: Row, is_rate: bool, bound: float | None = None) -> Line:
    if row["value"] is None or row["ci_low"] is None:
        return line
    low, high = 0.0, 1.0
    if bound and is_rate:
        high = min(1, max(2 * bound, 1.1 * row["ci_high"]))
    elif bound:
        low = max(0, min(1 - 2 * (1 - bound), row["ci_low"] - 0.02))

    def place(value: float) -> float:
        return round(100 * (value - low) / (high - low), 1)

    said = share if is_rate else "{:.2f}".format
    return line._replace(
        places=(place(row["ci_low"]), place(row["ci_high"]), place(row["value"])),
        limit=place(bound) if bound else None,
        ends=(said(low), said(high)),
    )


def _link(route: Route, what: str | None, finding: str | None, round_: int, among: str) -> str:
    view: Row = {"translator": route.translator, "language": route.language.code, "round": round_}
    view |= {"what": what, "finding": finding, "from": among}
    return "review.html#" + urlencode({key: it for key, it in view.items() if it})
