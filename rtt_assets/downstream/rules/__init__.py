"""An open rule-based labeler for the 14 CheXpert observations. See docs/labeler.md."""

from rtt_assets.downstream.rules.labeler import label_texts, revision

__all__ = ["label_texts", "revision"]
