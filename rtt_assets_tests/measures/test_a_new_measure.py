"""The manual's recipe, followed to the letter in a copy of the package, on a study that has run."""

import json
import re
import shutil
from pathlib import Path

import pytest

import rtt_assets
from rtt_assets_tests.builders.pages import expect_found, visiting
from rtt_assets_tests.builders.server import SAMPLE_ENGLISH

MANUAL = Path(__file__).parents[2] / "docs" / "architecture.md"


@pytest.mark.slow
def test_one_file_and_one_line_reach_the_tables_the_limits_and_both_pages(
    chromium, make_study, server, tmp_path
):
    server.damage = lambda text, pivot: text.replace("T4", "T5") if pivot == "German" else text
    study = make_study(reports=[f"Fracture of T4, film {n}." for n in range(40)] + ["Edema."])
    study.run()
    measures = shutil.copytree(Path(rtt_assets.__file__).parent, tmp_path / "rtt_assets")
    measures /= "measures"
    recipe = MANUAL.read_text().partition("## Add a measure")[2]
    (measures / "levels.py").write_text(re.search(r"```python\n(.*?)```", recipe, re.DOTALL)[1])
    listed = (measures / "__init__.py").read_text()
    listed = listed.replace("\nSCORES", "from rtt_assets.measures import levels\nSCORES", 1)
    listed = listed.replace("    faults.FLAGGED,", "    levels.LEVEL_CHANGED,\n    faults.FLAGGED,")
    (measures / "__init__.py").write_text(listed)
    study.edit(limits={"changed_levels": 0.2})
    server.calls.clear()

    def rtt(*command):
        with study.spawn(*command, cwd=tmp_path) as process:
            return process.communicate()[0]

    assert "damage of llm: stale: it lacks level_changed" in rtt("plan")
    assert "Error" not in rtt("run")

    assert {call.text for call in server.calls} <= SAMPLE_ENGLISH.keys()
    assert study.sql(
        "SELECT pivot_lang, count, n FROM damage "
        "WHERE measure = 'level_changed' AND round = 1 ORDER BY ALL"
    ) == [("de", 40, 40), ("es", 0, 40)]
    assert study.sql("SELECT count(*) FROM report_damage WHERE level_changed") == [(80,)]
    routes = json.loads(rtt("check", "--json"))["routes"]
    assert [it["verdict"] for it in routes] == ["pass", "fail"]
    report = (study.output / "report.html").read_text()
    assert "40 of 40 reports that name a vertebra changed or dropped one" in report
    assert ">Level changed</th>" in report
    with visiting(chromium, study) as visit:
        expect_found(visit("review.html#what=level_changed"), 40)
