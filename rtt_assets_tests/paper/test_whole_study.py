"""The paper's study file, with only its locations changed, over its whole grid of 64 cells.

RTT_PAPER_REPORTS sets the size of the invented cohort; the paper's is 2683.
"""

import os
import re
import zlib
from itertools import islice, product

import pytest
import tomlkit

from rtt_assets.study.file import PACKAGED
from rtt_assets_tests.builders.checkpoints import write_chexbert, write_comet, write_gemma
from rtt_assets_tests.builders.mimic import write_mimic
from rtt_assets_tests.builders.server import FakeServer
from rtt_assets_tests.builders.study import SAMPLE, StudyFolder

REPORTS = int(os.environ.get("RTT_PAPER_REPORTS", 40))
BY_DIFFICULTY = {"German": 0.35, "Hindi": 0.6, "Thai": 0.65, "Chinese": 0.9}
# As much damage, dealt out with no regard to difficulty.
UNRELATED = {"Spanish": 0.9, "Portuguese": 0.35, "German": 0.65, "Hindi": 0.6}


def garbling(shares):
    def damage(text, pivot):
        # Each text draws one lot for all pivots, so that a larger share is always more damage.
        if zlib.crc32(text[-12:].encode()) < shares.get(pivot, 0.08) * 2**32:
            return f"Unremarkable {text[-12:]}"
        return text

    return damage


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    texts = (f"{text} Film {n:04}." for n, (_, text) in enumerate(product(range(99), SAMPLE)))
    servers = {
        "llama": FakeServer(garbling(BY_DIFFICULTY)),
        "qwen": FakeServer(garbling(UNRELATED)),
    }
    settings = tomlkit.parse((PACKAGED / "paper.toml").read_text()).unwrap()
    settings["cohort"]["path"] = str(
        write_mimic(folder / "mimic", list(islice(texts, REPORTS)), wget=True)
    )
    for name, server in servers.items():
        settings["translators"][name]["base_url"] = server.url
    chexbert = write_chexbert(folder / "chexbert")
    settings["labeler"] |= {
        "model": str(chexbert),
        "base_model": str(chexbert.parent / "base_model"),
    }
    settings["embedder"]["model"] = str(write_gemma(folder / "gemma"))
    settings["comet"]["model"] = str(write_comet(folder / "comet"))
    study = StudyFolder(folder, **settings)
    study.output = folder / settings["output"]
    study.run()
    for server in servers.values():
        server.close()
    return study


def test_the_whole_grid_is_scored_by_the_real_loaders(done):
    assert len(done.cells("metrics")) == len(done.cells("comet_scores")) == 64
    assert done.sql("SELECT DISTINCT n FROM metrics WHERE value NOT NULL") == [(REPORTS,)]
    assert done.sql("SELECT count(value) FROM metrics WHERE metric = 'comet' AND round = 0") == [
        (16,)
    ]
    assert done.sql("SELECT DISTINCT scored_by[:8] FROM metrics WHERE metric = 'kappa'") == [
        ("CheXbert",)
    ]


@pytest.mark.parametrize("metric", ["kappa", "mrr"])
def test_the_correlations_find_what_was_planted_and_nothing_else(done, metric):
    (llama, qwen) = done.sql(
        f"""SELECT rho, p_value FROM correlations
        WHERE (round, predictor, metric) = (1, 'difficulty', '{metric}') ORDER BY translator"""
    )

    assert llama[0] < -0.8
    assert llama[1] < 0.03
    assert abs(qwen[0]) < 0.5
    assert qwen[1] > 0.2


def test_every_figure_and_table_of_the_paper_is_there(done):
    page = (done.output / "report.html").read_text()

    assert re.findall(r"Figure ([A\d.]*\d)\.", page) == ["1", "2", "A.1", "A.2", "3"]
    for name in ("difficulty", "rounds", "comet", "comet_by_round", "lengths"):
        assert (done.output / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (done.output / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    for said in (
        "N = 2,683",
        "0.83 [0.82, 0.84]",
        "expert AI radiologist",
        "seed = 0",
        "unbabel-comet",
    ):
        assert said in page
    beside = (done.output / "tables" / "beside_the_paper.csv").read_text().splitlines()
    assert len(beside) == 1 + 2 * 4 * 4
    assert not [line for line in beside if line.endswith("–")]


def test_the_means_of_the_difficulty_groups(done):
    ((expected,),) = done.sql(
        """SELECT avg(value) FROM metrics WHERE (translator, round, metric) = ('llama', 1, 'mrr')
        AND pivot_lang IN ('hi', 'th', 'zh')"""
    )

    table = (done.output / "tables" / "difficulty_groups.csv").read_text()

    assert float(re.search(r"llama,1,3-4,mrr,(.*),hi th zh", table)[1]) == pytest.approx(expected)
