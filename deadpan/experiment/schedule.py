"""Which trials a listener gets. They follow from the study's seed and a slot, never from who it is."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.core.seeds import stream
from deadpan.experiment.paradigms import paradigm_for
from deadpan.study.manifest import Stimulus
from deadpan.study.spec import StudySpec
from deadpan.study.steps import Sound, Trial

Cell = tuple[str, str, str]  # excerpt, condition, kind of trial


class Scheduler:
    def __init__(self, spec: StudySpec, stimuli: Sequence[Stimulus]) -> None:
        self.spec, self.paradigm = spec, paradigm_for(spec.task)
        self._conditions, self._kinds = self.paradigm.tested(list(spec.conditions)), self.paradigm.kinds
        self._reference = next(iter(spec.conditions))
        self._stimuli = {stimulus.key: stimulus for stimulus in stimuli}
        takes = defaultdict(list)
        for stimulus in stimuli:
            if stimulus.condition == self._reference:
                takes[stimulus.excerpt].append(stimulus)
        self._candidates = {
            (excerpt, kind): self.paradigm.candidates(takes[excerpt], kind)
            for excerpt, kind in itertools.product(spec.excerpts, self._kinds)
        }
        for (excerpt, _), groups in self._candidates.items():
            if not groups:
                raise DeadpanError(f"excerpts.{excerpt}: the task needs {self.paradigm.needs}.")

    def blocks(self, slot: int) -> list[list[Trial]]:
        """The training trials (perhaps none), then one block per excerpt."""
        rng = stream(self.spec.seed, "schedule", slot)
        tested = [name for name, excerpt in self.spec.excerpts.items() if not excerpt.training]
        cells = [self._training(rng)]
        for excerpt in (tested[index] for index in rng.permutation(len(tested))):
            block = list(itertools.product([excerpt], self._conditions, self._kinds))
            block *= self.spec.task.repetitions
            cells.append([block[index] for index in rng.permutation(len(block))])
        total, numbers = sum(map(len, cells[1:])), itertools.count(1)
        training = [self._trial(cell, 0, n, len(cells[0]), rng) for n, cell in enumerate(cells[0], 1)]
        return [training] + [
            [self._trial(cell, number, next(numbers), total, rng) for cell in block]
            for number, block in enumerate(cells[1:], 1)
        ]

    def _training(self, rng: np.random.Generator) -> list[Cell]:
        """Excerpts, conditions and answers each take turns, so that a few trials show all of them."""
        excerpts = [name for name, excerpt in self.spec.excerpts.items() if excerpt.training]
        count = self.spec.task.training_trials if excerpts else 0
        answers = rng.permutation(np.resize(rng.permutation(self._kinds), count)).tolist()
        return list(zip(itertools.cycle(excerpts), itertools.cycle(self._conditions), answers, strict=False))

    def _trial(self, cell: Cell, block: int, number: int, of: int, rng: np.random.Generator) -> Trial:
        excerpt, condition, kind = cell
        groups = self._candidates[excerpt, kind]
        group = groups[rng.integers(len(groups))]
        versions = self.paradigm.sound_conditions(kind, condition, self._reference)
        heard = [
            self._stimuli[excerpt, take.performer, take.take, version]
            for take, version in zip(group[rng.integers(len(group))], versions, strict=True)
        ]
        return Trial(
            block=block,
            number=number,
            of=of,
            excerpt=excerpt,
            condition=condition,
            sounds=[
                Sound(performer=s.performer, take=s.take, sound=s.sound, duration_s=s.duration_s)
                for s in heard
            ],
            gap_s=self.spec.task.gap_s,
            text=self.spec.texts.question or self.paradigm.question,
            options=self.paradigm.options,
            correct_answer=self.paradigm.correct_answer(kind),
        )
