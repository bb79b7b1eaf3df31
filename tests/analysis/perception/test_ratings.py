import io
import itertools
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan import DeadpanError
from deadpan.analysis.perception.glmm.ordinal import OrdinalModel
from deadpan.analysis.perception.paradigms import analyse_paradigm
from deadpan.report.export.rscript import r_files

SEVEN = np.linspace(-1.5, 1.5, 6)


def rated(listeners, *, levels=(0, 0), effects=(1.5, 1.5), edges=SEVEN, excerpts=4, seed=0):
    rng = np.random.default_rng(seed)
    who, condition, excerpt, same = np.array(
        list(itertools.product(*map(range, (listeners, 2, excerpts, 2))))
    ).T
    leaning, keenness = rng.normal(0, 0.5, (2, listeners))[:, who]
    felt = rng.normal(
        np.take(levels, condition) + leaning + (np.take(effects, condition) + keenness) * (same - 0.5)
    )
    return pd.DataFrame(
        {
            "participant": who,
            "condition": np.take(["plain", "altered"], condition),
            "excerpt": excerpt,
            "performer_1": "A",
            "performer_2": np.where(same, "A", "B"),
            "response": (np.searchsorted(edges, felt) + 1).astype(str),
        }
    )


def test_rating_a_whole_condition_higher_leaves_its_effect_alone():
    results = analyse_paradigm("similarity", rated(1000, levels=(1, -1)))
    assert results.conditions["estimate"].tolist() == pytest.approx([1.5, 1.5], abs=0.08)
    assert results.contrasts["estimate"][0] == pytest.approx(0, abs=0.08)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 6))
def test_turning_the_scale_over_only_turns_the_effects(seed, count):
    trials = rated(8, edges=np.sort(np.random.default_rng(seed).uniform(-1, 1, count)), seed=seed)
    turned = trials.assign(response=(8 - trials["response"].astype(int)).astype(str))
    one, other = (analyse_paradigm("similarity", table) for table in (trials, turned))
    assert one.fit.converged and other.fit.converged
    if not (one.shrunk or other.shrunk):  # the prior is centred on the lowest edge
        assert one.conditions["estimate"].tolist() == pytest.approx(
            (-other.conditions["estimate"]).tolist(), abs=0.01
        )


def test_the_gradient_is_that_of_the_likelihood():
    table = analyse_paradigm("similarity", rated(6)).table
    model = OrdinalModel("rating ~ signal + (1 + signal | participant) + (1 | excerpt)", table)
    assert model.fit().converged
    laplace = model.laplace
    at = np.random.default_rng(0).uniform(0.2, 0.6, 11)
    start = np.zeros(len(laplace.x))
    nudged = [
        [laplace.settle(at + side * nudge, start, 1e-11).value for nudge in 1e-5 * np.eye(11)]
        for side in (1, -1)
    ]
    assert laplace.settle(at, start, 1e-11).gradient == pytest.approx(np.subtract(*nudged) / 2e-5, abs=1e-5)


def test_ratings_that_never_overlap_give_a_finite_effect():
    results = analyse_paradigm("similarity", rated(12, effects=(20, 20)))
    assert results.shrunk and results.conditions["lower"].min() > 2 and results.conditions["upper"].max() < 15
    with pytest.raises(DeadpanError, match="Every rating is 7"):
        analyse_paradigm("similarity", rated(4, levels=(20, 20)))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with ordinal")
def test_r_finds_the_same_estimates_and_standard_errors(tmp_path):
    trials = rated(10, levels=(0.5, -0.5), edges=[-1, 0, 0.7])
    tables = {
        "mixed": trials[trials["condition"] == "plain"].drop(columns="excerpt"),
        "alone": trials.assign(participant=0).drop(columns="excerpt"),
    }
    results = {name: analyse_paradigm("similarity", table) for name, table in tables.items()}
    (tmp_path / "models").mkdir()
    for name, text in r_files({name: (r.fit, r.table) for name, r in results.items()}, "").items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    code = (
        'invisible(capture.output(source("analysis.R")));'
        'write.csv(cbind(comparison[-2], se = sqrt(vcov(models$mixed$fit)["signal", "signal"])))'
    )
    both = pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", code], cwd=tmp_path)))
    assert both["model"].value_counts().to_dict() == {"alone": 7, "mixed": 5}
    assert both["R"].tolist() == pytest.approx(both["deadpan"].tolist(), abs=1e-3)
    assert both["se"][0] == pytest.approx(results["mixed"].fit.fixed_effects["se"].iloc[-1], rel=1e-3)
