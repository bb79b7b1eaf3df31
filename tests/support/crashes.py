"""Sessions that are killed or run out of disk, as a program: python -m tests.support.crashes DIR KILLS|full"""

import os
import random
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

from deadpan.experiment.station import Station
from deadpan.experiment.writer import NotSaved
from deadpan.study.journal import read_journal
from deadpan.study.steps import Listening


def reply(session):
    step = session.step
    if step.type == "screening":
        return step.correct_answer
    return step.options[session.index % len(step.options)].value if step.options else "7"


def take_step(session):
    if isinstance(session.step, Listening):
        session.playing()
    index, value = session.index, reply(session)
    session.answer(value)
    return index, value


def carry_on(station):
    own = station.latest_unfinished()
    return station.resume(own) if own else station.start(None, "lab")


def _listen(station, progress):
    with carry_on(station) as session:
        while not session.over:
            os.write(progress, b".")
            index, value = take_step(session)
            os.write(1, f"{session.journal.header.participant} {index} {value}\n".encode())


def _kill(station, kills):
    """Four in five kills land among the answers, and the others while a session is being opened."""
    rng = random.Random(0)
    while kills or station.latest_unfinished():
        steps, progress = os.pipe()
        if not (child := os.fork()):
            try:
                _listen(station, progress)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        os.close(progress)
        if kills:
            if rng.random() < 0.8:
                for _ in range(rng.randint(1, 6)):
                    os.read(steps, 1)
                time.sleep(rng.uniform(0, 0.001))
            else:
                time.sleep(rng.uniform(0, 0.04))
            os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os.close(steps)
        assert code in (0, -signal.SIGKILL)
        kills -= bool(code)


def _fill(station):
    """The disk is filled to the brim, then given one more page each time that the session stops."""
    ballast, acknowledged, plan = (
        station.study.data_dir("real") / "ballast",
        {},
        station.plan(None, "lab").plan,
    )
    while True:
        try:
            with carry_on(station) as session:
                if not ballast.exists():
                    with suppress(OSError):
                        ballast.write_bytes(bytes(2**20))
                while not session.over:
                    index, value = take_step(session)
                    assert index not in acknowledged
                    acknowledged[index] = value
            break
        except NotSaved as error:
            print(error)
            os.truncate(ballast, ballast.stat().st_size - 4096)
    journal = read_journal(session.journal.path)
    assert [(e.step, e.value) for e in journal.events if e.event == "answer"] == list(acknowledged.items())
    assert (journal.state, journal.header.plan) == ("finished", plan)


if __name__ == "__main__":
    here = Station(Path(sys.argv[1]))
    _fill(here) if sys.argv[2] == "full" else _kill(here, int(sys.argv[2]))
