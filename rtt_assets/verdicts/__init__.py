"""Whether a route meets its limits, and which of two is better. Frames in, rows out."""
