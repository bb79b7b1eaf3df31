"""A whole session as a list of steps: consent, screening, instructions, training, blocks, forms."""

from collections.abc import Iterator
from typing import Any

from deadpan import __version__
from deadpan.core.seeds import stream
from deadpan.experiment.forms import questions, scale_options
from deadpan.experiment.questionnaire import questionnaire
from deadpan.experiment.schedule import Scheduler
from deadpan.experiment.screening import screening_steps
from deadpan.experiment.writer import now
from deadpan.study.folder import Kind
from deadpan.study.journal import Header
from deadpan.study.steps import Feedback, Option, Page, Step, Trial
from deadpan.study.texts_spec import fill

_SHAPE_ANSWERS = {"same_pairs", "gap_s", "replays", "time_limit_s", "confidence"}


class _Planner:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler, self.task, self.texts = scheduler, scheduler.spec.task, scheduler.spec.texts
        self.go_on = self.buttons(**{"continue": "space"})

    def buttons(self, **keys: str) -> list[Option]:
        return [Option(value=value, label=self.texts.labels[value], key=key) for value, key in keys.items()]

    def notice(self, text: str) -> Page:
        return Page(role="instructions", text=text, options=self.go_on)

    def instructions(self) -> Page:
        parts = [self.texts.instructions or self.scheduler.paradigm.instructions]
        if self.task.time_limit_s:
            parts.append(fill(self.texts.time_limit, seconds=f"{self.task.time_limit_s:g}"))
        if self.task.catch_trials:
            parts.append(self.texts.catch_notice)
        return self.notice("\n\n".join(parts))

    def trials(self, block: list[Trial]) -> Iterator[Step]:
        texts = self.texts
        for trial in block:
            yield trial
            if self.task.confidence and not trial.catch:
                scale = scale_options(1, self.task.confidence, (texts.labels["unsure"], texts.labels["sure"]))
                yield Page(role="confidence", heading=trial.heading, text=texts.confidence, options=scale)
            if trial.block == 0 and trial.correct_answer:
                label = next(option.label for option in trial.options if option.value == trial.correct_answer)
                right, wrong, late = (fill(t, answer=label) for t in (texts.right, texts.wrong, texts.late))
                yield Feedback(right=right, wrong=wrong, late=late, options=self.go_on)

    def forms(self, when: str) -> Iterator[Step]:
        for name, form in self.task.forms.items():
            if form.when == when:
                if form.intro:
                    yield self.notice(form.intro)
                yield from questions(name, form, self.texts)

    def steps(self, slot: int) -> Iterator[Step]:
        task, texts = self.task, self.texts
        yield Page(role="consent", text=texts.consent, options=self.buttons(agree="y", decline="n"))
        for test in task.screening:
            yield self.notice(getattr(texts, test))
            yield from screening_steps(test, task, texts, stream(self.scheduler.spec.seed, test, slot))
        yield from self.forms("before")
        yield self.instructions()
        training, *blocks = self.scheduler.blocks(slot)
        if training:
            yield from self.trials(training)
            yield self.notice(texts.start)
        for number, block in enumerate(blocks, 1):
            yield from self.trials(block)
            if task.breaks and number < len(blocks):
                text = fill(texts.pause, block=number, blocks=len(blocks))
                yield Page(role="break", text=text, options=self.go_on)
        if task.questionnaire:
            yield from questions("", questionnaire(texts), texts)
        yield from self.forms("after")
        yield Page(role="end", text=texts.thanks, options=self.buttons(close="space"))


def plan_session(
    scheduler: Scheduler,
    *,
    participant: str,
    kind: Kind,
    front_end: str,
    slot: int,
    build: str,
    **more: Any,
) -> Header:
    """`more` gives the header's optional fields: `station`, `level` and `details`."""
    spec = scheduler.spec
    return Header(
        participant=participant,
        kind=kind,
        front_end=front_end,
        slot=slot,
        seed=spec.seed,
        build=build,
        paradigm=scheduler.paradigm.name,
        started=now(),
        deadpan=__version__,
        rate=spec.stimuli.rate,
        fullscreen=spec.lab.fullscreen,
        task=spec.task.model_dump(include=_SHAPE_ANSWERS),
        texts=spec.texts.wording,
        plan=list(_Planner(scheduler).steps(slot)),
        **more,
    )
