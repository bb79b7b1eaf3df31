"""The online listeners: who may start, in which slot, and whose session a request reaches."""

import itertools
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.experiment.session import Session
from deadpan.experiment.station import Station, session_lock
from deadpan.experiment.web.intake import STATION, Intake, stamp
from deadpan.experiment.web.refusal import Refusal
from deadpan.experiment.writer import (
    create_journal,
    outdate_copies,
    reclaim_journal,
    sync_folder,
    unique_name,
)
from deadpan.study.data_folder import scan
from deadpan.study.erasure import withdrawn_sessions
from deadpan.study.folder import Kind
from deadpan.study.journal import Journal
from deadpan.study.recruits import Recruit, read_recruits, save_recruit


@dataclass
class Seat:
    """Only the journal and the recruit outlive the server. `seen` is on the monotonic clock.

    `size` is that of the journal's file as this server last left it.
    """

    journal: Journal
    recruit: Recruit | None
    seen: float
    size: int | None = None
    tab: str = ""
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def recruitment_id(self) -> str:
        return self.recruit.recruitment_id if self.recruit else ""


def _last_written(journal: Journal) -> float:
    return datetime.fromisoformat(
        journal.events[-1].time if journal.events else journal.header.started
    ).timestamp()


class Roster:
    """Reads the data folder once, and then keeps count itself. A study has one at a time."""

    def __init__(self, folder: StrPath, kind: Kind) -> None:
        self._station = Station(folder, kind, STATION)
        self.study, self.kind, self.intake = self._station.study, kind, Intake(self._station)
        self._lock, self._number = threading.Lock(), 0
        data = scan(self.study, kind)
        for name, problem in data.problems.items():
            if name.startswith(self.intake.prefix.casefold()):
                raise DeadpanError(problem)
        journals = [journal for journal in data.journals if journal.header.front_end == "web"]
        recruits = {recruit.session: recruit for recruit in read_recruits(self.study)}
        # The time for which the server was down does not count towards abandoning a session.
        shift = time.monotonic() - max(map(_last_written, journals), default=0)
        self._seats = {
            j.header.session: Seat(j, recruits.get(j.header.session), _last_written(j) + shift)
            for j in journals
        }
        self.by_key = {seat.recruit.key: seat for seat in self._seats.values() if seat.recruit}

    def refresh(self) -> Intake:
        """Take up an edit of the study file, or a new build."""
        if self.intake.stamp != stamp(self.study):
            self.intake = Intake(self._station)
        return self.intake

    def seats(self) -> list[Seat]:
        for session in withdrawn_sessions(self.study, self.kind):
            if (seat := self._seats.pop(session, None)) and seat.recruit:
                del self.by_key[seat.recruit.key]
        return list(self._seats.values())

    def state(self, seat: Seat) -> str:
        """The journal's state, with an unfinished session as either active or abandoned."""
        if (state := seat.journal.state) != "unfinished":
            return state
        idle_min = (time.monotonic() - seat.seen) / 60
        return "abandoned" if idle_min > self.intake.spec.web.abandon_after_min else "active"

    def _held(self, seats: list[Seat]) -> list[int]:
        return [seat.journal.header.slot for seat in seats if self.state(seat) in ("finished", "active")]

    def _free_slot(self, seats: list[Seat]) -> int:
        if len(held := self._held(seats)) >= self.intake.spec.web.max_listeners:
            raise Refusal(403, "full")
        return next(itertools.filterfalse(set(held).__contains__, itertools.count(self.intake.first_slot)))

    def admit(self, key: str, recruitment_id: str, tab: str) -> None:
        """Start a session for this browser, unless it has one."""
        with self._lock:
            intake, seats = self.refresh(), self.seats()
            if key in self.by_key:
                return
            needed = recruitment_id or intake.spec.web.id_parameter
            if needed and not re.fullmatch(r"\w[\w.@+=-]{0,127}", recruitment_id):
                raise Refusal(400, "no_id")
            # An id can be guessed, so it never opens a session.
            if needed and recruitment_id.casefold() in (seat.recruitment_id.casefold() for seat in seats):
                raise Refusal(403, "other_browser")
            number = max(self._number + 1, intake.first_number)
            header = intake.plan(number, self._free_slot(seats))
            recruit = Recruit(
                key=key, session=header.session, participant=header.participant, recruitment_id=recruitment_id
            )
            # In this order, a kill leaves no journal without an owner, and the next try replaces the recruit.
            sync_folder(save_recruit(self.study, recruit).parent)
            journal = create_journal(
                self.study.journal_file(self.kind, unique_name(header.participant)), header
            )
            self._number = number
            self._seats[header.session] = self.by_key[key] = Seat(
                journal, recruit, time.monotonic(), journal.path.stat().st_size, tab
            )

    def seat(self, key: str) -> Seat:
        if not (seat := self.by_key.get(key)):
            raise Refusal(401, "closed")
        return seat

    def _follow(self, seat: Seat) -> None:
        """Another command has withdrawn, relabelled or continued the session."""
        session, data = seat.journal.header.session, scan(self.study, self.kind)
        if session in data.withdrawn:
            self.seats()
            raise Refusal(401, "closed")
        if not (moved := next((j for j in data.journals if j.header.session == session), None)):
            raise DeadpanError(f"{seat.journal.path} is gone. Put it back.")
        seat.journal, seat.size = moved, None

    def _readmit(self, seat: Seat) -> bool:
        """A cap of 0 shuts out newcomers only."""
        with self._lock:
            if room := not 0 < self.intake.spec.web.max_listeners <= len(self._held(self.seats())):
                seat.seen = time.monotonic()
        return room

    @contextmanager
    def session(self, key: str, tab: str, *, take_over: bool = False) -> Iterator[Session]:
        """The listener's session, held against other requests and processes. The newest tab owns it."""
        seat = self.seat(key)
        with seat.lock, session_lock(self.study, seat.journal.header):
            if not seat.journal.path.exists():
                self._follow(seat)
            if seat.tab not in ("", tab) and not take_over:
                raise Refusal(409, "other_tab")
            placed = self.state(seat) != "abandoned" or self._readmit(seat)
            if not placed and take_over:
                raise Refusal(403, "full")
            if under_way := seat.journal.state == "unfinished":
                if seat.size != seat.journal.path.stat().st_size:
                    seat.journal = reclaim_journal(seat.journal)
                if take_over and seat.tab != tab and seat.journal.events:
                    seat.journal = Session.resume(seat.journal.path).journal
            seat.tab, seat.seen = tab, time.monotonic() if placed else seat.seen
            yield Session(seat.journal)
            seat.size = seat.journal.path.stat().st_size
            if seat.journal.state == "declined" and seat.recruit and seat.recruitment_id:
                save_recruit(self.study, seat.recruit.model_copy(update={"recruitment_id": ""}))
            if under_way and seat.journal.state != "unfinished":
                outdate_copies(seat.journal)
            elif not placed:  # only now, so that an answer already given is kept
                raise Refusal(403, "full")

    def close(self) -> None:
        """Keep the unfinished sessions from copies that were taken while the server ran."""
        for seat in self.seats():
            if seat.journal.state == "unfinished":
                # One that is gone or held has been taken over by another command.
                with (
                    suppress(DeadpanError, OSError),
                    seat.lock,
                    session_lock(self.study, seat.journal.header),
                ):
                    seat.journal = reclaim_journal(seat.journal)
