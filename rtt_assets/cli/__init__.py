"""The `rtt` command: its arguments, what each command does, and what the terminal shows."""

from rtt_assets.cli.app import main

__all__ = ["main"]
