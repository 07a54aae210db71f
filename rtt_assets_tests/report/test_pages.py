"""Both pages in a real browser, against the database."""

import csv
import hashlib
import html
import re
from itertools import product

import pytest
from playwright.sync_api import expect

from rtt_assets.measures import HARMS
from rtt_assets_tests.builders.pages import LAPTOP, expect_found, visiting
from rtt_assets_tests.builders.server import FakeServer, completion
from rtt_assets_tests.builders.study import SAMPLE, StudyFolder, served

MARKUP = '=1+1 Left effusion </script><img src=x onerror="document.title=1"> & more.'
LONG = " ".join(f"Level {n} of the spine is as it was before." for n in range(60)) + " Mild edema."
SCRIPTS = {
    "Arabic": "CT: انصباب جنبي أيسر.",
    "Thai": "มีน้ำในเยื่อหุ้มปอดซ้าย",
    "Chinese": "左侧胸腔积液。",
}
REPORTS = [MARKUP, LONG, *SAMPLE[:24]]
PIVOTS = ["es", "fr", "pt", "it", "de", "ar", "th", "zh"]


def real_scripts(call):
    if call.text == MARKUP and call.target in SCRIPTS:
        return completion(SCRIPTS[call.target])
    if call.text in SCRIPTS.values():
        return completion(MARKUP.replace("Left effusion", "Right pneumothorax"))


def worse(text, pivot):
    if pivot == "Spanish":
        return text
    return (
        text.replace("Mild edema", "Fine") if text == LONG else " ".join(text.split()[3:]) or text
    )


@pytest.fixture(scope="module")
def done(tmp_path_factory, tiny_embedder):
    one, two = (FakeServer(lambda text, _: text, real_scripts) for _ in "ab")
    study = StudyFolder(
        tmp_path_factory.mktemp("pages"),
        reports=REPORTS,
        pivots=PIVOTS,
        rounds=[1, 2],
        translators={"one_a": served(one), "two": served(two, model="<i>two")},
        limits={"lost_findings": 0.3, "critical": {"Edema": 0.9}},
        embedder=tiny_embedder,
    )
    study.run("--until", "metrics")
    one.damage = worse
    study.run()
    one.close()
    two.close()
    return study


@pytest.fixture
def visit(done, chromium):
    with visiting(chromium, done) as visit:
        yield visit


@pytest.mark.parametrize("name", ["report.html", "review.html"])
@pytest.mark.parametrize("width", [375, 1440])
def test_a_page_needs_no_network_and_fits_the_screen(visit, name, width):
    (page := visit(name)).set_viewport_size({"width": width, "height": 800})

    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_first_screen_has_the_whole_answer(visit, done):
    page = visit("report.html")

    box = page.locator(".evidence").bounding_box()
    assert box["y"] + box["height"] < LAPTOP["height"]
    assert re.fullmatch(r"study .* \d{4}-\d\d-\d\d UTC", page.inner_text("h1"))
    assert "Undecided means" in page.inner_text(".evidence")
    checked = re.findall(r"^(\S+) \((\w+)\): (\w+)$", done.spawn("check").communicate()[0], re.M)
    assert {it[2] for it in checked} == {"PASS", "FAIL", "UNDECIDED"}
    for route, language, verdict in checked:
        row = page.locator("#grid tr", has=page.locator("th", has_text=language))
        assert (
            row.locator("summary .verdict").nth(int(route.startswith("two"))).inner_text()
            == verdict.lower()
        )


def test_a_route_opens_to_its_limits_which_lead_to_the_reports_behind_them(visit, done):
    page = visit("report.html")
    route = page.locator("#grid tr", has_text="French").locator("details").first
    route.locator("summary").click()

    line = route.locator(".line", has_text="Lost a finding")
    interval, limit = (line.locator(it).bounding_box() for it in (".interval", ".limit"))
    assert interval["x"] > limit["x"]
    ((lost,),) = done.sql(
        """SELECT harm FROM evidence WHERE (translator, pivot_lang, measure, among)
        = ('one_a', 'fr', 'lost', 'all') AND finding IS NULL"""
    )
    line.get_by_text("See the reports").click()
    expect_found(page, int(lost))


def test_the_report_is_in_plain_words_and_holds_no_report_text(visit, done):
    page = visit("report.html")

    said = page.inner_text("body")
    assert not re.search("`|sides_swapped|wrong_script|<code>|rho undefined", said)
    assert "<i>two" in said
    assert re.search("Loses fewer findings: two in [^.]*French", said)
    assert re.search(r"more reports lose a finding in French with one_a \(0% to", said)
    assert hashlib.sha256((done.folder / "reports.csv").read_bytes()).hexdigest() in said
    assert all(page.evaluate("[...document.images].map(it => it.naturalWidth)"))
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).inner_text() == link.inner_text()
    for file in [done.output / "report.html", *(done.output / "tables").iterdir()]:
        assert not [text for text in REPORTS if text[:30] in html.unescape(file.read_text())]


def test_before_and_after_a_model_update_are_the_databases(done):
    where = "WHERE (translator, pivot_lang, round) = ('one_a', 'de', 1)"
    for metric, column in {"chrf": "chrf", "lost": "lost_one::INT"}.items():
        ((before, after, low, high),) = done.sql(
            f"SELECT before, after, ci_low, ci_high FROM changes {where} AND metric = '{metric}'"
        )
        for table, value in {"history": before, "report_scores": after}.items():
            assert done.sql(f"SELECT avg({column}) FROM {table} {where}") == [
                (pytest.approx(value),)
            ]
        assert low < after - before < high
    assert done.sql(
        f"SELECT value FROM damage {where} AND measure = 'lost' AND finding IS NULL"
    ) == [(pytest.approx(after),)]


def test_the_tables_for_a_journal(done):
    ((value, low, high),) = done.sql(
        """SELECT value, ci_low, ci_high FROM metrics
        WHERE (translator, pivot_lang, round, metric) = ('one_a', 'zh', 1, 'kappa')"""
    )

    latex = (done.output / "tables" / "table1.tex").read_text()
    with (done.output / "tables" / "per_report.csv").open() as file:
        rows = list(csv.DictReader(file))

    assert rf"one\_a & Chinese & {value:.2f} [{low:.2f}, {high:.2f}] & " in latex
    assert done.sql("SELECT count(*), count_if(len(lost) > 0) FROM report_damage") == [
        (len(rows), sum(bool(it["lost"]) for it in rows))
    ]


def test_each_count_of_the_review_is_the_databases(visit, done):
    page = visit("review.html")
    expect_found(page, 16 * len(REPORTS))
    page.select_option("[name=translator]", "one_a")
    page.select_option("[name=language]", "Thai")

    for round_, what in product((1, 2), [*(it.name for it in HARMS), "flagged"]):
        page.select_option("[name=round]", str(round_))
        page.select_option("[name=what]", what)
        for finding, count in done.sql(
            f"""SELECT finding, count FROM damage WHERE (translator, pivot_lang, round, measure)
            = ('one_a', 'th', {round_}, '{what}') AND (count > 0 OR finding IS NULL)"""
        ):
            page.select_option("[name=finding]", finding or "")
            expect_found(page, count)


def test_lost_critical_findings_come_first(visit, done):
    ((count,),) = done.sql("SELECT count(*) FROM report_damage WHERE 'Edema' IN lost AND round = 1")

    cards = visit("review.html").locator("article").all_inner_texts()

    assert ["critical finding: Edema" in it for it in cards[: count + 1]] == [True] * count + [
        False
    ]


def test_a_report_is_found_and_followed_and_every_view_survives_back_and_reload(visit):
    page = visit("review.html#translator=one_a")
    page.fill("[name=q]", "LEVEL 7 of")
    expect_found(page, 8)
    page.locator("article a").first.click()
    expect_found(page, 32)
    page.reload()

    expect(page.locator("#heading")).to_contain_text("r001")
    assert "Spanish · rounds 1 to 2, unchanged" in page.locator("article").first.inner_text()
    card = page.locator("article", has_text="French").first
    assert card.locator("del").all_inner_texts() == ["Mild edema"]
    assert "Level 30" not in card.inner_text()
    card.locator(".fold").first.click()
    assert card.locator("p").first.inner_text() == LONG

    page.go_back()
    expect_found(page, 8)
    assert page.input_value("[name=q]") == "LEVEL 7 of"
    page.go_back()
    expect_found(page, 8 * len(REPORTS))
    assert [page.input_value(f"[name={it}]") for it in ("q", "translator")] == ["", "one_a"]


def test_a_random_sample_of_those_called_fine_can_be_seen_again(visit):
    page = visit("review.html")

    page.get_by_text("Draw 20").click()
    expect(page.locator("#count")).to_have_text("20 drawn at random")
    drawn = page.locator("header").all_inner_texts()
    page.reload()

    expect(page.locator("header")).to_have_text(drawn)
    assert not page.locator(".chip.harm, .chip.flag, .chip.critical").count()
    assert len({it.split()[0] for it in drawn}) > 5


@pytest.mark.parametrize(("code", "direction"), [("ar", "rtl"), ("th", "ltr"), ("zh", "ltr")])
def test_the_review_marks_changes_and_keeps_markup_as_text(visit, code, direction):
    page = visit(f"review.html#language={code}&translator=two&q=r000")

    original, _, pivot = page.locator("article p").all()

    assert original.inner_text() == MARKUP and pivot.inner_text() in SCRIPTS.values()
    assert pivot.evaluate("it => getComputedStyle(it).direction") == direction
    assert page.locator("article del").all_inner_texts() == ["Left effusion "]
    assert page.locator("article ins").all_inner_texts() == ["Right pneumothorax "]
    assert "Pleural Effusion: positive → blank" in page.inner_text("article")
    assert not page.locator("img").count()


def test_the_filtered_list_is_saved_with_its_text_as_text(visit):
    page = visit("review.html#language=ar&what=sides_swapped&q=r000")

    with page.expect_download() as saved:
        page.get_by_text("Save as CSV").click()

    with saved.value.path().open(encoding="utf-8-sig") as file:
        rows = [(it["original"], it["pivot_text"], it["lost"]) for it in csv.DictReader(file)]
    assert rows == [(f"'{MARKUP}", SCRIPTS["Arabic"], "Pleural Effusion")] * 2
