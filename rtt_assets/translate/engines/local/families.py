"""How each family of translation models is told which language to write."""

import string
from typing import Any, NamedTuple

from rtt_assets.study.languages import Language

# Flan-T5 lacks three of Spanish's 33 letters and still writes it; of Polish's it lacks eight.
LETTERS_NEEDED = 0.85
# Where Marian's ISO 639-3 code is not the one in FLORES-200.
MARIAN_CODES = {"zh": "cmn", "ar": "ara", "fa": "fas", "sw": "swa", "ms": "msa", "no": "nor"}


class Unsupported(Exception):
    """Says why a model cannot translate in some direction."""


class Direction(NamedTuple):
    text_prefix: str = ""
    source_code: str | None = None
    """For the tokenizer's `src_lang`."""
    target_token: str | None = None
    """The token that the output is made to start with."""


def direction(config: Any, tokenizer: Any, source: Language, target: Language) -> Direction:
    # NLLB and M2M100 share a model type, and differ only in their tokenizers.
    if type(tokenizer).__name__.startswith("Nllb"):
        return _nllb(tokenizer, source, target)
    if config.model_type == "m2m_100":
        return _m2m100(tokenizer, source, target)
    if config.model_type == "marian":
        return _marian(tokenizer, source, target)
    if config.model_type == "t5":
        return _t5(config, tokenizer, source, target)
    raise Unsupported(f"it is a {config.model_type} model, and not T5, Marian, M2M100 or NLLB")


def _t5(config: Any, tokenizer: Any, source: Language, target: Language) -> Direction:
    tasks = getattr(config, "task_specific_params", None) or {}
    if "translation_en_to_de" in tasks and not config.is_gated_act:
        raise Unsupported("the original T5 never learnt to translate back into English")
    for language in (source, target):
        letters = language.letters + (string.ascii_lowercase if language.script == "Latn" else "")
        known = sum(tokenizer.unk_token_id not in tokenizer(it).input_ids for it in letters)
        if known < LETTERS_NEEDED * len(letters):
            raise Unsupported(f"its vocabulary lacks letters that {language.name} needs")
    return Direction(f"translate {source.name} to {target.name}: ")


def _nllb(tokenizer: Any, source: Language, target: Language) -> Direction:
    for language in (source, target):
        if not language.flores:
            raise Unsupported(f"it needs `flores` under [languages.{language.code}]")
        if tokenizer.convert_tokens_to_ids(language.flores) == tokenizer.unk_token_id:
            raise Unsupported(f"it has no language code {language.flores}")
    return Direction(source_code=source.flores, target_token=target.flores)


def _m2m100(tokenizer: Any, source: Language, target: Language) -> Direction:
    for language in (source, target):
        if language.code not in tokenizer.lang_code_to_id:
            raise Unsupported(f"it has no language code {language.code}")
    return Direction(source_code=source.code, target_token=tokenizer.get_lang_token(target.code))


def _marian(tokenizer: Any, source: Language, target: Language) -> Direction:
    flores = target.flores or target.code
    three_letters = MARIAN_CODES.get(target.code, flores[:3])
    names = [f"{three_letters}_{target.script}", flores, three_letters, flores[:3], target.code]
    if tokenizer.supported_language_codes:
        for name in names:
            if f">>{name}<<" in tokenizer.supported_language_codes:
                return Direction(f">>{name}<< ")
        raise Unsupported(f"it has no language token for {target.name}")
    if tokenizer.target_lang and tokenizer.target_lang not in names:
        raise Unsupported(
            f"it writes only {tokenizer.target_lang!r} (Marian has a model for each direction: "
            "put {source} and {target} in `model`, or give a `back_model`)"
        )
    return Direction()
