"""Telling performance styles apart with hidden Markov models, after appendix B of Vaquero (2019)."""
