from unittest.mock import Mock

import ctranslate2
import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from rtt_assets.errors import RttError, StudyError
from rtt_assets.translate.engines.kinds import make_translator
from rtt_assets_tests.builders.hub import serve_hub
from rtt_assets_tests.builders.study import SAMPLE
from rtt_assets_tests.builders.translation_models import write_m2m100, write_marian, write_nllb
from rtt_assets_tests.builders.walk import study_with, walk

FLAN = {"kind": "seq2seq", "model": "google/flan-t5-small"}
REPORT = "The heart is normal."


def check(folder, section, pivots):
    study = study_with(folder, section, pivots)
    make_translator(study, "it", None).check(study.routes)


def generated(location, hop, prefix="", source=None, target=None):
    """The same hop by transformers' own `generate`."""
    tokenizer = AutoTokenizer.from_pretrained(location)
    options = {"max_new_tokens": hop.request.max_tokens, "do_sample": False, "num_beams": 1}
    if source:
        tokenizer.src_lang = source
        options["forced_bos_token_id"] = tokenizer.convert_tokens_to_ids(target)
        options["max_new_tokens"] += 1
    inputs = tokenizer(prefix + hop.request.text, return_tensors="pt")
    ids = AutoModelForSeq2SeqLM.from_pretrained(location).generate(**inputs, **options)[0]
    return tokenizer.decode(ids[2:] if source else ids, skip_special_tokens=True)


def legs(folder, model, pivot="de", **more):
    section = {"kind": "seq2seq", "model": str(model), "precision": "float32", **more}
    check(folder, section, [pivot])
    out, back, *_ = walk(folder, section, [REPORT], pivot=pivot).hops.values()
    assert out.answer.answer and back.answer.answer
    return out, back


@pytest.fixture
def tmp(tmp_path, monkeypatch):
    """Keeps conversions of generated models out of the user's cache."""
    monkeypatch.setattr("rtt_assets.runtime.user_cache.user_cache", lambda: tmp_path)
    return tmp_path


def test_flan_t5_equals_generate(tmp):
    out, back = legs(tmp, FLAN["model"])

    assert "ist normal" in out.answer.answer
    assert out.answer.answer == generated(FLAN["model"], out, "translate English to German: ")
    assert back.answer.answer == generated(FLAN["model"], back, "translate German to English: ")


@pytest.mark.parametrize(
    ("write", "english", "chinese"),
    [
        (write_nllb, ("eng_Latn", "eng_Latn"), ("zho_Hans", "zho_Hans")),
        (write_m2m100, ("en", "__en__"), ("zh", "__zh__")),
    ],
)
def test_nllb_and_m2m100_equal_generate_in_both_directions(tmp, write, english, chinese):
    model = write(tmp / "model")

    out, back = legs(tmp, model, "zh")

    assert out.answer.answer == generated(model, out, source=english[0], target=chinese[1])
    assert back.answer.answer == generated(model, back, source=chinese[0], target=english[1])


def test_marian_takes_a_model_for_each_direction_and_a_language_token(tmp):
    to_many = write_marian(tmp / "opus-en-de", "gem", [">>nld<<", ">>deu<<"])
    to_english = write_marian(tmp / "opus-de-en", "en")

    out, back = legs(tmp, "opus-{source}-{target}")

    assert out.answer.answer == generated(to_many, out, ">>deu<< ")
    assert back.answer.answer == generated(to_english, back)
    assert legs(tmp, to_many, back_model=str(to_english)) == (out, back)


def test_a_report_goes_by_sentence_and_shares_them(tmp_path):
    chains = walk(tmp_path, FLAN, [f"1. {REPORT} 2. The lungs are clear.", REPORT])

    sent = [hop.request.text for hop in chains.hops.values() if hop.leg == "out"]
    assert sorted(sent) == [REPORT, "The lungs are clear."]
    assert chains.trips[1][0].text.startswith(f"1. {chains.trips[1][1].text} 2. ")


def test_a_translation_does_not_depend_on_what_shares_its_batch(tmp_path):
    together = walk(tmp_path, FLAN, SAMPLE[:24]).trips[1]
    (tmp_path / "apart").mkdir()

    for size in range(6, 25, 6):
        apart = walk(tmp_path / "apart", FLAN, SAMPLE[:size]).trips[1]

    assert apart == together


def test_a_looping_model_stays_bounded(tmp):
    section = {"kind": "seq2seq", "model": str(write_nllb(tmp / "model"))}

    chains = walk(tmp, section, [REPORT], rounds=[15])

    assert "truncated" in chains.trips[15][0].flags
    assert max(hop.answer.completion_tokens for hop in chains.hops.values()) <= 48


def test_flan_t5_is_refused_for_scripts_and_letters_that_it_lacks(tmp_path):
    check(tmp_path, FLAN, ["es", "fr", "pt", "it", "de"])

    with pytest.raises(StudyError) as refusal:
        check(tmp_path, FLAN, ["de", "zh", "hi", "th", "pl", "ru"])

    assert str(refusal.value).count("cannot serve the pivot") == 5


@pytest.mark.parametrize(
    ("model", "pivot", "said"),
    [
        (lambda _: "google-t5/t5-small", "de", "back into English"),
        (lambda _: "sentence-transformers/all-MiniLM-L6-v2", "de", "not T5, Marian"),
        (write_nllb, "th", "no language code tha_Thai"),
        (write_m2m100, "yue", "no language code yue"),
        (lambda folder: write_marian(folder, "de"), "de", "a model for each direction"),
        (lambda folder: write_marian(folder, "gem", [">>nld<<"]), "de", "no language token"),
    ],
)
def test_other_refusals(tmp_path, model, pivot, said):
    with pytest.raises(StudyError, match=said):
        check(tmp_path, {"kind": "seq2seq", "model": str(model(tmp_path / "model"))}, [pivot])


def test_missing_weights_are_an_error(tmp):
    file = write_nllb(tmp / "model") / "model.safetensors"
    weights = {key: it for key, it in load_file(file).items() if "fc1" not in key}
    save_file(weights, file, {"format": "pt"})

    with pytest.raises(RttError, match=r"lacks 4 of its weights.*fc1"):
        walk(tmp, {"kind": "seq2seq", "model": "model"}, [REPORT])


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_a_gpu_that_ctranslate2_cannot_use_is_named(make_study, monkeypatch, caplog, device):
    real = ctranslate2.Translator

    def engine(folder, device, **options):
        if device == "cpu":
            return real(folder, **options)
        return Mock(**{"translate_batch.side_effect": RuntimeError("libcublas.so.12 is not found")})

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "Translator", engine)
    translators = {"nllb": {"kind": "seq2seq", "model": "./nllb", "device": device}}
    study = make_study(reports=["Edema."], pivots=["zh"], rounds=[1], translators=translators)
    write_nllb(study.folder / "nllb")

    status, _, err = study.rtt("run", "--until", "translations")

    if device == "cuda":
        assert status == 1 and "libcublas.so.12" in err and 'device = "cpu"' in err
    else:
        assert "runs on the cpu, since CTranslate2 cannot use the GPU" in caplog.text
        ran_on = "SELECT details ->> 'ran on' FROM partitions WHERE asset = 'translations'"
        assert study.sql(ran_on)[0][0].startswith("cpu, since")


@pytest.mark.slow
def test_a_pair_that_the_hub_lacks_is_named_and_stops_no_other_pivot(make_study, tmp_path):
    repositories = {}
    for source, target in (("en", "de"), ("de", "en")):
        write_marian(folder := tmp_path / target, target)
        repositories[f"org/opus-{source}-{target}"] = {
            it.name: it.read_bytes() for it in folder.iterdir()
        }
    translators = {"opus": {"kind": "seq2seq", "model": "org/opus-{source}-{target}"}}
    study = make_study(reports=["Edema."], pivots=["pt", "de"], rounds=[1], translators=translators)

    with (
        serve_hub(repositories, tmp_path / "home") as hub,
        study.spawn("run", "--until", "translations", env=hub.environment()) as process,
    ):
        said = process.communicate()[0]

    assert "Route opus/pt: The hub has no model org/opus-en-pt" in said
    assert "password" not in said
    assert (process.returncode, study.cells("translations")) == (1, {("opus", "de", 1)})
