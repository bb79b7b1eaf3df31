"""A fitted binomial mixed model."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from deadpan.music.arrays import Floats


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """One term. Its covariance is `root @ root.T`, and `values` has each level's conditional modes."""

    group: str
    names: list[str]
    levels: list[str]
    root: Floats
    values: Floats
    singular: bool

    @property
    def covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self.root @ self.root.T, self.names, self.names)

    @property
    def sd(self) -> pd.Series:
        return pd.Series(np.linalg.norm(self.root, axis=1), self.names)

    @property
    def correlations(self) -> dict[tuple[str, str], float]:
        unit = self.root / np.linalg.norm(self.root, axis=1, keepdims=True).clip(1e-300)
        return {
            (a, b): float(u @ v) for (a, u), (b, v) in combinations(zip(self.names, unit, strict=True), 2)
        }

    @property
    def modes(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, self.levels, self.names)

    def __repr__(self) -> str:
        lines = [f"SD of {name} over {self.group}: {sd:.4f}" for name, sd in self.sd.items()]
        for (a, b), r in self.correlations.items():
            lines.append(f"Correlation of {a} and {b} over {self.group}: {r:.3f}")
        return "\n".join(lines)


def effects_text(frame: pd.DataFrame) -> str:
    digits = "{:.4f}".format
    formats = {"p": lambda p: "<0.0001" if p < 0.0001 else digits(p), "df": "{:.0f}".format}
    return f"{frame.to_string(index=False, float_format=digits, formatters=formats, na_rep='-')}\n"


@dataclass(frozen=True, eq=False)
class GlmmFit:
    """`covariance` comes from the curvature over all parameters, as lme4's does.

    `coefficients` and `vcov` are `estimates` and `covariance` with their names.
    """

    formula: str
    link: str
    loglik: float
    df: int
    n_obs: int
    dropped_rows: int
    names: list[str]
    estimates: Floats
    covariance: Floats
    random_effects: list[RandomEffects]
    prior_sd: float | None
    converged: bool
    messages: list[str]
    theta_covariance: Floats
    covariance_slopes: Floats
    bootstrap: dict[str, Floats] = field(default_factory=dict)
    comparison: pd.DataFrame | None = None

    @property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.estimates, self.names)

    @property
    def vcov(self) -> pd.DataFrame:
        return pd.DataFrame(self.covariance, self.names, self.names)

    @property
    def singular(self) -> bool:
        return any(term.singular for term in self.random_effects)

    @property
    def separated(self) -> list[str]:
        """The terms that have no finite estimate."""
        return [name for name, value in zip(self.names, self.estimates, strict=True) if np.isnan(value)]

    @property
    def aic(self) -> float:
        return 2 * (self.df - self.loglik)

    @property
    def bic(self) -> float:
        return float(self.df * np.log(self.n_obs) - 2 * self.loglik)

    @property
    def fixed_effects(self) -> pd.DataFrame:
        """`term`, `estimate`, `se`, the Wald `z` and `p`, and after a bootstrap `boot_lower` and `boot_upper`."""
        estimate, se = self.estimates, np.sqrt(self.covariance.diagonal())
        z = estimate / se
        columns = {
            "term": self.names,
            "estimate": estimate,
            "se": se,
            "z": z,
            "p": 2 * ndtr(-abs(z)),
        }
        return pd.DataFrame(columns | self.bootstrap)

    @cached_property
    def _towards_reml(self) -> Floats:
        """Maximum likelihood finds too little variance among few levels. This is Newton's step in theta
        towards the restricted likelihood, which adds half the log determinant of `covariance`.
        """
        gradient = np.tensordot(self.covariance_slopes, np.linalg.inv(self.covariance), 2) / 2
        return self.theta_covariance @ gradient

    def satterthwaite(self, weights: Floats) -> tuple[Floats, Floats]:
        """The standard error of each row's weighted sum of the coefficients, and its degrees of freedom.

        It allows for the bias of the fitted variances, so it is at least lme4's.
        """
        variance = ((weights @ self.covariance) * weights).sum(axis=-1)
        slopes = ((weights @ self.covariance_slopes) * weights).sum(axis=-1).T
        spread = ((slopes @ self.theta_covariance) * slopes).sum(axis=-1)
        se = np.sqrt(variance + np.maximum(slopes @ self._towards_reml, 0))
        return se, 2 * variance**2 / np.maximum(spread, 1e-12 * variance**2 + 1e-300)

    def __repr__(self) -> str:
        lines = [
            f"{self.n_obs} rows ({self.dropped_rows} dropped for missing values), {self.link} link",
            f"logLik {self.loglik:.4f}, AIC {self.aic:.2f}, BIC {self.bic:.2f}\n",
            effects_text(self.fixed_effects),
            *map(repr, self.random_effects),
            *self.messages,
        ]
        if self.comparison is not None:
            lines.append("\n" + effects_text(self.comparison))
        return "\n".join(lines)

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
            "separated": self.separated,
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
        } | ({} if self.comparison is None else {"comparison": self.comparison.to_dict("records")})
