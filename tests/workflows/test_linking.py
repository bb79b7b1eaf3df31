"""Cues in the report, listeners who respond to them, and choosing stimuli."""

import json
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import deadpan
from deadpan.analysis.linking.distances import CUES, LOUDNESS, TIMING
from deadpan.analysis.linking.link import with_cues
from deadpan.analysis.linking.weights import estimate_weights
from deadpan.core.errors import DeadpanError
from deadpan.workflows.analyze import analyse_responses
from deadpan.workflows.cues import cue_distances
from deadpan.workflows.suggest import suggest
from deadpan.workflows.surprise import model_fit
from tests.support.studies import STYLES, add_take, cli, edit, sit

OWN = """
from deadpan.analysis.linking.distances import cue

@cue
def first_note(one, other):
    return abs(one.velocity[0] - other.velocity[0]) / 10
"""
PLAY_EACH = """async players => {
  for (const player of players) { await player.play(); player.pause(); }
  return players.map(player => player.duration);
}"""


def linked(folder, **options):
    parts = analyse_responses(deadpan.load_responses(folder, **options))
    return next(part for part in parts if "observer" in part.json)


def test_cues_are_those_of_the_sounds_as_heard(study):
    pairs = cue_distances(study).set_index("condition")
    assert set(CUES) <= set(pairs.columns) and len(pairs) == 3 * 3 * 4 * 4
    assert not pairs.loc["deadpan-timing", [*TIMING, "norm-timing", "kendall-tempo"]].any(axis=None)
    assert not pairs.loc["deadpan-loudness", ["velocity-curve", "norm-loudness"]].any(axis=None)
    assert pairs.loc["unaltered", list(CUES)].any().all()
    assert list(pairs.loc["unaltered", "tempo-curve"]) == list(pairs.loc["deadpan-loudness", "tempo-curve"])
    for path in study.glob("build/stimuli/*.wav"):  # the sones are kept, so the audio is not read again
        path.write_bytes(b"")
    pd.testing.assert_frame_equal(cue_distances(study).set_index("condition"), pairs)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_names_the_cue_and_plays_its_pairs_from_any_folder(study, tmp_path):
    assert cli("simulate", study, "--listeners", 60, "--weight", "velocity-curve=2").exit_code == 0
    result = json.loads(cli("analyze", study, "--simulated", "--json", "-o", tmp_path / "else where").stdout)
    assert [row["cue"] for row in result["cue_weights"]["overall"] if row["found"]] == ["velocity-curve"]
    assert len(result["observer"]["conditions"]) == 3 and result["cue_weights"]["sets"]
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.goto((tmp_path / "else where" / "report.html").as_uri())
        page.get_by_text("Hear the pairs").click()
        seconds = page.locator("audio").evaluate_all(PLAY_EACH)
    assert len(seconds) == 12 and min(seconds) > 1
    assert len(pd.read_csv(tmp_path / "else where" / "cue-trials.csv")) == result["trials"]


def test_the_report_goes_on_where_there_are_no_cues(study):
    trials = deadpan.simulate(study, 6)
    assert "came from tables" in linked(trials.query("not training")).json["observer"]["unavailable"]
    for path in study.glob("build/stimuli/*.wav"):
        path.unlink()
    found = linked(study, simulated=True).results
    assert "sone-curve" not in found.cues and "sound files are missing" in found.notes[0]
    for path in study.glob("build/stimuli/*.json"):
        path.write_text("{")
    assert "is damaged" in linked(study, simulated=True).findings[0]
    shutil.rmtree(study / "build")
    assert "is not in the build folder" in linked(study, simulated=True).findings[0]


def test_one_listener_of_an_earlier_build_has_an_observer_but_no_weights(study):
    sit(study)
    edit(study, conditions={"unaltered": []})
    deadpan.build(study, new=True)
    part = linked(study)
    assert len(part.results.trials) == 12 and "50 trials" in part.json["cue_weights"]["unavailable"]
    assert len(part.results.observer) == 3 and len(part.sections()) == 3


def test_a_labs_own_cue(study):
    (study / "cues.py").write_text(OWN)
    edit(study, analysis={"cues": {"functions": "cues.py", "weigh": ["first-note", "tempo"]}})
    deadpan.simulate(study, 30, weights={"first-note": 2})
    assert list(linked(study, simulated=True).results.weights.by_cue(found_only=True)) == ["first-note"]
    for fault, message in (
        ("/ 10 + nothing", "cues.py, line 6: NameError"),
        ("- 500", "a number of 0 or more"),
    ):
        (study / "cues.py").write_text(OWN.replace("/ 10", fault))
        assert message in linked(study, simulated=True).findings[0]


def test_the_slow_cue_is_measured_only_where_it_is_named(study):
    name = "sensitivity-distance"
    assert cue_distances(study, [name])[name].any()
    deadpan.simulate(study, 6, weights={name: 1})
    assert name not in linked(study, simulated=True).results.cues
    edit(study, analysis={"cues": {"weigh": [name]}})
    assert list(linked(study, simulated=True).results.weights.by_cue()) == [name]


@pytest.mark.parametrize("paradigm", ["abx", "oddity", "similarity"])
def test_listeners_hear_their_cue_in_other_tasks(study, paradigm):
    edit(study, task={"paradigm": paradigm})
    trials = deadpan.simulate(study, 20, weights={"articulation": 3}).query("not training")
    if paradigm == "similarity":
        trials["correct"] = (trials["response"].astype(int) > 4) == (
            trials["performer_1"] == trials["performer_2"]
        )
    right = trials.groupby("condition", observed=True)["correct"].mean()
    assert right["unaltered"] > 0.85 and right["deadpan-timing"] < 0.65


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"tempo-curv": 1}}, "tempo-curve"),
        ({"weights": {"tempo": 1}, "dprime": 1}, "Leave out --dprime"),
        ({"weights": {"tempo": 1}, "noise": 0}, "noise is above 0"),
        ({"lapse": 0.2}, "Add --weight"),
    ],
)
def test_listeners_who_make_no_sense_are_refused(study, options, message):
    with pytest.raises(DeadpanError, match=message):
        deadpan.simulate(study, 2, **options)


def test_suggest_passes_over_a_double_and_writes_a_study_that_builds(study):
    for excerpt in ("rise", "fall", "turn"):
        for take in (1, 2):
            add_take(study, "amy", excerpt, take, STYLES["ann"])
    edit(study, performers=["ann", "amy"])
    before = (study / "study.toml").read_text()
    found = suggest(study, weights={"articulation": 1}, excerpts=1)
    assert "bob" in found.performers and len(found.ranking) == 2 * 3
    assert (found.ranking.query("performer_2 == 'ann'")["dprime_yesno"].abs() < 0.3).all()
    assert found.dprime["deadpan-timing"] == 0 and (study / "study.toml").read_text() == before
    found.path.replace(study / "study.toml")
    built = deadpan.build(study)
    assert (set(built["excerpt"]), set(built["performer"])) == (
        {*found.excerpts, "turn"},
        {*found.performers},
    )
    deadpan.simulate(study, 120, weights={"articulation": 1}, listener_sd=0)
    heard = deadpan.estimate_sensitivity(deadpan.load_responses(study, simulated=True).trials).conditions
    first = heard.query("measure == 'dprime_yesno'").iloc[0]
    assert first["lower"] < found.dprime["unaltered"] < first["upper"]


def test_power_follows_the_cues_that_listeners_weigh(study):
    keen, deaf = (
        deadpan.power(study, 12, weights={"articulation": w}, curves=False, runs=20) for w in (2, 0.01)
    )
    assert list(keen.results.planned.effects) == ["unaltered against chance"]
    assert keen.results.planned.power.share > 0.6 > 0.2 > deaf.results.planned.power.share
    assert keen.results.assumed["dprime"]["deadpan-timing"] == 0 and keen.results.false_positives.share < 0.2
    assert "own sounds set d′" in cli("power", study, "--weight", "tempo=1", "--excerpts", 9).stderr


def test_suggest_fits_its_weights_to_a_pilot(study):
    for slot in range(6):
        sit(study, f"p{slot}", slot, "pilot")
    piloted = linked(study, pilot=True).results.weights.by_cue()
    result = json.loads(cli("suggest", study, "--pilot", study, "--weight", "level=9", "--json").stdout)
    expected = {name: weight for name, weight in piloted.items() if weight > 0} | {"level": 9}
    assert result["weights"] == pytest.approx(expected, abs=1e-3)


def test_planted_weights_are_recovered_from_real_pianists(tmp_path, corpus, fluidsynth):
    deadpan.init(tmp_path, "vienna", data=corpus("vienna4x22"), synth="fluidsynth")
    edit(
        tmp_path,
        performers=["p01", "p02", "p03", "p04"],
        conditions={"unaltered": []},
        task={"repetitions": 4},
    )
    deadpan.build(tmp_path)
    pairs = cue_distances(tmp_path, [*TIMING, *LOUDNESS])
    for planted in ({"tempo-curve": 1.5}, {"level": 1.5}, {"tempo": 0.7, "velocity-curve": 2}, {"tempo": 0}):
        trials = deadpan.simulate(tmp_path, 30, weights=planted, lapse=0).query("not training")
        found = estimate_weights(with_cues(trials, pairs), [*TIMING, *LOUDNESS], by_group=False)
        rows = found.overall.set_index("cue").query("found")
        assert set(rows.index) == {name for name, weight in planted.items() if weight}
        assert all(row.lower < planted[name] < row.upper for name, row in rows.iterrows())


def test_a_fitted_sequence_model_can_be_the_norm(tmp_path):
    deadpan.init(tmp_path, "demo", synth="builtin")
    edit(
        tmp_path,
        excerpts={"waltz": {}, "march": {}, "lament": {}},
        conditions={"unaltered": [], "flat": ["deadpan-timing"]},
    )
    deadpan.build(tmp_path)
    names = ["norm-timing", "norm-loudness"]
    from_mean = cue_distances(tmp_path, names)
    model_fit(
        tmp_path, setting="performer", performer="simulated-a", target="tempo", output=tmp_path / "m.npz"
    )
    edit(tmp_path, analysis={"cues": {"norm": ["m.npz"]}})
    found = cue_distances(tmp_path, names)
    assert found["norm-loudness"].equals(from_mean["norm-loudness"])
    assert not found["norm-timing"].equals(from_mean["norm-timing"])
    means = found.groupby(["condition", found["performer_1"] != found["performer_2"]])["norm-timing"].mean()
    assert means["unaltered", True] > means["unaltered", False] and not means["flat"].any()


@pytest.mark.parametrize("same_pairs", ["two-takes", "one-take"])
def test_the_observer_hears_performers_only_where_they_differ(study, same_pairs):
    flat = ["deadpan-timing", "deadpan-loudness"]
    edit(study, conditions={"unaltered": [], "flat": flat}, task={"same_pairs": same_pairs})
    deadpan.build(study)
    deadpan.simulate(study, 12)
    found = linked(study, simulated=True).results
    assert list(found.observer["auc"]) == [1, 0.5] and list(found.observer["accuracy"]) == [1, 0.5]
    assert not any(" " in name for name in (*found.cues, *found.pairs))
