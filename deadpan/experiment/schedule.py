"""Which trials a listener gets. They follow from the study's seed and a slot, never from who it is."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.seeds import stream
from deadpan.experiment.ordering import deal, latin_row, limit_runs
from deadpan.experiment.paradigms import paradigm_for
from deadpan.experiment.paradigms.base import Paradigm
from deadpan.study.manifest import Stimulus
from deadpan.study.spec import StudySpec
from deadpan.study.steps import Option, Sound, Trial
from deadpan.study.texts_spec import fill

Cell = tuple[str, str, str]  # excerpt, condition, kind of trial
STATION_SLOTS = 100_000  # each station counts its own, and so works through whole Latin squares


def require_few_trials(spec: StudySpec, paradigm: Paradigm) -> None:
    block = len(paradigm.tested(list(spec.conditions))) * len(paradigm.kinds) * spec.task.repetitions
    trials = block * sum(not excerpt.training for excerpt in spec.excerpts.values())
    remedy = "Use fewer repetitions, conditions or excerpts."
    limits.require_within("task: a session", trials, limits.TRIALS, "trials", remedy)


class Scheduler:
    def __init__(self, spec: StudySpec, stimuli: Sequence[Stimulus]) -> None:
        self.spec, self.paradigm = spec, paradigm_for(spec.task)
        require_few_trials(spec, self.paradigm)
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
        self._options, self._labels = self._translated()

    def _translated(self) -> tuple[list[Option], list[str]]:
        texts, options, count = self.spec.texts, self.paradigm.options, len(self.paradigm.sound_labels)
        values = [option.value for option in options]
        for value in texts.answers:
            if value not in values:
                raise DeadpanError(f"texts.answers: there is no answer '{value}'. {suggest(value, values)}")
        if texts.sounds is not None and len(texts.sounds) != count:
            raise DeadpanError(f"texts.sounds: give a name for each of the {count} sounds of a trial.")
        labelled = [o.model_copy(update={"label": texts.answers.get(o.value, o.label)}) for o in options]
        return labelled, list(texts.sounds or self.paradigm.sound_labels)

    def blocks(self, slot: int) -> list[list[Trial]]:
        """The training trials (perhaps none), then one block per excerpt."""
        task, rng = self.spec.task, stream(self.spec.seed, "schedule", slot)
        training, cells = self._training(rng), self._cells(slot, rng)
        total, numbers = sum(map(len, cells)) + task.catch_trials, itertools.count(1)
        blocks = [
            [
                self._trial(cell, self._drawn(cell, rng), 0, number, len(training))
                for number, cell in enumerate(training, 1)
            ]
        ]
        # Catch trials are spread evenly over the session, one somewhere in each stretch.
        stretches = np.array_split(np.arange(total), task.catch_trials) if task.catch_trials else []
        catches = {int(rng.choice(stretch)) + 1 for stretch in stretches}
        seen: Counter[Cell] = Counter()
        for block, own in enumerate(cells, 1):
            trials = []
            for cell in own:
                while (number := next(numbers)) in catches:
                    trials.append(self._catch(cell, block, number, total, rng))
                takes = self._dealt(cell, slot, seen[cell]) if task.counterbalance else self._drawn(cell, rng)
                seen[cell] += 1
                trials.append(self._trial(cell, takes, block, number, total))
            blocks.append(trials)
        for number in range(next(numbers), total + 1):
            blocks[-1].append(self._catch(cells[-1][0], len(cells), number, total, rng))
        return blocks

    def _cells(self, slot: int, rng: np.random.Generator) -> list[list[Cell]]:
        task = self.spec.task
        tested = [name for name, excerpt in self.spec.excerpts.items() if not excerpt.training]
        count = len(tested)
        blocks: list[list[Cell]] = []
        for place in (
            latin_row(count, slot % STATION_SLOTS) if task.counterbalance else rng.permutation(count)
        ):
            block = list(itertools.product([tested[place]], self._conditions, self._kinds)) * task.repetitions
            block = [block[index] for index in rng.permutation(len(block))]
            if task.max_run:
                before = [kind for earlier in blocks for *_, kind in earlier]
                of_kind = {kind: [cell for cell in block if cell[2] == kind] for kind in self._kinds}
                kinds = limit_runs([kind for *_, kind in block], task.max_run, before, rng)
                block = [of_kind[kind].pop() for kind in kinds]
            blocks.append(block)
        return blocks

    def _training(self, rng: np.random.Generator) -> list[Cell]:
        """Excerpts, conditions and answers each take turns, so that a few trials show all of them."""
        excerpts = [name for name, excerpt in self.spec.excerpts.items() if excerpt.training]
        count = self.spec.task.training_trials if excerpts else 0
        answers = rng.permutation(np.resize(rng.permutation(self._kinds), count)).tolist()
        return list(zip(itertools.cycle(excerpts), itertools.cycle(self._conditions), answers, strict=False))

    def _drawn(self, cell: Cell, rng: np.random.Generator) -> Sequence[Stimulus]:
        groups = self._candidates[cell[0], cell[2]]
        group = groups[rng.integers(len(groups))]
        return group[rng.integers(len(group))]

    def _dealt(self, cell: Cell, slot: int, repetition: int) -> Sequence[Stimulus]:
        """Across a station's slots, every cast of performers has a turn before any has another; so do takes."""
        groups, seed = self._candidates[cell[0], cell[2]], self.spec.seed
        station, listener = divmod(slot, STATION_SLOTS)
        turn = listener * self.spec.task.repetitions + repetition
        cast = deal(len(groups), turn, seed, station, *cell)
        return groups[cast][deal(len(groups[cast]), turn // len(groups), seed, station, *cell, cast)]

    def _catch(self, beside: Cell, block: int, number: int, of: int, rng: np.random.Generator) -> Trial:
        """It sounds like any other trial, and so says nothing about its neighbour."""
        cell = beside[0], str(rng.choice(self._conditions)), str(rng.choice(self._kinds))
        asked = self._options[rng.integers(len(self._options))]
        text = fill(self.spec.texts.catch, answer=asked.label)
        trial = self._trial(cell, self._drawn(cell, rng), block, number, of)
        return trial.model_copy(update={"catch": True, "text": text, "correct_answer": asked.value})

    def _trial(self, cell: Cell, takes: Sequence[Stimulus], block: int, number: int, of: int) -> Trial:
        (excerpt, condition, kind), task, texts = cell, self.spec.task, self.spec.texts
        versions = self.paradigm.sound_conditions(kind, condition, self._reference)
        heard = [
            self._stimuli[excerpt, take.performer, take.take, version]
            for take, version in zip(takes, versions, strict=True)
        ]
        return Trial(
            heading=fill(texts.progress if block else texts.practice, number=number, of=of),
            block=block,
            number=number,
            of=of,
            excerpt=excerpt,
            condition=condition,
            sounds=[
                Sound(performer=s.performer, take=s.take, sound=s.sound, duration_s=s.duration_s)
                for s in heard
            ],
            labels=self._labels,
            gap_s=task.gap_s,
            text=texts.question or self.paradigm.question,
            options=self._options,
            correct_answer=self.paradigm.correct_answer(kind),
            replays=task.replays,
            time_limit_s=task.time_limit_s,
        )
