"""Whether a study is ready to build."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.experiment.paradigms import paradigm_for
from deadpan.experiment.schedule import Scheduler, require_few_trials
from deadpan.stimuli.check import source_problems
from deadpan.stimuli.conditions import study_instrument
from deadpan.stimuli.excerpts import passages
from deadpan.stimuli.prepared import Prepared
from deadpan.stimuli.sources import condition_sources, score_file
from deadpan.stimuli.unrendered import rehearse
from deadpan.study.folder import Study


@contextmanager
def _noting(problems: list[str], place: str = "") -> Iterator[None]:
    try:
        yield
    except DeadpanError as error:
        problems.append(f"{place}{error}")


def _analysis_problems(study: Study) -> list[str]:
    """The plan is declared before there is data, so its slips should show then."""
    plan, conditions, problems = study.spec.analysis, list(study.spec.conditions), []
    if plan.reference and plan.reference not in conditions:
        hint = suggest(plan.reference, conditions)
        problems.append(f"analysis.reference: there is no condition '{plan.reference}'. {hint}")
    if plan.contrasts:
        from deadpan.analysis.perception.measures import planned_contrasts

        with _noting(problems, "analysis.contrasts: "):
            planned_contrasts(conditions, plan.contrasts)
    if plan.cues.weigh or plan.cues.functions:
        from deadpan.analysis.linking.distances import CUES
        from deadpan.workflows.cues import own_cues, require_cues

        with _noting(problems):
            require_cues(plan.cues.weigh, [*CUES, *own_cues(study)], "analysis.cues.weigh")
    return problems


def _task_problems(study: Study) -> Iterator[str]:
    paradigm = paradigm_for(study.spec.task)
    require_few_trials(study.spec, paradigm)
    for name in study.spec.excerpts:
        sources = condition_sources(study, name, next(iter(study.spec.conditions)))
        if sources and not paradigm.can_use(sources):
            yield f"excerpts.{name}: the task needs {paradigm.needs}."


def quick_problems(study: Study) -> list[str]:
    """Those that show without opening a take or a score."""
    problems = source_problems(study)
    with _noting(problems):
        problems.extend(_task_problems(study))
    return problems


def all_problems(study: Study) -> list[str]:
    """Whatever can be known without rendering. Takes are tried once nothing else stands in their way."""
    problems, prepared = quick_problems(study), Prepared(study.build_dir / "cache")
    for name, excerpt in study.spec.excerpts.items():
        with _noting(problems, f"excerpts.{name}: "):
            if not excerpt.is_audio and (path := score_file(study, name)).is_file():
                passages(excerpt, prepared.score(path))
    with _noting(problems, "instrument: "):
        instrument = study_instrument(study)
    if not problems:
        with _noting(problems):
            rows, bad_takes = rehearse(study, instrument)
            problems += bad_takes
            Scheduler(study.spec, rows)
    return problems + _analysis_problems(study)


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
