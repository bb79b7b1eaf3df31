"""The section of the study file that decides how responses are analysed."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from deadpan.core.limits import FEWEST_REFITS, MOST_REFITS
from deadpan.study.model import Section, Text


class ExcludeSpec(Section):
    """No rule applies unless it is declared. `listeners` maps an id to the reason."""

    listeners: dict[str, Text] = {}
    failed_screening: bool = False
    catch_accuracy_below: float | None = Field(None, gt=0, le=1)
    unfinished: bool = False
    rt_below_s: float | None = Field(None, gt=0)
    rt_above_s: float | None = Field(None, gt=0)
    interrupted: bool = False
    underruns: bool = False
    trials_below: int | None = Field(None, ge=1)
    balance_groups: bool = False

    @model_validator(mode="after")
    def _times_in_order(self) -> Self:
        if self.rt_below_s and self.rt_above_s and self.rt_below_s >= self.rt_above_s:
            raise ValueError("rt_below_s must be less than rt_above_s, or no trial is left")
        return self


class CuesSpec(Section):
    """`functions` is a lab's Python file of cues. `norm` names fitted sequence models, in place of the mean."""

    weigh: list[Text] = []
    functions: Text | None = None
    norm: list[Text] = []


class AnalysisSpec(Section):
    """`contrasts` gives each planned contrast its weights by condition; `margin` is in d′."""

    reference: Text | None = None
    contrasts: dict[str, dict[str, float]] = {}
    margin: float = Field(0.3, gt=0)
    bootstrap: int = Field(0, ge=0, le=MOST_REFITS)
    exclude: ExcludeSpec = ExcludeSpec()
    cues: CuesSpec = CuesSpec()

    @field_validator("bootstrap")
    @classmethod
    def _enough_refits(cls, refits: int) -> int:
        if 0 < refits < FEWEST_REFITS:
            raise ValueError(f"give {FEWEST_REFITS} refits or more, or 0 for none")
        return refits
