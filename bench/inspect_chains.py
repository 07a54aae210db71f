"""The alternative: the same chains as an Inspect AI task, with its cache on.

Runs in an environment of its own. Reads its job from a JSON file, and writes its texts over it.
"""

import json
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.solver import solver

file = Path(sys.argv[1])
job = json.loads(file.read_text())


@solver
def round_trips():
    async def solve(state, _):
        text, pivot = state.input_text, state.metadata["pivot"]
        for _ in range(job["rounds"]):
            for source, target in [("English", pivot), (pivot, "English")]:
                system = ChatMessageSystem(
                    content=job["prompt"].format(source=source, target=target)
                )
                output = await get_model().generate(
                    [system, ChatMessageUser(content=text)], cache=True
                )
                text = output.completion
        state.metadata["text"] = text
        return state

    return solve


samples = [Sample(text, metadata={"pivot": it}) for it in job["pivots"] for text in job["texts"]]
(log,) = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, solver=round_trips()),
    model="openai-api/bench/m0",
    model_base_url=job["url"],
    max_connections=job["concurrency"],
    temperature=0,
    display="none",
    log_realtime=False,
    log_dir=str(file.parent / "logs"),
)
file.write_text(json.dumps([sample.metadata["text"] for sample in log.samples]))
