"""Local translation beside transformers' `generate`."""

from collections.abc import Iterator
from pathlib import Path

import sacrebleu
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from bench.common import Row, median_of_three, reports, timed
from rtt_assets.translate.engines.local.sentences import split_sentences
from rtt_assets_tests.builders.walk import walk

MODEL = "google/flan-t5-base"
SECTION = {"kind": "seq2seq", "model": MODEL}


def local(folder: Path) -> Iterator[Row]:
    tokenizer, model = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModelForSeq2SeqLM.from_pretrained(MODEL),
    )

    def hop(texts: list[str], direction: str) -> list[str]:
        pieces = [split_sentences(text) for text in texts]
        flat = sorted((it for some in pieces for it in some if any(map(str.isalpha, it))), key=len)
        done = {}
        for batch in (flat[at : at + 32] for at in range(0, len(flat), 32)):
            inputs = tokenizer(
                [f"translate {direction}: {it}" for it in batch], padding=True, return_tensors="pt"
            )
            with torch.inference_mode():
                ids = model.generate(
                    **inputs, max_new_tokens=2 * inputs.input_ids.shape[1], do_sample=False
                )
            done.update(
                zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
            )
        return [" ".join(done.get(it, it) for it in some) for some in pieces]

    # The one-off conversion is not part of a study's cost.
    walk(folder, SECTION, ["Ready."])
    texts = reports(80)
    one_round, theirs = timed(lambda: hop(hop(texts, "English to German"), "German to English"))
    ours, chains = median_of_three(lambda n: timed(walk, folder / str(n), SECTION, texts, [1, 15]))
    agreement = sacrebleu.corpus_chrf([trip.text for trip in chains.trips[1]], [theirs]).score
    yield Row(
        "flan-t5-base, 80 reports, German, 15 rounds",
        f"{ours:.1f} s",
        f"generate: {15 * one_round:.0f} s, from one round",
        f"{15 * one_round / ours:.1f}×; chrF {agreement:.1f} of int8 against float32",
    )
