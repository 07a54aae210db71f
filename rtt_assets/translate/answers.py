"""From a raw answer to the translation in it, and what its envelope says of its faults."""

from rtt_assets.flags.reasoning import without_reasoning
from rtt_assets.flags.words import size
from rtt_assets.translate.translator import Answer

STOCK, INPUT_CUT = "stock_answer", "input_truncated"
# Finish reasons that leave an answer to keep, with their flags. The last four are our own.
FLAG_OF_FINISH = {
    "stop": None,
    "eos_token": None,
    "length": "truncated",
    "repetition": "repetition",
    "content_filter": "refusal",
    "too_long": "too_long",
    "rejected": "rejected",
    STOCK: STOCK,
    INPUT_CUT: INPUT_CUT,
}
# No server's context is smaller than this, so a lower count is bad book-keeping and not a cut.
SMALLEST_CONTEXT = 256


def read_answer(answer: Answer, sent: str) -> tuple[str, set[str]]:
    flags = {flag} if (flag := FLAG_OF_FINISH[answer.finish_reason]) else set()
    text, has_reasoned = without_reasoning(answer.answer, sent)
    if has_reasoned or answer.reasoning:
        flags.add("reasoning")
    if input_was_cut(answer.prompt_tokens, sent):
        flags.add(INPUT_CUT)
    return text, flags if text else flags | {"empty"}


def input_was_cut(prompt_tokens: int | None, sent: str) -> bool:
    """Ollama cuts a long prompt and reports success. No tokenizer is as thrifty as this floor."""
    floor = 0.9 * max(len(sent.split()), size(sent) / 8)
    return prompt_tokens is not None and SMALLEST_CONTEXT <= prompt_tokens < floor
