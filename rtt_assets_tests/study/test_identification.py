import pytest

from rtt_assets.cohort.table.reader import SAMPLE_LANGUAGES
from rtt_assets.study.identification import is_clearly_not
from rtt_assets.study.languages import ENGLISH, Language, base_code, known_languages
from rtt_assets_tests.builders.one_way import ROWS

LANGUAGES = {"en": ENGLISH} | {code: known_languages()[code] for code in SAMPLE_LANGUAGES}


@pytest.mark.parametrize("code", LANGUAGES)
def test_no_report_is_taken_for_foreign_and_most_foreign_ones_are(code):
    assert not [row for row in ROWS if is_clearly_not(row[code], LANGUAGES[code])]
    for other in {"en", "de", "fr"} - {code}:
        assert sum(is_clearly_not(row[other], LANGUAGES[code]) for row in ROWS) > 0.7 * len(ROWS)


def test_nothing_is_said_of_a_language_that_the_library_lacks():
    assert not is_clearly_not(ROWS[0]["de"], Language("xx", "Invented"))


@pytest.mark.parametrize("typed", ["pt", "PT", "pt-BR", "pt_br", "Portuguese", " portuguese "])
def test_a_language_as_people_write_it(typed):
    assert base_code(typed) == "pt"
