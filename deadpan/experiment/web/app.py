"""The routes. Nothing in the study folder can be asked for by name."""

import logging
import os
import re
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from deadpan.core.errors import DeadpanError
from deadpan.experiment.session import Session
from deadpan.experiment.web.audio import Encoder, volume_noise
from deadpan.experiment.web.exchange import Act, audible, perform, view
from deadpan.experiment.web.guard import Guard, Tally, address, key_of, secret
from deadpan.experiment.web.refusal import Refusal
from deadpan.experiment.web.roster import Roster
from deadpan.experiment.writer import now
from deadpan.study.journal import local_time

_USUAL_ID_PARAMETERS = ["PROLIFIC_PID", "id"]
_log = logging.getLogger("deadpan")


class Arrival(BaseModel):
    recruitment_id: str = ""


def _caller(request: Request) -> tuple[str, str]:
    """The browser makes up its own secret, so that a repeated first request starts one session."""
    token, tab = secret(request.headers), request.headers.get("x-tab", "")
    if not all(re.fullmatch("[0-9a-f]{32}", code) for code in (token, tab)):
        raise Refusal(401, "closed")
    return key_of(token), tab


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return JSONResponse({"reason": error.reason, "message": error.message}, error.status)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"reason": "bad_request"}, 400)
    # The message may name a stimulus, so only the experimenter sees it.
    _log.error("%s", error)
    request.app.state.fault = f"{error} ({local_time(now())})"
    return JSONResponse({"reason": "offline"}, 503)


def create_app(roster: Roster, token: str, overview: Callable[[], dict[str, Any]]) -> FastAPI:
    """`token` opens the experimenter's page, which shows `overview`."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        roster.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.fault = ""
    app.add_middleware(Guard, listeners=roster.by_key)
    for fault in (Refusal, RequestValidationError, DeadpanError, OSError):
        app.add_exception_handler(fault, _refuse)
    encoder, starts = Encoder(roster.study), Tally()
    # Each has its own queue, so that a rush of arrivals or of sounds holds up no answer.
    admitting, encoding = CapacityLimiter(1), CapacityLimiter(os.cpu_count() or 1)

    def shown(session: Session, key: str, **more: Any) -> Response:
        return JSONResponse(view(session, roster.intake.spec.web, roster.seat(key).recruitment_id) | more)

    @app.get("/api/study")
    async def study() -> dict[str, Any]:
        spec = roster.intake.spec
        return {
            "title": spec.title,
            "language": spec.texts.language,
            "texts": spec.web.texts.model_dump(),
            "id_parameters": [spec.web.id_parameter] if spec.web.id_parameter else _USUAL_ID_PARAMETERS,
            "pilot": roster.kind == "pilot",
        }

    @app.post("/api/join")
    async def join(request: Request, arrival: Arrival) -> Response:
        key, tab = _caller(request)
        if key not in roster.by_key:
            if not starts.allows(address(request.scope), roster.intake.spec.web.starts_per_min):
                raise Refusal(429, "too_often")
            await to_thread.run_sync(
                roster.admit, key, arrival.recruitment_id.strip(), tab, limiter=admitting
            )

        def enter() -> Response:
            with roster.session(key, tab, take_over=True) as session:
                words = ("listen", "press", "labels.continue", "labels.space")
                texts = {name: session.texts[name] for name in words}
                reminder = (page := session.instructions) and page.text
                return shown(session, key, rate=session.journal.header.rate, texts=texts, reminder=reminder)

        return await to_thread.run_sync(enter)

    @app.post("/api/act")
    def act(request: Request, act: Act) -> Response:
        key, tab = _caller(request)
        with roster.session(key, tab) as session:
            perform(session, act)
            return shown(session, key)

    @app.get("/api/audio/{index}")
    async def audio(request: Request, index: int) -> Response:
        journal = roster.seat(_caller(request)[0]).journal
        if not (step := audible(Session(journal)).get(index)):
            raise Refusal(404, "not_due")
        flac = await to_thread.run_sync(encoder.encode, step, journal.header.rate, limiter=encoding)
        return Response(flac, media_type="audio/flac")

    @app.get("/api/volume")
    async def volume(request: Request) -> Response:
        rate = roster.seat(_caller(request)[0]).journal.header.rate
        flac = await to_thread.run_sync(volume_noise, rate, roster.intake.mean_dbfs, limiter=encoding)
        return Response(flac, media_type="audio/flac")

    @app.get("/api/overview")
    def experimenter(request: Request) -> Response:
        if not secrets.compare_digest(key_of(secret(request.headers)), key_of(token)):
            raise Refusal(401, "wrong_token")
        return JSONResponse({"fault": app.state.fault} | overview())

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
