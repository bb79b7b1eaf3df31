"""Loudness models. Audio is frames, or frames by channels, with full scale at 1."""
