"""The labeler against the MeSH codes that people gave to the Open-i reports."""

import json
import tarfile
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import f1_score

from rtt_assets.downstream.rules import label_texts
from rtt_assets.findings import FINDINGS, Label

OPENI = Path(__file__).resolve().parents[3] / "shared" / "openi"
ARCHIVE = OPENI / "NLMCXR_reports_odd.tgz"
MAPPING = OPENI / "mesh_to_chexpert.json"
# The MeSH codes fit these four too loosely to judge a labeler by.
UNSCORED = {"Enlarged Cardiomediastinum", "Pleural Other", "Support Devices", "No Finding"}

pytestmark = pytest.mark.skipif(
    not (ARCHIVE.exists() and MAPPING.exists()),
    reason=f"needs {ARCHIVE.name} and {MAPPING.name} in ../shared/openi",
)


def indexed_reports():
    with tarfile.open(ARCHIVE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            report = ElementTree.parse(archive.extractfile(member))
            codes = [code.text for code in report.findall("MeSH/major")]
            sections = {part.get("Label"): part.text or "" for part in report.iter("AbstractText")}
            if "No Indexing" not in codes:
                yield f"{sections['FINDINGS']} {sections['IMPRESSION']}", codes


def matches(entry, code):
    (wanted_heading, *wanted), (heading, *qualifiers) = (
        [" ".join(part.lower().split()) for part in term.split("/")] for term in (entry, code)
    )
    return heading == wanted_heading and set(wanted) <= set(qualifiers)


def test_macro_f1_with_uncertain_counted_as_absent():
    mapping = json.loads(MAPPING.read_text(encoding="utf-8"))
    texts, codes_by_report = zip(*indexed_reports(), strict=True)
    coded = [
        [any(matches(e, code) for e in mapping[finding] for code in codes) for finding in FINDINGS]
        for codes in codes_by_report
    ]

    scores = f1_score(np.array(coded), label_texts(texts) == Label.POSITIVE, average=None)

    by_finding = dict(zip(FINDINGS, scores, strict=True))
    macro = np.mean([score for finding, score in by_finding.items() if finding not in UNSCORED])
    for name, score in [*by_finding.items(), ("Macro-F1 of the ten", macro)]:
        print(f"{name:28}{score:.3f}")
    assert macro >= 0.91


@pytest.mark.parametrize(("case", "width"), [(str, 40), (str, 72), (str.upper, 60)])
def test_wrapping_changes_no_label(case, width):
    texts = [case(text) for text, _ in indexed_reports()]

    wrapped = [textwrap.fill(it, width, break_on_hyphens=False) for it in texts]

    assert (label_texts(wrapped) == label_texts(texts)).all()
