"""Simulated listeners, who sit through the real session."""

from deadpan.core.seeds import stream
from deadpan.experiment.observers import Observer, Population
from deadpan.experiment.session import Session
from deadpan.study.steps import Question, Trial


class SimulatedListener:
    """Listeners take turns at being musicians and non-musicians, who hear equally well."""

    def __init__(self, population: Population, number: int) -> None:
        self._population, self._number = population, number
        self._rng = stream(population.seed, "form", number)
        musician = number % 2 == 0
        self._form = {
            "age": str(self._rng.integers(19, 40)),
            "gender": str(self._rng.choice(["woman", "man"])),
            "lessons_years": "12" if musician else "0",
            "practice_years": "10" if musician else "0",
            "professional_years": "4" if musician else "0",
            "active": "yes" if musician else "no",
        }

    def sit(self, session: Session) -> None:
        observer = Observer(self._population, self._number, session.journal.header.paradigm)
        while not session.over:
            step = session.step
            if isinstance(step, Trial):
                session.playing()
                session.answer(observer.judge(step), rt_s=round(self._rng.lognormal(0, 0.4), 3))
            elif isinstance(step, Question):
                session.answer(self._form[step.name])
            else:
                session.answer(step.options[0].value)
