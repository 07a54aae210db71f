"""Run models on the workers of a Ray cluster. Only the driver writes a study's files."""
