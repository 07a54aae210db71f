import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtt_assets.layout.lines import folded


@pytest.mark.parametrize(
    "text",
    [
        "No effusion\nCardiomegaly",
        "no effusion\ncardiomegaly",
        "Effusion: No\nEdema: Yes",
        "1. No effusion\n2. Edema",
        "Known hepatitis A\nEffusion on the right\nEdema",
        "No effusion\n\ncardiomegaly",
        "Kein Erguss\nHerz vergrößert",
    ],
)
def test_a_break_that_alone_ends_a_statement_stays(text):
    assert folded(text.replace("\n", " \r\n ")) == text


@pytest.mark.parametrize(
    "text",
    [
        "No effusion.\nCardiomegaly.",
        "No focal consolidation or\nPneumothorax",
        "No effusion,\nPneumothorax",
        "NO PLEURAL\nEFFUSION",
        "Removal of the right\nPICC line.",
        "Kein Nachweis eines umschriebenen frischen\nInfiltrats. Kein Erguss.",
        "There is no evidence today of any pleural fluid\n\ncollection.",
    ],
)
def test_any_other_is_folded(text):
    assert folded(text) == " ".join(text.split())


@given(st.lists(st.sampled_from(["No", "edema", "OR", ".", ":", "\n", "\r\n", "1.", "é", "-"])))
def test_nothing_but_spacing_changes(words):
    assert folded(" ".join(words)).split() == " ".join(words).split()
