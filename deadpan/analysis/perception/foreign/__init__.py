"""Responses from other software's tables."""
