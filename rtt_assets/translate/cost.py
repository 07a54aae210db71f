"""At most how much a translator will be asked."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rtt_assets.cohort.report import Report
from rtt_assets.study.grid import Route
from rtt_assets.translate.identity.recognised import Recognised
from rtt_assets.translate.identity.sampling import most_checks
from rtt_assets.translate.translator import Translator


class Walked(NamedTuple):
    """How far a route's stored hops reach, for which reports and from which texts."""

    rounds: int = 0
    report_ids: Collection[str] = ()
    inputs: frozenset[str] = frozenset()


class Cost:
    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._requests = self._output = self._checks = self._longest = 0

    def add(self, route: Route, reports: Sequence[Report], rounds: int, walked: Walked) -> None:
        translator, new = self._translator, 0
        for report in reports:
            pieces = translator.split(report.text, route.legs[0].source)
            sent = [it for it in pieces if not translator.passes_through(it)]
            is_known = report.report_id in walked.report_ids and walked.inputs.issuperset(sent)
            hops = len(route.legs) * max(0, rounds - (walked.rounds if is_known else 0))
            cap = translator.max_tokens(report.text, report.text)
            new, self._output, self._longest = (
                new + hops,
                self._output + hops * cap,
                max(self._longest, cap),
            )
        self._requests += new
        if isinstance(translator, Recognised):
            stored = len(route.legs) * rounds * len(reports) - new
            self._checks += most_checks(new, stored, len(route.legs), translator.replicas)

    def __str__(self) -> str:
        translator = self._translator
        if not isinstance(translator, Recognised):
            return f"at most {self._requests:,} translations of a report, on this machine."
        anchors = translator.anchor_count * translator.replicas
        if not self._requests and not self._checks:
            return f"at most {anchors:,} requests, all to check its weights."
        checks = anchors + self._checks
        return (
            f"at most {self._requests + checks:,} requests and "
            f"{self._output + checks * self._longest:,} {translator.output_unit} of output. "
            f"{checks:,} of them check its weights, and more will if its answers vary or have "
            "changed. Chains that settle take fewer."
        )
