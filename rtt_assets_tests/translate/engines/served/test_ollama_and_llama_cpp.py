"""The `own` template against servers that others wrote, with a real model."""

import tomllib

import pytest

from rtt_assets.study.file import PACKAGED
from rtt_assets_tests.builders.real_servers import NAME, LlamaCpp, Ollama
from rtt_assets_tests.builders.study import SAMPLE
from rtt_assets_tests.builders.ui import eventually, running_ui

pytestmark = pytest.mark.slow
OWN = tomllib.loads((PACKAGED / "own.toml").read_text())
ROWS = "SELECT pivot_lang, report_id, pivot_text, text FROM translations ORDER BY ALL"


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    server = Ollama(tmp_path_factory.mktemp("ollama"))
    try:
        server.files = server.import_weights()
        yield server
    finally:
        server.stop()


@pytest.fixture(params=["Ollama", "llama.cpp"])
def real(request, ollama, tmp_path):
    server = ollama if request.param == "Ollama" else LlamaCpp(tmp_path, ollama.files)
    server.serve("q8_0")
    yield server
    server.stop()


@pytest.fixture
def own(make_study, real):
    def with_settings(reports=SAMPLE[:4], **changed):
        stated = {"model": NAME, "base_url": real.url, "max_tokens": 16} | changed
        translators = {"ollama": OWN["translators"]["ollama"] | stated}
        cohort = OWN["cohort"] | {"text_column": "text", "id_column": "id"}
        return make_study(reports=reports, **OWN | {"translators": translators, "cohort": cohort})

    return with_settings


def test_a_first_run_an_idle_one_a_restart_and_another_quantization(own, real):
    study = own()
    assert "weights" not in study.run().err
    first = study.sql(ROWS)
    assert len(first) == 3 * 4
    assert "nothing to compute" in study.run().out

    real.serve("q8_0")
    assert "nothing to compute" in own(concurrency=4).run().out
    assert "nothing to compute" in own(concurrency=1).run().out

    real.serve("q4_K_M")
    assert "New weights" in own().translate().err
    assert study.sql(ROWS) != first

    real.serve("q8_0")
    assert "Earlier weights again" in study.translate().err
    assert study.sql(ROWS) == first


def test_a_wrong_model_name_is_refused(own):
    study = own(model="Llama-3.3-70B")

    status, _, err = study.rtt("run", "--until", "translations")

    assert status == 1
    assert "ollama pull" in err or f"serves only '{NAME}'" in err
    assert not study.cells("translations")


def test_only_the_report_that_overflows_the_context_is_flagged_for_it(own):
    """Any two of the others overflow the context that llama.cpp's slots share."""
    sizes = [(0, 26), (30, 39), (40, 49), (50, 59)]
    study = own([" ".join(SAMPLE[start:end]) for start, end in sizes], concurrency=4)

    study.translate("--pivot", "de")

    assert study.sql(
        "SELECT report_id FROM translations WHERE 'too_long' IN flags OR 'input_truncated' IN flags"
    ) == [("r000",)]


@pytest.mark.parametrize("real", ["Ollama"], indirect=True)
def test_under_the_ui_a_swap_is_seen_by_the_schedule_and_mended_by_a_click(own, real):
    study = own()
    study.edit(pivots=["de"], schedule="0 2 29 2 *")
    with running_ui(study) as ui:
        ui.launch(job="update_study")
        ui.wait_for_runs()
        first = study.sql(ROWS)
        assert "Everything is current" in ui.tick()["skipReason"]

        real.serve("q4_K_M")
        assert ui.tick()["runRequests"]
        ui.launch(job="update_study")
        ui.wait_for_runs()

        assert [it["status"] for it in ui.runs()] == ["SUCCESS"] * 2
        eventually(lambda: not ui.out_of_date(), 30)
    assert study.sql(ROWS) != first
