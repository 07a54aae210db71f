"""Take out what a model thought before it answered, in whichever family's markers."""

import re

_THINK = (
    r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|scratch_?pad"
    r"|inner_monologue|chain_of_thought)(?:_process)?"
)
_ANSWER = r"(?:final[_ ])?(?:answer|response|solution|output)"


def _tag(name: str, *prefixes: str) -> str:
    return rf"(?i:[<◁]\|?(?:{'|'.join(prefixes)}){name}\|?[>▷])"


_OPENS = re.compile(
    "|".join(
        [
            _tag(_THINK, "", "(?:begin|start)(?:_of)?_"),
            r"\[(?:THINK(?:ING)?|THOUGHT|REASONING)\]",  # Magistral
            r'<details type="reasoning"|<\|inner_prefix\|>',  # Open WebUI, Apertus
            r"<unused94>|<\|channel>",  # MedGemma, Gemma 4
            r"<\|channel\|>(?:analysis|commentary)",  # gpt-oss
            # A server may drop the special tokens, or a model have none.
            r"\Aanalysis(?=[A-Z])|\Athought\n|\AThinking\.\.\.\n|\A#+ Thinking\n",
            r"\AHere (?:is my thought process|are my reasoning steps):",
        ]
    )
)
_CLOSES = re.compile(
    "|".join(
        [
            _tag(_THINK, "/", "end(?:_of)?_"),
            r"\[/(?:THINK(?:ING)?|THOUGHT|REASONING)\]|\[BEGIN FINAL RESPONSE\]",
            r"</details>|<\|inner_suffix\|>",
            r"<unused95>|<channel\|>",
            r"<\|channel\|>final<\|message\|>|assistantfinal",
            r"\n\.\.\.done thinking\.|\n#+ Final (?:Response|Answer)\n|Here is my response:",
        ]
    )
)
_AROUND_THE_ANSWER = re.compile(
    _tag(_ANSWER, "/?", "(?:begin|start|end)(?:_of)?_")
    + r"|<\|(?:return|end)\|>|\[END FINAL RESPONSE\]"
)


def without_reasoning(answer: str, sent: str) -> tuple[str, bool]:
    """Also says whether there was any. A marker that the report itself has is none."""
    answer = answer.strip()
    closings = [it for it in _CLOSES.finditer(answer) if it[0] not in sent]
    # The opening marker may have been in the chat template, and the closing one may never come.
    text = answer[closings[-1].end() :] if closings else answer
    opening = next((it for it in _OPENS.finditer(text) if it[0] not in sent), None)
    if not (closings or opening):
        return answer, False
    return _AROUND_THE_ANSWER.sub("", text[: opening.start() if opening else None]).strip(), True
