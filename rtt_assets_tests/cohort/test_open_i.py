import csv
import hashlib
import html
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rtt_assets.cohort import open_i
from rtt_assets.cohort.report import Report
from rtt_assets.errors import RttError, StudyError
from rtt_assets.study.sections import OpenICohort
from rtt_assets_tests.builders.cohort import read_cohort

REPORTS = {
    1: ("normal", "Clear lungs.", "Nothing acute."),
    2: ("No Indexing", "Rotated film.", "Limited study."),
    3: ("Cardiomegaly/mild", "The heart is large.", "Mild cardiomegaly &gt; before."),
    10: ("Opacity/lung", "Hazy left base.", ""),
    11: ("Cardiomegaly", "", "MILD cardiomegaly &gt; before."),
}


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "unpacked" / "ecgen-radiology"
    folder.mkdir(parents=True)
    for number, (term, findings, impression) in REPORTS.items():
        (folder / f"{number}.xml").write_text(
            f"""<eCitation><uId id="CXR{number}"/><MedlineCitation><Article><Abstract>
            <AbstractText Label="INDICATION">Cough.</AbstractText>
            <AbstractText Label="FINDINGS">{findings}</AbstractText>
            <AbstractText Label="IMPRESSION">{impression}</AbstractText>
            </Abstract></Article></MedlineCitation>
            <MeSH><major>{term}</major><automatic>normal</automatic></MeSH></eCitation>"""
        )
    (folder / "._3.xml").write_bytes(b"\0\5\26\7")
    with tarfile.open(tmp_path / "reports.tgz", "w:gz") as packed:
        packed.add(folder, folder.name)
    return tmp_path / "reports.tgz"


def cohort(**settings):
    return read_cohort(OpenICohort(kind="open-i", **settings))


def test_the_archive_and_its_folder_give_the_same_cohort(archive):
    found = cohort(path=archive)

    assert found == cohort(path=archive.parent / "unpacked")
    assert found.reports == [Report("CXR11", "MILD cardiomegaly > before.")]
    assert found.drops == {"normal": 1, "no indexing": 1, "empty": 1, "duplicate": 1}


def test_sections_and_normal_reports(archive):
    texts = dict(it[:2] for it in cohort(path=archive, section="both", abnormal_only=False).reports)

    assert len(texts) == 5
    assert texts["CXR1"] == "Clear lungs. Nothing acute."
    assert cohort(path=archive, section="findings").reports[0].text == "Hazy left base."


@pytest.mark.parametrize("section", ["impression", "findings", "both"])
def test_the_csv_gives_the_same_cohort_as_the_archive(archive, tmp_path, section):
    table = tmp_path / "indiana_reports.csv"
    with table.open("w", newline="", encoding="utf-16") as file:
        rows = [(uid, *map(html.unescape, fields)) for uid, fields in REPORTS.items()]
        csv.writer(file).writerows([("uid", "MeSH", "findings", "impression"), *rows])
    expected = cohort(path=archive, section=section)

    assert cohort(path=table, section=section, encoding="utf-16") == expected
    assert cohort(path=tmp_path, section=section, encoding="utf-16") == expected


def test_another_table_is_sent_to_the_table_kind(tmp_path):
    (tmp_path / "mine.csv").write_text("id,text\n1,Edema.\n")

    with pytest.raises(StudyError, match=r"no column 'uid'.*kind = .table."):
        cohort(path=tmp_path / "mine.csv")


def test_a_missing_or_cut_archive_is_named(archive):
    with pytest.raises(StudyError, match="nothing at"):
        cohort(path=archive.with_name("absent.tgz"))
    archive.write_bytes(archive.read_bytes()[:300])
    with pytest.raises(StudyError, match="damaged"):
        cohort(path=archive)


@pytest.fixture
def website(archive, tmp_path, monkeypatch):
    site = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=site.serve_forever, daemon=True).start()
    monkeypatch.setattr(open_i, "URL", f"http://127.0.0.1:{site.server_port}/reports.tgz")
    monkeypatch.setattr(open_i, "user_cache", lambda: tmp_path / "cache")
    yield site
    site.shutdown()
    site.server_close()


def test_without_a_path_it_is_downloaded_once(website, archive, monkeypatch):
    monkeypatch.setattr(open_i, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
    expected = cohort(path=archive)

    assert cohort() == expected
    archive.unlink()
    assert cohort() == expected


def test_a_download_with_another_checksum_is_refused_and_not_kept(website, tmp_path):
    with pytest.raises(RttError, match="wrong checksum"):
        cohort()

    assert not list((tmp_path / "cache").iterdir())


def test_a_failed_download_says_what_to_do(website, archive):
    archive.unlink()

    with pytest.raises(RttError, match=r"Cannot download.*Set `path`"):
        cohort()
