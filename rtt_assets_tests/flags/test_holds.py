import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtt_assets import StudyError, check_translation
from rtt_assets.cohort.table.reader import SAMPLE_LANGUAGES
from rtt_assets_tests.builders.one_way import ROWS

OTHER_SIDE = {"left": "right", "right": "left"}


def flags(text, translation, source):
    return check_translation(text, translation, source=source).flags


def caught(language, hold, pattern, replacement):
    changed = [(row, re.sub(pattern, replacement, row["en"], count=1)) for row in ROWS]
    found = [hold in flags(row[language], it, language) for row, it in changed if it != row["en"]]
    assert len(found) >= 10
    return sum(found) / len(found)


@pytest.mark.parametrize("language", SAMPLE_LANGUAGES)
def test_the_sample_passes_and_planted_errors_are_held(language):
    assert not [row["report_id"] for row in ROWS if flags(row[language], row["en"], language)]
    assert caught(language, "side", r"\b(left|right)\b", lambda it: OTHER_SIDE[it[0]]) == 1
    assert caught(language, "negation", r"\b([Nn]o|not) ", "") > 0.9
    assert caught(language, "number", r"\d+(?=(\.\d)? [cm]m)", "77") == 1


@pytest.mark.parametrize(
    ("source", "text", "translation", "expected"),
    [
        ("es", "Neumotórax izquierdo.", "Pneumothorax.", "side"),
        ("es", "Nódulo en el LSD.", "Nodule in the right upper lobe.", ""),
        ("fr", "Opacité au droit du hile gauche.", "Opacity over the left hilum.", ""),
        ("de", "Erguss li., Infiltrat re.", "Right effusion, left infiltrate.", "side"),
        ("zh", "结节5毫米左右。", "Nodule of about 5 mm.", ""),
        (
            "it",
            "Rene destro regolare. Rene destro in sede. Cisti renale sinistra. Calcolo a sinistra.",
            "Right kidney regular, in place. Left renal cyst. Calculus on the right.",
            "side",
        ),
        ("es", "Hígado sin particularidades.", "The liver is unremarkable.", ""),
        ("fr", "Scanner sans injection. Nodule.", "Unenhanced CT. Nodule.", ""),
        ("fr", "Nodule de 20mmPas d'épanchement.", "Nodule of 20 mm. No effusion.", ""),
        ("de", "Kein Erguss, kein Infiltrat.", "No effusion or infiltrate.", ""),
        ("de", "Pneumothorax nicht auszuschließen.", "No pneumothorax. Normal.", "negation"),
        (
            "pt",
            "Sem derrame pleural à esquerda. Há pneumotórax apical.",
            "There is a left pleural effusion. No apical pneumothorax.",
            "negation",
        ),
        ("de", "Rundherd von 1,5 cm.", "Nodule of 15 mm.", ""),
        ("de", "Rundherd von 1,5 cm.", "Nodule of 1.5 mm.", "number"),
        ("es", "Tres nódulos.", "3 nodules.", ""),
        ("es", "Tres nódulos.", "Four nodules.", "number"),
        ("hi", "५ मिमी का नोड्यूल।", "A 5 mm nodule.", ""),
        ("fr", "1. Nodule. 2. Kyste.", "Nodule. Cyst.", ""),
        ("es", "Derrame leve.", "Here is the translation:\nMild effusion.", "preamble"),
        ("es", "Derrame leve.", "", "empty"),
        ("es", ROWS[0]["es"], ROWS[0]["fr"], "wrong_language"),
    ],
)
def test_wordings(source, text, translation, expected):
    found = flags(text, translation, source)

    assert (
        found[:1] == expected.split() if expected == "wrong_language" else found == expected.split()
    )


def test_reasoning_is_taken_off_and_not_held_against_the_source():
    checked = check_translation("Derrame leve.", "<think>No, 2 left.</think>Mild effusion.", "es")

    assert checked.text == "Mild effusion."
    assert not {"side", "negation", "number"} & set(checked.flags)


def test_a_language_that_is_not_covered_is_said_to_be():
    with pytest.warns(UserWarning, match="(?i)sides and negations are not checked from Finnish"):
        checked = check_translation("Ei nestettä. 5 mm.", "Fluid. 6 mm.", "Finnish")

    assert (checked.flags, checked.unchecked) == (["number"], ["side", "negation"])


def test_a_report_in_the_place_of_a_language_is_not_quoted():
    with pytest.raises(StudyError) as caught:
        check_translation("es", "en", "Mr Quill has a nodule")

    assert "Quill" not in str(caught.value)


@given(
    st.text() | st.text("no left 1.,\n;A", max_size=60),
    st.text(),
    st.sampled_from(SAMPLE_LANGUAGES),
)
def test_any_texts_get_an_answer(text, translation, language):
    assert check_translation(text, text, "en").flags in ([], ["untranslated"], ["wrong_script"])
    assert isinstance(flags(text, translation, language), list)


@pytest.mark.skipif("PARROT" not in os.environ, reason="needs $PARROT: see docs/results.md")
def test_radiologists_reports():
    def held(name, column):
        lines = (Path(os.environ["PARROT"]) / name).read_text(encoding="utf-8").splitlines()
        rows = list(map(json.loads, lines))
        return [(it.get("error"), flags(it["report"], it[column], it["language"])) for it in rows]

    faithful, wrong = held("reports.jsonl", "english"), held("errors.jsonl", "wrong_english")

    assert sum(bool(found) for _, found in faithful) <= 0.1 * len(faithful)
    for hold, share in (("side", 0.95), ("negation", 0.8)):
        outcomes = [hold in found for error, found in wrong if error == hold]
        assert sum(outcomes) >= share * len(outcomes)
