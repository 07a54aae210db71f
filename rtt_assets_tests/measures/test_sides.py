"""Swapped sides. All sentences are invented and model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtt_assets.measures.measurements import measurement_changed
from rtt_assets.measures.sides import names_a_side, sides_swapped

seeded = settings(derandomize=True, max_examples=100, deadline=None)


@pytest.mark.parametrize(
    ("original", "text"),
    [
        ("Left effusion.", "Right effusion."),
        ("Left infiltrate.", "Haziness on the right."),
        ("Right effusion and left pneumothorax.", "Left effusion and right pneumothorax."),
        ("Right effusion, left pneumothorax.", "Pneumothorax on the right, fluid on the left."),
        ("Left effusion. Left nodule.", "Left effusion. Right nodule."),
        ("Small left and large right effusions.", "Small right and large left effusions."),
        ("Effusions, left greater than right.", "Effusions, right greater than left."),
        ("Effusions, left greater than right.", "Effusions, left smaller than right."),
        ("Effusions, left greater than right.", "Effusions, larger on the right."),
        ("Effusions, L>R.", "Effusions, right more than left."),
        ("RLL opacity, LUL nodule.", "Left upper lobe opacity, right lower lobe nodule."),
        ("Right upper and left lower lobe scars.", "Left upper and right lower lobe scars."),
        ("Left PICC ends in the right atrium.", "Right PICC ends in the left atrium."),
        ("Left-to-right shift.", "Shift from right to left."),
        ("Rightward shift.", "Shift to the left."),
        ("Dextroscoliosis.", "Levoscoliosis."),
        ("Right drain left in place.", "Left drain left in place."),
        ("Mass on the right above the hilum.", "Mass on the left above the hilum."),
    ],
)
def test_a_swap_is_found_both_ways(original, text):
    assert sides_swapped(original, text)
    assert sides_swapped(text, original)


@pytest.mark.parametrize(
    ("original", "text"),
    [
        ("Right effusion and left pneumothorax.", "Left pneumothorax and right effusion."),
        ("Left-sided effusion.", "Effusion on the left."),
        ("Right lung opacity, left nodule.", "Right opacity, nodule of the left lung."),
        ("Effusions, left greater than right.", "Effusions, right smaller than left."),
        ("Left greater than right effusions.", "Effusions, more on the left than on the right."),
        ("Left greater than right effusions.", "Effusions, less on the right compared with left."),
        ("Effusions, left greater than right.", "Effusions, larger on the left."),
        ("Effusions, R<L.", "Effusions, left > right."),
        ("Left and right effusions.", "Right and left effusions."),
        ("Left and right effusions.", "Bilateral effusions."),
        ("Small left and large right effusions.", "Large right and small left effusions."),
        ("Right upper and left lower lobe scars.", "Scars in the LLL and RUL."),
        ("Left effusion and right nodule.", "Effusion and right nodule."),
        ("Left effusion.", ""),
        ("Right rib fractures.", "Fractures of the rights ribs."),
        ("Left PICC with tip in the right atrium.", "The tip of the left PICC is in the atrium."),
        ("Right drain remains.", "Drain was left in place."),
        ("Left tube just above the carina.", "Tube right above the carina."),
        ("Left-to-right shift.", "Shift from the left to the right."),
    ],
)
def test_rewording_is_no_swap(original, text):
    assert not sides_swapped(original, text)
    assert not sides_swapped(text, original)


@pytest.mark.parametrize(
    "text", ["LEFT base.", "RLL scar.", "R effusion.", "Rt. hilum.", "All right ribs.", "L/R"]
)
def test_names_a_side(text):
    assert names_a_side(text)


@pytest.mark.parametrize(
    "text",
    [
        "Drain left in place.",
        "The patient left before the lateral view.",
        "Tip right above the carina.",
        "The lungs are all right.",
        "The tube is in the right position.",
        "Upright view of a bright cleft.",
        "R/O fracture of L1 or the L-spine; 2 L drained.",
    ],
)
def test_names_no_side(text):
    assert not names_a_side(text)


FINDINGS = ["effusion", "pneumothorax", "nodule", "rib fracture", "drain", "atelectasis"]
WORDINGS = ["{0} {1}", "{0}-sided {1}", "{1} on the {0}", "small {1} of the {0} lung"]
OTHER = {"left": "right", "right": "left"}
findings_with_sides = st.dictionaries(
    st.sampled_from(FINDINGS), st.sampled_from(list(OTHER)), min_size=1
)


def worded(data, sides):
    link = data.draw(st.sampled_from([". ", ", ", " and "]))
    return link.join(
        data.draw(st.sampled_from(WORDINGS)).format(side, finding)
        for finding, side in data.draw(st.permutations(list(sides.items())))
    )


@seeded
@given(st.data(), findings_with_sides)
def test_only_the_sides_matter_in_any_order_and_wording(data, sides):
    original = worded(data, sides)
    one = data.draw(st.sampled_from(list(sides)))
    assert not sides_swapped(original, worded(data, sides))
    assert sides_swapped(original, worded(data, {it: OTHER[side] for it, side in sides.items()}))
    assert sides_swapped(original, worded(data, sides | {one: OTHER[sides[one]]}))


PIECES = ["left", "R", "than", "and", "1", "0,", ",000", ".", "cm", "x", "half", "one", " ", " "]


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=20).map("".join))
def test_a_text_agrees_with_itself(text):
    # The space keeps the two from being equal, which would skip the comparison.
    assert not sides_swapped(text, f"{text} ")
    assert not measurement_changed(text, f"{text} ")


@pytest.mark.parametrize(
    ("original", "text", "is_swapped"),
    [
        ("Left effusion. No right effusion.", "Right effusion. No left effusion.", True),
        (
            "Edema on the left but not on the right.",
            "Edema on the right but not on the left.",
            True,
        ),
        ("No right or left effusion.", "No left or right effusion.", False),
        ("Left and right effusions are not seen.", "No effusion on the right and left.", False),
        ("Opacity in the lingula.", "Opacity in the middle lobe.", True),
        ("LUZ scar.", "Scar in the right upper zone.", True),
        ("Only a trace of the right effusion remains.", "Only a trace of effusion is left.", False),
        ("The effusion is on the right.", "The effusion is left.", True),
        ("The left tube is by the hilum.", "The tube is right beside the hilum.", False),
    ],
)
def test_denials_lobes_and_other_senses(original, text, is_swapped):
    assert sides_swapped(original, text) == is_swapped
