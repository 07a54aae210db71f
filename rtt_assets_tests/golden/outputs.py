"""The outputs of each versioned behaviour, and of each asset, on fixed inputs.

inputs.jsonl has model-written edge cases. The packaged sample supplies the rest.
"""

import json
import random
import re
import tomllib
import zlib
from collections import defaultdict
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rtt_assets as rtt
from rtt_assets.cohort.table.reader import SAMPLE_LANGUAGES
from rtt_assets.downstream.embedder import Embedder
from rtt_assets.downstream.rules import label_texts
from rtt_assets.flags.faults import find_faults
from rtt_assets.flags.holds import find_holds
from rtt_assets.measures import HARMS
from rtt_assets.measures.chrf import CHRF
from rtt_assets.measures.measure import TextHarm
from rtt_assets.measures.pairs import Pairs
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.pipeline.step import with_upstream
from rtt_assets.runtime.host import Outputs
from rtt_assets.stats import correlation, paired, rates, screening, sequential
from rtt_assets.stats.bootstrap import Resamples, estimate
from rtt_assets.store.schema import TABLES
from rtt_assets.study.file import load_study
from rtt_assets.study.languages import ENGLISH, known_languages
from rtt_assets.translate.answers import read_answer
from rtt_assets.translate.engines.local.sentences import split_sentences
from rtt_assets.translate.translator import Answer
from rtt_assets.versions import VERSIONS, Behaviour
from rtt_assets_tests.builders.checkpoints import write_bert
from rtt_assets_tests.builders.one_way import ROWS, interpreter, one_way, rows_in
from rtt_assets_tests.builders.server import FakeServer
from rtt_assets_tests.builders.study import SAMPLE, StudyFolder, served

PACKAGE = Path(rtt.__file__).parent
LANGUAGES = {"en": ENGLISH, **known_languages()}
SUBSTITUTIONS = [
    ("left", "right"),
    ("No ", ""),
    ("effusion", "edema"),
    (" cm", " mm"),
    ("is", "may be"),
]
# These hold the date, the order in which requests ended, or hashes of generated model files.
UNSTABLE_TABLES = {"hops", "evidence_hops", "report", "review"}
UNSTABLE_COLUMNS = {"translated_by", "scored_by", "models"}


def read_inputs():
    inputs = defaultdict(list)
    for line in Path(__file__).with_name("inputs.jsonl").read_text("utf-8").split("\n")[:-1]:
        kind, *values = json.loads(line)
        inputs[kind].append(values)
    return inputs


def read_word_lists(directory):
    """Return the parsed TOML files, in which an entry counts and a comment does not."""
    files = sorted((PACKAGE / directory).glob("*.toml"))
    return [tomllib.loads(file.read_text("utf-8")) for file in files]


def corrupt_text(text, seed):
    """Return `text` with one seeded error: a substitution, a lost word or sentence, or a loop."""
    generator, words = random.Random(zlib.crc32(f"{seed} {text}".encode())), text.split()
    index = generator.randrange(len(words))
    candidates = [text.replace(old, new, 1) for old, new in SUBSTITUTIONS]
    candidates += [" ".join(words[:index] + words[index + 1 :]), text.partition(". ")[0]]
    return generator.choice([*candidates, f"{text} {text} {text}"]) or text


def list_english_pairs():
    corrupted = [(text, corrupt_text(text, seed)) for text, seed in product(SAMPLE, range(8))]
    return [*map(tuple, read_inputs()["pairs"]), *corrupted]


def compute_flags():
    inputs = read_inputs()
    legs = [leg for leg in inputs["translations"] if LANGUAGES.keys() >= set(leg[:2])]
    for row, code in product(ROWS, SAMPLE_LANGUAGES):
        legs += [
            (code, "en", row[code], corrupt_text(row["en"], code)),
            ("en", code, row["en"], corrupt_text(row[code], code)),
            ("en", code, row["en"], row["it"][:60]),
        ]
    results = [
        [
            sorted(find(output, text, LANGUAGES[source], LANGUAGES[target]))
            for find in (find_faults, find_holds)
        ]
        for source, target, text, output in legs
    ]
    answers = [read_answer(Answer(answer), text) for text, answer in inputs["responses"]]
    return [
        results,
        [(text, sorted(flags)) for text, flags in answers],
        [(language.script, language.letters) for language in LANGUAGES.values()],
        read_word_lists("flags"),
    ]


def compute_sentences():
    paragraphs = [(code, row[code]) for row, code in product(ROWS, ["en", *SAMPLE_LANGUAGES])]
    return [split_sentences(text, code) for code, text in read_inputs()["paragraphs"] + paragraphs]


def compute_rule_labels():
    texts = [text for texts in read_inputs()["reports"] + list_english_pairs() for text in texts]
    own_findings = {"Tube": ["tube", "line"], "Nodule": ["nodule"]}
    labels = [label_texts(texts).tolist(), label_texts(texts, own_findings).tolist()]
    return [labels, read_word_lists("downstream/rules")]


def compute_error_metrics():
    """Those that read labels are covered by the table `report_damage`."""
    results = {
        harm.name: [
            (bool(harm.applies_to(reference)), bool(harm.happened(reference, candidate)))
            for reference, candidate in list_english_pairs()
        ]
        for harm in HARMS
        if isinstance(harm, TextHarm)
    }
    return [results, read_word_lists("measures")]


def compute_scores():
    """The other scores are covered by the table `metrics`."""
    texts = [pl.DataFrame({"text": side}) for side in zip(*list_english_pairs(), strict=True)]
    result = CHRF.of(Pairs(*texts, Resamples(range(len(texts[0])), 0)))
    return [result.estimate.value, [list(column) for column in result.per_report.values()]]


def compute_statistics():
    first = np.array([zlib.crc32(text.encode()) % 100 / 100 for text in SAMPLE])
    second, resamples = np.sqrt(first[::-1]), Resamples([index // 2 for index in range(100)], 0)
    counts = [(0, 20), (1, 90), (3, 30), (40, 400), (10, 10)]
    return [
        estimate(resamples.means(first)),
        [correlation.spearman(list(first[:size]), list(second[:size]), 0) for size in (3, 5, 8, 9)],
        paired.difference(first, second, resamples).interval(),
        paired.holm(list(first[:5] / 10)),
        screening.screen(first[None], second[None] > 0.7, resamples),
        [rates.rate(*count) for count in counts],
        [(sequential.lower_end(*count), sequential.upper_end(*count)) for count in counts],
        [
            (sequential.is_under(*count, limit), sequential.is_over(*count, limit))
            for count, limit in product(counts, (0.01, 0.05, 0.2))
        ],
    ]


BEHAVIOUR_OUTPUTS = {
    Behaviour.FLAGS: compute_flags,
    Behaviour.SENTENCE_SPLITTING: compute_sentences,
    Behaviour.RULE_LABELER: compute_rule_labels,
    Behaviour.ERROR_METRICS: compute_error_metrics,
    Behaviour.SCORES: compute_scores,
    Behaviour.STATISTICS: compute_statistics,
}


def embed_words(texts):
    """Count hashed words, since a network's last digits depend on the CPU and could flip a rank."""
    vectors = np.ones((len(texts), 64), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w+", text):
            vector[zlib.crc32(word.encode()) % 64] += 4
    return Outputs(vectors, np.zeros(len(texts), bool))


def compute_study_tables(directory):
    """Run a round-trip and a one-way study. Return each table's versions and rows, by its name."""
    write_bert(directory / "embedder")
    settings = {
        "embedder": {"model": "../embedder"},
        "limits": {"kappa": 0.6, "mrr": 0.5, "lost_findings": 0.3, "critical": ["Pneumothorax"]},
    }
    with (
        closing(FakeServer(corrupt_text)) as weak,
        closing(FakeServer(lambda text, pivot: text.replace("left", pivot))) as strong,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(Embedder, "load", lambda _: embed_words)
        settings["translators"] = {"weak": served(weak), "strong": served(strong)}
        round_trip = StudyFolder(
            directory / "round-trip",
            reports=SAMPLE[:40],
            pivots=["es", "de", "fr", "id"],
            rounds=[1, 2, 3],
            **settings,
        )
        round_trip.run("--until", "metrics")
        strong.damage = lambda text, pivot: text.replace("right", pivot)
        round_trip.run()
        weak.intercept = interpreter(lambda english: corrupt_text(english, 0))
        strong.intercept = interpreter()
        spanish = StudyFolder(directory / "one-way", **settings)
        one_way(spanish, rows_in("es", 40), language="es", reference_column="english").run()
    return _read_tables(round_trip) | _read_tables(spanish)


def _read_tables(study):
    pipeline, tables = Pipeline(load_study(study.path)), {}
    for name, table in TABLES.items():
        if name not in UNSTABLE_TABLES and table.asset in pipeline.steps:
            steps = [
                pipeline.steps[asset] for asset in with_upstream(pipeline.steps, [table.asset])
            ]
            versions = {f"{step.name} step": step.version for step in steps}
            versions |= {str(key): VERSIONS[key] for step in steps for key in step.behaviours}
            rows = pipeline.store.view(name).read().drop(UNSTABLE_COLUMNS, strict=False)
            tables[f"{study.folder.name}: {name}"] = versions, rows.sort(pl.all()).rows()
    return tables
