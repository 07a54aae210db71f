"""Whose answer is it? Servers and programs name no revision, so their answers must tell.

docs/models.md gives the method, and what it can miss.
"""
