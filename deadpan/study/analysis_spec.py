"""The section of the study file that decides how responses are analysed."""

from deadpan.study.model import Section


class AnalysisSpec(Section):
    pass
