"""The study online."""

import os
import re
import secrets
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import uvicorn

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.experiment.station import locked
from deadpan.experiment.web.app import create_app
from deadpan.experiment.web.roster import Roster, Seat
from deadpan.study.folder import Kind, Study
from deadpan.workflows.status import session_status

_STATES = ("finished", "active", "abandoned", "screened-out", "declined")


@dataclass(frozen=True)
class Links:
    listeners: str
    experimenter: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"Take the test at:    {self.listeners}\nExperimenter's page: {self.experimenter}"


class Overview:
    """What `status` says of each online session, worked out again only when its journal has grown."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._rows: dict[tuple[str, int], dict[str, Any]] = {}

    def _row(self, seat: Seat) -> dict[str, Any]:
        with seat.lock:
            return session_status(seat.journal)

    def __call__(self) -> dict[str, Any]:
        roster, fault = self._roster, {}
        try:
            roster.refresh()
        except DeadpanError as error:
            fault = {"fault": f"Nobody new can start. {error}"}
        spec = roster.intake.spec
        seats = {(seat.journal.path.name, len(seat.journal.events)): seat for seat in roster.seats()}
        rows = self._rows = {key: self._rows.get(key) or self._row(seat) for key, seat in seats.items()}
        sessions = [
            rows[key]
            | {
                "state": roster.state(seat),
                "recruitment_id": seat.recruitment_id * (seat.journal.state != "declined"),
            }
            for key, seat in seats.items()
        ]
        states = Counter(row["state"] for row in sessions)
        return fault | {
            "title": spec.title,
            "kind": roster.kind,
            "counts": {state: states[state] for state in _STATES}
            | {
                "flagged": sum(bool(row["flags"]) for row in sessions),
                "places left": max(spec.web.max_listeners - states["finished"] - states["active"], 0),
            },
            "groups": Counter(row["group"] for row in sessions if row["state"] == "finished"),
            "sessions": sorted(sessions, key=lambda row: row["started"], reverse=True),
        }


def _token() -> str:
    token = os.environ.get("DEADPAN_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[A-Za-z0-9_-]{20,}", token):
        raise DeadpanError(
            "DEADPAN_TOKEN needs 20 or more letters, digits, - or _. Unset it for a random one."
        )
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DeadpanError(
            f"Cannot listen on port {port} of {host}: {error.strerror}. Choose another --port or --host."
        ) from None


def serve(
    folder: StrPath,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    pilot: bool = False,
    ready: Callable[[Links], object] = print,
) -> None:
    """Run the study in browsers until interrupted. `ready` gets the links; port 0 takes a free port."""
    kind: Kind = "pilot" if pilot else "real"
    token, busy = _token(), f"{folder} is already being served. Stop that server first."
    with locked(Study.open(folder), f"web-{kind}", busy), _listen(host, port) as listener:
        roster = Roster(folder, kind)
        # An access log would hold listeners' addresses and recruitment ids.
        config = uvicorn.Config(
            create_app(roster, token, Overview(roster)),
            access_log=False,
            log_level="warning",
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        ready(Links(url, f"{url}experimenter.html#{token}"))
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
