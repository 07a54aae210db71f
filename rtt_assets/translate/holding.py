"""Translate new reports for use, and hold back each one that a person should look at."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import NamedTuple, cast

from rtt_assets.cohort.language import is_foreign
from rtt_assets.cohort.limits import MAX_REPORT_CHARACTERS
from rtt_assets.cohort.report import Report
from rtt_assets.cohort.selection import composed
from rtt_assets.errors import RttError
from rtt_assets.flags.holds import REASONS, find_holds, say_unchecked
from rtt_assets.hashing import digest
from rtt_assets.layout.markup import decode_inline_html, markup_in
from rtt_assets.layout.placeholders import is_missing
from rtt_assets.store.cache import Cache
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import ENGLISH, Language
from rtt_assets.translate.broker import Broker
from rtt_assets.translate.chain import Chains, Trip
from rtt_assets.translate.translator import Translator
from rtt_assets.translate.walk import walk_routes

# So many failures and no success are the translator's, and not the reports'.
HOPELESS = 20
WHY_HELD = REASONS | {
    "preamble": "it has chatter before the translation",
    "note": "it has chatter after the translation",
    "fence": "it is in a code fence",
    "markup": "it has leftover tokens or markup",
    "omission": "it is far shorter than the report",
    "addition": "it is far longer than the report",
    "refusal": "the translator refused",
    "stock_answer": "unlike reports got this same answer",
    "untranslated": "it was copied and not translated",
    "wrong_script": "it has letters of another script",
    "wrong_language": "it is not in English",
    "repetition": "it repeats itself",
    "truncated": "it was cut short",
    "reasoning": "the model thought aloud",
    "empty": "the translator gave no text",
    "sentence_lost": "a sentence got no translation",
    "too_long": "it is too long for the server",
    "input_truncated": "the server read only a part of it",
    "rejected": "the translator failed on it",
}


class Translated(NamedTuple):
    english: str
    flags: list[str]
    hold: bool
    reason: str


def held(flag: str, reason: str) -> Translated:
    """A report that got no translation."""
    return Translated("", [flag], True, reason)


class _ForUse(Chains):
    is_measured = False

    @cached_property
    def judged(self) -> dict[str, Translated]:
        return {}

    async def walk(self, broker: Broker, report: Report, on_round: Callable[[], None]) -> None:
        await super().walk(broker, report, on_round)
        # While the translator works on the others.
        self.judged[report.text] = _judged(self.trips[1][-1], self.route.language)


def translate_with_holds(
    texts: Sequence[str],
    routes: Sequence[Route | Translated | None],
    translators: Mapping[str, Translator],
    cache: Cache,
    on_report: Callable[[], None],
) -> list[Translated]:
    """Each text has a route; or the outcome, if no route takes it; or None, if it is English."""
    outcomes: list[Translated | tuple[Route, str]] = []
    waiting: dict[Route, dict[str, Report]] = {}
    for text, route in zip(map(composed, map(decode_inline_html, texts)), routes, strict=True):
        if is_missing(text):
            outcomes.append(Translated("", [], False, "there is no report text"))
        elif len(text) > MAX_REPORT_CHARACTERS:
            outcomes.append(held("too_long", f"it has over {MAX_REPORT_CHARACTERS:,} characters"))
        elif markup := markup_in(text):
            outcomes.append(held("source_markup", f"the report holds {markup}"))
        elif isinstance(route, Route):
            # Named by its text, so that a rerun finds its answer even where none is reused.
            waiting.setdefault(route, {})[text] = Report(digest(text), text)
            outcomes.append((route, text))
        else:
            outcomes.append(route or _judged(Trip("", text, text, [], None), ENGLISH))
    chains: dict[Route, Chains] = {
        route: _ForUse(translators[route.translator], route, list(reports.values()), [1])
        for route, reports in waiting.items()
    }
    done: dict[tuple[Route, str], Translated] = {}
    with closing(walk_routes(chains, cache, on_report)) as ended:
        for route, walked in ended:
            if isinstance(walked, RttError):
                raise walked
            done |= {(route, text): it for text, it in _outcomes(cast(_ForUse, walked)).items()}
    return [it if isinstance(it, Translated) else done[it] for it in outcomes]


def _outcomes(chains: _ForUse) -> dict[str, Translated]:
    trips, failed = chains.trips[1], chains.failed
    if len(failed) >= HOPELESS and not trips:
        raise RttError(
            f"{chains.route.name} failed on each of {len(failed):,} reports: "
            f"{next(iter(failed.values()))}. Mend that, then run the same command."
        )
    return {
        report.text: held("rejected", f"{WHY_HELD['rejected']}: {failed[report.report_id]}")
        for report in chains.reports
        if report.report_id in failed
    } | {trip.pivot_text: chains.judged[trip.pivot_text] for trip in trips}


def _judged(trip: Trip, language: Language) -> Translated:
    flags = trip.flags + find_holds(trip.text, trip.pivot_text, language, ENGLISH)
    reasons = [WHY_HELD[flag] for flag in flags]
    if is_foreign(trip.pivot_text, language):
        flags.insert(0, "source_language")
        reasons.insert(0, f"the report is not in {language.name}")
    reasons += filter(None, [say_unchecked(language, ENGLISH)])
    return Translated(trip.text, flags, bool(flags), "; ".join(reasons))
