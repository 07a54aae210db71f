"""Invented English reports, of which a known share has each thing that can break."""

import random

FINDINGS = [
    "Moderate {side} pleural effusion.",
    "Mild cardiomegaly.",
    "Patchy {side} lower lobe consolidation.",
    "Interstitial edema has increased.",
    "A {size} mm nodule lies in the {side} upper lobe.",
    "Linear atelectasis at the {side} base.",
]
DENIALS = ["No fracture is seen.", "There is no pneumonia.", "No free air.", "The hila are small."]


def chest_reports(count, pneumothorax=0.0, seed=0):
    rng, texts = random.Random(seed), []
    for number in range(count):
        parts = [*rng.sample(FINDINGS, rng.choice([1, 1, 2])), rng.choice(DENIALS)]
        if int((number + 1) * pneumothorax) > int(number * pneumothorax):
            parts.insert(0, "Small {side} pneumothorax.")
        text = " ".join(parts).format(side=rng.choice(["left", "right"]), size=rng.randint(4, 30))
        texts.append(f"{text} Film {number}.")
    return texts
