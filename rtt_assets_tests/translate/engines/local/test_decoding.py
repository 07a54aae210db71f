import weakref
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import ctranslate2
import pytest

from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.conversions import converted
from rtt_assets.runtime.weights import load_tokenizer
from rtt_assets.translate.engines.local.decoding import Decoder, Job
from rtt_assets_tests.builders.study import SAMPLE

LOOPS = [
    "Die Lunge ist " + "beide " * 40,
    "Der Befund ist " + "X" * 90,
    "Es gibt " + "ein Herz, " * 9,
]
CAP = 64


@pytest.fixture(scope="module")
def flan():
    checkpoint = Checkpoint("google/flan-t5-small", Path())
    tokenizer = load_tokenizer(checkpoint)
    engine = ctranslate2.Translator(
        str(converted(checkpoint, "float32")), inter_threads=4, intra_threads=1
    )
    texts = [f"translate German to English: {it}" for it in LOOPS]
    texts += [f"translate English to German: {it}" for it in SAMPLE[:20]]
    sources = [[*tokenizer.tokenize(it), "</s>"] for it in texts]
    plain = engine.translate_batch(
        sources, beam_size=1, max_decoding_length=CAP, return_end_token=True
    )
    return engine, [Job(it, [], CAP) for it in sources], [it.hypotheses[0] for it in plain]


@pytest.mark.parametrize("is_guess_wrong", [False, True])
def test_batches_and_guessed_loops_give_the_tokens_of_a_plain_search(flan, is_guess_wrong):
    engine, jobs, expected = flan
    watched = Mock(wraps=engine, num_translators=4)
    if is_guess_wrong:
        watched.score_batch.return_value = [SimpleNamespace(log_probs=[-9.0] * CAP)]

    assert Decoder(watched, "</s>", beams=1).decode(jobs) == expected
    assert watched.score_batch.called


def test_a_callback_that_a_worker_still_holds_does_not_keep_its_engine():
    """An engine that is freed by its own worker aborts the process."""
    callbacks = []

    class Engine:
        num_translators = 2

        def translate_batch(self, sources, callback, **_):
            callbacks.append(callback)
            return [SimpleNamespace(hypotheses=[["</s>"]]) for _ in sources]

    is_alive = weakref.ref(engine := Engine())
    Decoder(engine, "</s>", beams=1).decode([Job(["a"], [], CAP)])
    del engine

    assert callbacks and not is_alive()
