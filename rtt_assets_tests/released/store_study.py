"""Store two small studies with a released `rtt`, and pack them for test_released.py.

    python -m rtt_assets_tests.released.store_study VERSION PATH_OF_THAT_RELEASES_RTT

The reports are model-written, and the models are generated and packed with them, so that nothing
outside the archive can make a result stale. An archive is never stored again.
"""

import contextlib
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from rtt_assets_tests.builders.checkpoints import write_bert, write_chexbert, write_comet
from rtt_assets_tests.builders.one_way import one_way, rows_in
from rtt_assets_tests.builders.server import FakeServer, drop_a_word
from rtt_assets_tests.builders.study import SAMPLE, StudyFolder
from rtt_assets_tests.builders.translation_models import write_marian
from rtt_assets_tests.builders.ui import eventually

URL_VARIABLE = "RTT_TEST_URL"
LLM = {"kind": "openai", "model": "fake-model", "base_url": f"${URL_VARIABLE}", "concurrency": 1}
PROGRAM = '#!/bin/sh\ntr A-Za-z N-ZA-Mn-za-m | sed -f "$2"\n'
LIMITS = {"kappa": 0.9, "lost_findings": 0.05, "critical": ["Pneumothorax"]}
UNCONFIRMED_PIVOT, UNCONFIRMED_COUNT = "fr", 5
PACKED_OUTPUTS = ("study.duckdb", "cache.sqlite", "dagster.yaml", ".json")


def apply_first_weights(text, _):
    return text[:40]


def apply_last_weights(text, _):
    return drop_a_word(text)


def run_command(study, *arguments, expected_statuses=(0,)):
    with study.spawn(*arguments, cwd=study.folder) as process:
        output = process.communicate()[0]
    assert process.returncode in expected_statuses and "Error" not in output, output


def store_round_trip_study(directory, program, server):
    """Store a decided study with every kind of translator, two model versions and a killed run."""
    command = ["./translate.sh", "{source}-{target}", "sides.sed", "--terms=terms.tsv"]
    study = StudyFolder(
        directory,
        reports=SAMPLE[:10],
        program=program,
        rounds=[1, 2],
        translators={
            "llm": LLM,
            "program": {"kind": "command", "command": command, "pivots": ["es", "de"]},
            "opus": {"kind": "seq2seq", "model": "./opus-{source}-{target}", "pivots": ["de"]},
        },
        embedder={"model": "./embedder"},
        limits=LIMITS,
    )
    study.edit(cohort=study.settings["cohort"] | {"limit": 6})
    (directory / "translate.sh").write_text(PROGRAM)
    (directory / "translate.sh").chmod(0o755)
    (directory / "sides.sed").write_text("s/left/right/\n")
    (directory / "terms.tsv").write_text("edema\tedema\n")
    write_bert(directory / "embedder")
    write_marian(directory / "opus-en-de", "de")
    write_marian(directory / "opus-de-en", "en")
    for server.damage in (apply_first_weights, apply_last_weights):
        run_command(study, "run")
    run_command(study, "decide", "--budget", "300", expected_statuses=(1, 3))

    pivots = study.settings["pivots"]
    study.edit(pivots=[*pivots, UNCONFIRMED_PIVOT])
    server.calls.clear()
    server.delay = lambda: 600 * (len(server.calls) > UNCONFIRMED_COUNT)
    with study.spawn("run", cwd=directory) as process:
        eventually(lambda: len(server.calls) > UNCONFIRMED_COUNT)
        process.kill()
    server.delay = 0
    study.edit(pivots=pivots)
    run_command(study, "run")


def store_one_way_study(directory, program):
    """Store a study of Spanish reports that CheXbert, an embedder and COMET have read."""
    study = StudyFolder(
        directory,
        program=program,
        translators={"llm": LLM},
        labeler={
            "kind": "chexbert",
            "model": "./chexbert/chexbert.pth",
            "base_model": "./chexbert/base_model",
        },
        embedder={"model": "../embedder"},
        comet={"model": "./comet"},
        limits=LIMITS,
    )
    one_way(study, rows_in("es", 6), language="es", reference_column="english")
    write_chexbert(directory / "chexbert")
    with contextlib.chdir(directory):
        write_comet("comet", pretrained_model="./comet/encoder")
    run_command(study, "run")


def filter_member(member):
    """Exclude the pages, which are generated again, and Dagster's history, which holds paths."""
    is_output = "/data/study/" in member.name
    is_parent = member.name.endswith(("/dagster", "/seen"))
    if is_output and not is_parent and not member.name.endswith(PACKED_OUTPUTS):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    release, *program = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(FakeServer()) as server:
        os.environ[URL_VARIABLE] = server.url
        store_round_trip_study(Path(scratch), program, server)
        store_one_way_study(Path(scratch) / "one-way", program)
        with tarfile.open(Path(__file__).with_name(f"{release}.tar.xz"), "x:xz") as archive:
            archive.add(scratch, ".", filter=filter_member)
