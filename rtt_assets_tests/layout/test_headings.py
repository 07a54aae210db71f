import pytest

from rtt_assets.layout.sections import cut_to_section

REPORT = """EXAM: Chest.
CLINICAL IMPRESSION: Cough
COMPARISON: None
FINDINGS:
Lungs: Clear.
HEART: Large.
Other findings: None.

IMPRESSION: 1. Cardiomegaly.
RECOMMENDATION(S): Echo.
"""


@pytest.mark.parametrize("case", [str, str.lower, str.upper, str.title])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " "])
def test_any_case_and_layout(case, line_end):
    findings, impression = "Lungs: Clear. HEART: Large. Other findings: None.", "1. Cardiomegaly."
    report = case(REPORT).replace("\n", line_end)

    found = [cut_to_section(report, it).split() for it in ("findings", "impression", "both")]

    assert found == [case(it).split() for it in (findings, impression, f"{findings} {impression}")]


@pytest.mark.parametrize(
    ("report", "impression"),
    [
        ("Findings\r\nClear.\r\nImpression\r\nNormal.", "Normal."),
        ("**Impression:** Normal.\n**Recommendation:** None.", "Normal."),
        ("CONCLUSION - Normal.", "Normal."),
        ("Impression :Normal.\nElectronically signed by Dr A.", "Normal."),
        ("IMPRESSION: Normal.\nADDENDUM: Called.\nIMPRESSION: Normal.", "Normal."),
        ("IMPRESSION: Two findings: mass, edema.", "Two findings: mass, edema."),
        ("IMPRESSION: Mass.\nFindings suggest cancer.", "Mass.\nFindings suggest cancer."),
        ("IMPRESSION: Stable since the\ncomparison\nfilm.", "Stable since the\ncomparison\nfilm."),
        ("FINDINGS: An impression on the trachea.", ""),
        ("IMPRESSION:\nRECOMMENDATION: CT.", ""),
        ("No acute findings.", None),
    ],
)
def test_where_an_impression_starts_and_ends(report, impression):
    assert cut_to_section(report, "impression") == impression


@pytest.mark.parametrize("section", ["findings", "impression", "both"])
def test_a_joint_heading_gives_its_text_once(section):
    assert cut_to_section("FINDINGS AND IMPRESSION: Clear lungs.", section) == "Clear lungs."


def test_both_puts_the_findings_first():
    assert cut_to_section("Impression: Normal.\nFindings: Clear.", "both") == "Clear.\n\nNormal."


@pytest.mark.parametrize(
    "layout",
    [
        "DESCRIPTION: {}\nOPINION: {}",
        "Diagnosis: cough\nObservations: {}\nAssessment: {}",
        "[Findings] {} [Impression] {}",
        "== Findings ==\n{}\n== Impression ==\n{}",
        "1. FINDINGS\n{}\n2. IMPRESSION\n{}",
        "INTERPRETATION: {}\nIMPRESSION: {}",
        "Befund: {}\nBeurteilung: {}",
    ],
)
def test_other_hospitals_headings(layout):
    report = layout.format("Hazy base.", "Pneumonia.")

    assert cut_to_section(report, "findings") == "Hazy base."
    assert cut_to_section(report, "impression") == "Pneumonia."


@pytest.mark.parametrize(
    "line",
    [
        "Authorised by Dr R. Mock, Consultant",
        "Released By: P. Sample",
        "This report was reviewed and approved by Kim Dummy on 4 May.",
        "Reading radiologist: L. Blank",
        "Jane Sample, MD\nStaff",
        "----- End of Report -----",
    ],
)
def test_a_signature_ends_a_section(line):
    assert cut_to_section(f"IMPRESSION: Edema.\n{line}", "impression") == "Edema."


@pytest.mark.parametrize(
    "impression",
    [
        "No fracture at the site of pain\nreported by the patient.",
        "Mass.\nConfirmed by CT in March.",
        "Further imaging should be\ndictated by the clinical course.",
        "1. Mass.\nRecommendation: CT.\n2. Effusion.",
        "Mass. Comparison: 3 May. New effusion.",
        "URGENT FINDING: Pneumothorax.",
        "Mass.\nSummary: as before.",
    ],
)
def test_what_only_looks_like_the_end_of_a_section(impression):
    assert cut_to_section(f"FINDINGS: Clear.\nIMPRESSION: {impression}", "impression") == impression


@pytest.mark.parametrize(
    "note",
    [
        "HISTORY: Fall.\nHOSPITAL COURSE:\nPneumonia: treated.\nDISCHARGE MEDICATIONS:\nNone.",
        "Hospital course:\nPneumonia: treated.\n\nMedications:\nNone.",
        "Age: 70. HOSPITAL  COURSE: Pneumonia: treated. PLAN: Home.",
    ],
)
def test_a_heading_of_ones_own(note):
    assert cut_to_section(note, "Hospital course") == "Pneumonia: treated."
    assert cut_to_section(note, "Social (history)") is None
