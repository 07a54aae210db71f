"""What the methods block needs to make a result again."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from rtt_assets.cohort.report import hash_of, reports_in
from rtt_assets.report.results import Results
from rtt_assets.runtime.user_cache import file_sha256

LIBRARIES = (
    *("ctranslate2", "numpy", "py3langid", "sacrebleu", "scipy", "sentence-transformers"),
    *("sentencex", "text2num", "tokenizers", "torch", "transformers"),
)


def library_versions(results: Results) -> dict[str, str]:
    found = {}
    for name in (*LIBRARIES, *["unbabel-comet"] * bool(results.study.comet)):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def checksums(results: Results) -> dict[str, str]:
    found, path = {}, getattr(results.study.cohort, "path", None)
    if path and path.is_file():
        found["SHA-256 of the input file"] = file_sha256(path)
    return found | {"Checksum of the cohort": hash_of(reports_in(results.view("cohort").read()))}
