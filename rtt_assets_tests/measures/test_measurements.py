"""Changed measurements. All sentences are invented and model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtt_assets.measures.measurements import has_measurement, measurement_changed

seeded = settings(derandomize=True, max_examples=100, deadline=None)


@pytest.mark.parametrize(
    "spellings",
    [
        "1.5 cm|15 mm|15-mm|1,5 cm|1.50CM|1.5 centimeters|fifteen millimetres|1 1/2 cm",
        "1.5 cm|one and a half centimetres|one point five cm|1½ cm|15\u00a0mm",
        "5 mm|.5 cm|half a centimeter|rib 7 and 5 mm|T4 - 5 mm|1. 5 mm|on 3/4, 5 mm",
        "2 x 3 cm|20 mm by 30 mm|2×3cm|2cmx3cm|two by three centimeters",
        "3-4 cm|3 to 4 cm|between 3 and 4 cm|30–40 mm|three-to-four cm",
        "3, 4 and 5 mm|3 mm, 4 mm and 5 mm",
        "25%|25 percent|twenty-five per cent",
        "1.2 L|1,200 mL|1200 cc|one thousand two hundred millilitres",
        "30°|30 degrees|thirty-degree",
        "1 inch|2.54 cm|an inch",
    ],
)
def test_spellings_of_one_measurement_are_equal(spellings):
    first, *others = (f"It is {spelling} now." for spelling in spellings.split("|"))
    for other in others:
        assert has_measurement(other)
        assert not measurement_changed(first, other), other
        assert not measurement_changed(other, first), other


@pytest.mark.parametrize(
    ("original", "text"),
    [
        ("1.5 cm nodule.", "1.5 mm nodule."),
        ("1.5 cm nodule.", "15 cm nodule."),
        ("1.5 cm nodule.", "1.5 nodule."),
        ("2 x 3 cm mass.", "3 cm mass."),
        ("3-4 cm.", "2-4 cm."),
        ("20% collapse.", "20 degree collapse."),
        ("5 mm nodule, 5 mm scar.", "5 mm nodule, 6 mm scar."),
        ("300 ml.", ""),
    ],
)
def test_a_changed_or_dropped_measurement(original, text):
    assert measurement_changed(original, text)


@pytest.mark.parametrize(
    "text",
    [
        "1. Edema. 2. Mass.",
        "Since 3/4/2011 at 10:30.",
        "Ribs 5-7, the 8th rib, T12 and 2 L1 screws.",
        "2 lesions, 3 months, one more.",
        "A degree of scarring, XXXX cm.",
    ],
)
def test_other_numbers_are_no_measurements(text):
    assert not has_measurement(text)
    assert not measurement_changed(text, "A 5 mm nodule.")


@seeded
@given(st.integers(1, 999), st.integers(1, 999))
def test_lengths_are_equal_only_at_the_same_value(first, second):
    assert measurement_changed(f"{first} mm", f"{second / 10} cm") == (first != second)


@pytest.mark.parametrize(
    ("original", "text", "is_changed"),
    [
        ("Nodule <4 mm.", "Nodule of at least 4 mm.", True),
        ("Nodule under 4 mm.", "Nodule of no more than 4 mm.", False),
        ("Tip 2 cm above the carina.", "Tip 2 cm below the carina.", True),
        ("It grew from 5 to 9 mm.", "It grew from 9 mm to 5 mm.", True),
        ("It grew from 5 to 9 mm.", "It is now 9 mm, previously 5 mm.", False),
        ("CTR 0.61.", "Cardiothoracic index 0.51.", True),
        ("CTR 15/30.", "The cardiothoracic ratio is 50%.", False),
        ("A 3 x 2 cm mass.", "A **3**×２\u2011cm mass.", False),
    ],
)
def test_sense_ratios_and_typography(original, text, is_changed):
    assert measurement_changed(original, text) == is_changed
