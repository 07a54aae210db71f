"""The tables of a study file. docs/study-file.md describes every key."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)

from rtt_assets.findings import LONGEST_FINDING_NAME, MOST_FINDINGS
from rtt_assets.measures import MEASURES
from rtt_assets.measures.labels import LOST
from rtt_assets.study.languages import ENGLISH, base_code, known_languages
from rtt_assets.study.variables import variable_in

PAPER_PROMPT = (
    "You are an expert AI radiologist fluent in {source} and {target}.\n\n"
    "Translate the following {source} Chest X-Ray report into {target}.\n\n"
    "Provide ONLY the {target} translation, with no introductory text or explanation."
)


def _from_study_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


def language_code(typed: str) -> str:
    typed = typed.strip().lower()
    return next((it.code for it in known_languages().values() if it.name.lower() == typed), typed)


def _heading(typed: str) -> str:
    if not (heading := typed.strip(" :")):
        raise ValueError('write "findings", "impression", "both", or a heading of your reports')
    return heading.lower() if heading.lower() in get_args(ReportSection) else heading


def checked_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.username or parts.password or parts.query:
        raise ValueError("an address must hold no credentials or query; use api_key_env for a key")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{url!r} is no address; write it like 'http://127.0.0.1:8000/v1'")
    return url


def checked_ray_address(address: str) -> str:
    """Ray would take "local" or "auto" as leave to start or pick a cluster by itself."""
    found = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", address)
    if not found or not 0 < int(found[1]) < 2**16:
        raise ValueError("write the host and port of the cluster's head, like '10.0.0.1:6379'")
    return address


def _unless_a_variable(check: Callable[[str], str]) -> AfterValidator:
    return AfterValidator(lambda given: given if variable_in(given) else check(given))


StudyPath = Annotated[Path, AfterValidator(_from_study_folder)]
LanguageCode = Annotated[str, AfterValidator(language_code)]


def _can_be_shown(bound: float) -> float:
    if not 0 < bound < 1:
        raise ValueError(
            "write a number between 0 and 1, such as 0.05 for 5%. No sample can show that "
            "something never happens"
        )
    return bound


Share = Annotated[float, Field(ge=0, le=1)]
Bound = Annotated[float, AfterValidator(_can_be_shown)]
Text = Annotated[str, Field(min_length=1)]
Precision = Literal["float32", "bfloat16"]
ReportSection = Literal["impression", "findings", "both"]
Addresses = Annotated[
    list[Annotated[str, _unless_a_variable(checked_address)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1),
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LanguageSection(Section):
    name: Text | None = None
    difficulty: Annotated[int, Field(ge=1, le=4)] | None = None
    script: Text | None = None
    flores: Text | None = None


class _Cohort(Section):
    confidential: ClassVar[bool] = True
    """Only sources that are known to be public are not."""
    limit: PositiveInt | None = None
    skip_long: bool = False

    @property
    def is_one_way(self) -> bool:
        return False

    @property
    def has_references(self) -> bool:
        """Whether its reports come with English to hold a translation against."""
        return True

    @property
    def has_true_labels(self) -> bool:
        return False


class _CohortInAnyLanguage(_Cohort):
    language: LanguageCode | None = None

    @property
    def is_one_way(self) -> bool:
        return base_code(self.language or ENGLISH.code) != ENGLISH.code


class SampleCohort(_CohortInAnyLanguage):
    confidential = False
    kind: Literal["sample"]


class TableCohort(_CohortInAnyLanguage):
    kind: Literal["table"]
    path: StudyPath
    text_column: Text | None = None
    id_column: Text | None = None
    patient_column: Text | None = None
    section: Annotated[Text, AfterValidator(_heading)] | None = None
    sheet: Text | None = None
    encoding: Text | None = None
    language_column: Text | None = None
    reference_column: Text | None = None
    label_columns: Annotated[dict[Text, Text], Field(min_length=1)] | None = None

    @property
    def is_one_way(self) -> bool:
        return bool(self.language_column) or super().is_one_way

    @property
    def has_references(self) -> bool:
        return bool(self.reference_column) or not self.is_one_way

    @property
    def has_true_labels(self) -> bool:
        return bool(self.label_columns)

    @model_validator(mode="after")
    def _check_baselines(self) -> Self:
        if (self.reference_column or self.label_columns) and not self.is_one_way:
            raise ValueError(
                "`reference_column` and `label_columns` are for reports that are not in English; "
                "add `language` or `language_column`"
            )
        return self


class OpenICohort(_Cohort):
    confidential = False
    kind: Literal["open-i"]
    path: StudyPath | None = None
    section: ReportSection = "impression"
    abnormal_only: bool = True
    encoding: Text | None = None


class MimicCohort(_Cohort):
    kind: Literal["mimic-cxr"]
    path: StudyPath
    tables_path: StudyPath | None = None
    section: ReportSection = "impression"
    splits: Annotated[list[Literal["train", "validate", "test"]], Field(min_length=1)] = [
        "validate",
        "test",
    ]
    drop_no_finding: bool = True
    require_positive: bool = True


CohortSection = Annotated[
    SampleCohort | TableCohort | OpenICohort | MimicCohort, Field(discriminator="kind")
]


class BaseTranslator(Section):
    may_vary: ClassVar[bool] = True
    """Whether one request may get two answers, which is then worth measuring."""
    pivots: list[LanguageCode] | None = None
    revision: Text | None = None

    @property
    def reuses(self) -> bool:
        """Whether a text that was translated once is never asked again."""
        return True


class OpenAITranslator(BaseTranslator):
    kind: Literal["openai"]
    model: Text
    base_url: Addresses
    api_key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    allow_remote: bool = False
    prompt: str = PAPER_PROMPT
    temperature: Annotated[float, Field(ge=0)] = 0.0
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    max_tokens: PositiveInt | None = None
    extra_body: dict[str, JsonValue] = {}
    omit: list[Literal["temperature", "top_p", "seed", "max_tokens"]] = []
    prompt_role: Literal["system", "user"] = "system"
    pin: bool = False
    reuse: bool = True
    skip_rejected: bool = False
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 16
    timeout: PositiveFloat = 600
    patience: PositiveFloat = 60

    @property
    def reuses(self) -> bool:
        return self.reuse and self.temperature == 0

    @property
    def silence(self) -> float:
        """A server on a CPU can take minutes over its one answer, and queues all else."""
        return self.patience if "patience" in self.model_fields_set else 5 * self.patience

    @field_validator("prompt")
    @classmethod
    def _names_the_target(cls, prompt: str) -> str:
        # The paper prints its placeholders as {source.language}, and people paste them.
        prompt = re.sub(r"\{(source|target)[._]language\}", r"{\1}", prompt)
        if "{target}" not in prompt:
            raise ValueError("the prompt must contain {target}, for the language to write")
        return prompt


class Seq2SeqTranslator(BaseTranslator):
    may_vary = False
    kind: Literal["seq2seq"]
    model: Text
    back_model: Text | None = None
    precision: Literal["int8", "float32"] = "int8"
    beams: Annotated[int, Field(ge=1, le=16)] = 1
    device: Literal["auto", "cpu", "cuda"] = "auto"


class CommandTranslator(BaseTranslator):
    kind: Literal["command"]
    command: Annotated[list[str], Field(min_length=1)]
    files: list[Text] | None = None
    codes: dict[LanguageCode, Text] = {}
    reuse: bool = True
    skip_rejected: bool = False
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 4
    timeout: PositiveFloat = 600

    @property
    def reuses(self) -> bool:
        return self.reuse


TranslatorSection = Annotated[
    OpenAITranslator | Seq2SeqTranslator | CommandTranslator, Field(discriminator="kind")
]


def _english_term(term: str) -> str:
    if not re.search("[a-z]", term.lower()):
        raise ValueError("the rules read English, so each term needs a word in Latin letters")
    return term


FindingName = Annotated[Text, Field(max_length=LONGEST_FINDING_NAME)]
Terms = Annotated[
    list[Annotated[str, AfterValidator(_english_term)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1),
]


class RulesLabeler(Section):
    kind: Literal["rules"] = "rules"
    findings: (
        Annotated[dict[FindingName, Terms], Field(min_length=1, max_length=MOST_FINDINGS)] | None
    ) = None


class CheXbertLabeler(Section):
    kind: Literal["chexbert"]
    model: Text = "StanfordAIMI/RRG_scorers"
    revision: Text | None = None
    base_model: Text = "google-bert/bert-base-uncased"
    precision: Precision = "float32"


class CommandLabeler(Section):
    kind: Literal["command"]
    command: Annotated[list[str], Field(min_length=1)]
    files: list[Text] | None = None
    revision: Text | None = None
    timeout: PositiveFloat | None = None


LabelerSection = Annotated[
    RulesLabeler | CheXbertLabeler | CommandLabeler,
    Field(discriminator="kind"),
    BeforeValidator(lambda given: {"kind": "rules", **given} if isinstance(given, dict) else given),
]


class EmbedderSection(Section):
    model: Text = "sentence-transformers/all-MiniLM-L6-v2"
    revision: Text | None = None
    pooling: Literal["mean", "last"] | None = None
    precision: Precision | Literal["auto"] = "auto"


class CometSection(Section):
    model: Text = "Unbabel/wmt22-comet-da"
    revision: Text | None = None
    src: Literal["original", "pivot"] = "original"
    python: Text | None = None
    precision: Precision = "float32"


class ComputeSection(Section):
    ray_address: Annotated[str, _unless_a_variable(checked_ray_address)]
    workers: PositiveInt | None = None


_KEYS: dict[str, Any] = {it.limit: (Bound | None, None) for it in MEASURES if it.limit}
_Bounds: Any = create_model("_Bounds", __base__=Section, **_KEYS)


class Limits(_Bounds):  # type: ignore[misc]
    """A key for each measure that names one."""

    critical: dict[Text, Bound | None] = {}
    """None for one that is held to `lost_findings`."""

    @field_validator("critical", mode="before")
    @classmethod
    def _from_a_list(cls, given: Any) -> Any:
        return dict.fromkeys(map(str, given)) if isinstance(given, list) else given

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if None in self.critical.values() and LOST.limit not in self.bounds:
            raise ValueError(
                f"a list in `critical` needs `{LOST.limit}`, which each of them must meet alone; "
                "or give each its own limit, as in critical = { Pneumothorax = 0.01 }"
            )
        if not self.bounds and not self.critical:
            raise ValueError("give at least one limit, such as kappa = 0.9, or remove the table")
        return self

    @property
    def bounds(self) -> dict[str, float]:
        return dict(self.model_dump(exclude={"critical"}, exclude_none=True))

    @property
    def critical_bounds(self) -> dict[str, float]:
        return {name: it or self.bounds[str(LOST.limit)] for name, it in self.critical.items()}
