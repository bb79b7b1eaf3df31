"""Production against perception: which differences between performances listeners hear."""
