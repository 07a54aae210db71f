"""CheXbert, the embedder and COMET beside their stock loops.

CheXbert and COMET have random heads on base-sized encoders, since speed needs no real weights.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer

from bench.chains import NAMES
from bench.common import ROUNDS, Row, reports, timed
from bench.server import translate
from rtt_assets.downstream.chexbert import CheXbert
from rtt_assets.downstream.comet.model import WEIGHTS, Comet, pack
from rtt_assets.downstream.embedder import Embedder
from rtt_assets.pipeline.reader import through_cache
from rtt_assets.store.cache import Cache
from rtt_assets.study.sections import CheXbertLabeler, CometSection, EmbedderSection
from rtt_assets_tests.builders.checkpoints import call_comet_library, write_chexbert, write_comet

BERT = "google-bert/bert-base-uncased"
BATCH = 32
Pairs = list[tuple[str, str]]
"""Each report's original, and its text in one cell."""
Score = Callable[[Pairs], np.ndarray]


def networks(folder: Path) -> Iterator[Row]:
    for name, make, size in [
        ("CheXbert", _chexbert, 64),
        ("MiniLM", _embedder, 256),
        ("COMET", _comet, 32),
    ]:
        with closing(Cache(folder / f"{name}.sqlite")) as cache:
            ours, theirs = make(folder, cache)
            ours([("Ready.", "Ready.")]), theirs([("Ready.", "Ready.")])
            cells = _cells(reports(size))
            seconds, found = timed(lambda: [ours(cell) for cell in cells])  # noqa: B023
            one, expected = timed(theirs, cells[-1])
            yield _row(
                f"{name}, {size} reports × 32 cells",
                seconds,
                found[-1],
                one * 32,
                expected,
                ", from one cell",
            )
            texts = reports(5 * size)[size:]
            distinct = list(zip(texts[::2], texts[1::2], strict=True))
            yield _row(
                f"{name}, {len(distinct)} distinct texts",
                *timed(ours, distinct),
                *timed(theirs, distinct),
            )


def _row(
    work: str, ours: float, found: np.ndarray, theirs: float, expected: np.ndarray, how: str = ""
) -> Row:
    gap = np.abs(found.reshape(expected.shape) - expected).max()
    assert gap < 1e-4
    return Row(
        work,
        f"{ours:.1f} s",
        f"stock: {theirs:.1f} s{how}",
        f"{theirs / ours:.1f}×; differs by {gap:.0g}",
    )


def _cells(originals: list[str]) -> list[Pairs]:
    cells = []
    for pivot in NAMES:
        texts = originals
        for round_ in range(1, 16):
            texts = [translate(translate(it, "English", pivot), pivot, "English") for it in texts]
            if round_ in ROUNDS:
                cells.append(list(zip(originals, texts, strict=True)))
    return cells


def _in_file_order(run: Callable[[list[str]], np.ndarray]) -> Score:
    def score(pairs: Pairs) -> np.ndarray:
        texts = [text for _, text in pairs]
        return np.concatenate([run(texts[at : at + BATCH]) for at in range(0, len(texts), BATCH)])

    return score


def _cached(cache: Cache, model: CheXbert | Embedder) -> Score:
    predict = model.load()
    return lambda pairs: (
        through_cache(cache, "it", predict, [it for _, it in pairs], dtype=model.dtype).values
    )


def _chexbert(folder: Path, cache: Cache) -> tuple[Score, Score]:
    tokenizer, bert = AutoTokenizer.from_pretrained(BERT), AutoModel.from_pretrained(BERT)
    file = write_chexbert(folder, bert=bert)
    state = torch.load(file, weights_only=False)["model_state_dict"]
    heads = [
        [state[f"module.linear_heads.{at}.{it}"] for it in ("weight", "bias")] for at in range(14)
    ]

    @torch.inference_mode()
    def stock(texts: list[str]) -> np.ndarray:
        first = bert(**tokenizer(texts, padding=True, return_tensors="pt")).last_hidden_state[:, 0]
        return np.c_[*(torch.nn.functional.linear(first, *head).argmax(1) for head in heads)]

    section = CheXbertLabeler(kind="chexbert", model=str(file))
    return _cached(cache, CheXbert(section, folder)), _in_file_order(stock)


def _embedder(folder: Path, cache: Cache) -> tuple[Score, Score]:
    section = EmbedderSection()
    stock = SentenceTransformer(section.model).encode
    return _cached(cache, Embedder(section, folder)), _in_file_order(stock)


def _comet(folder: Path, cache: Cache) -> tuple[Score, Score]:
    path = write_comet(folder / "comet", pretrained_model="FacebookAI/xlm-roberta-base")
    predict = Comet(CometSection(model=str(path)), folder, partial(through_cache, cache)).load()

    def ours(pairs: Pairs) -> np.ndarray:
        return through_cache(
            cache, "it", predict, [pack(it, text, it) for it, text in pairs]
        ).values

    def theirs(pairs: Pairs) -> np.ndarray:
        triples = [(original, text, original) for original, text in pairs]
        return np.array(call_comet_library("predict_scores", path / WEIGHTS, triples))

    return ours, theirs
