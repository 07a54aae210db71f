import pytest

from rtt_assets.cohort.mimic.sections import find_sections


def sections(*lines):
    return find_sections("".join(f" {line}\n" for line in ["   FINAL REPORT", *lines]))


@pytest.mark.parametrize(
    "header",
    [
        *("IMPRESSION", "IMPRESSIONS", "CONCLUSION", "FINDINGS AND IMPRESSION", "NDICATION"),
        *("FINDINGS/IMPRESSION", "FINDINGS/ IMPRESSION", "IMPRESSON", "IMPRRESSION", "IMORESSION"),
        *("IMPRESSOIN", "IMPRSSION", "IMPRESION", "IMPERSSION", "MPRESSION", "IMPESSION"),
        *("  IMPRESSION ", "CHEST IMPRESSION", "PROVISIONAL FINDINGS IMPRESSION (PFI)"),
    ],
)
def test_headers_of_an_impression(header):
    assert sections(f"{header}: Clear lungs.") == {"impression": "Clear lungs."}


@pytest.mark.parametrize(
    "header",
    [
        *("FINDINGS", "FINDING", "FINDINS", "FINDINDGS", "FINDGINGS", "FINDNGS", "FINDNINGS"),
        *("FINIDNGS", "REFERENCE FINDINGS", "CHEST, TWO VIEWS", "PORTABLE", "PA AND LAT"),
        *("AP VIEW", "TWO VIEWS", "LEFT RIBS", "FRONTAL SEMI-UPRIGHT", "COMPARISON FINDINGS"),
    ],
)
def test_headers_of_findings(header):
    assert sections(f"{header}: Clear lungs.") == {"findings": "Clear lungs."}


@pytest.mark.parametrize(
    "line",
    [
        "Impression: Clear lungs.",
        "IMPRESSION:Clear lungs.",
        "CONCLUSIONS: Clear lungs.",
        "INDICATION: Cough.",
        "HISTORY OF CHEST PAIN: Cough.",
        "COMPARISON CHEST: None.",
        "CHEST ADDENDUM: None.",
        "Seen today. IMPRESSION: Clear lungs.",
    ],
)
def test_lines_that_start_neither_section(line):
    assert sections(line) == {}


def test_a_section_runs_over_paragraphs_to_the_next_header_of_any_name():
    found = sections(
        "IMPRESSION:", "", "1. Mild", "edema.", "", "2. ___.", "RECOMMENDATION(S): CT."
    )

    assert found == {"impression": "1. Mild edema. 2. ___."}


def test_the_last_impression_with_text_wins():
    found = sections("IMPRESSION: First.", "", "IMPRESSION: Second.", "", "IMPRESSION: ", "")

    assert found == {"impression": "Second."}


def test_a_header_after_a_blank_line_leaves_the_impression_empty():
    assert sections("IMPRESSION:", "", "AP CHEST: Mild edema.") == {"findings": "Mild edema."}


def test_the_first_line_of_a_body_is_no_header():
    found = sections("IMPRESSION:", "AP CHEST: Mild edema.")

    assert found == {"impression": "AP CHEST: Mild edema."}
