"""Tell the stop of an abbreviation from one that ends a sentence."""

import re

# Any start of one of these, from three letters, stands for it before a stop. The first that fits.
_SHORTENED = """
    negative positive possible probable suspected suggestive significant bilateral definite evidence
    evident pulmonary pleural moderate minimal approximately previous consistent consolidation
    effusion atelectasis infiltrate interstitial enlarged cardiomegaly pneumonia opacity fracture
    appreciable demonstrable identifiable convincing obvious superior inferior anterior posterior
    lateral medial vascular residual associated including especially increased decreased displaced
    subsegmental perihilar bibasilar parenchymal radiographic questionable excluded mediastinal
    focal substantial cardiopulmonary relevant abnormal discrete circumscribed pathological
    costophrenic retrocardiac subcutaneous peripheral congestion
"""
_WORDS_OF_THEIR_OWN = "sign sub super post pleura pneumo cardio media late disc path con pro"
_IN_FULL = {
    word[:end]: word
    for word in reversed(_SHORTENED.split())
    for end in range(3, len(word) - 1)
    if word[:end] not in _WORDS_OF_THEIR_OWN.split()
} | {"rt": "right", "lt": "left", "lg": "large", "lge": "large", "sm": "small", "bil": "bilateral"}
_STOP = re.compile(r"\.(?=\s*([^\W\d]|$))")
_LAST_WORDS = re.compile(r"(?:\b([A-Za-z]+\.?|,) +)?(?:[a-z]+-)?\b([A-Za-z]+)$")
# After these, a word that is cut short has its noun still to come.
_LEADS_ON = frozenset(["no", "without", "of", "or", "for", "any", "a", "not", "cannot"])
LONGEST_UNKNOWN = 8
DOUBTFUL_STOP = "‥"
"""After a word that may be cut short, or may be a finding."""


def spelled_out(text: str) -> str:
    """English, with known abbreviations in full, and no stop that only marks one."""
    parts, done, has_capitals = [], 0, not text.islower()
    for stop in _STOP.finditer(text):
        at = stop.start()
        word = text[max(done, at - 15) : at].rpartition(" ")[2].lower()
        goes_on = has_capitals and stop[1].islower()
        if not (goes_on or word in _IN_FULL):
            continue
        if not (found := _LAST_WORDS.search(text, max(0, at - 30), at)):
            continue
        before, word = (found[1] or "").lower(), found[2].lower()
        is_led = before in _LEADS_ON or (before[-1:] == "." and before[:-1] in _IN_FULL)
        if word in _IN_FULL:
            opens = text[max(0, found.start(2) - 4) : found.start(2)].rstrip()[-1:] in ".\n"
            is_noun = _IN_FULL[word].endswith(("ion", "sis", "ly", "ia", "ity", "ure", "trate"))
            goes_on = (is_led or opens or stop[1].islower()) and not is_noun
            parts += [text[done : found.start(2)], _IN_FULL[word], " " if goes_on else "."]
            done = at + 1
        elif len(word) == 1 and before and text[at + 1] == " ":
            parts += [text[done:at], " "]
            done = at + 1
        elif is_led and len(word) <= LONGEST_UNKNOWN and text[at + 1] == " ":
            parts += [text[done:at], DOUBTFUL_STOP]
            done = at + 1
    return "".join(parts) + text[done:] if parts else text
