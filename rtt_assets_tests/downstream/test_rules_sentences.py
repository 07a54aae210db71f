"""Invented sentences, each with every label it should get. No Finding is tested elsewhere.

An expectation lists findings as `+positive`, `-negative` and `?uncertain`; the rest are blank.
"""

import pytest

from rtt_assets.downstream.rules import label_texts
from rtt_assets.findings import Label

SHORT_NAMES = [
    "mediastinum", "heart", "opacity", "lesion", "edema", "consolidation", "pneumonia",
    "atelectasis", "pneumothorax", "effusion", "pleura", "fracture", "device",
]  # fmt: skip
SIGNS = {Label.POSITIVE: "+", Label.NEGATIVE: "-", Label.UNCERTAIN: "?"}

BASICS = {
    "No edema, effusion, or pneumothorax.": "-edema -effusion -pneumothorax",
    "No pneumothorax, but a small effusion persists.": "-pneumothorax +effusion",
    "No fracture. Mild edema.": "-fracture +edema",
    "Atelectasis without consolidation.": "+atelectasis -consolidation",
    "The film is negative for pneumonia.": "-pneumonia",
    "Pneumothorax: none.": "-pneumothorax",
    "No change in the right effusion.": "+effusion",
    "The edema has resolved.": "-edema",
    "The edema has not resolved.": "+edema",
    "Partly resolved edema.": "+edema",
    "The pneumothorax is no longer seen.": "-pneumothorax",
    "Pneumonia cannot be excluded.": "?pneumonia",
    "This may be atelectasis or pneumonia.": "?atelectasis ?pneumonia",
    "Small pericardial effusion.": "",
    "Pericardial effusion; no pleural effusion.": "-effusion",
    "No left effusion. Large right effusion.": "+effusion",
    "The heart is not\nenlarged.": "-heart",
}

NEGATION_REACH = {
    "No mass, large effusion, or displaced fracture is seen.": "-lesion -effusion -fracture",
    "No edema, suspicious nodule or effusion.": "-edema -lesion -effusion",
    "No edema, effusion, pneumothorax.": "-edema -effusion -pneumothorax",
    "No effusion and pneumothorax were found.": "-effusion -pneumothorax",
    "Neither edema nor pneumonia is present.": "-edema -pneumonia",
    "No edema and a small effusion is present.": "-edema +effusion",
    "There is no edema and atelectasis is seen at the base.": "-edema +atelectasis",
    "No pneumothorax, small left effusion.": "-pneumothorax +effusion",
    "No pneumothorax, large right effusion.": "-pneumothorax +effusion",
    "No pneumothorax, effusion is present.": "-pneumothorax +effusion",
    "No pneumothorax, possible effusion.": "-pneumothorax ?effusion",
    "No effusion, mild atelectasis or scarring.": "-effusion +atelectasis",
    "No effusion and the heart is enlarged.": "-effusion +heart",
    "No effusion; cardiomegaly.": "-effusion +heart",
    "No acute process apart from mild edema.": "+edema",
    "No opacity is seen to suggest pneumonia.": "-opacity -pneumonia",
    "No opacity in the lungs concerning for pneumonia.": "-opacity -pneumonia",
    "No findings consistent with pneumonia.": "-pneumonia",
    "No consolidation in the left base or effusion.": "-consolidation -effusion",
    "Opacity without volume loss may represent pneumonia.": "+opacity ?pneumonia",
    "Cardiomegaly without edema, new left effusion.": "+heart -edema +effusion",
    "Lungs are free of nodules and masses.": "-lesion",
    "The film does not show the pneumothorax.": "-pneumothorax",
    "No evidence of: edema, effusion.": "-edema -effusion",
    "This is atelectasis rather than pneumonia.": "+atelectasis -pneumonia",
    "Not only edema but also an effusion.": "+edema +effusion",
    "No new consolidation.": "-consolidation",
    "No small pneumothorax is seen.": "-pneumothorax",
    "No definite residual pneumothorax.": "-pneumothorax",
    "Absence of effusion.": "-effusion",
    "No recent, healing fracture is visible.": "-fracture",
    "No post-procedure pneumothorax.": "-pneumothorax",
    "No new opacity, worsening edema, or pneumothorax.": "-opacity -edema -pneumothorax",
}

NEGATION_AFTER = {
    "Pneumothorax is absent.": "-pneumothorax",
    "Effusion: no. Edema: mild.": "-effusion +edema",
    "Effusion: none, edema: present.": "-effusion +edema",
    "Pneumothorax: not seen.": "-pneumothorax",
    "Lungs: no edema. Pleura: small effusion.": "-edema +effusion",
    "Edema and the small effusions have resolved.": "-edema -effusion",
    "Edema, effusion or pneumothorax is not identified.": "-edema -effusion -pneumothorax",
    "Cardiomegaly persists and the edema has cleared.": "+heart -edema",
    "Mild cardiomegaly, pneumothorax not seen.": "+heart -pneumothorax",
    "The effusion has resolved and atelectasis remains.": "-effusion +atelectasis",
    "The pneumothorax seen after biopsy has since resolved.": "-pneumothorax",
    "Earlier pneumonia, now resolved.": "-pneumonia",
    "Left effusion, which has resolved.": "-effusion",
    "Pneumonia has been ruled out.": "-pneumonia",
    "The nodule is not seen on this film.": "-lesion",
    "A nodule, not seen on the prior film.": "+lesion",
    "Large effusion, the left hemidiaphragm is not visible.": "+effusion",
    "The pneumothorax cannot be seen any more.": "-pneumothorax",
    "The opacity at the left base is not well seen today.": "?opacity",
}

CHANGE = {
    "No significant interval change in the edema or effusions.": "+edema +effusion",
    "No change in cardiomegaly and no edema.": "+heart -edema",
    "No change in the effusion, no pneumothorax.": "+effusion -pneumothorax",
    "No increase in the pneumothorax.": "+pneumothorax",
    "No enlargement of the left pneumothorax.": "+pneumothorax",
    "No improvement of pulmonary edema.": "+edema",
    "The effusion is not significantly changed.": "+effusion",
    "Interval resolution of the edema and left effusion.": "-edema -effusion",
    "Resolution of edema with persistent effusion.": "-edema +effusion",
    "Resolution of edema and new effusion.": "-edema +effusion",
    "Near-complete resolution of the pneumonia.": "+pneumonia",
    "The effusion has almost completely resolved.": "+effusion",
    "The effusion has not yet fully cleared.": "+effusion",
    "The edema has resolved only partly.": "+edema",
    "Resolving pneumonia.": "+pneumonia",
    "Resolved left effusion.": "-effusion",
    "Pneumonia, for which follow-up to resolution is advised.": "+pneumonia",
    "Repeat the film to confirm resolution of the consolidation.": "+consolidation",
}

UNCERTAINTY = {
    "Cannot exclude a small effusion.": "?effusion",
    "An effusion can't be entirely ruled out.": "?effusion",
    "Pneumonia is not excluded.": "?pneumonia",
    "Pneumonia is difficult to exclude.": "?pneumonia",
    "Basal opacity, pneumonia cannot be excluded.": "+opacity ?pneumonia",
    "Basal opacity, malignancy cannot be excluded.": "+opacity",
    "No effusion, pneumonia not excluded.": "-effusion ?pneumonia",
    "Opacity concerning for pneumonia.": "+opacity ?pneumonia",
    "Opacity consistent with pneumonia.": "+opacity +pneumonia",
    "Opacity, atelectasis vs. pneumonia.": "+opacity ?atelectasis ?pneumonia",
    "Atelectasis versus scarring.": "?atelectasis",
    "Left basal atelectasis or consolidation.": "?atelectasis ?consolidation",
    "Atelectasis and/or effusion.": "?atelectasis ?effusion",
    "Atelectasis or scarring.": "+atelectasis",
    "Collapse/consolidation of the lingula.": "+atelectasis +consolidation",
    "No edema/effusion.": "-edema -effusion",
    "Mass-like opacity in the lingula.": "+lesion +opacity",
    "The opacity could be edema, a small effusion, or pneumonia.": (
        "+opacity ?edema ?effusion ?pneumonia"
    ),
    "Possible pneumonia with a small effusion.": "?pneumonia +effusion",
    "Possible edema, no effusion.": "?edema -effusion",
    "Probable atelectasis and the heart is enlarged.": "?atelectasis +heart",
    "The opacity is likely scarring.": "+opacity",
    "The effusion is likely loculated.": "+effusion",
    "The opacity may be due to the known effusion.": "+opacity +effusion",
    "Pneumonia is possible in this setting.": "?pneumonia",
    "Pneumonia is unlikely.": "?pneumonia",
    "A trace effusion may be present.": "?effusion",
    "Pneumonia should be considered.": "?pneumonia",
    "Effusion, if any, is small.": "?effusion",
    "Suspected rib fracture.": "?fracture",
    "A fracture is suspected.": "?fracture",
    "?Pneumonia": "?pneumonia",
    "Age-indeterminate rib fracture.": "+fracture",
    "Nodule of uncertain significance.": "+lesion",
    "Opacities from infection.": "+opacity ?pneumonia",
    "No sign of infection.": "-pneumonia",
    "Nodular opacity at the apex.": "+opacity ?lesion",
    "Possible pneumonia. Right lower lobe pneumonia.": "+pneumonia",
    "No left effusion. Possible right effusion.": "?effusion",
}

NOT_ABOUT_THIS_FILM = {
    "Rule out pneumonia.": "?pneumonia",
    "Evaluate for pneumonia. No pneumonia.": "-pneumonia",
    "CT is advised to exclude a mass.": "?lesion",
    "History of CHF.": "",
    "History of lung cancer, no nodules.": "-lesion",
    "History of pneumonia, now with edema.": "+edema",
    "If there is concern for fracture, obtain rib views.": "",
    "Radiographs have low sensitivity for rib fractures.": "",
}

SIZES = {
    "Heart size is normal.": "-heart",
    "The heart is top normal in size.": "-heart",
    "Heart size at the upper limits of normal.": "-heart",
    "Heart size is borderline.": "?heart",
    "The heart may be enlarged.": "?heart",
    "The heart is large.": "+heart",
    "The heart is not large.": "-heart",
    "The heart is stable, mildly enlarged.": "+heart",
    "Heart: enlarged.": "+heart",
    "The heart is top normal or slightly enlarged.": "+heart",
    "Moderate enlargement of the cardiac silhouette.": "+heart",
    "No enlargement of the heart.": "-heart",
    "Enlarged cardiac silhouette is no longer seen.": "-heart",
    "The heart size is stable.": "",
    "Normal heart size, enlarged pulmonary arteries.": "-heart",
    "The heart is stable and the hila are enlarged.": "",
    "The heart is enlarged and the mediastinum is normal.": "+heart -mediastinum",
    "Heart enlarged, lungs normal.": "+heart",
    "The heart and mediastinum are not enlarged.": "-heart -mediastinum",
    "The heart, lungs and mediastinum are unremarkable.": "-heart -mediastinum",
    "Normal heart and mediastinum.": "-heart -mediastinum",
    "Cardiac and mediastinal contours are normal.": "-heart -mediastinum",
    "Widened mediastinum.": "+mediastinum",
    "No mediastinal widening.": "-mediastinum",
    "The cardiomediastinal silhouette is enlarged.": "+mediastinum",
    "Enlarged mediastinal lymph nodes.": "",
    "Lymph nodes in the mediastinum are enlarged.": "",
    "The opacity behind the heart has increased in size.": "+opacity",
}

DEVICES = {
    "ETT ends 3.5 cm above the carina.": "+device",
    "The endotracheal tube has been removed.": "-device",
    "Interval removal of the ET tube, left chest tube and the NG tube.": "-device",
    "Removal of the chest tube and placement of a pigtail catheter.": "+device",
    "ETT removed, NG tube remains.": "+device",
    "The catheter is kinked and should be removed.": "+device",
    "The catheter was withdrawn by 2 cm.": "+device",
    "After chest tube removal there is a small pneumothorax.": "-device +pneumothorax",
    "No pneumothorax after removal of the drain.": "-pneumothorax -device",
    "No pneumothorax following right IJ line placement.": "-pneumothorax +device",
    "No pneumothorax with the chest tube on water seal.": "-pneumothorax +device",
    "Chest tube in place and the pneumothorax has resolved.": "+device -pneumothorax",
    "No kink in the catheter.": "+device",
    "The tip of the feeding tube is not seen.": "+device",
    "Support devices: none.": "-device",
}

WORDING = {
    "NO PTX. MILD CHF.": "-pneumothorax +edema",
    "Pulmonary oedema and a haemothorax.": "+edema +effusion",
    "No pneumothoraces, effusions or infiltrates.": "-pneumothorax -effusion -opacity",
    "No 1.5 cm nodule is seen.": "-lesion",
    "1. No edema 2. Effusion": "-edema +effusion",
    "- No edema\n- Cardiomegaly": "-edema +heart",
    "No edema\nSmall effusion": "-edema +effusion",
    "No pleural\neffusion or\npneumothorax.": "-effusion -pneumothorax",
    "Right hydropneumothorax.": "+pneumothorax +effusion",
    "Pleural and pericardial effusions.": "+effusion",
    "Apical pleural thickening.": "+pleura",
    "Air-space disease on the left.": "+opacity",
    "Left lower lobe collapse.": "+atelectasis",
    "Vertebral body collapse.": "",
    "Soft tissue edema of the neck.": "",
    "Fractured sternal wire.": "",
    "Goiter with mass effect on the trachea.": "",
    "Massive hiatal hernia.": "",
    "Pulmonary vascular congestion.": "+edema",
}

LAYOUT = {
    "No effusion\nRight basal consolidation\nLeft pneumothorax": (
        "-effusion +consolidation +pneumothorax"
    ),
    "POSSIBLE PNEUMONIA\nCARDIOMEGALY": "?pneumonia +heart",
    "NO DISPLACED RIB\nFRACTURE": "-fracture",
    "The small left effusion\nhas resolved.": "-effusion",
    "Edema: no Effusion: yes Fracture: none Left pneumothorax: small": (
        "-edema +effusion -fracture +pneumothorax"
    ),
    "Effusion: no effusion is seen.": "-effusion",
    "Nodule: not calcified.": "+lesion",
    "Fracture? No. Edema? Yes.": "-fracture +edema",
    "Edema? No pneumothorax.": "?edema -pneumothorax",
    "Atelectasis (+) Effusion (-)": "+atelectasis -effusion",
    "Reason for study: edema, effusion. Findings: No edema.": "-edema",
    "History: Fever. Possible pneumonia. Impression: No pneumonia.": "-pneumonia",
    "History: cough. The heart is enlarged.": "+heart",
    "No Lt. apical pneumothorax. Poss. pneumonia.": "-pneumothorax ?pneumonia",
    "Edema: neg. Cardiomegaly.": "-edema +heart",
    "No effusion on the Rt. Left atelectasis.": "-effusion +atelectasis",
    "No effusion. cardiomegaly.": "-effusion +heart",
}

TRANSLATED = {
    "Fractures weren’t detected.": "-fracture",
    "We couldn't find a nodule.": "-lesion",
    "The effusion hasn't changed.": "+effusion",
    "The effusion does not appear loculated.": "+effusion",
    "Nothing suggests pneumonia.": "-pneumonia",
    "The pneumothorax has been fully resorbed.": "-pneumothorax",
    "The effusion has been partly absorbed.": "+effusion",
    "The edema has regressed.": "+edema",
    "Complete regression of the edema.": "-edema",
    "A nodule cannot with certainty be dismissed.": "?lesion",
    "A fracture cannot, on this view, be excluded.": "?fracture",
    "A fracture can neither be confirmed nor excluded.": "?fracture",
    "Pneumothorax can be safely excluded.": "-pneumothorax",
    "Right airspace illness.": "+opacity",
    "There is air in the left pleural cavity.": "+pneumothorax",
}

ELSEWHERE = {
    "A nodule in the right lobe of the thyroid.": "",
    "A lung nodule projecting over the breast.": "+lesion",
    "A soft tissue nodule in the left lung.": "+lesion",
    "Lower lobe collapse next to the T9 vertebra.": "+atelectasis",
    "The second wire is broken.": "",
    "Fractures may not be demonstrated.": "",
    "A skin fold mimics a pneumothorax.": "",
    "Scarring from prior pneumonia.": "",
    "A mass, not seen on the lateral view.": "+lesion",
    "No interval development of consolidation.": "-consolidation",
}

CASES = {
    **LAYOUT,
    **TRANSLATED,
    **ELSEWHERE,
    **BASICS,
    **NEGATION_REACH,
    **NEGATION_AFTER,
    **CHANGE,
    **UNCERTAINTY,
    **NOT_ABOUT_THIS_FILM,
    **SIZES,
    **DEVICES,
    **WORDING,
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_sentence_gets_its_labels(text, expected):
    labels = label_texts([text])[0, :-1]

    found = {SIGNS[label] + name for name, label in zip(SHORT_NAMES, labels, strict=True) if label}

    assert found == set(expected.split())
