"""How sessions differ when the study file was edited between them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from deadpan.study.journal import Header
from deadpan.study.steps import Question


def task_changes(headers: Sequence[Header]) -> list[str]:
    """For each session, its values of the task's settings that are not the same in all."""
    tasks = [{"paradigm": header.paradigm, **header.task} for header in headers]
    values = defaultdict(set)
    for key, value in (item for task in tasks for item in task.items()):
        values[key].add(value)
    changed = [key for key, found in values.items() if len(found) > 1]
    return [", ".join(f"{key} {task.get(key)}".lower() for key in changed) for task in tasks]


@dataclass(frozen=True)
class Forms:
    """`changed` are the items whose possible answers differ between sessions, and `rescored` such forms."""

    questions: dict[str, Question]
    changed: list[str]
    rescored: list[str]

    @classmethod
    def of(cls, headers: Sequence[Header]) -> Forms:
        questions: dict[str, Question] = {}
        answers, scorings = defaultdict(set), defaultdict(set)
        for header in headers:
            scored = defaultdict(set)
            for step in (step for step in header.plan if isinstance(step, Question)):
                answers[step.name].add((step.entry, frozenset(o.value for o in step.options if o.value)))
                if step.score:
                    scored[step.form].add((step.name, step.score, frozenset(step.points.items())))
                # The loosest kind stands for the item, so that free text is always known as such.
                known = questions.get(step.name, step)
                questions[step.name] = max(
                    step, known, key=lambda q: ("number", "choice", "text").index(q.entry)
                )
            for form, items in scored.items():
                scorings[form].add(frozenset(items))
        return cls(
            questions, *([name for name, ways in by.items() if len(ways) > 1] for by in (answers, scorings))
        )
