"""Statistics and models."""
