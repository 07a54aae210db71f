"""The CheXpert observations, and the four classes that a labeler gives to each."""

from enum import IntEnum

# The order of CheXbert's heads. Label arrays have one column for each, in this order.
FINDINGS = (
    "Enlarged Cardiomediastinum",
    "Cardiomegaly",
    "Lung Opacity",
    "Lung Lesion",
    "Edema",
    "Consolidation",
    "Pneumonia",
    "Atelectasis",
    "Pneumothorax",
    "Pleural Effusion",
    "Pleural Other",
    "Fracture",
    "Support Devices",
    "No Finding",
)
NO_FINDING = FINDINGS[-1]
# Of a user's own.
MOST_FINDINGS, LONGEST_FINDING_NAME = 1000, 100


class Label(IntEnum):
    """Numbered as CheXbert numbers its classes, not as the CheXpert CSV files do."""

    BLANK = 0
    POSITIVE = 1
    NEGATIVE = 2
    UNCERTAIN = 3


LABEL_NAMES = [label.name.lower() for label in Label]
