"""The page, in real Chromium."""

import base64
import itertools
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from deadpan.experiment.paradigms import PARADIGMS
from deadpan.experiment.sounds import step_audio
from deadpan.music.audio import read_audio
from deadpan.study.folder import Study
from deadpan.study.rows import response_rows
from deadpan.study.steps import Trial
from tests.support.studies import edit
from tests.support.web import Server, journals

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu", "--disable-quic"]
# Notes what the page hands to Web Audio, and lets it play.
SPY = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  played.push({ source: this, when, state: this.context.state });
  start.call(this, when);
};
"""
LAST_PLAYED = """() => {
  const { source, when, state } = played.at(-1);
  const channels = [0, 1].map((n) => new Uint8Array(source.buffer.getChannelData(n).buffer));
  const text = channels.map((bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")));
  return [text, when, state, source.context.sampleRate];
}"""
HIDE = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        rule = "--autoplay-policy=document-user-activation-required"
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, rule])


@pytest.fixture
def page(browser):
    context, faults, urls = browser.new_context(has_touch=True), [], []
    context.set_default_timeout(60_000)
    context.add_init_script(SPY)
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: urls.append(request.url))
    yield context.new_page()
    context.close()
    assert not faults and all(url.startswith("http://127.0.0.1:") for url in urls)


def button(page, name):
    return page.get_by_role("button", name=" ".join(name.split()), exact=True, disabled=False)


def says(page, text):
    expect(page.locator("#text")).to_contain_text(text)


def set_volume(page):
    button(page, "Play the noise").click()
    button(page, "Continue").click()


def begin(page, url):
    page.goto(url)
    for name in ("Start", "I agree", "Continue"):
        button(page, name).click()
    set_volume(page)


def come_back(page):
    button(page, "Start").click()
    says(page, "You will hear")
    button(page, "Continue").click()
    set_volume(page)


def scheduled(page):
    channels, when, state, rate = page.evaluate(LAST_PLAYED)
    assert (state, rate) == ("running", 48000) and when * rate == pytest.approx(round(when * rate), abs=1e-6)
    return np.column_stack([np.frombuffer(base64.b64decode(text), np.float32) for text in channels])


@pytest.mark.parametrize("paradigm", PARADIGMS)
def test_a_whole_session_plays_the_stimuli_and_stores_the_answers(page, online, folder, paradigm):
    begin(page, online({"paradigm": paradigm}, web={"finished": {"code": "C0DE"}}).url)
    study, given = Study.open(folder), []
    for n, step in enumerate(journals(folder)[0].header.plan[2:-1]):
        option = step.options[n % len(step.options)]
        says(page, getattr(step, "text", "The answer was"))
        if isinstance(step, Trial):
            expect(page.get_by_role("heading")).to_have_text(step.heading)
            expect(page.get_by_role("group", name=step.text)).to_be_visible()
            sounds = [read_audio(study.sound_file(sound.sound))[0] for sound in step.sounds]
            parts = itertools.chain.from_iterable((sound, np.zeros((4800, 2))) for sound in sounds)
            np.testing.assert_array_equal(scheduled(page), np.concatenate(list(parts)[:-1]))
            given.append(option.value)
        expect(page.locator("#prompt")).to_be_focused()
        target = button(page, option.label)
        [target.click, target.tap, lambda o=option: page.keyboard.press(o.key.replace("space", " "))][n % 3]()
    expect(page.locator("main")).to_contain_text("C0DE")
    [journal] = journals(folder)
    rows = list(response_rows(journal))
    assert journal.state == "finished" and [row["response"] for row in rows] == given
    assert all(row["rt_s"] > 0 and not row["interrupted"] and row["front_end"] == "web" for row in rows)


def test_a_reload_leaving_the_tab_and_a_second_tab_all_return_to_the_trial(page, online, folder):
    begin(page, (site := online({"gap_s": 1})).url + "?prolific_pid=abc123")
    says(page, "Listen")
    heard = scheduled(page)
    page.keyboard.press("z")
    page.reload()
    come_back(page)
    says(page, "Listen")
    np.testing.assert_array_equal(scheduled(page), heard)
    page.evaluate(HIDE, True)  # headless Chromium keeps every tab visible
    says(page, "interrupted")
    assert journals(folder)[0].events[-1].value == "hidden"
    page.evaluate(HIDE, False)
    button(page, "Continue").click()
    expect(button(page, "Same performer")).to_be_visible()

    second = page.context.new_page()
    second.goto(site.url)  # without the id
    come_back(second)
    button(page, "Same performer").click()
    says(page, "another tab")
    button(second, "Different performers").click()
    says(second, "The answer was")
    [journal] = journals(folder)
    [row] = response_rows(journal)
    assert (row["response"], row["interrupted"]) == ("different", True)

    page.goto(f"{site.url}experimenter.html#{site.token}")
    expect(page.get_by_role("row").last).to_contain_text("abc123")
    expect(page.get_by_role("row").last).to_contain_text("left the tab")
    page.goto(f"{site.url}experimenter.html#wrong")
    expect(page.get_by_role("alert")).to_contain_text("token is wrong")


def test_an_answer_given_while_the_server_is_dead_arrives(page, folder):
    with Server(folder) as server:
        begin(page, server.url)
        expect(button(page, "Same performer")).to_be_visible()
        server.process.kill()
        button(page, "Same performer").click()
        expect(page.get_by_role("alert")).to_contain_text("Waiting for the connection")
        server.kill_and_restart()
        says(page, "The answer was")
    [row] = response_rows(journals(folder)[0])
    assert (row["response"], row["interrupted"]) == ("same", False)


def test_an_answer_given_offline_outlives_a_reload(page, online, folder):
    begin(page, online().url)
    expect(button(page, "Same performer")).to_be_visible()
    page.route("**/api/act", lambda route: route.abort())
    button(page, "Same performer").click()
    expect(page.get_by_role("alert")).to_contain_text("Waiting for the connection")
    url = page.url
    page.goto("about:blank")
    page.unroute("**/api/act")
    assert not list(response_rows(journals(folder)[0]))
    page.goto(url)
    button(page, "Start").click()
    says(page, "You will hear")
    button(page, "Continue").click()
    says(page, "The answer was")
    [row] = response_rows(journals(folder)[0])
    assert (row["response"], row["interrupted"]) == ("same", False)


def test_forms_replays_ratings_and_time_limits(page, online, folder):
    items = [
        {"name": "years", "type": "number", "text": "<b>Years</b>?", "maximum": 9},
        {"name": "remarks", "type": "text", "text": "Remarks?"},
    ]
    task = {"forms": {"own": {"when": "before", "items": items}}, "replays": 1, "confidence": 9}
    edit(folder, texts={"press": "{key} のキーを押してください", "labels": {"unsure": "まったく自信がない"}})
    page.goto(online(task | {"time_limit_s": 5, "training_trials": 2}).url)
    button(page, "Start").press("Enter")
    button(page, "I agree").press(" ")
    for typed in ("12", "2,5"):
        page.get_by_role("textbox", name="<b>Years</b>?").fill(typed)
        page.keyboard.press("Enter")
        if typed == "12":
            expect(page.locator("main").get_by_role("alert")).to_contain_text("from 0 to 9")
    page.get_by_role("textbox", name="Remarks?").fill("Прекрасно")
    button(page, "Continue").click()
    says(page, "You will hear")
    button(page, "Continue").click()
    set_volume(page)
    button(page, "Listen again").click()
    button(page, "Same performer").click()
    says(page, "How sure")
    assert len({point.bounding_box()["y"] for point in page.get_by_role("button").all()}) == 1
    page.evaluate(
        "dispatchEvent(new KeyboardEvent('keydown', {key: 'é', code: 'Digit2'}))"
    )  # a French layout
    button(page, "Continue").click()
    says(page, "Too slow")
    [journal] = journals(folder)
    assert journal.form == {"years": "2.5", "remarks": "Прекрасно"}
    rows = [(row["replays"], row["confidence"], row["timed_out"]) for row in response_rows(journal)]
    assert rows == [(1, 2, False), (0, None, True)]


def test_screening_keeps_the_ears_apart_and_a_failure_is_redirected(page, online, folder):
    site = online({"screening": "huggins"})
    back = f"{site.url}style.css?back="
    edit(folder, web={"id_parameter": "code", "screened_out": {"url": back + "{id}"}})
    site.roster.refresh()
    begin(page, f"{site.url}?code=77")
    for step in journals(folder)[0].header.plan[2:8]:
        says(page, step.text)
        if step.last:
            np.testing.assert_allclose(
                scheduled(page), step_audio(Study.open(folder), step, 48000), atol=2**-24
            )
        button(page, "1").click()
        says(page, "not passed" if step.last else "Listen")
    page.wait_for_url(back + "77")
    assert journals(folder)[0].state == "screened-out"
