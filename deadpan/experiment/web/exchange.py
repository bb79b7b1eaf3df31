"""What the page may say about a session, and all that it is told."""

import time
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field

from deadpan.experiment.session import InvalidAnswer, Session
from deadpan.experiment.web.refusal import Refusal
from deadpan.study.steps import Listening, Question, Screening, Trial
from deadpan.study.texts_spec import fill
from deadpan.study.web_spec import WebSpec


class Act(BaseModel):
    """`turn` is the one that the page was last told, so an act that comes twice counts once."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    turn: int
    do: Literal["play", "replay", "answer", "time-out", "hidden", "audio"]
    value: str = ""
    rt_s: float | None = Field(None, ge=0)


def _turn(session: Session) -> int:
    return len(session.journal.course)


def _require_heard(session: Session, step: Listening, wait_s: float = 0) -> None:
    """Timed from the journal, so that it holds across a restart."""
    if not session.heard:
        raise Refusal(400, "not_played")
    start = next(e.time for e in reversed(session.journal.events) if e.event in ("played", "replayed"))
    if time.time() < datetime.fromisoformat(start).timestamp() + step.duration_s + wait_s:
        raise Refusal(425, "too_early")


def _listen(session: Session, step: Listening, act: Act) -> None:
    if act.do == "play":
        session.playing()
    elif act.do == "replay":
        _require_heard(session, step)
        session.playing(replay=True)
    elif act.do in ("hidden", "audio"):
        session.pause(act.do)
    elif act.do == "time-out" and step.time_limit_s:
        _require_heard(session, step, step.time_limit_s)
        session.time_out()
    elif act.do == "answer" and act.rt_s is not None:
        _require_heard(session, step)
        session.answer(act.value, act.rt_s)
    else:
        raise Refusal(400, "bad_request")


def perform(session: Session, act: Act) -> None:
    if session.over or act.turn != _turn(session):
        return
    try:
        if isinstance(step := session.step, Listening):
            _listen(session, step, act)
        elif act.do == "answer":
            session.answer(act.value, act.rt_s)
        else:
            raise Refusal(400, "bad_request")
    except InvalidAnswer as error:
        raise Refusal(400, "invalid", str(error)) from None


def audible(session: Session) -> dict[int, Trial | Screening]:
    """The next two steps with sounds, so that one can load while the other plays."""
    plan = session.journal.header.plan
    ahead = range(len(plan) if session.over else session.index, len(plan))
    return dict([(n, step) for n in ahead if isinstance(step := plan[n], Trial | Screening)][:2])


def view(session: Session, web: WebSpec, recruitment_id: str) -> dict[str, Any]:
    """Fields are listed, never left out, so that one added to a step stays on the server."""
    step, journal = session.step, session.journal
    shown = step.model_dump(include={"heading", "text", "options"})
    shown |= {"turn": _turn(session), "index": session.index, "audible": list(audible(session))}
    if session.over:
        ending = web.endings[journal.state]
        url = ending.url and fill(ending.url, id=quote(recruitment_id, safe=""))
        return shown | {"kind": "end", "options": [], "code": ending.code, "url": url}
    if isinstance(step, Listening):
        shown |= {"kind": "listening", "labels": step.labels, "spans_s": step.spans_s}
        if not session.heard:  # an attention check must not be known before its sounds
            return shown | {"text": ""}
        return shown | {
            "alert": isinstance(step, Trial) and step.catch,
            "replay": (replay := session.replay) and replay.model_dump(),
            "time_limit_s": step.time_limit_s,
        }
    if isinstance(step, Question) and step.entry != "choice":
        return shown | {"kind": step.entry, "hint": step.hint, "signed": step.minimum < 0}
    return shown | {"kind": "choice"}
