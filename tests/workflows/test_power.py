import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from deadpan import DeadpanError
from deadpan.analysis.perception.power import FEWEST_LISTENERS, Rate, Size, fewest_listeners
from deadpan.cli.commands.power import power as command
from deadpan.study.folder import Study
from deadpan.study.manifest import current_manifest
from deadpan.study.spec import StudySpec
from deadpan.workflows.power import power
from deadpan.workflows.power_inputs import Effects, Schedules
from deadpan.workflows.simulate import simulate

QUICK = {"curves": False, "runs": 20}


def unbuilt(folder, more=""):
    (folder / "study.toml").write_text(
        "[excerpts.a]\n[excerpts.b]\n[conditions]\nplain = []\nflat = []\n" + more
    )
    return folder


def test_the_command_finds_the_smallest_design(tmp_path):
    options = "--dprime 2.5 --dprime flat=0 --listeners 6 --runs 25 --json"
    found = json.loads(
        CliRunner().invoke(command, [str(unbuilt(tmp_path)), *options.split()], catch_exceptions=False).stdout
    )
    curve, smallest = pd.DataFrame(found["curves"]["listeners"]), found["smallest"]
    assert smallest["listeners"] == curve.query("power >= 0.8")["listeners"].min() > curve["listeners"].min()
    assert smallest["hours"] == pytest.approx(smallest["listeners"] * 8 * (15 + 1.5 + 15 + 2) / 3600)
    assert [row["pairs"] for row in found["curves"]["performers"]] == [1, 3, 10]
    assert [row["excerpts"] for row in found["curves"]["excerpts"]] == [1, 2, 4]
    assert found["false_positive_rate"] <= 0.12 and list(found["effects"]) == ["flat against plain"]
    assert "simulated" in (tmp_path / "results" / "power.html").read_text()


def test_power_agrees_with_the_formula_where_there_is_one(tmp_path):
    """With no variation and many trials the test is nearly a z test, a little cautious."""
    folder = unbuilt(tmp_path, "[task]\nrepetitions = 10\n")
    still = dict.fromkeys(["listener_sd", "within_sd", "excerpt_sd"], 0)
    found = power(folder, 30, excerpts=1, dprime={"plain": 0.6, "flat": 0.2}, curves=False, runs=100, **still)
    rate = found.results.planned.power
    assert rate.share == pytest.approx(ndtr(0.4 / np.sqrt(4 * 1.6 / 300) - 2.05), abs=2.5 * rate.mc_error)


def test_a_dask_cluster_gives_the_same_numbers(tmp_path):
    from distributed import LocalCluster

    options = {"listeners": 8, "dprime": {"plain": 2, "flat": 0.5}, "curves": False, "runs": 50}
    alone = power(unbuilt(tmp_path), **options)
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None) as workers:
        spread = power(tmp_path, scheduler=workers.scheduler_address, **options)
        assert workers.scheduler.n_tasks > 0
    assert 0 < alone.results.planned.power.share < 1
    assert (spread.findings, spread.results.planned.to_dict()) == (
        alone.findings,
        alone.results.planned.to_dict(),
    )


def test_a_built_study_gives_its_schedule_and_a_pilot_its_effects(study):
    planted = {"unaltered": 1.5, "deadpan-timing": 0.3, "deadpan-loudness": 0.9}
    trials = simulate(study, 4)
    trials = trials[~trials["training"]]
    opened = Study.open(study)
    ours = Schedules(opened.spec, current_manifest(opened)).trials(Size(4, 2, 2))[0]
    columns = ["excerpt", "condition", "performer_1", "performer_2", "correct_answer"]
    assert ours[columns].values.tolist() == trials[columns].values.tolist()

    pilot, rng = Schedules(StudySpec(), []).trials(Size(80, 5, 2))[0], np.random.default_rng(0)
    said = Effects(planted, dict.fromkeys(planted, 0.2), excerpt_sd=0)(pilot, rng) > rng.random(len(pilot))
    pilot["response"] = np.where(said, "different", "same")
    assumed = power(study, 6, pilot=pilot, dprime={"deadpan-loudness": 1.1}, **QUICK).results.assumed
    assert assumed["dprime"] == pytest.approx(planted | {"deadpan-loudness": 1.1}, abs=0.2)
    assert assumed["criterion"]["unaltered"] == pytest.approx(0.2, abs=0.12)

    found = power(study, 6, pilot=pilot, dprime={"deadpan-loudness": 1.5}, **QUICK)
    assert list(found.results.planned.effects) == ["deadpan-timing against unaltered"]
    assert found.findings[1].endswith("That is for deadpan-timing against unaltered.")
    assert "under the margin of 0.3: deadpan-loudness against unaltered" in repr(found)


def test_the_effects_are_the_planned_contrasts_or_else_the_dprimes(tmp_path):
    folder = unbuilt(tmp_path, "[analysis.contrasts]\ngain = { flat = 1, plain = -1 }\n")
    assert list(power(folder, 5, dprime={"flat": 2}, **QUICK).results.planned.effects) == ["gain"]
    assert list(power(folder, 5, dprime=1, **QUICK).results.planned.effects) == [
        "plain against chance",
        "flat against chance",
    ]


@given(st.floats(0.1, 2), st.integers(FEWEST_LISTENERS, 150), st.floats(0.5, 0.95))
def test_the_search_finds_the_fewest_listeners(effect, start, target):
    def power_of(listeners):
        return Rate(ndtr(effect * listeners**0.5 - 1.96), 10**12)

    fewest = next((n for n in range(FEWEST_LISTENERS, 201) if power_of(n).share >= target), None)
    assert fewest_listeners(power_of, start, target, 200) == fewest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dprime": {"flatt": 1}}, "Did you mean 'flat'"),
        ({"dprime": 0}, "nothing to find"),
        ({"listeners": 10**6}, "listeners must be from"),
        ({"target": 80}, "target power must be"),
        ({"excerpt_sd": -1}, "An SD must be"),
        ({"criterion": float("nan")}, "must be finite"),
        ({"performers": 1}, "performers must be"),
    ],
)
def test_mistakes_are_explained(tmp_path, options, message):
    with pytest.raises(DeadpanError, match=message):
        power(unbuilt(tmp_path), **options)
