"""Read "Pneumothorax: no" as a question and its answer."""

import re
from dataclasses import replace

from rtt_assets.downstream.rules.terms import Segment, Term

_ANSWER = r"(?i:no|none|nil|yes|negative|positive|absent|present|not \w+)"
_ENDS = r" *(?:[.,;\n]|$|(?<= )[A-Z][\w ]{0,30}[?:])"
_OTHER_WAYS = [
    # "Effusion? No." and "Effusion .... No"
    (re.compile(rf"(?:\?|(?<!\.)\.{{2,80}}|…{{1,30}})(?=\s*{_ANSWER}{_ENDS})"), ":"),
    # "Effusion: [ ] Yes [x] No"
    (
        re.compile(rf"(?:\[ ?\]|\( \)|☐) ?{_ANSWER}\b|(?:\[[xX]\]|\([xX]\)|[☒☑]) ?(?={_ANSWER}\b)"),
        "",
    ),
    (re.compile(r": ?(?:\+ve|[(\[][+xX][)\]]|\++|[✓✔])"), ": yes"),
    (re.compile(r": ?[✗✘❌Ø∅]"), ": no"),
    (re.compile(r"\?\sA(?:nswer)?:"), ":"),
]
_MAY_BE_ONE = re.compile(r"[?…\[(☐☒☑+✓✔✗✘❌Ø∅]|\.\.")


def with_colons(text: str) -> str:
    if _MAY_BE_ONE.search(text):
        for way, usual in _OTHER_WAYS:
            text = way.sub(usual, text)
    return text


def read_forms(sentence: list[Segment]) -> list[Segment]:
    """Gives each label a segment of its own, and its answer to it."""
    if not any(segment.link == "colon" for segment in sentence):
        return sentence
    read = [sentence[0]]
    for segment, following in zip(sentence[1:], [*sentence[2:], None], strict=True):
        if segment.link != "colon":
            read.append(segment)
            continue
        # Where line ends were lost, an answer runs into the next label.
        runs_on = following is not None and following.link == "colon" and len(segment.terms) > 1
        answer = Segment.of("colon", segment.terms[: -1 if runs_on else None])
        if read[-1].terms and read[-1].terms[-1].kind == "mention":
            _answer(read[-1], answer, runs_on)
        read += [answer, *[Segment.of("terminator", segment.terms[-1:])] * runs_on]
    return read


def _answer(label: Segment, answer: Segment, runs_on: bool) -> None:
    asked = label.terms[-1].findings
    if not answer.terms or any(
        it.kind == "mention" and it.findings == asked for it in answer.terms
    ):
        # "Effusion: no effusion is seen." The label says nothing itself.
        label.terms[-1] = Term("other")
    elif not answer.has("mention"):
        reach = (cue := answer.terms[0]).reach
        if reach == "either" or (reach == "forward_unless_last" and runs_on):
            answer.terms[0] = replace(cue, reach="backward")
