import pytest

from rtt_assets.errors import StudyError
from rtt_assets_tests.builders.cohort import selected

SPANISH = ["Derrame pleural derecho.", "Sin hallazgos agudos.", "Cardiomegalia leve."]


@pytest.mark.parametrize(
    "texts",
    [
        SPANISH,
        ["Kein Pleuraerguss.", "Herz normal groß, keine Stauung.", "Infiltrat rechts basal."],
        ["Pas d'épanchement pleural.", "Opacité du lobe inférieur droit."],
        ["Non versamento pleurico.", "Addensamento polmonare a destra."],
        ["Sem derrame pleural.", "Área cardíaca aumentada."],
        ["Plíce bez ložiskových změn.", "Srdeční stín nezvětšen."],
        ["左侧少量胸腔积液。", "PICC位于上腔静脉。"],
        ["Keuhkot puhtaat.", "Sydämen koko on normaali.", "Oikealla nestettä.", "Ei ilmarintaa."],
        ["Walang nakitang tubig sa baga.", "Normal ang laki ng puso.", "Malinaw ang mga baga."],
        ["Fara leziuni active.", "Cord cu dimensiuni normale.", "Revarsat pleural drept."],
        ["Лёгкие без особенностей."],
        ["ไม่พบความผิดปกติ", "फेफड़े साफ हैं।"],
    ],
)
def test_another_language_is_refused_without_being_quoted(texts):
    with pytest.raises(StudyError, match=r"not in English.*rtt init one-way") as caught:
        selected(texts)

    assert not any(text in str(caught.value) for text in texts)


@pytest.mark.parametrize(
    "texts",
    [
        ["Mild cardiomegaly."],
        ["No acute disease", "COPD.", "Pneumothorax.", "NAD"],
        ["LA enlargement.", "De novo nodule.", "En face opacity.", "Situs inversus."],
        ["Sjögren's disease.", "Café au lait, 5 µm, α1-antitrypsin deficiency."],
        [f"zq{n} blorp wug{n}" for n in range(50)],
        ["Lorem ipsum dolor sit amet, et non est.", "12345"],
    ],
)
def test_a_cohort_without_enough_evidence_is_kept(texts):
    assert {report.text for report in selected(texts).reports} == set(texts)


def test_a_few_foreign_reports_are_counted_and_left_out():
    english = ["Edema.", "Mass.", "Clear lungs.", "Nodule."]

    cohort = selected([*SPANISH, *english])

    assert [report.text for report in cohort.reports] == english
    assert cohort.drops == {"not in English": 3}
