# Settings of the Dagster instance. Each study gets a copy, in its output folder.

telemetry:
  enabled: false

nux:
  enabled: false

python_logs:
  python_log_level: INFO

# DuckDB has one writer, so runs wait their turn.
concurrency:
  runs:
    max_concurrent_runs: 1

run_coordinator:
  module: rtt_assets.defs.queue
  class: PromptQueue

# What libraries print is not kept: it might quote a report. Dagster documents no other path
# to this class.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
