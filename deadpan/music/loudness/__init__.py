"""Loudness models. Audio is frames, or frames by channels, with full scale at 1."""

# The level in dB SPL of a full-scale sine, unless the recording is calibrated.
FULL_SCALE_SPL = 100.0
