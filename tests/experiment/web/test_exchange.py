"""Acts in any order, some of them late copies."""

import math
from contextlib import suppress
from types import SimpleNamespace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deadpan.experiment.web import exchange
from deadpan.experiment.web.refusal import Refusal
from deadpan.study.web_spec import WebSpec
from tests.support.studies import edit, start_session
from tests.support.web import TASK

ACTS = ["play", "answer"] * 3 + ["replay", "time-out", "hidden"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(acts=st.lists(st.tuples(st.sampled_from(ACTS), st.integers(0, 99)), min_size=10, max_size=40))
def test_a_late_copy_of_any_act_changes_nothing(folder, monkeypatch, acts):
    monkeypatch.setattr(exchange, "time", SimpleNamespace(time=lambda: math.inf))
    edit(folder, task=TASK | {"replays": 1, "time_limit_s": 5, "confidence": 3})
    session, done = start_session(folder, kind="simulated"), []
    for do, copy in acts:
        turn = exchange.view(session, WebSpec(), "")["turn"]
        act = exchange.Act(turn=turn, do=do, value=session.step.options[0].value, rt_s=1)
        with suppress(Refusal):
            exchange.perform(session, act)
            done.append(act)
        if done:
            before = list(session.journal.events)
            exchange.perform(session, done[copy % len(done)])
            assert session.journal.events == before
    session.journal.path.unlink()
