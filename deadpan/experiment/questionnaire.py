"""The closing questionnaire, and the groups of section 6.2.6 of the thesis."""

import math
from collections.abc import Mapping

from deadpan.experiment.forms import read_number
from deadpan.study.form_spec import FormSpec, ItemSpec
from deadpan.study.texts_spec import TextsSpec

_YEARS = ("lessons_years", "practice_years", "professional_years")


def questionnaire(texts: TextsSpec) -> FormSpec:
    def choice(name: str, *values: str) -> ItemSpec:
        choices = {value: texts.labels[value] for value in values}
        return ItemSpec(name=name, type="choice", text=getattr(texts, name), choices=choices)

    return FormSpec(
        items=[
            ItemSpec(name="age", type="number", text=texts.age, minimum=1, maximum=120, optional=True),
            choice("gender", "woman", "man", "other", "undisclosed"),
            *(ItemSpec(name=name, type="number", text=getattr(texts, name), maximum=100) for name in _YEARS),
            choice("active", "yes", "no"),
        ]
    )


def classify(form: Mapping[str, str | None]) -> str | None:
    """'musician', 'non-musician' or 'neither'; None until the answers that decide it are in."""
    lessons, practice, professional = (read_number(form.get(name) or "") for name in _YEARS)
    if math.isnan(lessons + practice + professional) or not form.get("active"):
        return None
    if practice >= 5 or (professional > 1.5 and form["active"] == "yes"):
        return "musician"
    return "non-musician" if max(lessons, professional) <= 1.5 else "neither"
