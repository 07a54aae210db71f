import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtt_assets.translate.engines.local.sentences import LONGEST_PIECE, split_sentences


@pytest.mark.parametrize(
    "pieces",
    [
        ["1.", "A 1.5 cm nodule.", "2.", "No edema!"],
        ["Atelectasis vs. pneumonia.", "Dr. Lee was told at 3 p.m. today."],
        ["无水肿。", "心脏正常。"],
        ["कोई सूजन नहीं।", "हृदय सामान्य है।"],
    ],
)
def test_sentences(pieces):
    assert split_sentences(" ".join(pieces)) == pieces


def test_chinese_needs_no_space_and_thai_keeps_its_lines():
    assert split_sentences("无水肿。正常。\nปอดปกติ\nหัวใจ โต") == [
        "无水肿。",
        "正常。",
        "ปอดปกติ",
        "หัวใจ โต",
    ]


@given(st.text("ab .。\n1", max_size=40), st.integers(1, 200))
def test_nothing_but_whitespace_is_lost_and_no_piece_is_too_long(text, times):
    pieces = split_sentences(text * times)

    assert "".join("".join(pieces).split()) == "".join((text * times).split())
    assert all(0 < len(piece) <= LONGEST_PIECE for piece in pieces)


@pytest.mark.parametrize(
    ("language", "pieces"),
    [
        ("en", ["Neg. for Rt. pleural effusion.", "Pneumonia due to S. aureus."]),
        ("en", ["No signif. Pleural effusion.", "Hepatitis B.", "Clear lungs."]),
        ("de", ["V.a. Pneumonie re. basal.", "Bds. Erguss.", "Fraktur der 7. Rippe."]),
    ],
)
def test_the_shorthand_of_reports(language, pieces):
    assert split_sentences(" ".join(pieces), language) == pieces
