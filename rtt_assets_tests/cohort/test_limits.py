"""Small files that stand for huge ones, each read by a process with little memory and time."""

import gzip
import json
import os
import struct
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rtt_assets.cohort import limits
from rtt_assets.errors import StudyError
from rtt_assets.study.sections import TableCohort
from rtt_assets_tests.builders.cohort import read_cohort
from rtt_assets_tests.builders.mimic import REPORTS, SPLITS, write_mimic

# RLIMIT_DATA, because the allocators of polars and pyarrow reserve far more than they use.
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from pydantic import TypeAdapter
from rtt_assets.cohort import limits
from rtt_assets_tests.builders.cohort import read_cohort
from rtt_assets.errors import StudyError
from rtt_assets.study.sections import CohortSection
vars(limits).update(json.loads(sys.argv[2]))
try:
    print(len(read_cohort(TypeAdapter(CohortSection).validate_json(sys.argv[1])).reports))
except StudyError as error:
    print(error)
"""
ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
TOO_LARGE = "more than 2 GB once unpacked"
TOO_LONG = "far too long for one report"


def capped(path, kind="table", lowered=None, **settings):
    if kind == "table":
        settings["text_column"] = "text"
    settings = json.dumps({"kind": kind, "path": str(path), **settings})
    command = [sys.executable, "-c", CAPPED, settings, json.dumps(lowered or {})]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | ONE_THREAD)
    assert done.returncode == 0, done.stderr
    return done.stdout


def repeated(path, start, piece, times):
    path.write_bytes(gzip.compress(start) + gzip.compress(piece) * times)
    return path


def declare_size(path, size):
    """Of the last member of a zip archive."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, size)
    path.write_bytes(content)


def test_a_report_may_reach_the_limit_but_not_pass_it(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text(f"id,text\nr1,{'x' * 19_998}   x\nr2,{'x' * 200_000}\n")

    message = capped(path, id_column="id")

    assert "Report r2 in" in message and "200,000 characters; the limit is 20,000" in message


def test_a_section_is_measured_after_the_cut(tmp_path):
    (tmp_path / "r.txt").write_text("history " * 100_000 + "\nIMPRESSION: Edema.")

    assert capped(tmp_path, section="impression") == "1\n"


def test_an_endless_line(tmp_path):
    path = repeated(tmp_path / "r.csv.gz", b"text\n", b"x" * 10**6, 100)

    assert f"Line 2 of {path} is {TOO_LONG}" in capped(path)


def test_endless_blank_rows(tmp_path):
    path = repeated(tmp_path / "r.csv.gz", b"text\n", b"\n" * 10**6, 50)

    assert "more than 100,000 blank rows" in capped(path, lowered={"MAX_BLANK_ROWS": 100_000})


def test_too_many_rows(tmp_path):
    text = repeated(tmp_path / "r.csv.gz", b"text\n", b"x\n" * 10**6, 20)
    pq.write_table(pa.table({"text": pa.repeat("x", 1_000_001)}), tmp_path / "r.parquet")

    assert "more than 10,000 rows" in capped(text, lowered={"MAX_ROWS_READ": 10_000})
    assert "more than 1,000,000 rows" in capped(tmp_path / "r.parquet")


def test_a_wide_header_does_not_multiply_the_cost_of_each_row(tmp_path):
    (tmp_path / "r.csv").write_text("text" + ",c" * 40_000 + "\n" + "\n" * 30_000 + "Edema.")

    assert "Line 30,002 of" in capped(tmp_path / "r.csv")


def test_a_gzip_file_is_measured_before_it_is_kept(tmp_path):
    lowered = {"MAX_UNPACKED_BYTES": 10**8}
    table = repeated(tmp_path / "r.csv.gz", b"text\n", (b"x" * 9999 + b"\n") * 100, 3000)
    (write_mimic(tmp_path / "mimic", ["Edema."]) / f"{SPLITS}.gz").write_bytes(table.read_bytes())

    assert f"{table} holds more than 0.1 GB" in capped(table, lowered=lowered)
    assert f"{SPLITS}.gz holds more" in capped(tmp_path / "mimic", "mimic-cxr", lowered)


def test_a_parquet_file_that_repeats_one_text(tmp_path):
    texts = pa.DictionaryArray.from_arrays(pa.repeat(0, 500_000), ["x" * 19_000])
    pq.write_table(pa.table({"text": texts}), tmp_path / "r.parquet", store_schema=False)

    assert TOO_LARGE in capped(tmp_path / "r.parquet")


def test_a_workbook_that_declares_too_much(tmp_path):
    openpyxl.Workbook().save(tmp_path / "r.xlsx")
    declare_size(tmp_path / "r.xlsx", 3 * 10**9)

    assert TOO_LARGE in capped(tmp_path / "r.xlsx")


@pytest.mark.parametrize(("size", "fault"), [(10**9, TOO_LONG), (3 * 10**9, TOO_LARGE)])
def test_a_huge_member_of_the_open_i_archive(tmp_path, size, fault):
    member = tarfile.TarInfo("ecgen-radiology/1.xml")
    member.size = size
    path = repeated(tmp_path / "r.tgz", member.tobuf(), b" " * 10**6, size // 10**6)

    assert fault in capped(path, "open-i")


@pytest.mark.parametrize(("size", "fault"), [(10**9, TOO_LONG), (3 * 10**9, TOO_LARGE)])
def test_a_huge_member_of_the_mimic_archive(tmp_path, size, fault):
    write_mimic(tmp_path, ["Edema."])
    with zipfile.ZipFile(tmp_path / REPORTS, "w") as archive:
        archive.writestr("files/p10/p10000000/s50000000.txt", "Edema.")
    declare_size(tmp_path / REPORTS, size)

    assert fault in capped(tmp_path, "mimic-cxr")


def test_a_cohort_that_is_too_large_can_be_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REPORTS_KEPT", 3)
    for number in range(4):
        (tmp_path / f"{number}.txt").write_text(f"Nodule of {number} mm.")

    with pytest.raises(StudyError, match=r"would have 4 reports\. Set `limit`"):
        read_cohort(TableCohort(kind="table", path=tmp_path))
    assert len(read_cohort(TableCohort(kind="table", path=tmp_path, limit=3)).reports) == 3
