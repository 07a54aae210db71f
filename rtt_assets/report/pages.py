"""report.html with the files beside it, and review.html."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jinja2

from rtt_assets.downstream.names import UNNAMED
from rtt_assets.measures import HARMS, SCORES, wording
from rtt_assets.paper import published
from rtt_assets.report import export, figures, grid, provenance, review, sentences, tables
from rtt_assets.report.results import Results
from rtt_assets.stats.bootstrap import RESAMPLES
from rtt_assets.store.sightings import today
from rtt_assets.study.disclosure import WITHHELD, shown
from rtt_assets.study.languages import DIFFICULTY_SCALE
from rtt_assets.translate.translator import DEVICE, NEWS
from rtt_assets.verdicts.judgement import overall
from rtt_assets.verdicts.limits import caveat

Files = dict[str, Iterable[bytes]]
"""Their parts, by their path in the output folder."""


def build_report(results: Results) -> Files:
    frames, pictures, tiles = (
        tables.frames_of(results),
        figures.draw_all(results),
        grid.tiles(results),
    )
    page = _render(
        "report.html",
        results,
        tables=frames,
        tiles=tiles,
        conclusion=grid.conclusion(results, tiles),
        pictures={name: base64.b64encode(it.png).decode() for name, it in pictures.items()},
        checksums=provenance.checksums(results),
        libraries=provenance.library_versions(results),
    )
    files: Files = {f"tables/{name}.csv": [export.to_csv(it)] for name, it in frames.items()}
    if results.scores:
        files["tables/per_report.csv"] = tables.per_report_csv(results)
        files["tables/table1.tex"] = [tables.table_1(results)]
    for name, picture in pictures.items():
        files |= {f"figures/{name}.png": [picture.png], f"figures/{name}.pdf": [picture.pdf]}
    return files | {"report.html": [page]}


def build_review(results: Results) -> Files:
    folder = Path(__file__).parent / "templates"
    script = "".join((folder / it).read_text(encoding="utf-8") for it in ("diff.js", "review.js"))
    page = _render(
        "review.html",
        results,
        packed=review.pack(results),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return {"review.html": [page]}


def _render(name: str, results: Results, **more: object) -> bytes:
    page = _templates().get_template(name)
    return page.render(results=results, study=results.study, date=today(), **more).encode()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rtt_assets.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        wording=wording,
        harms=HARMS,
        agreements=[it.name for it in SCORES if it.is_agreement],
        overall=overall,
        caveat=caveat,
        lost_most_often=sentences.lost_most_often,
        who_keeps_more=sentences.who_keeps_more,
        lost_since=sentences.lost_since,
        UNNAMED=UNNAMED,
        of_any_finding=sentences.of_any_finding,
        disclosed=shown,
        WITHHELD=WITHHELD,
        NEWS=NEWS,
        DEVICE=DEVICE,
        scale=DIFFICULTY_SCALE,
        resamples=RESAMPLES,
        paper_reports=published.PAPER_REPORTS,
        version=version("rtt-assets"),
    )
    templates.filters.update(
        thousands="{:,}".format,
        percent="{:.1%}".format,
        title_of=wording.TITLES.get,
        code=sentences.with_code,
        listed=grid.listed,
    )
    return templates
