"""A journal as rows: one per response, and one for the session."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from deadpan.study.journal import Journal
from deadpan.study.steps import Page, Question, Trial

UNKNOWN_GROUP = "unknown"


def _identity(journal: Journal) -> dict[str, Any]:
    header = journal.header
    groups = [event.details["group"] for event in journal.events if "group" in event.details]
    return {
        "participant": header.participant,
        "group": groups[-1] if groups else UNKNOWN_GROUP,
        "kind": header.kind,
        "front_end": header.front_end,
        "build": header.build,
        "slot": header.slot,
    }


def response_rows(journal: Journal) -> Iterator[dict[str, Any]]:
    identity, plan, answers = _identity(journal), journal.header.plan, journal.answers
    counts: Counter[tuple[str, int]] = Counter()
    for event in journal.events:
        counts[event.event, event.step] += event.details.get("count", 1)
    for index, answer in answers.items():
        trial = plan[index]
        if not isinstance(trial, Trial):
            continue
        after = plan[index + 1]
        rating = answers.get(index + 1) if isinstance(after, Page) and after.role == "confidence" else None
        yield {
            **identity,
            "block": trial.block,
            "trial": trial.number,
            "training": trial.block == 0,
            "catch": trial.catch,
            "excerpt": trial.excerpt,
            "condition": trial.condition,
            **{
                f"{name}_{position}": getattr(sound, name)
                for position, sound in enumerate(trial.sounds, 1)
                for name in ("performer", "take", "sound")
            },
            "correct_answer": trial.correct_answer,
            "response": answer.value,
            "correct": answer.details.get("correct"),
            "rt_s": answer.rt_s,
            "confidence": int(str(rating.value)) if rating else None,
            "timed_out": answer.value is None,
            "replays": counts["replayed", index],
            "underruns": counts["underrun", index],
            "interrupted": counts["played", index] > 1,
            "time": answer.time,
        }


def trials_done(journal: Journal) -> tuple[int, int]:
    """How many trials after training have been answered, and how many there are."""
    answers = journal.answers
    trials = [n for n, step in enumerate(journal.header.plan) if isinstance(step, Trial) and step.block]
    return sum(n in answers for n in trials), len(trials)


def _scores(journal: Journal) -> dict[str, float | None]:
    """A sum needs every item. A mean is of those answered, once the form is done."""
    form, items = journal.form, defaultdict(list)
    for step in journal.header.plan:
        if isinstance(step, Question) and step.score:
            items[step.form].append(step)
    scores = {}
    for name, questions in items.items():
        points = [
            q.points[value] if q.points else float(value) for q in questions if (value := form.get(q.name))
        ]
        if questions[0].score == "sum":
            score = sum(points) if len(points) == len(questions) else None
        else:
            score = fmean(points) if points and questions[-1].name in form else None
        scores[f"{name}_score"] = score
    return scores


def listener_row(journal: Journal) -> dict[str, Any]:
    header, answers = journal.header, journal.answers
    verdicts = [event.details["passed"] for event in answers.values() if "passed" in event.details]
    tests = sum(step.type == "screening" and step.last for step in header.plan)
    # A catch trial that timed out is a miss.
    catches = [
        bool(answers[index].details.get("correct"))
        for index, step in enumerate(header.plan)
        if isinstance(step, Trial) and step.catch and index in answers
    ]
    return {
        **_identity(journal),
        "station": header.station,
        "state": journal.state,
        "started": header.started,
        "level_db_spl": header.level.level_db_spl if header.level else None,
        "screening_passed": all(verdicts) if False in verdicts or 0 < tests == len(verdicts) else None,
        "catch_accuracy": fmean(catches) if catches else None,
        **journal.form,
        **_scores(journal),
    }
