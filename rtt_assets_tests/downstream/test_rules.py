"""The labeler's interface, its invariants and its vocabulary file."""

import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtt_assets.downstream.rules import label_texts
from rtt_assets.downstream.rules.vocabulary import VOCABULARY_FILE, build, expand
from rtt_assets.findings import FINDINGS, Label

NO_FINDING = FINDINGS.index("No Finding")

PIECES = [
    "no", "without", "no change in", "possible", "likely", "has resolved", "is not seen",
    "cannot be excluded", "removal of", "edema", "pleural effusion", "pneumonia", "chest tube",
    "the heart", "mediastinum", "is", "enlarged", "normal", "small", "left", "at the base",
    ",", "and", "or", "but", "versus", ":", "(", "?", "1.5 cm",
]  # fmt: skip
sentences = st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map(
    lambda pieces: " ".join(pieces) + "."
)
seeded = settings(derandomize=True, deadline=None, database=None)


def labels_of(text):
    return label_texts([text])[0].tolist()


@pytest.mark.parametrize("count", [0, 1, 3])
def test_one_row_for_each_text(count):
    labels = label_texts(["Mild edema."] * count)

    assert labels.shape == (count, len(FINDINGS))
    assert labels.dtype == np.int8


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No edema, effusion, or pneumothorax.", Label.POSITIVE),
        ("The lungs are clear.", Label.POSITIVE),
        ("The catheter is in place.", Label.POSITIVE),
        ("Mild edema.", Label.BLANK),
        ("Possible edema.", Label.BLANK),
    ],
)
def test_no_finding_means_nothing_but_devices(text, expected):
    assert labels_of(text)[NO_FINDING] == expected


@pytest.mark.parametrize("text", ["", " \n\t"])
def test_an_empty_text_is_not_a_normal_report(text):
    assert set(labels_of(text)) == {Label.BLANK}


def test_a_negation_reaches_the_end_of_a_looping_text():
    labels = labels_of("no " + "edema or " * 11_000 + "effusion")

    assert labels[FINDINGS.index("Pleural Effusion")] == Label.NEGATIVE


@seeded
@given(sentences, st.sampled_from(["  ", "\t", "\u00a0"]))
def test_case_and_spacing_do_not_matter(text, space):
    assert labels_of(text.upper().replace(" ", space)) == labels_of(text)


@seeded
@given(st.lists(sentences, min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_order_and_repetition_of_sentences_do_not_matter(parts, random):
    shuffled = random.sample(parts * 2, k=2 * len(parts))

    assert labels_of(" ".join(shuffled)) == labels_of(" ".join(parts))


@seeded
@given(st.lists(st.text() | sentences, max_size=5))
def test_any_text_gets_the_same_labels_alone_and_in_a_batch(texts):
    assert label_texts(texts).tolist() == [labels_of(text) for text in texts]


def test_patterns_expand_choices_and_sets():
    phrases = expand("{a|b{|c}} <end>", {"end": "x|y"})

    assert set(phrases) == {"a x", "a y", "b x", "b y", "bc x", "bc y"}


@pytest.mark.parametrize(
    ("finding", "pattern", "message"),
    [
        ("Oedema", "waterlogged", "names 'Oedema'"),
        ("Fracture", "edema", "'edema' two meanings"),
        ("Fracture", "<bones>", "names 'bones'"),
        ("Fracture", "{crack|cracks", "unpaired brace"),
        ("Fracture", "{|crack}", "empty phrase"),
    ],
)
def test_a_faulty_vocabulary_is_refused(finding, pattern, message):
    vocabulary = tomllib.loads(VOCABULARY_FILE.read_text(encoding="utf-8"))
    vocabulary["mentions"][finding] = [pattern]

    with pytest.raises(ValueError, match=message):
        build(vocabulary)
