"""What the paper claims and publishes, held against a study. Frames in, rows out."""
