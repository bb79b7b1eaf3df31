"""The paradigms that a study file can name."""

from deadpan.core.errors import DeadpanError, suggest
from deadpan.experiment.paradigms.base import Paradigm
from deadpan.experiment.paradigms.standard import Abx, Oddity, Original, SameDifferent, Similarity
from deadpan.study.session_spec import TaskSpec

PARADIGMS: dict[str, type[Paradigm]] = {
    paradigm.name: paradigm for paradigm in (SameDifferent, Abx, Oddity, Original, Similarity)
}


def paradigm_for(task: TaskSpec) -> Paradigm:
    if task.paradigm not in PARADIGMS:
        raise DeadpanError(
            f"task.paradigm: there is no '{task.paradigm}'. {suggest(task.paradigm, PARADIGMS)}"
        )
    return PARADIGMS[task.paradigm](task)
