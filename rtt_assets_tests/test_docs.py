"""What the manual tells people to type is run. CI itself runs `make` and the installations."""

import os
import re
import shlex
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from rtt_assets.study.file import PACKAGED, sections_under
from rtt_assets.study.model import Study
from rtt_assets.study.sections import Section
from rtt_assets_tests.builders.server import FakeServer
from rtt_assets_tests.builders.study import StudyFolder, served

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for page in PAGES for block in pattern.findall(page.read_text(encoding="utf-8"))]


@pytest.fixture(scope="module")
def done(tmp_path_factory, tiny_embedder):
    server = FakeServer(damage=lambda text, _: " ".join(text.split()[:3]))
    folder = tmp_path_factory.mktemp("docs")
    study = StudyFolder(
        folder,
        translators={"llama": served(server)},
        limits={"kappa": 0.99},
        embedder=tiny_embedder,
    )
    study.run()
    yield study
    server.close()


@pytest.mark.parametrize("query", blocks("sql"))
def test_sql(done, query):
    assert done.sql(query)


@pytest.mark.parametrize("code", blocks("python"))
def test_python(done, monkeypatch, code):
    monkeypatch.chdir(done.folder)
    names = {}

    exec(code, names)

    assert names.keys() > {"__builtins__"}


@pytest.mark.parametrize(
    "line", sorted(set(re.findall(r"^rtt (?!ui)[^#\n]*", "".join(blocks("sh")), re.MULTILINE)))
)
def test_commands(done, tmp_path, line):
    folder = tmp_path if line.startswith("rtt init") else done.folder
    command = [sys.executable, "-m", "rtt_assets", *shlex.split(line)[1:]]

    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)

    assert result.returncode == (1 if line.startswith(("rtt check", "rtt decide")) else 0), (
        result.stderr
    )
    assert result.stdout
    assert not result.stderr or line.startswith("rtt translate")


@pytest.mark.parametrize("part", blocks("toml"))
def test_study_files(part):
    template = "one-way.toml" if "reference_column" in part else "paper.toml"

    assert Study.model_validate(
        {"output": "data"} | tomllib.loads((PACKAGED / template).read_text()) | tomllib.loads(part)
    )


def test_every_key_is_documented():
    page = (ROOT / "docs" / "study-file.md").read_text()

    keys = {key for it in sections_under(Section) for key in it.model_fields}

    assert not [key for key in keys if not re.search(rf"[`\[]{key}[`\].]", page)]


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


VLLM = """#!{python}
import sys, time
sys.path.insert(0, {root!r})
from rtt_assets_tests.builders.server import FakeServer
FakeServer(port=int(sys.argv[sys.argv.index("--port") + 1]))
time.sleep(120)
"""


def test_the_slurm_script(make_study, tmp_path):
    (script,) = blocks("bash")
    study = make_study(
        translators={"llama": {"kind": "openai", "model": "m", "base_url": "$VLLM_URL"}}
    )
    (tmp_path / "vllm").write_text(VLLM.format(python=sys.executable, root=str(ROOT)))
    (tmp_path / "vllm").chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])

    command = ["bash", "-c", script, "translate.sbatch", "llama", "m"]
    subprocess.run(
        command, cwd=study.folder, env=os.environ | {"PATH": path, "PORT": port}, check=True
    )

    assert len(study.cells("translations")) == 4
