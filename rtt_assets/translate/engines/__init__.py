"""The kinds of translator: a served model, a local one, and a program."""
