"""Scores, performances, alignment and audio."""
