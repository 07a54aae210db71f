from pathlib import Path

import pytest

from rtt_assets.errors import StudyError
from rtt_assets.study.file import PACKAGED, QUICK_START, find_study, load_study

GOOD = """
pivots = ["es", "de"]
[cohort]
kind = "table"
path = "my reports.csv"
text_column = "text"
[translators.llm]
kind = "openai"
model = "m"
base_url = "http://127.0.0.1:1/v1"
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
        return load_study(tmp_path / "mine.toml")

    return load


def test_paths_start_at_the_files_folder(load, tmp_path):
    study = load(GOOD)

    assert study.cohort.path == tmp_path / "my reports.csv"
    assert study.output == tmp_path / "data" / "mine"
    assert study.rounds == [1, 5, 10, 15]


def test_a_file_as_people_type_it(load):
    typed = GOOD.replace('"es", "de"', '"Spanish", " DE", "de"').replace("my rep", "~/my rep")

    study = load("\ufeffrounds = [5, 1, 5]" + typed.replace("\n", "\r\n"))

    assert (study.pivots, study.rounds) == (["es", "de"], [1, 5])
    assert study.cohort.path == Path.home() / "my reports.csv"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("pivots", "pivot", "pivot: unknown key. Did you mean pivots?"),
        ("text_column", "txt_column", "cohort.txt_column: unknown key. Did you mean text_column?"),
        ("[cohort]", "[figures]\n[cohort]", "figures: unknown key. Remove it"),
        ("[cohort]", "[labeler]\nfinding = 1\n[cohort]", "labeler.finding: unknown key. Did you"),
        ("[cohort]", '[labeler.findings]\nA = ["肺"]\n[cohort]', "labeler.findings.A: the rules"),
        ('model = "m"', 'model = "m"\nrounds = [1]', "Move it above the first [table]"),
        ('"de"', '"xx"', "'xx' is not a known language"),
        ('"de"', '"en"', "English is the source"),
        ('["es", "de"]', "[]", "pivots: List should have at least 1"),
        ("pivots", "rounds = [0]\npivots", "rounds: Input should be greater than or equal to 1"),
        ("pivots", "rounds = [100]\npivots", "less than or equal to 99"),
        ("pivots", 'schedule = "nightly"\npivots', "five cron fields"),
        ('"openai"', '"gpt"', "translators.llm.kind: 'gpt' is unknown. Use 'openai'"),
        ('kind = "table"', "", "cohort.kind: missing"),
        ('base_url = "http://127.0.0.1:1/v1"', "", "translators.llm.base_url: missing"),
        ("http://127.0.0.1:1/v1", "localhost:8000", "is no address"),
        ("http://127.0.0.1:1/v1", "", "is no address"),
        ('model = "m"', 'model = "m"\nprompt = "Translate."', "must contain {target}"),
        ('model = "m"', 'model = "m"\npivots = ["fr"]', "holds none of the study's pivots"),
        ("translators.llm", 'translators."a|b"', "use only letters"),
        ('"my reports.csv"', '"C:\\Users\\me.csv"', "a Windows path needs single quotes"),
    ],
)
def test_a_wrong_file_gets_its_cause_and_cure(load, old, new, said):
    with pytest.raises(StudyError) as error:
        load(GOOD.replace(old, new))

    assert said in str(error.value)


@pytest.mark.parametrize(
    ("old", "new"),
    [("//127", "//me:sk-secret@127"), ('model = "m"', 'model = "m"\napi_key_env = "sk-secret"')],
)
def test_a_key_in_the_file_is_refused_and_not_repeated(load, old, new):
    with pytest.raises(StudyError, match="api_key_env") as error:
        load(GOOD.replace(old, new))

    assert "sk-secret" not in str(error.value)


def test_a_study_may_give_its_own_difficulty_and_languages(load):
    study = load(
        GOOD.replace('"es"', '"af", "zu", "es"')
        + '[languages]\nde.difficulty = 1\naf = {name = "Afrikaans", difficulty = 1}\n'
        + 'zu.name = "Zulu"'
    )

    assert [study.language(code).difficulty for code in study.pivots] == [1, None, 1, 1]


def test_the_papers_pivots_have_the_papers_difficulties():
    study = load_study(PACKAGED / "paper.toml")

    assert [study.language(code).difficulty for code in study.pivots] == [1, 1, 1, 1, 2, 3, 3, 4]
    assert len(study.cells) == 64


def test_which_study_is_meant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StudyError, match="No study file"):
        find_study()
    assert load_study(find_study(default=QUICK_START)).output == tmp_path / "data" / "quickstart"
    (tmp_path / "study.toml").touch()
    assert find_study() == tmp_path / "study.toml"
    monkeypatch.setenv("RTT_STUDY", "other.toml")
    assert find_study() == tmp_path / "other.toml"
    assert find_study(Path("given.toml")) == tmp_path / "given.toml"
