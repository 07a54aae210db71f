"""Rows that fail a check never count as current."""

import duckdb
import pytest

from rtt_assets.pipeline.steps import translations
from rtt_assets.store import integrity

CRASHING = integrity.Check("translations", "complete", "Nothing.", "FROM {rows} WHERE nonsense")


@pytest.mark.parametrize("fault", ["failed", "crashed"])
def test_they_are_not_stored_and_no_later_run_calls_them_current(study, server, fault):
    with pytest.MonkeyPatch.context() as patch:
        if fault == "failed":
            frame = translations.frame
            patch.setattr(translations, "frame", lambda *it: frame(*it)[1:])
        else:
            patch.setattr(translations.Translations, "integrity", lambda _: [CRASHING])
        for _ in range(2):
            status, _, err = study.rtt("run", "--until", "translations")
            assert status == 1
            assert f"`complete` {fault}" in err
            assert not study.cells("translations")
    paid = len(server.calls)

    study.translate()

    assert (len(study.cells("translations")), len(server.calls)) == (4, paid)


def test_a_stored_partition_that_is_found_wanting_is_made_again(study):
    study.translate()
    whole = study.sql("FROM translations ORDER BY ALL")
    with duckdb.connect(study.output / "study.duckdb") as db:
        db.execute("DELETE FROM stored.translations WHERE report_id = 'r000' AND round = 3")
    study.edit(pivots=["es", "de", "fr"])

    assert "Withdrawn: translations of llm/" in study.rtt("run", "--until", "translations").err
    assert "translations of llm/es round 3, llm/de round 3: missing" in study.rtt("plan").out
    study.translate()

    assert study.sql("FROM translations WHERE pivot_lang != 'fr' ORDER BY ALL") == whole
