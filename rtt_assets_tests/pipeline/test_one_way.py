"""Studies of reports that are not in English."""

import json
import re

import dagster as dg
import numpy as np
import pytest
import sacrebleu
from sklearn.metrics import cohen_kappa_score

from rtt_assets.definitions import build_definitions
from rtt_assets.downstream.rules import label_texts
from rtt_assets.findings import FINDINGS, Label
from rtt_assets_tests.builders.one_way import ENGLISH_OF, ROWS, interpreter, one_way, rows_in
from rtt_assets_tests.builders.study import served

REFERENCED = {"language": "es", "reference_column": "english"}


def careless(english):
    return re.sub("pneumothorax", "finding", english, flags=re.IGNORECASE).replace("left", "right")


def present(texts, finding):
    return np.isin(
        label_texts(texts)[:, FINDINGS.index(finding)], (Label.POSITIVE, Label.UNCERTAIN)
    )


def score(study, metric, language="es"):
    (row,) = study.sql(
        f"""SELECT value, n, reason FROM metrics
        WHERE metric = '{metric}' AND round = 1 AND pivot_lang = '{language}'"""
    )
    return row


def damage(study, measure, finding=None):
    (row,) = study.sql(
        f"""SELECT count, n FROM damage
        WHERE measure = '{measure}' AND coalesce(finding, '') = '{finding or ""}'"""
    )
    return row


def test_each_language_is_a_route_over_its_own_reports(study, server):
    server.intercept = interpreter(careless)
    rows = [
        *rows_in("es", 40, idioma="Spanish"),
        *rows_in("pt", 12, idioma="pt-BR"),
        *rows_in("th", 6, idioma="TH"),
    ]
    one_way(study, rows, language_column="idioma", reference_column="english").run()

    assert study.cells("metrics") == {("llm", code, 1) for code in ("es", "pt", "th")}
    assert sorted(it.text for it in server.calls) == sorted(row["text"] for row in rows)
    assert {it.target for it in server.calls} == {"English"}
    assert sorted(
        study.sql("SELECT pivot_lang, report_id, pivot_text, text FROM translations")
    ) == [(row["id"][:2], row["id"], row["text"], careless(row["english"])) for row in rows]
    for code, count in (("es", 40), ("pt", 12)):
        references = [row["en"] for row in ROWS[:count]]
        made = list(map(careless, references))
        kappa = cohen_kappa_score(label_texts(references).ravel(), label_texts(made).ravel())
        assert score(study, "kappa", code)[:2] == (pytest.approx(kappa), count)
        chrf = np.mean([sacrebleu.sentence_chrf(careless(it), [it]).score for it in references])
        assert score(study, "chrf", code)[0] == pytest.approx(chrf)
    assert "one way" in (study.output / "report.html").read_text()


def test_a_lost_finding_fails_the_route(study, server):
    server.intercept = interpreter(careless)
    study.edit(limits={"lost_findings": 0.2, "critical": ["Pneumothorax"]})
    one_way(study, rows_in("es"), **REFERENCED).run("--until", "verdicts")

    status, out, _ = study.rtt("check")

    has_one = present([row["en"] for row in ROWS], "Pneumothorax").sum()
    assert damage(study, "lost", "Pneumothorax") == (has_one, has_one)
    assert (status, "against reference translations" in out) == (1, True)


def test_true_labels_judge_translator_and_labeler_together(study, server):
    server.intercept = interpreter(careless)
    english = [row["en"] for row in ROWS]
    air, fluid = present(english, "Pneumothorax"), present(english, "Pleural Effusion")
    rows = [
        row | {"air": ["no", "Yes"][int(air[at])], "fluid": str(int(fluid[at])) if at % 3 else ""}
        for at, row in enumerate(rows_in("es"))
    ]
    study.edit(limits={"lost_findings": 0.02})
    labels = {"pneumothorax": "air", "Pleural Effusion": "fluid"}
    one_way(study, rows, language="es", label_columns=labels).run()

    made, known = list(map(careless, english)), np.arange(len(rows)) % 3 > 0
    truth = [*air, *fluid[known]]
    read = [*present(made, "Pneumothorax"), *present(made, "Pleural Effusion")[known]]
    assert score(study, "kappa")[0] == pytest.approx(cohen_kappa_score(truth, read))
    assert damage(study, "lost", "Pleural Effusion")[1] == fluid[known].sum()
    assert damage(study, "lost", "Pneumothorax") == (air.sum(), air.sum())
    assert not study.sql("FROM damage WHERE finding = 'Edema'")
    for metric in ("mrr", "chrf"):
        assert score(study, metric) == (None, 0, "no report has a reference")
    status, out, _ = study.rtt("check")
    assert (status, "translator and labeler together" in out) == (1, True)


@pytest.mark.slow
def test_true_labels_stand_in_only_where_a_reference_is_missing(study, server):
    server.intercept = interpreter()
    rows = rows_in("es", 9, air="1")
    for row in rows[:3]:
        row["english"] = ""
    rows[0]["air"] = ""
    one_way(study, rows, **REFERENCED, label_columns={"Pneumothorax": "air"}).run()

    assert study.sql("SELECT reason, dropped FROM cohort_funnel WHERE dropped > 0") == [
        ("no reference", 1)
    ]
    assert score(study, "chrf")[:2] == (100, 6)
    assert damage(study, "lost", "Pneumothorax")[0] == 2


def test_with_neither_a_study_counts_flags_and_holds_and_judges_no_finding(study, server):
    server.intercept = interpreter(lambda it: it.replace("left", "right"))
    study.edit(limits={"lost_findings": 0.5, "kappa": 0.1})
    one_way(study, rows_in("es", 30), language="Spanish").run()

    assert damage(study, "held") == (sum("left" in row["en"] for row in ROWS[:30]), 30)
    assert damage(study, "flagged") == (0, 30)
    assert score(study, "kappa")[::2] == (None, "no report has a reference or a true label")
    assert study.rtt("check").status == 3


def test_what_is_not_the_translators_fault_is_counted_and_never_sent(study, server):
    server.intercept = interpreter()
    good, (french, english, bare, odd, unknown) = rows_in("es", 4), rows_in("es", 15)[10:]
    french["text"], english["text"] = ROWS[0]["fr"], ROWS[0]["en"]
    bare["english"], odd["english"], unknown["idioma"] = "nan", ROWS[0]["de"], "Klingon"
    rows = [*good, french, english, bare, odd, unknown]
    one_way(study, rows, **REFERENCED, language_column="idioma")

    out = study.translate().out

    assert {it.text for it in server.calls} == {row["text"] for row in good}
    assert dict(study.sql("SELECT reason, dropped FROM cohort_funnel WHERE dropped > 0")) == {
        "not in Spanish": 2,
        "no reference": 1,
        "reference not in English": 1,
        "no known language": 1,
    }
    assert "2 not in Spanish" in out


def test_a_new_language_is_a_backfill_of_its_own_reports(study, server):
    server.intercept = interpreter()
    rows, german = rows_in("es", 5, idioma="es"), rows_in("de", 4, idioma="de")
    cohort = {"language_column": "idioma", "reference_column": "english"}
    one_way(study, rows, **cohort).translate()
    server.calls.clear()

    one_way(study, rows + german, **cohort)
    partitions = build_definitions(study.path).resolve_assets_def("metrics").partitions_def
    study.translate("--pivot", "German")

    assert isinstance(partitions, dg.MultiPartitionsDefinition)
    assert len(partitions.get_partition_keys()) == 2
    assert {it.text for it in server.calls} == {row["text"] for row in german}


@pytest.mark.slow
def test_translators_are_compared_within_a_language(study, server, make_server):
    server.intercept = interpreter()
    worse = make_server(intercept=interpreter(lambda it: it.split(",")[0].split(".")[0][:25]))
    study.edit(translators={"good": served(server), "bad": served(worse, model="other")})
    rows = rows_in("es", 60, idioma="es") + rows_in("zh", 40, idioma="zh")
    one_way(study, rows, language_column="idioma", reference_column="english").run()

    assert sorted(
        study.sql("SELECT pivot_lang, better FROM comparisons WHERE metric = 'kappa'")
    ) == [
        ("es", "good"),
        ("zh", "good"),
    ]


def test_a_program_is_told_the_reports_language(study, tmp_path):
    (tmp_path / "known.json").write_text(json.dumps(ENGLISH_OF))
    code = (
        "import json, sys; assert sys.argv[2] == 'hi-en';"
        "print(json.load(open(sys.argv[1]))[sys.stdin.read().strip()])"
    )
    command = [study._program[0], "-c", code, str(tmp_path / "known.json"), "{source}-{target}"]
    study.edit(translators={"program": {"kind": "command", "command": command}})
    study.edit(pivots=None, rounds=None, cohort={"kind": "sample", "language": "hi", "limit": 3})

    study.translate()

    assert study.sql(
        "SELECT count(*) FROM translations t JOIN cohort USING (report_id) WHERE t.text = reference"
    ) == [(3,)]


@pytest.mark.parametrize(
    ("settings", "cohort", "said"),
    [
        ({"rounds": [1, 5]}, REFERENCED, "take `rounds` out"),
        ({"pivots": ["de"]}, REFERENCED, "take `pivots` out"),
        ({}, {"language": "de"}, "not in German"),
        ({}, {"language": "Elvish"}, "not a known language"),
        ({}, {"language": "es", "reference_column": "text"}, "the same column"),
        ({}, {"language": "es", "label_columns": {"Edema": "english"}}, "Row 2 .* no label"),
        ({}, {"language": "es", "label_columns": {"Gout": "id"}}, "'Gout' is none of"),
        ({"pivots": ["es"]}, {}, "not in English.*one-way"),
    ],
)
def test_mistakes_are_named(study, server, settings, cohort, said):
    one_way(study, rows_in("es", 8), **cohort).edit(**settings)

    status, _, err = study.rtt("run")

    assert (status, bool(re.search(said, err)), server.calls) == (2, True, []), err
    assert ROWS[0]["en"][:20] not in err
