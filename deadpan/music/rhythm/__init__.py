"""Expressive timing from rhythm categories, after appendix C of Vaquero (2019)."""
