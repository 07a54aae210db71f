"""The `report` and `review` assets: the pages, figures and tables in the output folder."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from typing import Any, ClassVar

from rtt_assets.hashing import digest
from rtt_assets.pipeline.step import CellByCell, Result
from rtt_assets.report.results import Results
from rtt_assets.report.retiring import is_retired, retire
from rtt_assets.store.files import drafted
from rtt_assets.store.partitions import Record
from rtt_assets.store.schema import frame
from rtt_assets.store.views import View
from rtt_assets.study.grid import Cell
from rtt_assets.study.model import Study


class Files(CellByCell):
    group = "pages"
    made_from: ClassVar = {"file": ["value", "rho"]}
    summary = True
    version = 3

    def __init__(self, study: Study, stored: Callable[[str], View]) -> None:
        self._study, self._earlier = study, stored(self.name)

    def waits_for(self, asset: str) -> bool:
        """Readings of the originals are shown only beside scores, which do wait for them."""
        return super().waits_for(asset) and not asset.startswith(("source_", "pool"))

    @abstractmethod
    def build(self, results: Results) -> Mapping[str, Iterable[bytes]]: ...

    def lacks(self, record: Record) -> str | None:
        files = [self._study.output / name for name in record.details["files"]]
        if not all(it.exists() for it in files):
            return "a file of it is gone"
        return "it is marked as out of date" if is_retired(files[-1]) else None

    def retire(self, record: Record) -> None:
        retire([self._study.output / name for name in record.details["files"]])

    def make(self, **views: View) -> Result:
        output, files = self._study.output, self.build(Results(self._study, views.__getitem__))
        for name, parts in files.items():
            with drafted(output / name) as draft, draft.open("wb") as file:
                file.writelines(parts)
        for name in set(self._earlier.read()["file"]) - set(files):
            (output / name).unlink(missing_ok=True)
        table = frame(self.name, ["file"], [(name,) for name in files])
        return Result({self.name: table}, {"files": list(files)})


class ReportPage(Files):
    name = "report"
    description = (
        "report.html, which holds no report text, with figures/ and tables/. One row for each file."
    )
    kinds = ("matplotlib",)
    views = (
        *("partitions", "cohort", "cohort_funnel", "translations", "determinism"),
        *("report_scores", "report_damage"),
        *("pool", "source_metrics", "metrics", "damage", "evidence"),
        *("correlations", "verdicts", "claims", "comparisons", "changes"),
    )

    def settings(self, cell: Cell) -> dict[str, Any]:
        cohort = self._study.cohort.model_dump(mode="json", exclude={"path", "tables_path"})
        # The file's comments may name labels.
        names = self._study.file.read_text("utf-8") if self._study.labeler.kind == "command" else ""
        return {"cohort": cohort, "release": version("rtt-assets"), "names": digest(names)}

    def build(self, results: Results) -> Mapping[str, Iterable[bytes]]:
        # matplotlib takes half a second to import.
        from rtt_assets.report.pages import build_report

        return build_report(results)


class ReviewPage(Files):
    name = "review"
    description = "review.html, which shows every report and round with its text. One row."
    views = (
        *("partitions", "cohort", "translations", "source_labels", "labels"),
        *("source_metrics", "metrics", "report_scores", "report_damage"),
        *("pool", "evidence_reports"),
    )

    def settings(self, cell: Cell) -> dict[str, Any]:
        return {"critical": list(self._study.limits.critical) if self._study.limits else []}

    def build(self, results: Results) -> Mapping[str, Iterable[bytes]]:
        from rtt_assets.report.pages import build_review

        return build_review(results)
