import importlib.util
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from scipy.stats import chi2
from threadpoolctl import ThreadpoolController

import deadpan
from deadpan import DeadpanError, fit_glmm
from deadpan.analysis.perception.glmm import crossing, curvature, optimise
from deadpan.analysis.perception.glmm.design import build_design
from deadpan.analysis.perception.glmm.fit import Model
from deadpan.analysis.perception.glmm.laplace import Laplace
from deadpan.cli.commands.fit import fit as command
from deadpan.workflows.fit import compare_fits, fit_lme4

CASES = [
    "cbpp",
    "near_separation",
    "probit_sdt",
    "random_slopes",
    "singular",
    "thesis_sized",
    "unbalanced_missing",
    "verbagg",
]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    who, item, x = rng.integers(20, size=900), rng.integers(7, size=900), rng.normal(size=900)
    eta = (
        0.3
        + (0.8 + rng.normal(0, 0.7, 20)[who]) * x
        + rng.normal(0, 0.8, 20)[who]
        + rng.normal(0, 0.6, 7)[item]
    )
    y = (rng.logistic(size=900) < eta).astype(int)
    return pd.DataFrame({"y": y, "x": x, "who": who, "item": item, "kind": rng.choice(list("abc"), 900)})


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_lme4(corpus, case):
    folder = corpus("stats-reference")
    want = json.loads((folder / f"{case}.json").read_text())
    fit = deadpan.fit(folder / want["data"], want["formula"], link=want["link"])
    effects = pd.DataFrame(want["fixed_effects"])
    assert (fit.singular, fit.df, fit.n_obs, fit.converged) == (
        want["singular"],
        want["df"],
        want["n_obs"],
        True,
    )
    assert fit.loglik == pytest.approx(want["logLik"], abs=1e-4)
    assert list(fit.fixed_effects["term"]) == list(effects["term"])
    np.testing.assert_allclose(fit.fixed_effects["estimate"], effects["estimate"], rtol=0, atol=1e-3)
    np.testing.assert_allclose(fit.fixed_effects["se"], effects["se"], rtol=5e-3)
    ours = {term.group: term for term in fit.random_effects}
    for term in want["random_effects"]:
        np.testing.assert_allclose(ours[term["group"]].sd, term["sd"], rtol=0, atol=2e-3)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_the_gradient_is_exact(table, link):
    design = build_design("y ~ x + (1 + x | who) + (1 + x || who:kind) + (1 + x | item)", table)
    laplace = Laplace(design.terms, design.x, design.offset, design.trials, link)
    laplace.successes = design.successes

    def at(parameters):
        return laplace.settle(parameters, design.offset, 1e-10)

    point = np.random.default_rng(0).normal(0.3, 0.3, 10)
    np.testing.assert_allclose(
        at(point).gradient, approx_fprime(point, lambda p: at(p).value, 1e-6), atol=2e-3
    )


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("bar", ["(1 | who)", "(0 + x | who)"])
def test_the_shortcut_for_one_variance_gives_the_plain_fit(table, link, bar):
    model = Model(build_design(f"y ~ x + kind + {bar}", table), link)
    assert model.laplace.curvature is curvature.Diagonal
    quick = model.fit()
    model.laplace.curvature = curvature.Curvature
    plain = model.fit()
    assert quick.converged and quick.loglik == pytest.approx(plain.loglik, abs=1e-9)
    for name in ("estimates", "covariance", "covariance_slopes", "theta_covariance"):
        np.testing.assert_allclose(getattr(quick, name), getattr(plain, name), rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("bar", ["|", "||"])
def test_each_shortcut_gives_the_plain_fit(link, bar, monkeypatch):
    """Each listener meets a few of many items, whose slopes do not vary."""
    rng = np.random.default_rng(3)
    who, item, x = np.arange(1200) // 4, rng.integers(110, size=1200), rng.normal(size=1200)
    eta = x + rng.normal(0, 0.6, 300)[who] + rng.normal(0, 0.6, 110)[item]
    yes = rng.binomial(6, 1 / (1 + np.exp(-eta)))
    data = pd.DataFrame({"yes": yes, "no": 6 - yes, "x": x, "who": who, "item": item})
    design = build_design(f"cbind(yes, no) ~ x + (1 | who) + (x {bar} item)", data)
    model = Model(design, link)
    assert isinstance(model.laplace.layout.crossing, crossing.SparseCrossing)
    quick = model.fit()
    monkeypatch.setattr(crossing, "_SMALL_TAIL", 1000)
    monkeypatch.setattr(curvature, "_WORTH_FACTORING", 1000)
    for at_once in (0, np.inf):
        monkeypatch.setattr(optimise, "_AT_ONCE", at_once)
        plain = Model(design, link).fit()
        assert quick.converged and quick.loglik == pytest.approx(plain.loglik, abs=1e-7)
        np.testing.assert_allclose(quick.covariance, plain.covariance, rtol=1e-5)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("y ~ x + (1 + x || who)", "y ~ (1 | who) + x + (0 + x | who)"),
        ("y ~ x + (1 | who/kind)", "y ~ x + (1 | kind:who) + (1 | who)"),
        ("y ~ x + (x | who)", "y ~ I(1e6 * x + 3) + (I(x * 1e4) | who)"),
        ("y ~ kind + (1 | who)", "cbind(y, 1 - y) ~ (1 | who) + factor(kind) - 1"),
        ("y ~ x + (1 | who)", "y ~ x + I(2 * x) + (1 | who)"),
    ],
)
def test_two_ways_to_write_one_model(table, first, second):
    one, other = fit_glmm(first, table), fit_glmm(second, table)
    assert (one.loglik, one.df) == (pytest.approx(other.loglik, abs=1e-6), other.df)


def test_without_random_terms_it_is_a_glm(table):
    import statsmodels.formula.api as smf

    assert fit_glmm("y ~ x", table, "probit").loglik == pytest.approx(
        smf.probit("y ~ x", table).fit(disp=0).llf
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ knd + (1 | who)", "Did you mean 'kind'"),
        ("y ~ x + (1 | who", "unmatched"),
        ("y ~ x + 1 | who", "needs its brackets"),
        ("x ~ kind + (1 | who)", "must be 0 or 1"),
        ("y + x", "not a formula"),
        ("y ~ I(y + 0) + (1 | who)", "separation"),
    ],
)
def test_mistakes_are_explained(table, formula, message):
    with pytest.raises(DeadpanError, match=message):
        fit_glmm(formula, table)


def test_units_and_origins_do_not_change_the_tests(table):
    plain = fit_glmm("y ~ x + (x | who)", table)
    dated = fit_glmm("y ~ year + (year | who)", table.assign(year=2e6 + 1e3 * table["x"]))
    assert dated.converged and dated.singular == plain.singular
    assert dated.fixed_effects["z"][1] == pytest.approx(plain.fixed_effects["z"][1], rel=1e-3)
    assert 1e3 * dated.random_effects[0].sd["year"] == pytest.approx(
        plain.random_effects[0].sd["x"], rel=1e-3
    )


def test_aliased_terms_are_named(table):
    fit = fit_glmm("y ~ x + I(2 * x) + kind + (1 | who)", table)
    assert fit.names == ["(Intercept)", "x", "kindb", "kindc"] and "I(2 * x)" in fit.messages[0]


def test_an_offset_shifts_its_coefficient(table):
    one, other = (fit_glmm(f"y ~ x {more} + (1 | who)", table) for more in ("", "+ offset(2 * x)"))
    np.testing.assert_allclose(one.estimates - other.estimates, [0, 2], atol=1e-5)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_under_separation_fit_reports_the_rest(table, link):
    split = table.assign(y=table["y"].where(table["kind"] != "c", 1))
    fit = deadpan.fit(split, "y ~ x + kind + (1 | who)", link=link)
    rest = fit_glmm("y ~ x + kind + (1 | who)", table[table["kind"] != "c"], link)
    assert (fit.separated, fit.df, fit.n_obs) == (["kindc"], 5, 900) and "separation" in fit.messages[0]
    assert fit.loglik == pytest.approx(rest.loglik, abs=1e-6)
    np.testing.assert_allclose(
        fit.fixed_effects[["estimate", "se"]][:3], rest.fixed_effects[["estimate", "se"]], atol=1e-4
    )
    assert deadpan.fit(split, "y ~ x + relevel(kind, 'c') + (1 | who)").fixed_effects.dropna()[
        "term"
    ].tolist() == ["x"]


def test_a_fit_that_stops_short_says_so(table, monkeypatch):
    monkeypatch.setattr(optimise, "MOST_STEPS", 1)
    fit = fit_glmm("y ~ x + (x | who)", table)
    assert not fit.converged and "did not converge" in fit.messages[-1]


def test_listeners_who_each_give_one_answer_are_flagged(table):
    fit = fit_glmm("I(who < 10) ~ x + (1 | who)", table)
    assert any("cannot be trusted" in message for message in fit.messages)


def test_variances_that_cannot_be_told_apart_are_flagged(table):
    fit = fit_glmm("y ~ x + (1 | who) + (1 | twin)", table.assign(twin=-table["who"]))
    assert fit.loglik == pytest.approx(fit_glmm("y ~ x + (1 | who)", table).loglik, abs=1e-5)
    assert "cannot tell" in fit.messages[0]


@given(st.integers(0, 10**6), st.sampled_from(["logit", "probit"]), st.sampled_from([0, 0.3, 1, 2]))
def test_no_other_optimiser_improves_a_converged_fit(seed, link, sd):
    rng = np.random.default_rng(seed)
    who, item, x = rng.integers(12, size=150), rng.integers(4, size=150), rng.normal(size=150)
    eta = rng.normal() + x + sd * (rng.normal(size=12)[who] * (1 + x) + rng.normal(size=4)[item])
    data = pd.DataFrame({"y": rng.logistic(size=150) < eta, "x": x, "who": who, "item": item})
    laplace = (model := Model(build_design("y ~ x + (x | who) + (1 | item)", data), link)).laplace
    assert model.fit().converged
    best = optimise.maximise(laplace).point

    def loss(parameters):
        point = laplace.settle(parameters, best.eta, 1e-8)
        return -point.value, -point.gradient

    assert -minimize(loss, best.parameters + 0.01, jac=True, options={"maxiter": 15}).fun < best.value + 1e-5


def test_models_are_compared_on_the_same_rows_and_only_if_nested(table):
    holed = table.assign(x=table["x"].where(table.index > 9))
    formulas = [
        "y ~ x + kind + (1 | who)",
        "y ~ kind + (1 | who)",
        "y ~ x + (1 | item)",
        "y ~ I(x^2) + (1 | who)",
    ]
    found = compare_fits(holed, formulas).set_index("model").loc[formulas]
    large, small = (fit_glmm(formula, table[10:]) for formula in formulas[:2])
    assert found["p"].iloc[1] == pytest.approx(chi2.sf(2 * (large.loglik - small.loglik), 1))
    assert found["p"].notna().tolist() == [False, True, False, False]


def test_bootstrap_intervals_include_the_variation_of_levels(table):
    found = deadpan.fit(table, "y ~ x + (x | who)", bootstrap=150).fixed_effects
    np.testing.assert_allclose(found["boot_upper"] - found["boot_lower"], 3.92 * found["se"], rtol=0.2)


def test_the_command_shows_lme4_beside_its_own_fit(table, tmp_path):
    if not (shutil.which("Rscript") and importlib.util.find_spec("pymer4")):
        pytest.skip("needs R and pymer4")
    table.assign(n=2, **{"the kind": table["kind"]}).to_csv(tmp_path / "table.csv", index=False)
    formula = "cbind(y, n - y) ~ scale(x) + `the kind` + (1 | who) + (1 | item)"
    options = [
        str(tmp_path / "table.csv"),
        "--formula",
        formula,
        "--link",
        "probit",
        "--engine",
        "lme4",
        "--json",
    ]
    lme4 = json.loads(CliRunner().invoke(command, options, catch_exceptions=False).stdout)
    assert lme4["logLik"] == pytest.approx(lme4["native"]["logLik"], abs=0.01)
    theirs, ours = (
        pd.DataFrame(fit["fixed_effects"])[["term", "estimate", "se"]] for fit in (lme4, lme4["native"])
    )
    pd.testing.assert_frame_equal(theirs, ours, rtol=0, atol=2e-3)


def test_lme4_without_r_is_explained(table, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeadpanError, match="Rscript"):
        fit_lme4(table, "y ~ x + (1 | who)")


def test_a_fit_runs_on_one_thread_and_gives_the_others_back(table, monkeypatch):
    blas, seen = ThreadpoolController().select(user_api="blas"), []

    def threads():
        return {library["num_threads"] for library in blas.info()}

    def maximise(laplace):
        seen.append(threads())
        return optimise.maximise(laplace)

    monkeypatch.setattr("deadpan.analysis.perception.glmm.fit.maximise", maximise)
    with blas.limit(limits=2):
        fit_glmm("y ~ x + (1 | who)", table)
        assert [*seen, threads()] == [{1}, {2}]
