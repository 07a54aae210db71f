"""A whole study, and the grid that follows from it."""

import zoneinfo
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rtt_assets.errors import StudyError
from rtt_assets.findings import FINDINGS, NO_FINDING
from rtt_assets.study.grid import Cell, Route
from rtt_assets.study.languages import ENGLISH, Language, base_code, known_languages
from rtt_assets.study.sections import (
    CohortSection,
    CometSection,
    ComputeSection,
    EmbedderSection,
    LabelerSection,
    LanguageCode,
    LanguageSection,
    Limits,
    RulesLabeler,
    Section,
    StudyPath,
    Text,
    TranslatorSection,
    language_code,
)

# Two digits keep Dagster's partition keys in order.
MAX_ROUND = 99

Round = Annotated[int, Field(ge=1, le=MAX_ROUND, strict=True)]


def _fit_for_a_partition_key(name: str) -> str:
    if not name or ".." in name or not all(c.isalnum() or c in "-_." for c in name):
        raise ValueError("use only letters, digits, '-', '_' and single dots in this name")
    return name


def _cron(schedule: str) -> str:
    # Dagster checks the fields' values when it loads the schedule.
    if len(schedule.split()) != 5 and schedule not in ("@hourly", "@daily", "@weekly", "@monthly"):
        raise ValueError('write five cron fields, such as "0 2 * * *" for 02:00 every night')
    return schedule


def _time_zone(name: str) -> str:
    if name not in zoneinfo.available_timezones():
        raise ValueError('write an IANA time zone, such as "Europe/Berlin"')
    return name


def _usual_rounds(fields: dict[str, Any]) -> list[int]:
    return [1] if "cohort" in fields and fields["cohort"].is_one_way else [1, 5, 10, 15]


def _code(typed: str, own: Container[str]) -> str:
    """A study may describe pt-BR as a language of its own. Otherwise that is Portuguese."""
    return code if (code := language_code(typed)) in own else base_code(code)


KeyPart = AfterValidator(_fit_for_a_partition_key)


class Study(Section):
    # Before those whose validation reads them.
    languages: dict[Annotated[LanguageCode, KeyPart], LanguageSection] = {}
    cohort: CohortSection
    pivots: Annotated[list[LanguageCode], Field(min_length=1)] = Field(default_factory=list)
    """In a one-way study they are the cohort's languages, and `cohort.resolved` fills them in."""
    rounds: Annotated[
        list[Round], Field(min_length=1), AfterValidator(lambda it: sorted(set(it)))
    ] = Field(default_factory=_usual_rounds)
    output: StudyPath
    seed: Annotated[int, Field(ge=0)] = 0
    plateau_margin: Annotated[float, Field(gt=0, lt=1)] = 0.02
    tokenizer: Text | None = None
    schedule: Annotated[str, AfterValidator(_cron)] | None = None
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"
    translators: Annotated[dict[Annotated[str, KeyPart], TranslatorSection], Field(min_length=1)]
    labeler: LabelerSection = RulesLabeler()
    embedder: EmbedderSection = EmbedderSection()
    comet: CometSection | None = None
    compute: ComputeSection | None = None
    limits: Limits | None = None

    _folder: Path = PrivateAttr()
    _file: Path = PrivateAttr()
    _stated_pivots: list[str] = PrivateAttr()

    @field_validator("pivots")
    @classmethod
    def _as_codes(cls, pivots: list[str], info: ValidationInfo) -> list[str]:
        return list(dict.fromkeys(_code(it, info.data.get("languages", ())) for it in pivots))

    @model_validator(mode="after")
    def _check_languages(self, info: ValidationInfo) -> Self:
        self._folder = (info.context or {}).get("folder", Path.cwd())
        self._file = (info.context or {}).get("file", self._folder)
        stated = self.stated_language
        own_pivots = [code for it in self.translators.values() for code in it.pivots or []]
        for code in [*self.pivots, *own_pivots, *self.languages, *filter(None, [stated])]:
            self.language(self.code_of(code))
        if self.one_way and self.rounds != [1]:
            raise ValueError("a one-way study has the one round 1; take `rounds` out")
        if stated and not getattr(self.cohort, "language_column", None):
            if self.pivots not in ([], [stated]):
                raise ValueError(
                    "a one-way study's pivot is its cohort's language; take `pivots` out"
                )
            self.pivots[:] = [stated]
        self._stated_pivots = list(self.pivots)
        if not self.pivots and not self.one_way:
            raise ValueError(
                "pivots: missing. Add the languages to translate through or, if the reports are "
                "not in English, their `language` under [cohort]"
            )
        if self.pivots:
            self._check_routes()
        return self

    def _check_routes(self) -> None:
        for name in self.translators:
            if not self.routes_of(name):
                raise ValueError(
                    f"translators.{name}.pivots holds none of the study's pivots; "
                    "add one, or take the translator out"
                )

    @model_validator(mode="after")
    def _check_findings(self) -> Self:
        if self.limits and 1 not in self.rounds:
            raise ValueError("[limits] are held against round 1; add 1 to `rounds`")
        critical = list(self.limits.critical) if self.limits else []
        labelled = list(getattr(self.cohort, "label_columns", None) or ())
        if self.labeler.kind != "command":
            known = list(self.own_findings or (name for name in FINDINGS if name != NO_FINDING))
            _refuse_unknown("limits.critical", critical, known)
            _refuse_unknown("cohort.label_columns", labelled, known)
        if labelled and not self.cohort.has_references:
            _refuse_unknown("limits.critical", critical, labelled)
        return self

    def with_pivots(self, codes: list[str]) -> Self:
        """Once the cohort has told its languages."""
        found = self.model_copy(update={"pivots": codes})
        for derived in ("routes", "_named_routes"):
            vars(found).pop(derived, None)
        try:
            found._check_routes()
        except ValueError as error:
            raise StudyError(
                f"The cohort's languages are {', '.join(codes)}, and {error}."
            ) from None
        return found

    @property
    def own_findings(self) -> dict[str, list[str]] | None:
        return self.labeler.findings if self.labeler.kind == "rules" else None

    @property
    def one_way(self) -> bool:
        return self.cohort.is_one_way

    @property
    def stated_language(self) -> str | None:
        """That of a one-way cohort's reports, where no column says otherwise."""
        stated: str | None = getattr(self.cohort, "language", None)
        return self.code_of(stated) if stated and self.code_of(stated) != ENGLISH.code else None

    def takes(self, code: str) -> bool:
        """Whether a one-way cohort keeps the reports of a language."""
        return not self._stated_pivots or code in self._stated_pivots

    def code_of(self, typed: str) -> str:
        return _code(typed, self.languages)

    def knows(self, code: str) -> bool:
        return code in known_languages() or code in self.languages

    def serves(self, translator: str, code: str) -> bool:
        own = self.translators[translator].pivots
        return own is None or code in map(self.code_of, own)

    @property
    def folder(self) -> Path:
        """Where relative paths start."""
        return self._folder

    @property
    def file(self) -> Path:
        return self._file

    @property
    def database(self) -> Path:
        return self.output / "study.duckdb"

    @cached_property
    def routes(self) -> list[Route]:
        route = Route.one_way if self.one_way else Route.round_trip
        return [
            route(name, self.language(pivot))
            for name in self.translators
            for pivot in self.pivots
            if self.serves(name, pivot)
        ]

    @property
    def cells(self) -> list[Cell]:
        return [route.cell(round_) for route in self.routes for round_ in self.rounds]

    def routes_of(self, translator: str) -> list[Route]:
        return [route for route in self.routes if route.translator == translator]

    def route_of(self, cell: Cell) -> Route:
        return self._named_routes[cell.route]

    @cached_property
    def _named_routes(self) -> dict[str, Route]:
        return {route.name: route for route in self.routes}

    def language(self, code: str) -> Language:
        """What is known of a pivot, with the study's own values on top."""
        own = self.languages.get(code, LanguageSection()).model_dump(exclude_none=True)
        if code in ("en", "english"):
            raise ValueError("English is the source language and cannot be a pivot")
        if code in known_languages():
            return replace(known_languages()[code], **own)
        if "name" not in own:
            raise ValueError(
                f"{code!r} is not a known language; use an ISO 639-1 code such as 'de', "
                f'or add [languages.{code}] with name = "..." and difficulty = 1 to 4'
            )
        return Language(code, **own)


def _refuse_unknown(key: str, names: Iterable[str], known: Sequence[str]) -> None:
    if unknown := [name for name in names if name.lower() not in map(str.lower, known)]:
        raise ValueError(f"{key}: {unknown[0]!r} is none of {', '.join(known)}")
