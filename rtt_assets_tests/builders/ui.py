"""A real `rtt ui`, driven through its GraphQL API."""

import json
import socket
import time
from contextlib import contextmanager, suppress
from urllib.request import Request, urlopen

LOCATION = "rtt_assets.definitions"
REPOSITORY = {"repositoryLocationName": LOCATION, "repositoryName": "__repository__"}
UNFINISHED = {"QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING"}


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.5)
    return found


@contextmanager
def running_ui(study):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        (study.folder / "ui.log").open("w") as log,
        study.spawn("ui", "--port", str(port), stdout=log, cwd=study.folder) as process,
    ):
        try:
            ui = Ui(f"http://127.0.0.1:{port}")
            eventually(lambda: process.poll() is not None or ui.is_up())
            assert process.poll() is None, (study.folder / "ui.log").read_text()
            yield ui
        finally:
            process.terminate()


class Ui:
    def __init__(self, url):
        self.url = url

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        with urlopen(request, timeout=120) as reply:
            answer = json.load(reply)
        assert "errors" not in answer, answer
        return next(iter(answer["data"].values()))

    def is_up(self):
        with suppress(OSError):
            return self.ask("{assetNodes {id}}")

    def reload(self):
        self.ask(
            f"""mutation {{reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{
                __typename}}}}"""
        )

    def materialized(self, asset):
        """How many partitions are, and how many there are."""
        stats = self.ask(
            f"""{{assetNodeOrError(assetKey: {{path: ["{asset}"]}}) {{
                ... on AssetNode {{partitionStats {{numMaterialized numPartitions}}}}}}}}"""
        )["partitionStats"]
        return stats["numMaterialized"], stats["numPartitions"]

    def runs(self):
        """Newest first."""
        fields = "runId status jobName tags {key value} assetSelection {path}"
        return self.ask(f"{{runsOrError {{... on Runs {{results {{{fields}}}}}}}}}")["results"]

    def wait_for_runs(self):
        eventually(lambda: not UNFINISHED & {run["status"] for run in self.runs()})

    def launch(self, assets=None, first=None, last=None, job="__ASSET_JOB"):
        """As the Materialize button does, for one partition or a range."""
        ends = {"range_start": first, "range_end": last}
        tags = {f"dagster/asset_partition_{end}": key for end, key in ends.items()} if last else {}
        tags |= {"dagster/partition": first} if first and not last else {}
        selector = REPOSITORY | {"jobName": job}
        selector |= {"assetSelection": [{"path": [name]} for name in assets]} if assets else {}
        launched = self.ask(
            """mutation($it: ExecutionParams!) {launchRun(executionParams: $it) {
                ... on LaunchRunSuccess {run {runId}} ... on Error {message}}}""",
            it={
                "selector": selector,
                "executionMetadata": {"tags": [{"key": k, "value": v} for k, v in tags.items()]},
            },
        )
        assert "run" in launched, launched
        return launched["run"]["runId"]

    def backfill(self, assets, partitions, ending="COMPLETED_SUCCESS"):
        launched = self.ask(
            """mutation($it: LaunchBackfillParams!) {launchPartitionBackfill(backfillParams: $it) {
                ... on LaunchBackfillSuccess {backfillId} ... on Error {message}}}""",
            it={"assetSelection": [{"path": [it]} for it in assets], "partitionNames": partitions},
        )
        query = f"""{{partitionBackfillOrError(backfillId: "{launched["backfillId"]}") {{
            ... on PartitionBackfill {{status}}}}}}"""
        eventually(lambda: self.ask(query)["status"] != "REQUESTED")
        assert (status := self.ask(query)["status"]) == ending, status

    def status(self, run_id):
        return next(it["status"] for it in self.runs() if it["runId"] == run_id)

    def terminate(self, run_id):
        self.ask(f'mutation {{terminateRun(runId: "{run_id}") {{__typename}}}}')

    def reexecute(self, run_id, strategy="ALL_STEPS"):
        launched = self.ask(
            f"""mutation {{launchRunReexecution(
                reexecutionParams: {{parentRunId: "{run_id}", strategy: {strategy}}}) {{
                ... on LaunchRunSuccess {{run {{runId}}}} ... on Error {{message}}}}}}"""
        )
        assert "run" in launched, launched
        return launched["run"]["runId"]

    def checks(self):
        """Each check's asset and name, and what the graph shows of it."""
        nodes = self.ask(
            """{assetNodes {assetKey {path} assetChecksOrError {... on AssetChecks {checks {name
                executionForLatestMaterialization {status evaluation {description}}}}}}}"""
        )
        return [
            (node["assetKey"]["path"][-1], it["name"], it["executionForLatestMaterialization"])
            for node in nodes
            for it in node["assetChecksOrError"]["checks"]
        ]

    def out_of_date(self):
        return {
            asset: shown["evaluation"]["description"]
            for asset, name, shown in self.checks()
            if name == "up_to_date" and shown and shown["status"] == "FAILED"
        }

    def tick(self):
        """What the schedule would do now."""
        return self.ask(
            """mutation($it: ScheduleSelector!, $now: Float) {
                scheduleDryRun(selectorData: $it, timestamp: $now) {... on DryRunInstigationTick {
                    evaluationResult {
                        skipReason runRequests {tags {key value}} error {message}}}}}""",
            it=REPOSITORY | {"scheduleName": "rerun_what_is_stale"},
            now=time.time(),
        )["evaluationResult"]
