"""Tests and intervals from a fit, and comparisons between fits."""

import gc
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr, stdtrit

from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats

ALPHA = 0.05
REML_METHOD = (
    "For their standard errors, the variances took one Newton step towards restricted maximum likelihood."
)


def holm(p: Floats) -> Floats:
    from statsmodels.stats.multitest import multipletests

    if not len(p):
        return p
    gc.freeze()  # statsmodels collects garbage on each call, which would take longer than a fit
    try:
        return multipletests(p, method="holm")[1]
    finally:
        gc.unfreeze()


def t_tests(
    fit: GlmmFit, weights: Floats, most_df: float, estimates: Floats | None = None, margin: float = np.nan
) -> dict[str, Any]:
    """One family of t tests, a row of `weights` each, on Satterthwaite's degrees of freedom up to `most_df`.

    For a function that is not linear in the coefficients, pass its gradients and its `estimates`.
    `p_equivalence` is that of two one-sided tests against ±`margin`, with Holm's correction.
    """
    estimates = weights @ fit.estimates if estimates is None else estimates
    se, df = fit.satterthwaite(weights)
    se, df = np.maximum(se, 1e-300), df.clip(1, most_df)
    reach, p = stdtrit(df, 1 - ALPHA / 2) * se, 2 * stdtr(df, -np.abs(estimates) / se)
    outside = stdtr(df, (np.abs(estimates) - margin) / se)
    return {
        "estimate": estimates,
        "lower": estimates - reach,
        "upper": estimates + reach,
        "df": df,
        "p": p,
        "p_holm": holm(p),
        "p_equivalence": outside if np.isnan(margin) else holm(outside),
    }


def compare_models(fits: Mapping[str, GlmmFit], *, against: str | None = None) -> pd.DataFrame:
    """An AIC table, best first. With `against`, each smaller model has its likelihood-ratio test against that one.

    The tests hold only for models nested in it. Those of variances are conservative.
    """
    if len({fit.n_obs for fit in fits.values()}) > 1:
        raise DeadpanError(
            "The models were fitted to different rows, so they cannot be compared. "
            "Remove the rows with missing values first."
        )
    table = pd.DataFrame(
        [(name, fit.df, fit.loglik if fit.converged else np.nan) for name, fit in fits.items()],
        columns=["model", "parameters", "loglik"],
    )
    table["aic"] = 2 * (table["parameters"] - table["loglik"])
    table["delta_aic"] = table["aic"] - table["aic"].min()
    if against is not None:
        full = table.iloc[list(fits).index(against)]
        df = (full["parameters"] - table["parameters"]).where(lambda df: df > 0)
        chi2 = (2 * (full["loglik"] - table["loglik"])).clip(lower=0).where(df > 0)
        table = table.assign(chi2=chi2, df=df, p=chdtrc(df, chi2))
    return table.sort_values("aic", kind="stable", ignore_index=True)
