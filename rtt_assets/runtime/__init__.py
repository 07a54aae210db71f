"""Where models and programs run: checkpoints, batching, and this host or a Ray cluster."""
