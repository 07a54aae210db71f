"""Put a study's routes to work on new reports."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import polars as pl

from rtt_assets.api.standing import standings
from rtt_assets.api.watching import Listener
from rtt_assets.cohort.table.columns import Column, plain
from rtt_assets.cohort.table.whole import read_whole
from rtt_assets.errors import RttError, StudyError
from rtt_assets.flags.holds import say_unchecked
from rtt_assets.report.export import writer_for
from rtt_assets.runtime.cluster.driver import Cluster
from rtt_assets.runtime.host import Host
from rtt_assets.store.cache import Cache
from rtt_assets.store.lock import run_lock
from rtt_assets.study.grid import Route
from rtt_assets.study.languages import ENGLISH
from rtt_assets.study.model import Study
from rtt_assets.study.sections import TableCohort
from rtt_assets.translate.engines.kinds import make_translator
from rtt_assets.translate.holding import Translated, held, translate_with_holds
from rtt_assets.translate.translator import Translator

# Their texts are in memory several times over, and a server's weights are confirmed after each.
ROWS_AT_ONCE = 5_000
COLUMNS = pl.Schema(
    {
        "english": pl.String(),
        "flags": pl.List(pl.String),
        "hold": pl.Boolean(),
        "reason": pl.String(),
    }
)

Ways = dict[str, Route | Translated | None]
"""For each language as it is written: what `translate_with_holds` takes."""


def translate_file(
    study: Study,
    source: Path,
    target: Path,
    language: str | None,
    translator: str | None,
    text_column: str | None,
    listener: Listener,
) -> pl.DataFrame:
    write = writer_for(target)
    own = study.cohort if isinstance(study.cohort, TableCohort) else None
    for kept in filter(None, [source, own.path if own else None]):
        if target.exists() and kept.exists() and target.samefile(kept):
            raise StudyError(f"{target} holds the original reports. Give OUTPUT another name.")
    settings = own or TableCohort(kind="table", path=source)
    ids = {plain(it) for it in (settings.id_column, settings.patient_column) if it}
    cure = "Name the column of the reports with --text-column."
    text = Column(text_column or settings.text_column or "text", cure)
    table = read_whole(source, text, ids, settings.encoding, settings.sheet)
    texts, languages = table.texts(text), pl.repeat("", len(table.rows), eager=True)
    if settings.language_column and table.has(column := Column(settings.language_column, "")):
        languages = table.texts(column)
    added = translate(study, texts, languages, language, translator, listener)
    table = table.extended(added)
    write(table.rows, table.headings)
    return added


def translate(
    study: Study,
    texts: pl.Series,
    languages: pl.Series,
    otherwise: str | None,
    chosen: str | None,
    listener: Listener,
) -> pl.DataFrame:
    """`otherwise` is the language of the texts that have none in `languages`."""
    if chosen and chosen not in study.translators:
        known = ", ".join(study.translators)
        raise StudyError(f"--translator {chosen} is not in this study. Use one of: {known}.")
    otherwise = otherwise or study.stated_language
    if otherwise and not study.knows(code := study.code_of(otherwise)) and code != ENGLISH.code:
        raise StudyError("--language is no known language. Use a code such as 'de', or its name.")
    languages = languages.str.strip_chars().replace("", otherwise or "")
    if len(texts) and not (languages != "").any():
        raise StudyError("The reports' language is not known. Give it with --language.")
    ways = {it: _way(study, it, chosen) for it in languages.unique(maintain_order=True)}
    parts = [COLUMNS.to_frame()]
    with _at_work(study, ways, listener) as (translators, cache), listener.progress() as watch:
        watch("reports", 0, len(texts))
        for start in range(0, len(texts), ROWS_AT_ONCE):
            rows, done = slice(start, start + ROWS_AT_ONCE), count(start)
            outcomes = translate_with_holds(
                texts[rows].to_list(),
                [ways[it] for it in languages[rows]],
                translators,
                cache,
                lambda: watch("reports", next(done), len(texts)),  # noqa: B023
            )
            parts.append(pl.DataFrame(outcomes, COLUMNS, orient="row"))
        watch("reports", len(texts), len(texts))
    return pl.concat(parts)


def _way(study: Study, written: str, chosen: str | None) -> Route | Translated | None:
    if (code := study.code_of(written)) == ENGLISH.code:
        return None
    if not study.knows(code):
        return held("no_route", "its language is missing or not known")
    language = study.language(code)
    names = [it for it in study.translators if study.serves(it, code) and chosen in (None, it)]
    if len(names) > 1:
        raise StudyError(
            f"Several translators serve {language.name}. Choose one with --translator: "
            f"{', '.join(names)}."
        )
    if not names:
        return held("no_route", f"{chosen or 'the study'} has no route from {language.name}")
    return Route.one_way(names[0], language)


@contextmanager
def _at_work(
    study: Study, ways: Ways, listener: Listener
) -> Iterator[tuple[dict[str, Translator], Cache]]:
    """New reports are confidential, even where the study's own are public."""
    routes = list(dict.fromkeys(it for it in ways.values() if isinstance(it, Route)))
    stuck = [it.reason for it in ways.values() if isinstance(it, Translated)]
    if stuck and len(stuck) == len(ways):
        raise StudyError(f"No report can be translated: {stuck[0]}. See --language and `pivots`.")
    host = Cluster(study.compute, confidential=True) if study.compute else Host()
    cache = Cache(study.output / "cache.sqlite")
    with run_lock(study.output), closing(cache), closing(host):
        names = dict.fromkeys(route.translator for route in routes)
        translators = {
            it: make_translator(study, it, cache, host, confidential=True) for it in names
        }
        doubts = {
            name: _doubt(it, [route for route in routes if route.translator == name])
            for name, it in translators.items()
        }
        for name, translator in translators.items():
            if translator.news:
                listener.warn(f"Translator {name}: {translator.news}")
        for is_well, line in standings(study, {it: doubts[it.translator] for it in routes}):
            (listener.say if is_well else listener.warn)(line)
        for route in routes:
            if gap := say_unchecked(route.language, ENGLISH):
                listener.warn(f"{route.name}: {gap}.")
        yield translators, cache


def _doubt(translator: Translator, routes: list[Route]) -> str | None:
    """Why its weights are not verified. One that is away may have all its answers in the cache."""
    try:
        translator.identify()
        translator.check(routes)
    except StudyError:
        raise
    except RttError as error:
        try:
            translator.revision(routes[0])
        except RttError:
            raise error from None
        return str(error)
    return "`pin` is set." if translator.is_pinned else None
