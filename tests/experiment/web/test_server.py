"""The server, through HTTP on loopback."""

import http.client
import json
import secrets
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from deadpan import DeadpanError
from deadpan.experiment.paradigms import PARADIGMS
from deadpan.experiment.station import Station
from deadpan.experiment.web import guard
from deadpan.study.rows import response_rows
from deadpan.workflows.status import status
from deadpan.workflows.withdraw import relabel, withdraw
from tests.support.studies import cli, edit, sit, start_session
from tests.support.web import TASK, Crowd, Server, journals


class Visitor:
    def __init__(self, site, token=None):
        self.site, self.token, self.tab = site, token or secrets.token_hex(16), secrets.token_hex(16)
        self.told = []

    def ask(self, path, body=None, **headers):
        headers |= {
            "Authorization": f"Bearer {self.token}",
            "X-Tab": self.tab,
            "Content-Type": "application/json",
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self.site.port)) as connection:
            connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            content = reply.read()
        if reply.getheader("content-type") == "application/json":
            content = json.loads(content)
        self.told.append((path, {k: v for k, v in reply.getheaders() if k != "date"}, content))
        if reply.status == 200 and body:
            self.step = content
        return reply.status, content

    def join(self, recruitment_id=""):
        code, reply = self.ask("/api/join", {"recruitment_id": recruitment_id})
        return reply.get("reason", code)

    def act(self, do, value="", rt_s=0.5, **more):
        act = {"turn": self.step["turn"], "do": do, "value": value, "rt_s": rt_s}
        code, reply = self.ask("/api/act", act | more)
        return reply.get("reason", code)

    def hear(self, do="play"):
        assert self.act(do) == 200
        time.sleep(self.step["spans_s"][-1][1])

    def go_to(self, kind):
        while self.step["kind"] != kind:
            if self.step["kind"] == "listening":
                assert self.ask(f"/api/audio/{self.step['index']}")[0] == 200
                self.hear()
            assert self.act("answer", self.step["options"][0]["value"]) == 200
        return self


def joined(site, recruitment_id=""):
    visitor = Visitor(site)
    assert visitor.join(recruitment_id) == 200
    return visitor


def slots(folder):
    return [journal.header.slot % 100_000 for journal in journals(folder)]


def events(folder):
    return [event.event for event in journals(folder)[0].events]


@pytest.mark.parametrize("paradigm", PARADIGMS)
def test_a_slot_has_the_same_trials_as_in_the_lab(online, folder, paradigm):
    site = online({"paradigm": paradigm, "counterbalance": True, "catch_trials": 1, "screening": "huggins"})
    joined(site), joined(site)
    for n, web in enumerate(journals(folder)):
        lab = start_session(folder, f"p{n}", web.header.slot, "pilot").journal
        assert (web.header.front_end, web.header.participant) == ("web", f"WEB00{n + 1}")
        assert web.header.plan[:-1] == lab.header.plan[:-1]
        assert "experimenter" in lab.header.plan[-1].text and "experimenter" not in web.header.plan[-1].text


def test_replies_are_alike_whatever_the_right_answers_are(online, folder):
    site = online({"training_trials": 0})
    with ThreadPoolExecutor() as pool:
        visitors = list(pool.map(lambda _: joined(site).go_to("end"), range(4)))
    assert len({tuple(row["correct_answer"] for row in response_rows(j)) for j in journals(folder)}) > 1

    def apart_from_the_sound(path, headers, content):
        content = content | {"spans_s": None} if isinstance(content, dict) else None
        return path, headers | {"content-length": None}, content

    first, *others = ([apart_from_the_sound(*reply) for reply in visitor.told] for visitor in visitors)
    assert all(other == first for other in others)
    header, told = journals(folder)[0].header, repr([visitor.told for visitor in visitors])
    for word in ["annabel", "bertram", "unaltered", "correct", "'seed", "'slot", "'etag", *header.sounds]:
        assert word not in told


def test_a_catch_trial_is_not_known_before_it_plays(online):
    visitor = joined(online({"training_trials": 0, "catch_trials": 2})).go_to("end")
    steps = [content for path, _, content in visitor.told if path == "/api/act"]
    catches = {step["index"] for step in steps if step.get("alert")}
    assert len(catches) == 2
    assert all(next(s for s in steps if s["index"] == index)["text"] == "" for index in catches)


def test_repeated_requests_count_once(online, folder):
    visitor = Visitor(online({"replays": 1}))
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: visitor.join(), range(6))) == {200}
        visitor.go_to("listening")
        for do in ("play", "replay", "answer"):
            turn = visitor.step["turn"]
            replies = [pool.submit(visitor.act, do, "same", turn=turn) for _ in range(6)]
            assert {reply.result() for reply in replies} == {200}
            time.sleep(0.6)
    assert len(journals(folder)) == 1
    assert events(folder) == ["answer", "answer", "played", "replayed", "answer"]


def test_early_and_impossible_answers_are_refused(online, folder):
    visitor = joined(online({"gap_s": 60, "replays": 1, "time_limit_s": 5}))
    assert [visitor.act("play"), visitor.act("answer", "maybe")] == ["bad_request", "invalid"]
    assert visitor.go_to("listening").act("answer", "same") == "not_played"
    visitor.act("play")
    assert {visitor.act(do, "same") for do in ("answer", "replay", "time-out")} == {"too_early"}
    assert {visitor.act("answer", "same", rt) for rt in (-1, None, float("nan"), "soon")} == {"bad_request"}
    visitor.site = online()
    assert visitor.act("answer", "same") == "too_early"
    assert events(folder) == ["answer", "answer", "played"]


def test_an_answer_survives_a_restart_and_a_torn_line(online, folder):
    visitor = joined(online()).go_to("listening")
    visitor.hear()
    with journals(folder)[0].path.open("ab") as file:
        file.write(b'{"event":"ans')
    visitor.site = online()
    assert visitor.act("answer", "different") == 200
    [row] = response_rows(journals(folder)[0])
    assert (row["response"], row["interrupted"]) == ("different", False)


def test_the_newest_tab_owns_the_session(online, folder):
    first = joined(site := online()).go_to("listening")
    first.hear()
    second = Visitor(site, first.token)
    assert second.join() == 200 and second.step["index"] == first.step["index"]
    assert first.act("answer", "same") == "other_tab"
    assert second.act("answer", "same") == "not_played"
    assert len(journals(folder)) == 1


def test_a_listener_reaches_nothing_but_their_own_next_sounds(online, folder):
    owner, stranger = joined(site := online(), "1234"), Visitor(site)
    assert stranger.join("1234") == "other_browser"
    stranger.step = owner.step
    assert stranger.act("answer", "decline") == "closed"
    assert [stranger.ask(path)[0] for path in ("/api/audio/2", "/api/volume", "/api/overview")] == [401] * 3
    assert owner.ask("/api/overview")[0] == 401
    assert [n for n in range(-2, 12) if owner.ask(f"/api/audio/{n}")[0] == 200] == [2, 5]
    sound = min(journals(folder)[0].header.sounds)
    for path in ("/study.toml", "/build/manifest.csv", f"/build/stimuli/{sound}.wav", "/../app.py", "/docs"):
        assert owner.ask(path)[0] == 404
    assert events(folder) == []


def test_slots_are_unique_capped_and_freed(online, folder):
    site = online(web={"max_listeners": 5})
    visitors = [Visitor(site) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(Visitor.join, visitors))
    assert replies.count("full") == 3 and slots(folder) == [0, 1, 2, 3, 4]
    by_slot = {
        seat.journal.header.slot % 100_000: (visitor, seat)
        for visitor in visitors
        if (seat := site.roster.by_key.get(guard.key_of(visitor.token)))
    }
    by_slot[3][0].act("answer", "decline")
    by_slot[1][1].seen -= 31 * 60
    assert [Visitor(site).join() for _ in range(3)] == [200, 200, "full"]
    assert slots(folder)[5:] == [1, 3]
    assert by_slot[1][0].act("answer", "agree") == "full" and by_slot[1][1].journal.consented
    assert by_slot[1][0].join() == "full"
    edit(folder, web={"max_listeners": 7})
    joined(site)
    assert by_slot[1][0].join() == 200
    by_slot[2][1].seen -= 31 * 60
    edit(folder, web={"max_listeners": 0})
    assert [Visitor(site).join(), by_slot[2][0].act("answer", "agree")] == ["full", 200]


def test_a_recruitment_id_that_is_also_a_participants_withdraws_nobody(online, folder):
    joined(online(), "1042")
    lab = sit(folder, "1042").journal.header.session
    for _ in ("before", "after the lab's has withdrawn"):
        with pytest.raises(DeadpanError, match=f"both the id of session {lab}"):
            withdraw(folder, "1042")
        assert withdraw(folder, lab).participant == "1042"
    asked = []
    withdraw(folder, journals(folder)[0].header.session, confirm=asked.append)
    assert asked[0].startswith("WEB001 (web, started") and not journals(folder)


def test_a_copy_taken_in_mid_session_cannot_replace_the_finished_one(online, folder):
    visitor = joined(online({"training_trials": 0}))
    early = journals(folder)[0].path
    copy = early.read_bytes()
    visitor.go_to("end")
    early.write_bytes(copy)
    assert [journal.state for journal in journals(folder)] == ["finished"]


@pytest.mark.parametrize("then", ["goes on", "stops", "stopped before"])
def test_an_older_copy_costs_an_unfinished_session_no_answer(folder, then):
    with Server(folder) as server:
        visitor = joined(server)
        early = journals(folder)[0].path
        copy = early.read_bytes()
        visitor.go_to("listening").hear()
        given = events(folder)
        if then != "stopped before":
            early.write_bytes(copy)
        if then == "goes on":
            assert visitor.act("answer", "same") == 200
            given.append("answer")
        else:
            server.process.terminate()
            server.process.wait()
    early.write_bytes(copy)
    assert events(folder) == given and given.count("answer") > 1


def test_the_recruitment_id_stays_apart_and_goes_with_a_withdrawal(online, folder):
    ending = {"code": "C0DE", "url": "https://example.org/done?who={id}"}
    site = online({"training_trials": 0}, web={"id_parameter": "sona", "finished": ending})
    assert {Visitor(site).join(bad) for bad in ("", "%SURVEY_CODE%", "=1+1", "x" * 200)} == {"no_id"}
    visitor, refuser, leaver = joined(site, "zq+7781"), joined(site, "zq7782"), joined(site, "zq7783")
    assert "C0DE" not in repr(visitor.go_to("end").told[:-1])
    assert (visitor.step["code"], visitor.step["url"]) == ("C0DE", "https://example.org/done?who=zq%2B7781")
    refuser.act("answer", "decline")
    assert refuser.step["code"] is None
    assert "zq7782" not in repr(Visitor(site, site.token).ask("/api/overview"))

    def holding(text):
        return {
            path.parent.name for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()
        }

    assert holding(b"zq+7781") == {"recruitment"}
    assert not holding(b"zq7782") and not holding(b"127.0.0.1") and not holding(visitor.token.encode())
    copy = shutil.copytree(folder, folder.with_name("copy"))
    withdraw(folder, "zq+7781")
    assert not holding(b"zq+7781") and holding(b"zq7783")
    shutil.copy(withdraw(copy, "WEB003").marker, folder / "data")
    status(folder)
    assert not holding(b"zq7783")
    assert leaver.act("answer", "agree") == "closed"
    joined(site, "zq7783")
    assert [journal.header.participant for journal in journals(folder)] == ["WEB002", "WEB004"]


def test_a_session_is_followed_when_another_command_moves_it(online, folder):
    visitor = joined(online())
    relabel(folder, journals(folder)[0].header.session, "X9")
    assert visitor.act("answer", "agree") == 200
    with (station := Station(folder)).resume(station.find("X9")):
        assert visitor.act("answer", "continue") == "offline"
    assert events(folder) == ["relabelled", "answer", "resumed"]


def test_a_fault_is_told_to_the_experimenter_alone(online, folder):
    visitor = joined(site := online(), "abc1")
    for path in (folder / "build" / "stimuli").glob("*.wav"):
        path.unlink()
    assert visitor.ask("/api/audio/2") == (503, {"reason": "offline"})
    overview = Visitor(site, site.token).ask("/api/overview")[1]
    assert "is missing" in overview["fault"]
    assert (overview["counts"]["active"], overview["sessions"][0]["recruitment_id"]) == (1, "abc1")


def test_a_broken_study_file_stops_only_new_sessions(online, folder):
    visitor = joined(site := online())
    edit(folder, web={"max_listener": 5})
    assert Visitor(site).join() == "offline"
    assert visitor.act("answer", "agree") == 200
    assert "Did you mean 'max_listeners'" in Visitor(site, site.token).ask("/api/overview")[1]["fault"]


def test_a_damaged_journal_does_not_keep_a_recruitment_id(online, folder):
    joined(online(), "zq1")
    journals(folder)[0].path.write_text("damaged\n")
    withdraw(folder, "WEB001")
    assert not list((folder / "recruitment").iterdir())


def test_size_and_rate_are_limited(online, monkeypatch):
    visitor, other = joined(site := online(web={"starts_per_min": 2})), joined(site)
    assert Visitor(site).join() == "too_often"
    assert visitor.ask("/api/act", **{"Content-Length": str(guard.MAX_BODY_BYTES + 1)})[0] == 413
    assert visitor.ask("/api/act", **{"Transfer-Encoding": "chunked"})[0] == 411
    monkeypatch.setattr(guard, "LISTENER_PER_MIN", 10)
    assert [visitor.ask("/api/study")[0] for _ in range(10)] == [200] * 8 + [429] * 2
    monkeypatch.setattr(guard, "ADDRESS_PER_MIN", 5)
    assert [Visitor(site).ask("/")[0] for _ in range(3)] == [200, 200, 429]
    assert other.act("answer", "agree") == 200


def test_the_command_refuses_clearly(folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli("serve", folder, "--port", taken.getsockname()[1]).output
    edit(folder, web={"finished": {"url": "javascript:alert(1)"}})
    assert "web.finished.url" in cli("serve", folder, "--port", 0).output
    monkeypatch.setenv("DEADPAN_TOKEN", "secret")
    assert "20 or more" in cli("serve", folder, "--port", 0).output


def test_a_crowd_loses_and_doubles_nothing_across_a_kill(folder):
    edit(folder, task=TASK, web={"starts_per_min": 1000})
    with Server(folder) as server:
        assert server.url.startswith("http://127.0.0.1:")
        assert "already being served" in cli("serve", folder, "--port", 0).output
        crowd = Crowd(server, think_s=0.05)
        crowd.run(30, kill_after_answers=150, limit_s=200)
    assert crowd.retries and crowd.present_at_kill
    assert crowd.audit() == {
        "sessions": 30,
        "finished": 30,
        "slots": 30,
        "answers": 270,
        "lost": 0,
        "doubled": 0,
    }
    assert cli("analyze", folder).exit_code == 0
