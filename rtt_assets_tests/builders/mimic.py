"""Invented files in the layout of MIMIC-CXR and MIMIC-CXR-JPG."""

import gzip
import textwrap
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from rtt_assets.findings import FINDINGS

REPORTS = "mimic-cxr-reports.zip"
SPLITS = "mimic-cxr-2.0.0-split.csv"
LABELS = "mimic-cxr-2.0.0-chexpert.csv"
FIRST_STUDY_ID = 50_000_000
# Alphabetical, unlike CheXbert's heads.
LABEL_COLUMNS = sorted(FINDINGS)


def report_text(impression=None, findings="The lungs are described here."):
    sections = {"INDICATION": "___ with cough.", "FINDINGS": findings, "IMPRESSION": impression}
    paragraphs = [
        "\n ".join(textwrap.wrap(f"{name}:  {body}", 70, break_on_hyphens=False))
        for name, body in sections.items()
        if body is not None
    ]
    return " " * 33 + "FINAL REPORT\n " + "\n \n ".join(paragraphs) + "\n"


@dataclass
class Study:
    text: str | None
    """The whole report; None leaves its file out."""
    split: str = "test"
    labels: dict[str, float] | None = field(default_factory=lambda: {"Edema": 1.0})
    """None leaves its row out."""
    images: int = 2


def write_mimic(folder, impressions, *, packed=True, wget=False, studies_per_patient=2):
    """Write both projects' files, and return the `path` for [cohort].

    Each of `impressions` is a `Study`, or a text that becomes the impression of a study that the
    paper would keep. Study ids count up from FIRST_STUDY_ID.
    """
    folder = Path(folder)
    reports_folder = folder / "physionet.org/files/mimic-cxr/2.1.0" if wget else folder
    tables_folder = folder / "physionet.org/files/mimic-cxr-jpg/2.1.0" if wget else folder
    reports = {}
    splits = ["dicom_id,study_id,subject_id,split"]
    labels = [",".join(["subject_id", "study_id", *LABEL_COLUMNS])]
    for number, given in enumerate(impressions):
        study = given if isinstance(given, Study) else Study(report_text(given))
        patient = number // studies_per_patient
        study_id, subject_id = FIRST_STUDY_ID + number, f"1{patient % 10}{patient:06}"
        if study.text is not None:
            reports[f"files/p{subject_id[:2]}/p{subject_id}/s{study_id}.txt"] = study.text
        for image in range(study.images):
            splits.append(f"{study_id:035x}-{image:08x},{study_id},{subject_id},{study.split}")
        if study.labels is not None:
            cells = [str(study.labels.get(name, "")) for name in LABEL_COLUMNS]
            labels.append(",".join([subject_id, str(study_id), *cells]))
    _write_reports(reports_folder, reports, packed)
    _write_table(tables_folder / SPLITS, splits, packed)
    _write_table(tables_folder / LABELS, labels, packed)
    return folder


def _write_reports(folder, reports, packed):
    folder.mkdir(parents=True, exist_ok=True)
    if packed:
        with zipfile.ZipFile(folder / REPORTS, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in reports.items():
                archive.writestr(name, text)
        return
    for name, text in reports.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _write_table(file, lines, packed):
    file.parent.mkdir(parents=True, exist_ok=True)
    content = "".join(f"{line}\n" for line in lines).encode()
    if packed:
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(content))
    else:
        file.write_bytes(content)
