"""What broke, and the verdict on it, for a translator with planted faults."""

import json
import sys

import dagster as dg
import pytest
from sklearn.metrics import cohen_kappa_score

from rtt_assets_tests.builders.server import FakeServer, completion
from rtt_assets_tests.builders.study import StudyFolder, served

PNEUMOTHORAX = [f"Left pneumothorax on film {n}." for n in range(30)]
OTHERS = [f"Cardiomegaly and edema with a 1.5 cm right nodule on film {n}." for n in range(770)]
FAULTS = {
    "Spanish": {"1.5 cm": "15 mm"},
    "German": {"Left pneumothorax": "Clear"},
    "French": {
        "right": "left",
        "and edema": "and possible edema",
        "1.5": "15",
        "Left pn": "Fracture and left pn",
    },
}
LIMITS = {"kappa": 0.9, "lost_findings": 0.2, "swapped_sides": 0.05, "critical": ["pneumothorax"]}


def damage(text, pivot):
    for old, new in FAULTS.get(pivot, {}).items():
        text = text.replace(old, new)
    return text


@pytest.fixture(scope="module")
def done(tmp_path_factory, tiny_embedder):
    server = FakeServer(
        damage, lambda call: completion(call.text) if call.pivot == "Italian" else None
    )
    study = StudyFolder(
        tmp_path_factory.mktemp("check"),
        reports=PNEUMOTHORAX + OTHERS,
        pivots=["es", "de", "fr", "it"],
        rounds=[1],
        translators={"llm": served(server)},
        limits=LIMITS,
        embedder=tiny_embedder,
    )
    study.run("--until", "verdicts")
    server.close()
    return study


def check(study, capfd, **settings):
    study.edit(**{"pivots": ["es", "de", "fr", "it"], "limits": LIMITS} | settings)
    status = study.rtt("check", "--json").status
    return status, json.loads(capfd.readouterr().out)


def test_what_broke_is_counted(done):
    found = done.sql(
        """SELECT pivot_lang, measure, finding, count, n FROM damage
        WHERE count > 0 AND measure NOT IN ('fixed_point', 'cycle') ORDER BY ALL"""
    )

    assert found == [
        ("de", "lost", "Pneumothorax", 30, 30),
        ("de", "lost", None, 30, 800),
        ("fr", "certainty_changed", "Edema", 770, 770),
        ("fr", "certainty_changed", None, 770, 800),
        ("fr", "invented", "Fracture", 30, 800),
        ("fr", "invented", None, 30, 800),
        ("fr", "measurement_changed", None, 770, 770),
        ("fr", "sides_swapped", None, 770, 800),
        ("it", "flagged", None, 800, 800),
        ("it", "untranslated", None, 800, 800),
    ]


def test_a_findings_kappa_equals_scikit_learn(done):
    pairs = done.sql(
        """SELECT s.label, l.label FROM source_labels s JOIN labels l USING (report_id, finding)
        WHERE pivot_lang = 'fr' AND finding = 'Edema'"""
    )

    assert done.sql(
        "SELECT value FROM damage WHERE (pivot_lang, measure, finding) = ('fr', 'kappa', 'Edema')"
    ) == [(pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True))),)]


def test_copies_are_counted_beside_their_perfect_score(done):
    assert done.sql(
        "SELECT value, n, untranslated FROM metrics WHERE (pivot_lang, metric) = ('it', 'kappa')"
    ) == [(1, 800, 800)]


def test_each_route_fails_on_the_limits_that_its_faults_break(done, capfd):
    status, answer = check(done, capfd)

    assert (status, answer["verdict"]) == (1, "fail")
    assert answer["labeler"].startswith("rules")
    assert "no proof of clinical safety" in answer["caveat"]
    failed = {
        route["pivot_lang"]: [
            (it["measure"], it["finding"]) for it in route["limits"] if it["verdict"] != "pass"
        ]
        for route in answer["routes"]
    }
    assert ("sample_one_way", "Cardiomegaly") in failed.pop("it")
    assert failed == {
        "es": [],
        "de": [("lost_findings", "Pneumothorax")],
        "fr": [("kappa", None), ("swapped_sides", None), ("changed_measurements", None)],
    }


def test_pass_and_undecided_have_their_exit_status_without_another_run(done, capfd):
    assert check(done, capfd, pivots=["es"])[0] == 0

    status, answer = check(done, capfd, pivots=["es"], limits=LIMITS | {"lost_findings": 0.05})

    assert status == 3
    assert [it["reports_needed"] for it in answer["routes"][0]["limits"] if it["finding"]] == [2300]
    assert check(done, capfd, pivots=["es", "ja"])[0] == 3


def test_dagsters_check_gives_the_same_verdicts(done):
    key = dg.AssetCheckKey(dg.AssetKey("verdicts"), "within_limits")

    instance = done.dagster
    found = instance.get_latest_asset_check_evaluation_record(key).evaluation

    assert not found.passed
    assert [it.value for _, it in sorted(found.metadata.items())] == [
        "fail",
        "pass",
        "fail",
        "fail",
    ]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "sets no limits"),
        ({"limits": LIMITS | {"critical": ["Pneumotorax"]}}, "'Pneumotorax' is none of"),
        ({"limits": LIMITS, "rounds": [5]}, "add 1 to `rounds`"),
    ],
)
def test_usage_errors(make_study, settings, said):
    status, _, err = make_study(**settings).rtt("check")

    assert status == 2
    assert said in err


LABELER = """
import json, pathlib, sys
with pathlib.Path("starts").open("a") as starts:
    starts.write("x")
for line in reversed(sys.stdin.readlines()):
    asked = json.loads(line)
    found = [name for name in ("=urgent", "new") if name.strip("=") in asked["text"]]
    print(json.dumps({"id": asked["id"], "labels": found}))
"""


def test_a_users_own_model_with_its_own_label_names(make_study, server):
    server.damage = lambda text, pivot: text.replace("urgent", "new") if pivot == "German" else text
    study = make_study(
        reports=[f"Film {n} is {'urgent' if n % 2 else 'routine'}." for n in range(40)],
        labeler={"kind": "command", "command": [sys.executable, "model.py"], "revision": "v1"},
        limits={"lost_findings": 0.2, "critical": ["=urgent"]},
    )
    (study.folder / "model.py").write_text(LABELER)

    study.run()

    # For the originals and their translations, and then for the sample and its translations.
    assert len((study.folder / "starts").read_text()) <= 5
    assert study.sql(
        "SELECT measure, finding, count FROM damage "
        "WHERE round = 1 AND count > 0 AND finding NOT NULL ORDER BY ALL"
    ) == [("invented", "new", 20), ("lost", "=urgent", 20)]
    assert ",'=urgent," in (study.output / "tables" / "damage.csv").read_text()
    status, out, _ = study.rtt("check")
    assert status == 1
    assert "llm/es (Spanish): PASS" in out
    assert "20 of 20 reports with =urgent lost it" in out
    assert "model.py" in out


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("raise SystemExit(input())", "ended with status 1"),
        ("print(input())", "line 1 that is not"),
        ("print('{\"labels\": []}')", "wrote 1 lines for 8 texts"),
    ],
)
def test_a_broken_labeler_is_named_without_its_output(make_study, code, said):
    study = make_study(labeler={"kind": "command", "command": [sys.executable, "-c", code]})

    status, _, err = study.rtt("run", "--until", "source_labels")

    assert status == 1
    assert said in err
    assert "pleural" not in err.lower()
