"""Measurements of a finished build, for its audit page."""
