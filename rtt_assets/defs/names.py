"""What a study's definitions are called. A prefix lets several studies share a deployment."""

import re
from dataclasses import dataclass

import dagster as dg

STUDY_FILE, REPORTS = "study_file", "reports"


@dataclass(frozen=True)
class Names:
    prefix: str | None = None

    def key(self, *path: str) -> dg.AssetKey:
        return dg.AssetKey([*filter(None, [self.prefix]), *path])

    def weights(self, translator: str) -> dg.AssetKey:
        return self.key("weights", translator)

    def check(self, asset: str, name: str) -> dg.AssetCheckKey:
        return dg.AssetCheckKey(self.key(asset), name)

    def of(self, name: str) -> str:
        """For a job, an op, a group, a resource, a schedule or a sensor."""
        return re.sub(r"\W", "_", f"{self.prefix}_{name}", flags=re.ASCII) if self.prefix else name

    @property
    def resource(self) -> str:
        return self.of("rtt_study")

    @property
    def job(self) -> str:
        return self.of("update_study")
