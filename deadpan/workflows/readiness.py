"""Whether a study is ready to build."""

from collections import Counter
from functools import cache

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.experiment.paradigms import paradigm_for
from deadpan.music.scorefile import read_score
from deadpan.stimuli.check import source_problems
from deadpan.stimuli.excerpts import passages
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.stimuli.sources import score_file
from deadpan.stimuli.state import condition_sources
from deadpan.study.folder import Study


def _analysis_problems(study: Study) -> list[str]:
    """The plan is declared before there is data, so its slips should show then."""
    plan, conditions, problems = study.spec.analysis, list(study.spec.conditions), []
    if plan.reference and plan.reference not in conditions:
        hint = suggest(plan.reference, conditions)
        problems.append(f"analysis.reference: there is no condition '{plan.reference}'. {hint}")
    if plan.contrasts:
        from deadpan.analysis.perception.measures import planned_contrasts

        try:
            planned_contrasts(conditions, plan.contrasts)
        except DeadpanError as error:
            problems.append(f"analysis.contrasts: {error}")
    return problems


def quick_problems(study: Study) -> list[str]:
    problems = source_problems(study)
    try:
        paradigm = paradigm_for(study.spec.task)
    except DeadpanError as error:
        return [*problems, str(error)]
    for name in study.spec.excerpts:
        sources = condition_sources(study, name, next(iter(study.spec.conditions)))
        if sources and not paradigm.can_use(sources):
            problems.append(f"excerpts.{name}: the task needs {paradigm.needs}.")
    return problems


def all_problems(study: Study) -> list[str]:
    problems, scores = quick_problems(study) + _analysis_problems(study), cache(read_score)
    for name, excerpt in study.spec.excerpts.items():
        try:
            if not excerpt.is_audio and (path := score_file(study, name)).is_file():
                passages(excerpt, scores(path))
        except DeadpanError as error:
            problems.append(f"excerpts.{name}: {error}")
    try:
        open_instrument(study.spec.instrument or default_instrument(), study.spec.stimuli.rate, study.root)
    except DeadpanError as error:
        problems.append(f"instrument: {error}")
    return problems


def take_counts(folder: StrPath) -> dict[str, Counter[str]]:
    """How many takes of each excerpt fit its pattern, by performer."""
    study = Study.open(folder)
    condition = next(iter(study.spec.conditions))
    return {
        name: Counter(source.performer for source in condition_sources(study, name, condition))
        for name in study.spec.excerpts
    }


def not_ready(folder: StrPath, problems: list[str]) -> DeadpanError:
    return DeadpanError("\n  ".join([f"{Study.open(folder).file} is not ready:", *problems]))
