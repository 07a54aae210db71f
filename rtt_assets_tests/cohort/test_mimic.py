import os
import shutil
import traceback
import zipfile
from pathlib import Path

import polars as pl
import pytest

from rtt_assets.cohort.mimic import read_mimic
from rtt_assets.cohort.report import Report
from rtt_assets.errors import StudyError
from rtt_assets.study.sections import MimicCohort
from rtt_assets_tests.builders.cohort import read_cohort
from rtt_assets_tests.builders.mimic import (
    LABELS,
    REPORTS,
    SPLITS,
    Study,
    report_text,
    write_mimic,
)

TEXTS = ["Mild edema.", "Left basilar opacity, " * 8 + "as before.", "Small effusion."]
SECRET = "Mr Quill has a nodule"


def settings(path, **others):
    return MimicCohort(kind="mimic-cxr", path=path, **others)


def texts(path, **others):
    return [report.text for report in read_mimic(settings(path, **others)).reports]


def refusal(path, **others):
    with pytest.raises(StudyError) as caught:
        read_mimic(settings(path, **others))
    assert "Quill" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def labelled(name, labels):
    return Study(report_text(name), labels=labels)


@pytest.mark.parametrize("wget", [False, True])
@pytest.mark.parametrize("packed", [False, True])
def test_every_layout_gives_the_same_reports(tmp_path, packed, wget):
    reading = read_mimic(settings(write_mimic(tmp_path, TEXTS, packed=packed, wget=wget)))

    assert reading.reports == [
        Report("50000000", TEXTS[0], "10000000"),
        Report("50000001", TEXTS[1], "10000000"),
        Report("50000002", TEXTS[2], "11000001"),
    ]
    assert list(reading.drops.values()) == [0] * 6


def test_the_path_may_be_the_archive_under_any_name_and_top_folder(tmp_path):
    write_mimic(tmp_path, TEXTS)
    with (
        zipfile.ZipFile(tmp_path / REPORTS) as old,
        zipfile.ZipFile(tmp_path / "r.zip", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(f"reports/{name}", old.read(name).replace(b"\n", b"\r\n"))
    (tmp_path / REPORTS).unlink()

    assert texts(tmp_path / "r.zip") == TEXTS


def test_the_tables_may_lie_apart(tmp_path):
    projects = write_mimic(tmp_path, TEXTS, wget=True) / "physionet.org/files"

    assert texts(projects / "mimic-cxr", tables_path=projects / "mimic-cxr-jpg") == TEXTS


def test_a_table_that_a_browser_unpacked_may_keep_its_name(tmp_path):
    write_mimic(tmp_path, TEXTS, packed=False)
    (tmp_path / SPLITS).rename(tmp_path / f"{SPLITS}.gz")

    assert texts(tmp_path) == TEXTS


def test_the_search_walks_neither_reports_nor_images(tmp_path, monkeypatch):
    write_mimic(tmp_path, [f"Text {n}." for n in range(200)], packed=False, wget=True)
    images = tmp_path / "physionet.org/files/mimic-cxr-jpg/2.1.0/files/p10"
    for patient in range(100):
        (images / f"p10{patient:06}" / "s50000000").mkdir(parents=True)
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(Path(path)) or scandir(path))

    assert len(texts(tmp_path)) == 200
    assert (
        0 < sum(len(path.name) == len("p10000000") and path.name[0] == "p" for path in listed) < 20
    )


def test_each_study_is_dropped_once_in_the_order_of_the_funnel(tmp_path):
    studies = [
        Study(report_text("Kept."), split="validate", images=3),
        Study(None, split="train", labels=None, images=3),
        Study(report_text("Unlabelled."), labels=None),
        labelled("Normal.", {"No Finding": 1.0}),
        labelled("Tube.", {"No Finding": 1.0, "Support Devices": 1.0}),
        labelled("Emphysema.", {}),
        Study(None),
        Study(report_text(None)),
        Study(report_text("")),
        "KEPT.",
        "None",
    ]

    cohort = read_cohort(settings(write_mimic(tmp_path, studies)))

    assert [report.text for report in cohort.reports] == ["Kept."]
    assert list(cohort.drops.items()) == [
        ("other split", 1),
        ("unlabelled", 1),
        ("No Finding", 2),
        ("no positive", 1),
        ("no report file", 1),
        ("no impression", 2),
        ("duplicate", 1),
        ("placeholder", 1),
    ]


@pytest.mark.parametrize(
    ("drop_no_finding", "require_positive", "kept"),
    [
        (True, True, ["Edema"]),
        (True, False, ["Edema", "Emphysema", "Uncertain"]),
        (False, True, ["Edema", "Tube"]),
        (False, False, ["Edema", "Normal", "Tube", "Emphysema", "Uncertain"]),
    ],
)
def test_no_finding_and_no_positive_are_different_filters(
    tmp_path, drop_no_finding, require_positive, kept
):
    studies = [
        labelled("Edema", {"Edema": 1.0}),
        labelled("Normal", {"No Finding": 1.0}),
        labelled("Tube", {"No Finding": 1.0, "Support Devices": 1.0}),
        labelled("Emphysema", {}),
        labelled("Uncertain", {"Edema": -1.0, "Pneumonia": 0.0}),
    ]
    filters = {"drop_no_finding": drop_no_finding, "require_positive": require_positive}

    reading = read_mimic(settings(write_mimic(tmp_path, studies), **filters))

    assert [report.text for report in reading.reports] == kept
    assert ("No Finding" in reading.drops) == drop_no_finding
    assert ("no positive" in reading.drops) == require_positive


def test_columns_and_rows_may_come_in_any_order(tmp_path):
    studies = [labelled("Tube.", {"Support Devices": 1}), labelled("Normal.", {"No Finding": 1})]
    write_mimic(tmp_path, [*studies, *TEXTS], packed=False)
    for name in (SPLITS, LABELS):
        table = pl.read_csv(tmp_path / name, infer_schema=False)
        table.select(table.columns[::-1]).reverse().write_csv(tmp_path / name)

    assert texts(tmp_path) == ["Tube.", *TEXTS]


@pytest.mark.parametrize(
    ("section", "expected", "reason", "dropped"),
    [
        ("impression", ["I1.", "I3.", "Once."], "no impression", 2),
        ("findings", ["F1.", "F2."], "no findings", 3),
        ("both", ["F1. I1.", "F2.", "I3.", "Once."], "no findings or impression", 1),
    ],
)
def test_no_section_stands_in_for_another(tmp_path, section, expected, reason, dropped):
    reports = [
        report_text("I1.", "F1."),
        report_text(None, "F2."),
        report_text("I3.", None),
        " FINAL REPORT\n FINDINGS AND IMPRESSION: Once.\n",
        " FINAL REPORT\n COMPARISON: None.\n \n A last paragraph.\n",
    ]

    reading = read_mimic(settings(write_mimic(tmp_path, map(Study, reports)), section=section))

    assert [report.text for report in reading.reports] == expected
    assert reading.drops[reason] == dropped


def test_other_splits_can_be_chosen(tmp_path):
    write_mimic(tmp_path, ["Test.", Study(report_text("Train."), split="train")])

    assert texts(tmp_path, splits=["train"]) == ["Train."]


def test_all_missing_files_are_named_at_once_with_their_projects(tmp_path):
    lines = refusal(tmp_path / "absent").splitlines()

    assert REPORTS in lines[1] and "content/mimic-cxr/" in lines[1]
    assert SPLITS in lines[2] and "MIMIC-CXR-JPG" in lines[2]
    assert LABELS in lines[3] and "MIMIC-CXR-JPG" in lines[3]


def test_the_image_project_alone_is_refused(tmp_path):
    projects = write_mimic(tmp_path, TEXTS, wget=True) / "physionet.org/files"
    shutil.rmtree(projects / "mimic-cxr")
    (projects / "mimic-cxr-jpg/2.1.0/files/p10/p10000000/s50000000").mkdir(parents=True)

    message = refusal(tmp_path)

    assert f"{REPORTS} or its unpacked files/ folder, from MIMIC-CXR (" in message
    assert SPLITS not in message


def test_some_absent_reports_are_warned_of_and_all_absent_are_refused(tmp_path, caplog):
    assert texts(write_mimic(tmp_path / "some", ["Edema.", Study(None)])) == ["Edema."]
    assert "1 of the 2 chosen studies (s50000001.txt" in caplog.text
    assert "1 of the 1 chosen studies" in refusal(write_mimic(tmp_path / "all", [Study(None)]))


@pytest.mark.parametrize(
    ("table", "old", "new", "fault"),
    [
        (SPLITS, ",test", ",val", "split is not train, validate or test, first in row 1"),
        (SPLITS, ",test", ",train", "disagree about study 50000000"),
        (SPLITS, ",10000000,", f",{SECRET},", "subject_id is not a number"),
        (SPLITS, ",split", ",fold", "no column split"),
        (LABELS, ",1.0", f",{SECRET}", "Edema is not 1.0, 0.0, -1.0 or empty"),
        (LABELS, ",1.0", f',"{SECRET}"x,,,', "damaged"),
        (LABELS, "No Finding", SECRET, "no column No Finding"),
    ],
)
def test_a_wrong_table_is_refused_without_quoting_it(tmp_path, table, old, new, fault):
    file = write_mimic(tmp_path, TEXTS, packed=False) / table
    file.write_text(file.read_text().replace(old, new, 1))

    message = refusal(tmp_path)

    assert table in message and fault in message


@pytest.mark.parametrize("name", [REPORTS, f"{SPLITS}.gz", f"{LABELS}.gz"])
def test_an_interrupted_download_is_refused(tmp_path, name):
    file = write_mimic(tmp_path, TEXTS) / name
    file.write_bytes(file.read_bytes()[:-30])

    assert f"{name} is damaged" in refusal(tmp_path)


def test_a_report_that_is_not_text_is_named_but_not_quoted(tmp_path):
    file = write_mimic(tmp_path, [SECRET], packed=False) / "files/p10/p10000000/s50000000.txt"
    file.write_bytes(file.read_bytes() + b"\xff")

    assert "s50000000.txt" in refusal(tmp_path)
