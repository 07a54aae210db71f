"""Translation by a sequence-to-sequence model in this process, or on a cluster's workers."""
