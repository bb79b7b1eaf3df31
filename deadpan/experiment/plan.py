"""A whole session as a list of steps: consent, instructions, training, blocks, questionnaire."""

from typing import Any

from deadpan import __version__
from deadpan.experiment.questionnaire import QUESTIONS
from deadpan.experiment.schedule import Scheduler
from deadpan.experiment.writer import now
from deadpan.study.folder import Kind
from deadpan.study.journal import Header
from deadpan.study.steps import Feedback, Option, Page, Step, Trial

CONTINUE = [Option(value="continue", label="Continue", key="space")]
CLOSE = [Option(value="close", label="Close", key="space")]
AGREE = Option(value="agree", label="I agree", key="y")
DECLINE = Option(value="decline", label="I do not agree", key="n")


def _fill(text: str, **values: object) -> str:
    # Not str.format: other braces in a lab's text are just text.
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", str(value))
    return text


def _steps(scheduler: Scheduler, slot: int) -> list[Step]:
    texts, task = scheduler.spec.texts, scheduler.spec.task
    training, *blocks = scheduler.blocks(slot)

    def feedback(trial: Trial) -> Feedback:
        answer = next(option.label for option in trial.options if option.value == trial.correct_answer)
        right, wrong = (_fill(text, answer=answer) for text in (texts.right, texts.wrong))
        return Feedback(right=right, wrong=wrong, options=CONTINUE)

    steps: list[Step] = [
        Page(role="consent", text=texts.consent, options=[AGREE, DECLINE]),
        Page(
            role="instructions", text=texts.instructions or scheduler.paradigm.instructions, options=CONTINUE
        ),
    ]
    for trial in training:
        steps += [trial, feedback(trial)] if trial.correct_answer else [trial]
    if training:
        steps.append(Page(role="instructions", text=texts.start, options=CONTINUE))
    for number, block in enumerate(blocks, 1):
        steps += block
        if task.breaks and number < len(blocks):
            text = _fill(texts.pause, block=number, blocks=len(blocks))
            steps.append(Page(role="break", text=text, options=CONTINUE))
    steps += QUESTIONS if task.questionnaire else []
    return [*steps, Page(role="end", text=texts.thanks, options=CLOSE)]


def plan_session(
    scheduler: Scheduler,
    *,
    participant: str,
    kind: Kind,
    front_end: str,
    slot: int,
    build: str,
    details: dict[str, Any] | None = None,
) -> Header:
    return Header(
        participant=participant,
        kind=kind,
        front_end=front_end,
        slot=slot,
        seed=scheduler.spec.seed,
        build=build,
        paradigm=scheduler.paradigm.name,
        started=now(),
        deadpan=__version__,
        details=details or {},
        declined_text=scheduler.spec.texts.declined,
        plan=_steps(scheduler, slot),
    )
