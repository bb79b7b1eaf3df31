"""Public corpora: their licences, citations and files."""
