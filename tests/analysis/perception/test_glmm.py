import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import deadpan
from deadpan import DeadpanError, fit_glmm
from deadpan.analysis.perception.glmm.design import build_design
from deadpan.analysis.perception.glmm.laplace import Laplace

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
