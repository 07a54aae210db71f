"""Reports from MIMIC-CXR, chosen by the split and label tables of MIMIC-CXR-JPG."""

from rtt_assets.cohort.mimic.reader import read_mimic

__all__ = ["read_mimic"]
