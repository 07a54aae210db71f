import csv
import gzip
import io
import json
import traceback
import zipfile

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtt_assets.cohort.selection import Cohort
from rtt_assets.cohort.table import read_table
from rtt_assets.errors import StudyError
from rtt_assets.study.sections import TableCohort
from rtt_assets_tests.builders.cohort import read_cohort

HEADER = ["id", "report text", "patient"]
ROWS = [
    ["007", "Edema, mild; tube at 30°.", "p1"],
    ["08", 'A "small"\neffusion.', "p1"],
    ["9", "Sjögren’s disease.", "NA"],
    ["10", "None", "p2"],
    ["11", "NA", "p2"],
    ["12", "", "p3"],
]
EXPECTED = (
    [
        ("007", "Edema, mild; tube at 30°.", "p1"),
        ("08", 'A "small" effusion.', "p1"),
        ("9", "Sjögren’s disease.", None),
    ],
    {"placeholder": 2, "empty": 1},
)
COLUMNS = {"text_column": "report text", "id_column": "id", "patient_column": "patient"}
SECRET = "Mr Quill has a nodule"


def cohort(path, **settings):
    reports, drops = read_cohort(TableCohort(kind="table", path=path, **settings))
    return Cohort([it[:3] for it in reports], drops)


def refusal(path, **settings):
    with pytest.raises(StudyError) as caught:
        cohort(path, **settings)
    assert "Quill" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_json_lines(rows=ROWS):
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows)


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


FILES = {
    "clean.csv": as_csv(lineterminator="\n"),
    "windows.csv": "\ufeff" + as_csv().replace('"\ne', '"\r\ne'),
    "old-mac.csv": as_csv(lineterminator="\n").replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + as_csv(delimiter=";"),
    "stated.csv": "sep=~\n" + as_csv(delimiter="~"),
    "zeros-kept.csv": as_csv().replace("007", '="007"').replace("08", '"=""08"""'),
    "tabs.tsv": as_csv(delimiter="\t"),
    "quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "packed.tsv.gz": gzip.compress(as_csv(delimiter="\t").encode(), mtime=0),
    "unpacked-by-a-browser.csv.gz": as_csv(),
    "titled.csv": as_csv([["Report text"], ["Exported in May", ""], [], HEADER, *ROWS]),
    "blank-rows.csv": as_csv([HEADER, [], *ROWS[:2], ["", " ", ""], *ROWS[2:], []]),
    "headings.csv": as_csv([[" ID", "Report_Text ", "PATIENT"], *ROWS]),
    "padded.csv": as_csv([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "fixed-width.csv": as_csv().replace("30°.", "30°.\0\0\0"),
    "fixed-width.jsonl": as_json_lines().replace("disease.", "disease.\\u0000"),
    "coloured.csv": as_csv().replace("Edema,", "\x1b[32mEdema,\x1b[0m"),
    "lines.jsonl": "\ufeff" + as_json_lines() + "\n",
    "lines.ndjson.gz": gzip.compress(as_json_lines().encode(), mtime=0),
}


@pytest.mark.parametrize("name", FILES)
def test_text_files_as_people_save_them(tmp_path, name):
    assert cohort(write(tmp_path / name, FILES[name]), **COLUMNS) == EXPECTED


def test_excel_and_parquet_give_the_same_cohort(tmp_path):
    book = workbook(tmp_path / "r.xlsx", notes=[["Read me"]], data=[["Title"], [], HEADER, *ROWS])
    frame = pl.DataFrame(ROWS, schema=HEADER, orient="row")
    frame.cast({"patient": pl.Categorical}).write_parquet(tmp_path / "r[1].parquet")

    assert cohort(book, **COLUMNS) == EXPECTED
    assert cohort(tmp_path / "r[1].parquet", **COLUMNS) == EXPECTED


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_texts_written_by_the_csv_module_come_back(tmp_path_factory, texts, delimiter):
    rows = [("id", "text"), *enumerate(texts)]
    path = write(tmp_path_factory.getbasetemp() / "any.csv", as_csv(rows, delimiter=delimiter))

    found = read_table(TableCohort(kind="table", path=path, text_column="text", id_column="id"))

    assert [(it.report_id, it.text.split()) for it in found.reports] == [
        (str(number), text.split()) for number, text in enumerate(texts)
    ]


def test_a_number_is_an_id_without_a_decimal_point(tmp_path):
    rows = [[7.0, "Edema.", 3], [2.5, "Mass.", None]]
    pl.DataFrame(rows, schema=HEADER, orient="row").write_parquet(tmp_path / "r.parquet")
    workbook(tmp_path / "r.xlsx", data=[HEADER, *rows])
    write(tmp_path / "r.jsonl", as_json_lines(rows))

    for name in ("r.parquet", "r.xlsx", "r.jsonl"):
        found = cohort(tmp_path / name, **COLUMNS)
        assert found.reports == [("2.5", "Mass.", None), ("7", "Edema.", "3")]


def test_excel_cells_are_read_as_they_are_shown(tmp_path):
    path = workbook(tmp_path / "r.xlsx", data=[HEADER, [7, "Mild_x000D_\nedema."], [8, "#NAME?"]])
    book = openpyxl.load_workbook(path)
    book["data"]["A2"].number_format = "000"
    book.save(path)

    assert cohort(path, **COLUMNS) == ([("007", "Mild edema.", None)], {"placeholder": 1})


def test_a_sheet_that_understates_its_extent_is_read_whole(tmp_path):
    path = workbook(tmp_path / "r.xlsx", data=[HEADER, *ROWS])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "s.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"A1:C7", b"A1:A1"))

    assert cohort(tmp_path / "s.xlsx", **COLUMNS) == EXPECTED


def test_one_of_several_sheets_must_be_named(tmp_path):
    path = workbook(tmp_path / "r.xlsx", old=[HEADER, [1, SECRET]], new=[HEADER, *ROWS])

    assert "Set `sheet` under [cohort] to one of 'old', 'new'" in refusal(path, **COLUMNS)
    assert "no sheet 'newer'" in refusal(path, sheet="newer", **COLUMNS)
    assert cohort(path, sheet="New", **COLUMNS) == EXPECTED


def test_a_lone_column_keeps_its_commas_and_is_numbered(tmp_path):
    path = write(tmp_path / "r.csv", 'text\nNo edema, no mass.\n\n"Tube; line."\ntext\n')

    assert cohort(path, text_column="text") == (
        [("1", "No edema, no mass.", None), ("2", "Tube; line.", None)],
        {"repeated header": 1},
    )


def test_a_folder_of_text_files(tmp_path):
    (tmp_path / "may").mkdir()
    write(tmp_path / "007.txt", "\ufeffMild\r\nedema.\r\n")
    write(tmp_path / "may" / "v1.2.TXT", "Mass.")
    write(tmp_path / "empty.txt", "")
    write(tmp_path / "._007.txt", b"\0\5")
    write(tmp_path / "notes.md", "Not a report.")

    assert cohort(tmp_path) == (
        [("007", "Mild edema.", None), ("may/v1.2", "Mass.", None)],
        {"empty": 1},
    )
    assert "Leave `patient_column` out" in refusal(tmp_path, patient_column="patient")


def test_a_path_without_reports_is_named(tmp_path):
    assert "no .txt files" in refusal(tmp_path)
    assert "absent.csv: No such file" in refusal(tmp_path / "absent.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be", "mac-roman"])
def test_another_encoding_needs_the_setting(tmp_path, encoding):
    path = write(tmp_path / "r.csv", as_csv().encode(encoding))

    assert "`encoding`" in refusal(path, **COLUMNS)
    assert cohort(path, encoding=encoding, **COLUMNS) == EXPECTED


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (f"text\n{SECRET}".encode("utf-16-le"), None),
        (f"text\n{SECRET}".encode("utf-16"), "cp1252"),
        (f"text\n{SECRET} at 30°".encode(), "cp1252"),
        (f"text\n{SECRET}".encode("utf-8-sig"), "cp1252"),
        ("text\n5 µm\n".encode("cp1252") + f"{SECRET} at 30°".encode(), "cp1252"),
        (f"text\n“{SECRET}”".encode("cp1252"), "latin-1"),
        (f"text\n{SECRET}".encode(), "utf-16"),
        (f"text\n{SECRET}".encode(), "no-such-thing"),
        (f"text\n{SECRET}".encode(), "hex"),
    ],
)
def test_a_wrong_encoding_garbles_nothing(tmp_path, content, encoding):
    path = write(tmp_path / "r.txt", content)

    assert "`encoding`" in refusal(path, text_column="text", encoding=encoding)
    assert "`encoding`" in refusal(tmp_path, encoding=encoding)


FAULTS = [
    ("r.csv", f"1,{SECRET}\n", "no column 'text'. Set `text_column`"),
    ("r.csv", "", "no column 'text'"),
    ("r.csv", f"{SECRET},text\n", "no column 'id'. Set `id_column`"),
    ("r.csv", f"id,text,Text \n1,{SECRET},x\n", "2 columns named 'text' (numbers 2 and 3)"),
    ("r.csv", f"id,text\n007,{SECRET}\n007,Edema.\n", "007 is one"),
    ("r.csv", f"id,text\n{SECRET},Edema.\n", "Row 2 of"),
    ("r.csv", "id,text\nQuill improved,Edema.\nQuill improved,Mass.\n", "no short id"),
    ("r.csv", f"id,text\n1,Edema.\n,{SECRET}\n", "Row 3 of"),
    ("r.csv", f"id,text\n1,{SECRET}, small\n", "Line 2 of"),
    ("r.csv", f"id,text,,\n1,{SECRET}, small,\n", "more fields than the header"),
    ("r.csv", f'id,text\n1,"{SECRET}\n2,Edema.\n', "not closed"),
    ("r.csv", f"id,text,note\n1,{SECRET}, small,\n", "Line 2 of"),
    ("r.csv", f"id,text\n1,Edema.\n{SECRET}\n", "fewer fields than the header"),
    ("r.tsv", f'id\ttext\n1\t"{SECRET}\n2\tEdema.\n3\tMass 2"\n', "row at line 2"),
    ("r.csv", f"id,text\n1.2E+15,{SECRET}\n", "a spreadsheet has rounded"),
    ("r.csv", f"id,text\nr7,{SECRET}<p>Edema.\n", "holds HTML markup"),
    ("r.csv", f'id,text\nr7,"{SECRET}&lt;p&gt;Edema."\n', "holds HTML markup"),
    ("r.csv", f"id,text\nr7,{SECRET}\\.br\\Edema.\n", "holds HL7 markup"),
    ("r.csv", f"id,text\nr7,{{\\rtf1 {SECRET}}}\n", "holds RTF markup"),
    ("r.csv", f"id,text\nr7,{SECRET}.\\nEdema.\n", "line ends written as text"),
    ("r.csv.gz", gzip.compress(f"id,text\n1,{SECRET}".encode())[:-6], "cut short"),
    ("r.jsonl", f'{{"id": 1, "text": "{SECRET}\n', "Line 1 of"),
    ("r.json", f'[{{"id": 1, "text": "{SECRET}"}}]', "not a JSON object"),
    ("r.jsonl", "[" * 100_000, "not a JSON object"),
    ("r.jsonl", f'{{"id": 1, "{SECRET}": 1}}', "no column 'text'"),
    ("r.jsonl", f'{{"id": 1, "text": ["{SECRET}"]}}', "lists or records"),
    ("r.jsonl", f'{{"id": 1, "text": "{SECRET}", "text": ""}}', "2 columns named 'text'"),
    ("r.jsonl", f'{{"id": 1, "text": "{SECRET} \\ud83d"}}', "half a character"),
    ("r.xlsx", f"PK\3\4{SECRET}", "damaged"),
    ("r.xls", b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
    ("r.parquet", f"PAR1{SECRET}", "damaged"),
]


@pytest.mark.parametrize(("name", "content", "fault"), FAULTS, ids=[it[2] for it in FAULTS])
def test_a_fault_is_named_without_quoting_a_report(tmp_path, name, content, fault):
    assert fault in refusal(write(tmp_path / name, content), text_column="text", id_column="id")


def test_the_text_column_must_be_named_and_is_no_id(tmp_path):
    path = write(tmp_path / "r.csv", "text\nQuill\nQuill\n")

    assert "needs a `text_column`" in refusal(path)
    assert "the same column" in refusal(path, text_column="text", id_column="Text")


def test_whole_reports_are_cut_only_on_request(tmp_path):
    texts = ["Findings: Clear.\nImpression: Normal.", "FINDINGS: Mass.", "Edema."]
    path = write(tmp_path / "r.csv", as_csv([["text"], *zip(texts)]))

    assert cohort(path, text_column="text", section="impression") == (
        [("1", "Normal.", None)],
        {"no impression": 2},
    )
    assert cohort(path, text_column="text").reports[0][1] == " ".join(texts[0].split())


def test_a_column_without_headings_cannot_be_cut(tmp_path):
    path = write(tmp_path / "r.csv", f"text\n{SECRET}\n")

    assert "Leave `section` out" in refusal(path, text_column="text", section="findings")


def test_lines_that_end_statements_stay_but_make_no_other_report(tmp_path):
    texts = [f"No effusion\nNodule of {n} mm" for n in range(20)]
    broken, joined = (
        cohort(write(tmp_path / "r.csv", as_csv([["text"], *zip(it)])), text_column="text", limit=5)
        for it in ([*texts, texts[0].replace("\n", " ")], [it.replace("\n", " ") for it in texts])
    )

    assert [it[0] for it in broken.reports] == [it[0] for it in joined.reports]
    assert {it[1] for it in broken.reports} < set(texts)
    assert broken.drops["duplicate"] == 1


@pytest.mark.parametrize("tag", ["<br>", "<BR/>", "<br />\n"])
def test_a_break_tag_is_a_line_break(tmp_path, tag):
    texts = [f"No pneumothorax{tag}Cardiomegaly", f"Nodules concerning for{tag}metastases."]
    path = write(tmp_path / "r.csv", as_csv([["text"], *zip(texts)]))

    assert [it[1] for it in cohort(path, text_column="text").reports] == [
        "No pneumothorax\nCardiomegaly",
        "Nodules concerning for metastases.",
    ]


def test_what_is_no_report_is_counted_and_what_only_looks_like_markup_is_kept(tmp_path):
    kept = ["NAD", "Nodule <6 mm & mass >3 cm.", "As on <DATE>, L\\R."]
    texts = [*kept, "(null)", "#NUM!", "----", "Edema. " * 3000]
    path = write(tmp_path / "r.csv", as_csv([["text"], *zip(texts)]))

    assert "Report 7 in" in refusal(path, text_column="text")
    found = cohort(path, text_column="text", skip_long=True)
    assert ([it[1] for it in found.reports], found.drops) == (
        kept,
        {"placeholder": 3, "too long": 1},
    )


@pytest.mark.parametrize(
    ("exported", "expected"),
    [
        ("Effusion, left &gt; right.", "Effusion, left > right."),
        ("Mass &amp;lt; 3&nbsp;cm, at 45&deg;.", "Mass < 3 cm, at 45°."),
        ("Patient&#39;s tube &#x26; line.", "Patient's tube & line."),
        ("No edema&lt;br&gt;Cardiomegaly", "No edema\nCardiomegaly"),
        ("Edema&notably effusion; s/p I&D; stable.", "Edema&notably effusion; s/p I&D; stable."),
    ],
)
def test_html_entities_are_decoded(tmp_path, exported, expected):
    path = write(tmp_path / "r.csv", as_csv([["text"], [exported]]))

    assert [report[1] for report in cohort(path, text_column="text").reports] == [expected]
