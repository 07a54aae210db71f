"""Round trips: a file for each kind of translator, and one chain that drives them all."""
