"""What performers did: comparisons and models of performances."""
