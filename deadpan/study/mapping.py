"""The mapping file: what the columns and answer codes of other software's tables mean."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationError, field_validator

from deadpan.core.errors import DeadpanError, suggest
from deadpan.study.analysis_spec import AnalysisSpec
from deadpan.study.model import Section, Text, explain, read_toml

# Each role, and the other column names that are taken to fill it.
ROLES: dict[str, tuple[str, ...]] = {
    "participant": ("participant_id", "subject", "subject_id", "subj", "listener"),
    "response": ("resp", "key_resp.keys", "key_press"),
    "correct_answer": ("correct_response", "corrAns"),
    "correct": ("key_resp.corr",),
    "condition": (),
    "group": (),
    "excerpt": ("item",),
    "performer_1": (),
    "performer_2": (),
    "confidence": (),
    "rt_s": ("key_resp.rt",),
    "rt_ms": (),
    "catch": (),
    "training": (),
    "screening_passed": (),
    "front_end": (),
    "kind": (),
    "excluded": (),
}


def _texts(value: Any) -> list[Any]:
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item) if isinstance(item, bool) else item for item in values]


Texts = Annotated[list[str], BeforeValidator(_texts)]


class TableMapping(Section):
    """The first of `answers` is the signal, unless they are "same" and "different".

    `conditions` are those to list first, in their order.
    """

    title: Text | None = None
    sheet: Text | None = None
    task: Literal["same-different", "yes-no", "two-choice"] | None = None
    seed: int = 0
    conditions: Texts = []
    columns: dict[str, Texts] = {}
    answers: dict[str, Texts] = {"different": [], "same": []}
    keep: dict[str, Texts] = {}
    drop: dict[str, Texts] = {}
    analysis: AnalysisSpec = AnalysisSpec()

    @property
    def paradigm(self) -> str:
        return self.task or ("same-different" if list(self.answers) == ["different", "same"] else "yes-no")

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, list[str]]) -> dict[str, list[str]]:
        for role, names in columns.items():
            if role not in ROLES:
                raise ValueError(f"there is no role '{role}'. {suggest(role, ROLES)}")
            if len(names) > 1 and role not in ("participant", "condition", "group", "excerpt"):
                raise ValueError(f"{role} takes one column")
        return columns

    @field_validator("answers")
    @classmethod
    def _signal_first(cls, answers: dict[str, list[str]]) -> dict[str, list[str]]:
        lower = {name.casefold(): codes for name, codes in answers.items()}
        if set(lower) <= {"same", "different"}:
            return {"different": [], "same": []} | lower
        if len(lower) != 2:
            raise ValueError("name the two answers, the signal first, as in --answer yes=y --answer no=n")
        return answers


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` made at any depth. None changes nothing."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, Mapping):
            below = result.get(key)
            value = overlaid(below if isinstance(below, Mapping) else {}, value) or None
        if value is not None:
            result[key] = value
    return result


def read_mapping(path: Path | None, options: Mapping[str, Any]) -> TableMapping:
    """The file, if any, with the options laid over it."""
    try:
        saved = read_toml(path) if path else {}
        return TableMapping.model_validate(overlaid(saved, options))
    except ValidationError as error:
        raise DeadpanError(f"{path or 'The options'}: {explain(error)}") from None
