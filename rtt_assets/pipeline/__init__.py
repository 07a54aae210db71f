"""The study as steps: what each asset needs, when it is stale, and how it is made. No Dagster."""
