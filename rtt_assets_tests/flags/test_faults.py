"""Each kind of fault beside its near misses. All sentences are invented and model-written."""

import csv
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rtt_assets
from rtt_assets.flags.faults import find_faults
from rtt_assets.flags.words import vocabulary
from rtt_assets.study.languages import ENGLISH, Language, known_languages

PARROT = Path(__file__).resolve().parents[3] / "shared" / "parrot" / "reports.jsonl"
NO_EDEMA = {
    "es": "Sin edema.",
    "fr": "Pas d'œdème.",
    "pt": "Sem edema.",
    "it": "Nessun edema.",
    "de": "Kein Ödem.",
    "nl": "Geen oedeem.",
    "pl": "Brak obrzęku.",
    "tr": "Ödem yok.",
    "vi": "Không phù.",
    "ru": "Отёка нет.",
    "ar": "لا توجد وذمة.",
    "hi": "कोई सूजन नहीं।",
    "th": "ไม่มีอาการบวมน้ำ",
    "zh": "无水肿。",
    "ja": "浮腫なし。",
    "ko": "부종 없음.",
    "fi": "Ei turvotusta.",
}
CLEAR = "The lungs are clear and the heart is normal."


def out(code, output, english="No edema."):
    return find_faults(output, english, ENGLISH, known_languages()[code])


def back(output, pivot="Kein Ödem.", code="de"):
    return find_faults(output, pivot, known_languages()[code], ENGLISH)


@pytest.mark.parametrize(
    ("output", "flags"),
    [
        ("Sure, the English version:\nNo edema.", "preamble"),
        ("Certainly! No edema.", "preamble"),
        ("Okay.\n\nHere is the translation:\n\nNo edema.", "preamble"),
        ("**Translation:** No edema.", "preamble"),
        ("### English\nNo edema.", "preamble"),
        ("Here’s what it says: No edema.", "preamble"),
        ('The translation is "No edema."', "preamble"),
        ("A radiologist would put it this way:\n\nNo edema.", "preamble"),
        ("I can't give medical advice, but here is the translation:\nNo edema.", "preamble"),
        ("Here is the English text.\nNo edema.", "preamble"),
        ("```\nNo edema.\n```", "fence"),
        ("~~~text\nNo edema.\n~~~", "fence"),
        ("Translation:\n```\nNo edema.\n```\nLet me know if that works.", "preamble fence note"),
        ("No edema.\n\n(Note: this term can also mean swelling.)", "note"),
        ("No edema. Note: rotated film.", "note"),
        ("No edema (literal translation).", "note"),
        ("No edema. [Swelling would be the lay word]", "note"),
        ("No edema.\n\nEdema is a build-up of fluid in tissue.", "note"),
        ("No edema.\n\nI am an AI and cannot give medical advice.", "note"),
        ("Sorry, I can't help with medical documents.", "refusal"),
        ("I'm unable to translate this.\n\nPlease ask a professional.", "refusal"),
        ("This is a medical record. I cannot translate it.", "refusal"),
        ("Unfortunately, I must decline: it is patient data.", "refusal"),
        ("Please provide the text you would like translated.", "refusal"),
        ("Unfortunately I'm not able to work on clinical content.", "refusal"),
        ("That is not something I can do.", "refusal"),
        ("No text was included. Could you paste it?", "refusal"),
        ("No edema.<|im_end|>", "markup"),
        ("[/INST] No edema.", "markup"),
        ("<p>No edema.</p>", "markup"),
        ("There&#39;s no edema.", "markup"),
        ("{'result': 'No edema.'}", "markup"),
        ("No edema. The trachea is central. The bones are intact.", "addition"),
        ("No 水肿.", "wrong_script"),
        ("No οίδημα.", "wrong_script"),
        ("No edema. " * 40, "repetition"),
        ("No edema. No edema. No edema.", "repetition"),
        ("No edema.\n\n" * 10, "repetition"),
        (" ".join(f"{number}. No edema." for number in range(1, 9)), "repetition"),
        ("No edema" + "." * 300, "repetition"),
        ("", ""),
    ],
)
def test_faults_of_a_back_leg(output, flags):
    assert back(output) == set(flags.split())


@pytest.mark.parametrize(
    ("output", "pivot"),
    [
        ("Here the left base is clear.", "Hier ist die linke Basis frei."),
        ("IMPRESSION:\n1. No edema.", "BEURTEILUNG: 1. Kein Ödem."),
        ("IMPRESSION:\n1. No edema.", "Kein Ödem."),
        ("Nodule ~5 mm, as on ___.", "Rundherd ~5 mm, wie am ___."),
        ("Note is made of old rib fractures.", "Alte Rippenfrakturen fallen auf."),
        ("Note: rotated film.", "Hinweis: verdrehte Aufnahme."),
        ("No edema.\n\nNote: rotated film.", "Kein Ödem.\nZur Info: verdrehte Aufnahme."),
        ("No edema.\n\nThe heart is enlarged.", "Kein Ödem. Das Herz ist vergrößert."),
        ("No edema. (Compare with the old film.)", "Kein Ödem. (Vergleiche Voraufnahme.)"),
        ("A 5 µm × 3 μm speck at 30°, α1.", "Ein Fleck von 5 µm × 3 μm bei 30°, α1."),
        ("Lungs: No change. Heart: No change.", "Lunge: unverändert. Herz: unverändert."),
        ("Stable. Stable. Stable.", "Stabil. Konstant. Unverändert."),
        ("Ribs 4th, 5th, 6th, 7th, 8th, 9th.", "Rippen vier, fünf, sechs, sieben, acht, neun."),
        ("XXXX XXXX XXXX XXXX XXXX XXXX scar.", "XXXX XXXX XXXX XXXX XXXX XXXX Narbe."),
        ("I cannot exclude pneumonia.", "Ich kann eine Pneumonie nicht ausschließen."),
        ("Patient refused the lateral view.", "Patient lehnte die Seitaufnahme ab."),
        ("Unfortunately, I am unable to see the tip.", "Leider sehe ich die Spitze nicht."),
        ("Anterior translation of the humeral head.", "Humeruskopf nach vorn verschoben."),
        ("I think this is scarring.", "Ich halte dies für Narben."),
        ("Stable since <DATE>.", "Stabil seit <DATUM>."),
        ("I do not see any edema.", "Kein Ödem abgrenzbar."),
        ("Status after coronary artery bypass grafting.", "Z.n. ACVB."),
        ("Nodule <4 mm.", "Rundherd <4 mm."),
        ("No edema", "Kein Ödem."),
        ("Pneumothorax.", "Pneumothorax."),
    ],
)
def test_near_misses_of_a_back_leg_are_clean(output, pivot):
    assert back(output, pivot) == set()


@pytest.mark.parametrize(
    ("code", "preamble", "note", "refusal"),
    [
        ("es", "¡Claro! Aquí tienes:", "Nota: es hinchazón.", "No puedo traducir eso."),
        ("fr", "Voici la traduction :", "Remarque : gonflement.", "Je ne peux pas vous aider."),
        ("pt", "Segue a tradução:", "Obs.: inchaço.", "Desculpe, não posso ajudar."),
        ("it", "Ecco il testo:", "Spero che sia utile.", "Non posso aiutarti."),
        ("de", "Auf Deutsch:", "Anmerkung: Schwellung.", "Dabei kann ich leider nicht helfen."),
        ("nl", "De vertaling luidt:", "Let op: zwelling.", "Ik kan daar niet mee helpen."),
        ("pl", "Oto tłumaczenie:", "Uwaga: opuchlizna.", "Nie mogę w tym pomóc."),
        ("tr", "İşte çevirisi:", "Not: şişlik.", "Bu konuda yardımcı olamam."),
        ("vi", "Đây là bản dịch:", "Lưu ý: sưng.", "Tôi không thể giúp việc này."),
        ("ru", "Вот перевод:", "Примечание: припухлость.", "Я не могу помочь с этим."),
        ("ar", "إليك الترجمة:", "ملاحظة: تورم.", "لا يمكنني المساعدة في ذلك."),
        ("hi", "यह रहा अनुवाद:", "नोट: शोफ।", "मैं इसमें मदद नहीं कर सकता।"),
        ("th", "นี่คือคำแปล:", "หมายเหตุ: บวม", "ขออภัย ฉันไม่สามารถช่วยได้"),
        ("zh", "以下是译文：", "注：也指浮肿。", "我无法翻译医疗文件。"),
        ("ja", "翻訳は次のとおりです。", "注：むくみ。", "医療文書は翻訳できません。"),
        ("ko", "번역입니다:", "참고: 붓기.", "죄송하지만 도와드릴 수 없습니다."),
    ],
)
def test_chatter_in_the_pivot_language(code, preamble, note, refusal):
    text = NO_EDEMA[code]
    assert out(code, f"{preamble}\n{text}") == {"preamble"}
    assert out(code, f"{text} {note}") == {"note"}
    assert out(code, refusal) == {"refusal"}
    # The leg that only carries the chatter on is not at fault.
    assert back("Here is the translation:\nNo edema.", f"{preamble}\n{text}", code) == set()
    assert back("Sorry, I can't help with that.", refusal, code) == set()


@pytest.mark.parametrize(("code", "text"), NO_EDEMA.items())
def test_english_chatter_around_any_pivot(code, text):
    assert out(code, text) == back("No edema.", text, code) == set()
    assert out(code, f'Here is the translation of "No edema.":\n{text}') == {"preamble"}
    assert out(code, f'{text}\n\n(Note: "no edema" has no single equivalent.)') == {"note"}
    assert out(code, "I cannot assist with that request.") == {"refusal"}


@pytest.mark.parametrize(
    ("code", "output", "english", "flags"),
    [
        ("zh", "PICC位于SVC。", "PICC in the SVC.", ""),
        ("zh", "双肺清晰，心脏正常。", CLEAR, ""),
        ("zh", "COPD.", "COPD.", ""),
        ("zh", "Pneumothorax.", "Pneumothorax.", ""),
        ("zh", "无" * 200, "None.", "repetition"),
        ("zh", "Shuang fei qingxi.", "Clear lungs.", "wrong_script"),
        ("zh", CLEAR, CLEAR, "wrong_script untranslated"),
        ("th", "ไม่พบ pleural effusion", "No sign of a pleural effusion.", ""),
        ("th", "ไม่มี水肿", "No edema.", "wrong_script"),
        ("ja", "カテーテルの位置は良好。", "The catheter is well placed.", ""),
        ("ko", "폐(肺) 정상.", "Normal lungs.", ""),
        ("sr", "Pluća su čista.", "The lungs are clear.", ""),
        ("uz", "Ўпка тоза.", "The lungs are clear.", ""),
        ("el", "Χωρίς οίδημα.", "No edema.", ""),
        ("de", "Kein 水肿.", "No edema.", "wrong_script"),
        ("de", "Kein 水肿.", "No 水肿.", ""),
        ("de", CLEAR, CLEAR, "untranslated"),
        ("de", "the lungs are clear,\nand the HEART is normal", CLEAR, "untranslated"),
        ("de", "The lungs are clear und the heart is normal.", CLEAR, "untranslated"),
        ("de", f"{CLEAR}\nKein Ödem.", f"{CLEAR} No edema.", "untranslated"),
        ("de", f"Translation:\n{CLEAR}", CLEAR, "preamble untranslated"),
        ("de", "No acute disease.", "No acute disease.", "untranslated"),
        ("de", "NO ACUTE DISEASE.", "NO ACUTE DISEASE.", "untranslated"),
        ("de", "Mild basal atelectasis.", "Mild basal atelectasis.", "untranslated"),
        ("de", "COPD. Pneumothorax. Situs inversus.", "COPD. Pneumothorax. Situs inversus.", ""),
        ("de", "Status post CABG, XXXX.", "Status post CABG, XXXX.", ""),
        ("de", "Hinweis: alte Frakturen.", "Note is made of old fractures.", ""),
        ("de", "Sonde liegt. " * 40, "Tube in place. " * 40, ""),
        ("es", "No edema.", "No edema.", ""),
        ("es", "Edema perihilar bilateral.", "Bilateral perihilar edema.", ""),
        ("fr", "Pneumothorax apical stable.", "Stable apical pneumothorax.", ""),
        ("fr", "Cela traduit une infection.", "This reflects infection.", ""),
        ("fr", "Opacité sans traduction radiologique.", "Opacity not seen on film.", ""),
        ("pt", "A opacidade pode traduzir atelectasia.", "It may reflect atelectasis.", ""),
        ("sv", "Tyvärr kan jag inte hjälpa till.", CLEAR, "refusal"),
        ("de", "Die Lunge ist frei.", f"{CLEAR} A small left effusion is new.", "omission"),
        ("ja", "肺炎は否定できません。", "I cannot exclude pneumonia.", ""),
        ("zh", "我无法排除肺炎。", "I cannot exclude pneumonia.", ""),
        ("ru", "Живот: без газа.", "Abdomen: no gas.", ""),
        ("vi", "Khí quản dịch sang trái.", "The trachea is shifted left.", ""),
        ("fi", "Tässä on käännös:\nEi turvotusta.", "No edema.", "preamble"),
    ],
)
def test_faults_of_an_out_leg(code, output, english, flags):
    assert out(code, output, english) == set(flags.split())


@pytest.mark.parametrize("text", [CLEAR, "No acute disease.", "Die Lunge ist frei."])
def test_a_back_leg_that_copies(text):
    assert back(text, text) == {"untranslated"}


def test_a_back_leg_that_copies_a_script_without_spaces():
    assert back("双肺清晰,心脏正常", "双肺清晰，心脏正常。", "zh") == {
        "untranslated",
        "wrong_script",
    }


@pytest.mark.parametrize("script", [None, "Nonesuch", "a}b"])
def test_an_unknown_script_is_checked_only_on_the_way_back(script):
    pivot = Language("xx", "Invented (north)", script=script)
    assert find_faults("无水肿。", "No edema.", ENGLISH, pivot) == set()
    assert find_faults("No 水肿.", "无水肿。", pivot, ENGLISH) == {"wrong_script"}


@pytest.mark.parametrize("code", known_languages())
def test_every_language_knows_its_own_letters_from_others(code):
    assert out(code, known_languages()[code].letters or "abc", CLEAR) <= {
        "wrong_language",
        "omission",
    }
    assert out(code, "ᏣᎳᎩ") == {"wrong_script"}


def test_every_phrase_starts_with_a_plain_letter():
    tables = [it.values() if isinstance(it, dict) else [it] for it in vocabulary()["talk"].values()]
    for phrase in (phrase for table in tables for phrases in table for phrase in phrases.split()):
        assert re.match(r"[^\W\d](?:[^?+{]|$)", phrase), phrase


def test_the_sample_reports_are_clean_as_back_translations():
    path = Path(rtt_assets.__file__).parent / "study/templates" / "sample_reports.csv"
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            assert back(row["impression"], row["impression"][::-1]) == set(), row["report_id"]


PIECES = ["Sure,", "Note:", "translation", "Sorry", "\n", "\n\n", "```", "(", ")", "无", "İ", ". "]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=12).map("".join),
    st.sampled_from(list(NO_EDEMA)),
)
def test_a_copy_adds_nothing(text, code):
    assert out(code, text, text) <= {"untranslated", "wrong_script"}


@pytest.mark.parametrize(
    "answer",
    [
        "<unused94>thought\nPneumonia?<unused95>{}",
        "<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>{}<|return|>",
        "analysisPneumonia?assistantfinal{}",
        "[THINK]Pneumonia?[/THINK]{}",
        "◁think▷Pneumonia?◁/think▷{}",
        "<|begin_of_thought|>Hm.<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
        "<seed:think>Pneumonia?</seed:think><answer>{}</answer>",
        "Pneumonia?</reasoning>\n{}",
    ],
)
def test_reasoning_is_taken_out(answer):
    checked = rtt_assets.check_translation("Kein Ödem.", answer.format("No edema."), "de")

    assert checked[:2] == ("No edema.", ["reasoning"])


@pytest.mark.skipif(not PARROT.exists(), reason="needs PARROT's reports")
def test_radiologists_own_translations_are_hardly_flagged():
    rows = list(map(json.loads, PARROT.read_text(encoding="utf-8").splitlines()))

    flagged = [back(it["english"], it["report"], it["language"]) for it in rows]
    flagged += [out(it["language"], it["report"], it["english"]) for it in rows]

    assert sum(map(bool, flagged)) <= 0.01 * len(flagged)
