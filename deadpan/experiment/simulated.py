"""Simulated listeners, who sit through the real session."""

import math

from scipy.special import ndtr, ndtri

from deadpan.core.seeds import stream
from deadpan.experiment.observers import Observer, Population
from deadpan.experiment.session import Session
from deadpan.study.steps import Page, Question, Screening, Trial

_REPLAY, _LAPSE = 0.1, 0.02  # how often a listener asks to hear a trial again, or misses a catch trial
_SUREST = 2.0  # the scale of confidence spans this distance from the criterion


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
        support = 0.0
        while not session.over:
            step = session.step
            if isinstance(step, Trial):
                session.playing()
                while step.replays and session.replay and self._rng.random() < _REPLAY:
                    session.playing(replay=True)
                attends = step.catch and self._rng.random() > _LAPSE
                answer = str(step.correct_answer) if attends else observer.judge(step)
                support = self._support(step, answer)
                session.answer(answer, rt_s=round(self._rng.lognormal(0, 0.4), 3))
            elif isinstance(step, Screening):
                session.playing()
                session.answer(str(step.correct_answer))
            elif isinstance(step, Question):
                session.answer(self._fill_in(step) if step.form else self._form[step.name])
            else:
                session.answer(
                    self._rate(step, support) if step.role == "confidence" else step.options[0].value
                )

    def _support(self, trial: Trial, answer: str) -> float:
        """How far beyond the criterion, on the side of `answer`, the evidence lies on average."""
        if trial.correct_answer is None:
            return 0.0
        half, lean = self._population.dprime[trial.condition] / 2, self._population.criterion[trial.condition]
        lean *= (len(trial.options) == 2) * (1 if answer == trial.options[0].value else -1)
        return lean + (half if answer == trial.correct_answer else -half)

    def _rate(self, page: Page, support: float) -> str:
        # The evidence is normal about `support`, and known to have fallen on the answer's side.
        margin = support - ndtri(self._rng.random() * ndtr(support))
        points = len(page.options)
        return page.options[int(min(margin / _SUREST * points, points - 1))].value

    def _fill_in(self, question: Question) -> str:
        if question.entry == "choice":
            return question.options[self._rng.integers(len(question.options))].value
        if question.entry == "text":
            return "simulated"[: int(question.maximum)]
        if question.whole:
            return str(self._rng.integers(math.ceil(question.minimum), math.floor(question.maximum) + 1))
        return str(self._rng.uniform(question.minimum, question.maximum))
