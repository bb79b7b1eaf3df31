"""Binomial mixed models by maximum likelihood, with the Laplace approximation."""
