"""The models that read the reports. Texts go in and arrays come out."""
