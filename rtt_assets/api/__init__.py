"""What `import rtt_assets` gives, and what the commands call. docs/python.md describes it."""

from rtt_assets.api.study import OpenStudy, open_study
from rtt_assets.api.texts import check_translation, compare

__all__ = ["OpenStudy", "check_translation", "compare", "open_study"]
