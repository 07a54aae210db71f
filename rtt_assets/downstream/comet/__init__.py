"""COMET scores (Rei et al., EMNLP 2020), computed by unbabel-comet in a worker process.

That library needs Python 3.11 or 3.12, so the worker has an environment of its own. `worker.py`
and all that it imports must run there: pyproject.toml lists those files for ruff.
"""
