import shutil
import sys

import pytest

from rtt_assets.errors import RttError
from rtt_assets_tests.builders.walk import walk


def python(code, *arguments, **more):
    return {"kind": "command", "command": [sys.executable, "-Sc", code, *arguments], **more}


@pytest.mark.skipif(not shutil.which("apertium"), reason="needs apertium and apertium-eng-spa")
def test_apertium(tmp_path):
    section = {
        "kind": "command",
        "command": ["apertium", "-u", "{source}-{target}"],
        "codes": {"en": "eng", "es": "spa"},
    }

    (trip,) = walk(tmp_path, section, ["The heart is normal."], pivot="es").trips[1]

    assert trip[1:4] == ("El corazón es normal.", "The heart is normal.", [])


def test_text_and_arguments_meet_no_shell(tmp_path):
    section = python("import sys; print(input(), *sys.argv[1:])", "{target_name}", "$(touch ran)")

    (trip,) = walk(tmp_path, section, ["`touch ran`; é"]).trips[1]

    assert trip.pivot_text == "`touch ran`; é German $(touch ran)"
    assert not (tmp_path / "ran").exists()


def test_an_edited_script_is_another_model(tmp_path):
    section = {"kind": "command", "command": [sys.executable, "-S", "script.py"]}
    for answer in ("Old.", "New."):
        (tmp_path / "script.py").write_text(f"print({answer!r})")

        assert walk(tmp_path, section, ["Edema."]).trips[1][0].text == answer


def test_a_program_that_never_ends_its_output_is_cut(tmp_path):
    (trip,) = walk(tmp_path, python("while True: print('on and')"), ["Edema."]).trips[1]

    assert "truncated" in trip.flags
    assert len(trip.text) < 1100


@pytest.mark.parametrize(
    ("section", "said"),
    [
        (python("raise SystemExit(input())"), "r000 .* ended with status 1"),
        (python("import time; time.sleep(60)", timeout=0.2), "took more than 0.2 s"),
        (python("import os; os.write(1, b'\\xff')"), "not UTF-8"),
        ({"kind": "command", "command": ["no-such-translator"]}, "no program no-such-translator"),
    ],
)
def test_a_failure_is_named_without_the_text(tmp_path, capfd, section, said):
    with pytest.raises(RttError, match=said) as failure:
        walk(tmp_path, section, ["Edema."])

    assert "Edema" not in str(failure.value) + capfd.readouterr().err


@pytest.mark.parametrize(
    ("pattern", "edited"),
    [
        ("{source}-{target}.txt", "en-de.txt"),
        ("*.txt", "en-de.txt"),
        ("data", "data/deep/en-de.txt"),
    ],
)
def test_edited_data_file_is_another_model_though_no_answer_changes(tmp_path, pattern, edited):
    (file := tmp_path / edited).parent.mkdir(parents=True, exist_ok=True)
    section = {"kind": "command", "command": ["rev"], "files": [pattern]}
    request_counts = []
    for content in ("old", "old", "new", "old"):
        file.write_text(content)
        chains = walk(tmp_path / "out", section, ["Edema."], study_folder=tmp_path)
        request_counts.append(chains.requests_made)

    assert request_counts == [2, 0, 2, 0]


def test_file_added_to_a_data_directory_is_another_model(tmp_path):
    (tmp_path / "data").mkdir()
    section = {"kind": "command", "command": ["rev"], "files": ["data"]}
    for name in ("first.tsv", "second.tsv"):
        (tmp_path / "data" / name).touch()

        assert walk(tmp_path / "out", section, ["Edema."], study_folder=tmp_path).requests_made == 2


@pytest.mark.parametrize("arguments", [["--log=run.log"], ["--log", "run.log"], ["run.log"]])
def test_log_file_is_no_part_of_a_program(tmp_path, arguments):
    section = {"kind": "command", "command": ["sh", "-c", "tee -a run.log | rev", *arguments]}

    assert [walk(tmp_path, section, ["Edema."]).requests_made for _ in range(3)] == [2, 0, 0]


def test_data_file_edited_during_a_run_stays_tracked(tmp_path):
    (tmp_path / "terms.tsv").write_text("old")
    command = ["sh", "-c", "[ -e edit ] && echo new > terms.tsv; rev"]
    section = {"kind": "command", "command": command, "files": ["terms.tsv"]}
    (tmp_path / "edit").touch()
    walk(tmp_path, section, ["Edema."])
    (tmp_path / "edit").unlink()
    request_counts = [walk(tmp_path, section, ["Edema."]).requests_made for _ in range(2)]
    (tmp_path / "terms.tsv").write_text("newer")

    assert [*request_counts, walk(tmp_path, section, ["Edema."]).requests_made] == [2, 0, 2]


@pytest.mark.parametrize(
    ("pattern", "message"), [("absent.tsv", "matches nothing"), (".", "contains the study's")]
)
def test_unusable_files_entry_is_refused(study, pattern, message):
    study.edit(translators={"rev": {"kind": "command", "command": ["rev"], "files": [pattern]}})

    status, _, error_output = study.rtt("run")

    assert status == 2 and message in error_output


@pytest.mark.parametrize("argument", ["terms.tsv", "--terms=terms.tsv", "{source}-de.sh"])
def test_untracked_file_argument_is_warned_of_until_files_is_set(study, argument):
    for name in ("terms.tsv", "en-de.sh"):
        (study.folder / name).touch()
    section = {"kind": "command", "command": ["sh", "-c", "rev", "{source}-{target}", argument]}
    study.edit(translators={"rev": section})
    assert "`translators.rev.command` names 1 file(s)" in study.rtt("plan").out

    study.edit(translators={"rev": section | {"files": []}})

    assert "file(s)" not in study.rtt("plan").out


def test_a_data_file_that_no_argument_names_shows_in_the_answers(tmp_path):
    section = {"kind": "command", "command": ["sh", "-c", "sed -f words.sed"]}
    for word in ("Oedem", "Schwellung"):
        (tmp_path / "words.sed").write_text(f"s/Edema/{word}/")

        assert walk(tmp_path, section, ["Edema."]).trips[1][0].pivot_text == f"{word}."
