import csv
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from rtt_assets.downstream.rules import label_texts
from rtt_assets.findings import Label
from rtt_assets_tests.builders.study import served

NEGEX = Path(__file__).resolve().parents[3] / "shared" / "negex" / "sentences.tsv"
OWN = {
    "Embolism": ["pulmonary embolism", "embolus", "emboli"],
    "Effusion": ["effusion"],
    "Vision": ["change in vision"],
    "Any embolism": ["embolism"],
}
CT = [f"Pulmonary embolism in segment {n}. No pericardial effusion." for n in range(8)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pulmonary embolism cannot be excluded.", [3, 0, 0, 3]),
        ("Saddle embolus. No pericardial effusions.", [1, 2, 0, 0]),
        ("She denies fever, chills or any change in vision.", [0, 0, 2, 0]),
        ("No change in vision.", [0, 0, 2, 0]),
        ("Indication: emboli. Findings: cardiomegaly.", [0, 0, 0, 0]),
    ],
)
def test_own_terms_take_the_place_of_the_fourteen(text, expected):
    assert label_texts([text], OWN).tolist() == [expected]


@pytest.mark.skipif(not NEGEX.exists(), reason="needs the NegEx test kit's sentences")
def test_negation_in_clinical_notes():
    with NEGEX.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    terms = list(dict.fromkeys(it["term"] for it in rows))

    labels = label_texts([it["sentence"] for it in rows], {it: [it] for it in terms})

    said = [row[terms.index(it["term"])] for row, it in zip(labels, rows, strict=True)]
    negated = [it["negated"] == "1" for it in rows]
    assert f1_score(negated, [it == Label.NEGATIVE for it in said]) >= 0.97


def test_a_study_of_ct_reports(make_study, server):
    server.damage = lambda text, _: text.replace("embolism", "artery")
    study = make_study(
        reports=CT,
        pivots=["de"],
        rounds=[1],
        labeler={"findings": OWN},
        limits={"critical": {"embolism": 0.1}},
    )

    assert "calls every text a chest X-ray report" in study.run("--until", "verdicts").err
    assert study.sql("SELECT DISTINCT finding FROM labels ORDER BY 1") == sorted(zip(OWN))
    assert study.sql("SELECT verdict FROM verdicts WHERE finding = 'Embolism'") == [("fail",)]

    study.edit(labeler={"findings": OWN | {"Embolism": ["embolus"]}})
    assert "labels of llm: stale: findings changed" in study.rtt("plan").out
    study.edit(translators={"llm": served(server, prompt="Into {target}, please.")})
    assert "chest X-ray" not in study.rtt("plan").out
