import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtt_assets.cohort.report import Report
from rtt_assets.errors import StudyError
from rtt_assets_tests.builders.cohort import selected


def test_every_drop_is_counted_by_its_reason():
    texts = [" No\r\n  edema. ", "NO EDEMA.", "", " \t", "nan", "None", "Effusion.", "Nodule."]

    cohort = selected(texts)

    assert [report.text for report in cohort.reports] == ["No edema.", "Effusion.", "Nodule."]
    assert cohort.drops == {"duplicate": 1, "empty": 2, "placeholder": 2}


@given(st.integers(1, 30), st.integers(0, 30), st.integers(0, 5))
def test_a_larger_limit_contains_the_smaller(limit, more, seed):
    source = [f"Nodule of {n} mm." for n in range(40)]

    small, large = selected(source, seed, limit=limit), selected(source, seed, limit=limit + more)

    assert set(small.reports) <= set(large.reports)
    assert (len(small.reports), small.drops) == (limit, {"over limit": 40 - limit})


def test_an_empty_cohort_says_what_was_dropped():
    with pytest.raises(StudyError, match=r"cohort is empty.*2 empty"):
        selected(["", " "])


def test_a_doubled_id_is_named():
    with pytest.raises(StudyError, match="007 is one"):
        selected([Report("007", "Edema."), Report("007", "Mass.")])
