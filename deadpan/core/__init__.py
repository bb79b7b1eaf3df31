"""Errors, files, progress and parallel work."""
