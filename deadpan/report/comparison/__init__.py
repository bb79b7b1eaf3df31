"""The report on how performances differ."""

from deadpan.report.comparison.sections import corpus_sections, piece_sections

__all__ = ["corpus_sections", "piece_sections"]
