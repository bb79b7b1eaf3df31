"""Options and printing only."""
