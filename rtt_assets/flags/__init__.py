"""One leg of a route against its own input, with no reference."""
