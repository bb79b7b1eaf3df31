"""The closing questionnaire, and the groups of section 6.2.6 of the thesis."""

from collections.abc import Mapping

from deadpan.study.steps import Option, Question


def _choices(**labels: str) -> list[Option]:
    return [
        Option(value=value, label=label, key=str(n)) for n, (value, label) in enumerate(labels.items(), 1)
    ]


QUESTIONS = [
    Question(name="age", text="How old are you, in years?", minimum=1, maximum=120, optional=True),
    Question(
        name="gender",
        text="What is your gender?",
        options=_choices(woman="Woman", man="Man", other="Another", undisclosed="Prefer not to say"),
    ),
    Question(
        name="lessons_years",
        text="For how many years in all have you had instrumental or singing lessons?\n"
        "Do not count music classes at school.",
        maximum=100,
    ),
    Question(
        name="practice_years",
        text="For how many of the most recent years have you played or sung regularly, without a break?",
        maximum=100,
    ),
    Question(
        name="professional_years",
        text="How many years of professional music education have you had, such as at a conservatory?",
        maximum=100,
    ),
    Question(
        name="active",
        text="Do you now perform music, study it, or work in a profession related to it?",
        options=_choices(yes="Yes", no="No"),
    ),
]


def classify(form: Mapping[str, str | None]) -> str | None:
    """'musician', 'non-musician' or 'neither'; None until the answers that decide it are in."""
    if any(
        form.get(name) is None for name in ("lessons_years", "practice_years", "professional_years", "active")
    ):
        return None
    lessons, practice, professional = (
        float(str(form[f"{name}_years"])) for name in ("lessons", "practice", "professional")
    )
    if practice >= 5 or (professional > 1.5 and form["active"] == "yes"):
        return "musician"
    return "non-musician" if max(lessons, professional) <= 1.5 else "neither"
