"""What the pages leave out, and what becomes of them when their results are gone."""

import sys

import pytest

from rtt_assets.report import review
from rtt_assets_tests.builders.study import SAMPLE


def pages(study):
    return [(study.output / it).read_text() for it in ("report.html", "review.html")]


def are_out_of_date(study):
    return ["Out of date" in it for it in pages(study)]


@pytest.fixture
def small(make_study):
    return make_study(pivots=["de"], rounds=[1], limits={"lost_findings": 0.9})


def test_one_language_and_one_round_say_nothing_of_the_papers_claims(small):
    small.edit(limits=None)
    small.run()

    report, _ = pages(small)

    assert "Of the reports with a finding" in report
    assert not [
        it
        for it in ("claims", "Figure", " rho ", "verdict good")
        if f"{it}" in report.partition("</style>")[2].partition('id="methods"')[0]
    ]
    assert {it.stem for it in (small.output / "figures").iterdir()} == {"findings"}


def test_no_page_outlives_its_results(small, server):
    small.run()
    assert are_out_of_date(small) == [False, False]

    small.edit(limits={"lost_findings": 0.8})
    small.rtt("check")
    assert are_out_of_date(small) == [True, False]
    assert not [*small.output.glob("tables/*"), *small.output.glob("figures/*")]

    small.edit(limits={"lost_findings": 0.9})
    small.run()
    assert are_out_of_date(small) == [False, False]

    server.damage = lambda text, _: text[:20]
    small.rtt("check")
    assert are_out_of_date(small) == [True, True]

    small.run()
    small.write_reports(SAMPLE[:9])
    small.translate()
    assert are_out_of_date(small) == [True, True]


def test_past_its_size_the_review_keeps_the_damaged_reports_and_says_so(small, server, monkeypatch):
    monkeypatch.setattr(review, "MOST_ROWS", 2)
    server.damage = lambda text, _: "Nothing to see here at all." if text in SAMPLE[5:8] else text
    small.edit(limits=None)

    small.run()

    assert "6 reports are left out" in pages(small)[1]
    assert "first: 1 of them have some damage" in pages(small)[1]


def test_label_names_that_may_be_report_text_are_not_shared(small, server):
    (small.folder / "label.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    text = json.loads(line)['text']\n"
        "    print(json.dumps({'labels': [text[:24], *['long_report'] * (len(text) > 60)]}))"
    )
    small.edit(labeler={"kind": "command", "command": [sys.executable, "label.py"]})

    said = small.run().out + small.rtt("check").out

    shared = [small.output / "report.html", *small.output.glob("tables/*")]
    said += "".join(it.read_text() for it in shared)
    assert "long_report" in said and "unnamed label" in said
    assert not [text for text in SAMPLE[:8] if text[:24] in said]
