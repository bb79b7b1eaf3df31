"""From takes to sounds."""
