"""Dynamics and tempo from the score: the basis-function model of Grachten et al. (2017)."""
