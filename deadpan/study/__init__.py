"""The study file, the study folder, and the stored formats."""
