"""rtt-assets beside its alternatives, on the same inputs in one run. See docs/performance.md."""
