"""The only code that imports Dagster. It wraps the steps, and holds no logic of the study."""
