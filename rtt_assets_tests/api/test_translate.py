"""`rtt translate`, from a file to a file."""

import csv
import json
import signal
import time
import unicodedata

import openpyxl
import polars as pl
import pytest
from aiohttp import web

import rtt_assets as rtt
from rtt_assets.api import translating
from rtt_assets_tests.builders.one_way import ROWS, interpreter, one_way, rows_in
from rtt_assets_tests.builders.server import completion
from rtt_assets_tests.builders.study import served

ADDED = ["english", "flags", "hold", "reason"]
FORMULA = '=HYPERLINK("x")'


@pytest.fixture
def study(study, server):
    server.intercept = interpreter()
    return one_way(study, rows_in("es", 6), language="es", reference_column="english")


def written(study, rows, name="new.csv"):
    with (study.folder / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return study.folder / name


def translated(study, texts, *options):
    source = written(study, [["id", "text"], *enumerate(texts)])
    outcome = study.rtt("translate", source, study.folder / "out.jsonl", *options)
    assert outcome.status == 0, outcome.err
    return pl.read_ndjson(study.folder / "out.jsonl"), outcome.out + outcome.err


def read_back(path):
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert all(cell.data_type != "f" for row in sheet.iter_rows() for cell in row)
        return [list(row) for row in sheet.values]
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8-sig") as file:
            return list(csv.reader(file))
    table = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_ndjson(path)
    return [table.columns, *map(list, table.rows())]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_every_row_and_column_is_kept_in_order(study, server, suffix):
    first, second = ROWS[0]["es"], ROWS[1]["es"].replace(". ", ".\n")
    apart = unicodedata.normalize("NFD", first)
    rows = [["007", first, "-3"], ["", "", ""], ["1e5", second, FORMULA], ["007", apart, "é"]]
    source = written(study, [["id", "text", "ward"], *rows])

    status, out, _ = study.rtt("translate", source, target := study.folder / f"out{suffix}")

    header, *found = read_back(target)
    if suffix == ".csv":
        rows[2][2] = f"'{FORMULA}"
    assert (status, header) == (0, ["id", "text", "ward", *ADDED])
    assert [[it or "" for it in row[:3]] for row in found] == rows
    assert [row[3] or "" for row in found] == [ROWS[0]["en"], "", ROWS[1]["en"], ROWS[0]["en"]]
    assert len(server.calls) == 2
    assert "Wrote 4 rows" in out


def test_other_formats_are_read_with_their_types_and_ids_become_text(study):
    table = pl.DataFrame({"id": [7, 2**60], "text": [ROWS[0]["es"], None], "age": [61.5, None]})
    table.write_parquet(study.folder / "new.parquet")
    table.write_ndjson(study.folder / "new.jsonl")

    for name in ("new.parquet", "new.jsonl"):
        study.rtt("translate", study.folder / name, study.folder / "out.parquet")

        assert pl.read_parquet(study.folder / "out.parquet").rows() == [
            ("7", ROWS[0]["es"], 61.5, ROWS[0]["en"], [], False, ""),
            (str(2**60), None, None, "", [], False, "there is no report text"),
        ]


def test_what_goes_wrong_is_held_with_its_reason_and_the_rest_go_on(study, server, caplog):
    swapped, fine, refused, dropped = (row["es"] for row in ROWS[:4])
    replies = {
        swapped: lambda: completion(ROWS[0]["en"].replace("left", "right")),
        refused: lambda: web.Response(status=400, text=refused),
        dropped: lambda: web.Response(status=504),
    }
    server.intercept = lambda it: replies[it.text]() if it.text in replies else interpreter()(it)

    found, said = translated(study, [fine, swapped, refused, dropped, ROWS[0]["de"], "x " * 99_999])

    assert found["hold"].to_list() == [False, True, True, True, True, True]
    assert [it[:1] for it in found["flags"].to_list()[1:]] == [
        [it] for it in ("side", "rejected", "rejected", "source_language", "too_long")
    ]
    assert "right pleural effusion" in found["english"][1]
    assert all(found["reason"][1:])
    for text in (fine, swapped, refused, "pleural"):
        assert text[:20] not in said + caplog.text + "".join(found["reason"])


def test_it_sends_what_the_study_sent_and_shares_its_cache(study, server):
    study.edit(translators={"llm": served(server, max_tokens=321)})
    study.translate()
    judged = server.calls[0].body
    server.calls.clear()

    translated(study, [ROWS[0]["es"], ROWS[50]["es"]])

    (new,) = server.calls
    assert new.text == ROWS[50]["es"]
    assert new.body | {"messages": new.body["messages"][0]} == judged | {
        "messages": judged["messages"][0]
    }


def test_it_says_the_verdict_and_whether_the_weights_are_those_judged(study, server):
    study.edit(limits={"lost_findings": 0.9})
    assert "has not judged this route" in translated(study, [ROWS[9]["es"]])[1]
    study.run("--until", "verdicts")

    said = translated(study, [ROWS[9]["es"]])[1]
    assert "verdict is PASS" in said
    assert "still those that were judged" in said

    server.intercept, server.damage = None, lambda text, _: text[:30]
    found, said = translated(study, [ROWS[9]["es"]])
    assert "not those that were judged" in said
    assert "PASS" not in said
    assert found["english"][0] == ROWS[9]["en"][:30].strip()


def test_a_row_may_name_its_language(study):
    one_way(study, rows_in("es", 3, idioma="es"), language_column="idioma")
    named = [("pt-BR", "pt"), ("", "de"), ("English", "en"), ("Klingon", "es")]
    source = written(study, [["idioma", "text"], *((name, ROWS[0][it]) for name, it in named)])

    study.rtt("translate", source, target := study.folder / "out.jsonl", "--language", "de")

    assert pl.read_ndjson(target).select("english", "hold").rows() == [
        *[(ROWS[0]["en"], False)] * 3,
        ("", True),
    ]


def test_the_api_gives_the_same_columns(study):
    texts = [ROWS[0]["es"], "", ROWS[2]["es"]]

    found = rtt.open_study(study.path).translate(texts, language="es")

    assert found.rows() == translated(study, texts)[0][ADDED].rows()


@pytest.mark.parametrize(
    ("target", "options", "said"),
    [
        ("new.csv", [], "holds the original reports"),
        ("link.csv", [], "holds the original reports"),
        ("reports.csv", [], "holds the original reports"),
        ("out.pdf", [], "End it in"),
        ("nowhere/out.csv", [], "folder that exists"),
        ("out.csv", ["--translator", "other"], "Use one of: llm"),
        ("out.csv", ["--language", "Elvish"], "no known language"),
        ("out.csv", ["--text-column", "informe"], "--text-column"),
    ],
)
def test_mistakes_cost_nothing(study, server, target, options, said):
    source = written(study, [["text"], [ROWS[0]["es"]]])
    (study.folder / "link.csv").symlink_to(source)
    before = {it: it.read_bytes() for it in study.folder.glob("*.csv")}

    status, _, err = study.rtt("translate", source, study.folder / target, *options)

    assert (status, said in err, server.calls) == (2, True, []), err
    assert {it: it.read_bytes() for it in study.folder.glob("*.csv")} == before


def test_a_server_that_fails_every_report_writes_no_file_of_holds(study, server):
    server.intercept = lambda it: web.Response(status=400) if it.source == "Spanish" else None
    source = written(study, [["text"], *([row["es"]] for row in ROWS)])

    assert study.rtt("translate", source, study.folder / "out.csv").status != 0
    assert not (study.folder / "out.csv").exists()


def test_a_long_file_goes_in_parts(study, server, monkeypatch):
    monkeypatch.setattr(translating, "ROWS_AT_ONCE", 7)

    found, _ = translated(study, [row["es"] for row in ROWS[:12] * 2])

    assert found["english"].to_list() == [row["en"] for row in ROWS[:12] * 2]
    assert len(server.calls) == 12


@pytest.mark.slow
def test_it_goes_on_after_a_kill(study, server):
    study.edit(translators={"llm": served(server, concurrency=2)})
    server.delay = 0.05
    source = written(study, [["text"], *([row["es"]] for row in ROWS)])
    target = study.folder / "out.jsonl"
    process = study.spawn("translate", source, target)
    while len(server.calls) < 90 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert not target.exists()
    server.calls.clear()

    assert study.rtt("translate", source, target).status == 0

    found = [json.loads(line)["english"] for line in target.read_text().splitlines()]
    assert found == [row["en"] for row in ROWS]
    assert len(server.calls) < 60


def test_a_break_tag_is_sent_as_a_study_would_send_it(study, server):
    text = "The heart is normal.<br>There is no<br>effusion."

    translated(study, [text], "--language", "es")

    assert [it.text for it in server.calls] == ["The heart is normal. There is no effusion."]
