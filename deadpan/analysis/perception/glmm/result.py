"""A fitted binomial mixed model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from deadpan.music.arrays import Floats


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """One term's covariance matrix, and the conditional mode of each level."""

    group: str
    covariance: pd.DataFrame
    modes: pd.DataFrame

    @property
    def sd(self) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.covariance)), self.covariance.index)


@dataclass(frozen=True, eq=False)
class GlmmFit:
    """`vcov` comes from the curvature over all parameters, as lme4's does."""

    formula: str
    link: str
    loglik: float
    df: int
    n_obs: int
    dropped_rows: int
    coefficients: pd.Series
    vcov: pd.DataFrame
    random_effects: list[RandomEffects]
    singular: bool
    converged: bool
    messages: list[str]
    theta_vcov: Floats = field(repr=False)
    vcov_slopes: Floats = field(repr=False)

    @property
    def aic(self) -> float:
        return 2 * (self.df - self.loglik)

    @property
    def bic(self) -> float:
        return float(self.df * np.log(self.n_obs) - 2 * self.loglik)

    @property
    def fixed_effects(self) -> pd.DataFrame:
        """`term`, `estimate`, `se`, and the Wald `z` and `p`."""
        estimate, se = self.coefficients.to_numpy(), np.sqrt(np.diag(self.vcov))
        z = estimate / se
        columns = {
            "term": self.coefficients.index,
            "estimate": estimate,
            "se": se,
            "z": z,
            "p": 2 * ndtr(-abs(z)),
        }
        return pd.DataFrame(columns)

    def satterthwaite(self, weights: Floats) -> tuple[float, float]:
        """The standard error of a weighted sum of the coefficients, and its degrees of freedom."""
        variance = float(weights @ self.vcov.to_numpy() @ weights)
        slopes = self.vcov_slopes @ weights @ weights
        spread = float(slopes @ self.theta_vcov @ slopes)
        return variance**0.5, 2 * variance**2 / spread if spread > 0 else np.inf

    def to_dict(self) -> dict[str, Any]:
        return {
            "formula": self.formula,
            "link": self.link,
            "logLik": self.loglik,
            "df": self.df,
            "AIC": self.aic,
            "BIC": self.bic,
            "n_obs": self.n_obs,
            "dropped_rows": self.dropped_rows,
            "singular": self.singular,
            "converged": self.converged,
            "messages": self.messages,
            "fixed_effects": self.fixed_effects.to_dict("records"),
            "random_effects": [
                {
                    "group": term.group,
                    "terms": list(term.sd.index),
                    "sd": term.sd.tolist(),
                    "covariance": term.covariance.to_numpy().tolist(),
                }
                for term in self.random_effects
            ],
        }
