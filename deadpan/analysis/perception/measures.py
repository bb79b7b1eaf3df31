"""d′ and bias as functions of a probit model's intercepts and slopes, with their tests."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from deadpan.analysis.perception.glmm.bootstrap import percentile_intervals
from deadpan.analysis.perception.glmm.inference import ALPHA, t_tests
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.analysis.perception.sdt import SQRT2, dprime_differencing, dprime_independent
from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats

Task = Literal["same-different", "yes-no", "two-choice"]
Contrasts = Mapping[str, Mapping[str, float]]
MEASURES: dict[str, list[str]] = {
    "same-different": ["dprime_yesno", "dprime_sd_differencing", "dprime_sd_independent", "c"],
    "yes-no": ["dprime_yesno", "c"],
    "two-choice": ["dprime_2afc", "c"],
}
LINEAR = {"dprime_yesno": (0.0, 1.0), "dprime_2afc": (0.0, 1 / SQRT2), "c": (-1.0, 0.0)}
# These d′ grow as the square root of the yes/no d′ near 0, so only their signed squares are near normal.
_SQUARED: dict[str, Callable[[float, float], float]] = {
    "dprime_sd_differencing": dprime_differencing,
    "dprime_sd_independent": dprime_independent,
}
_STEP = 1e-6
_SMALLEST_ROOT = 0.25


def contrasted(task: str) -> list[str]:
    """The measures on which conditions are compared: the scales of d′, and then c."""
    return [name for name in MEASURES[task] if name != "dprime_sd_independent"]


def _working(measure: str, intercepts: Floats, slopes: Floats) -> Floats:
    if measure in LINEAR:
        return LINEAR[measure][0] * intercepts + LINEAR[measure][1] * slopes
    high, low = (ndtr((intercepts + half * np.abs(slopes)).clip(-7, 7)) for half in (0.5, -0.5))
    return np.sign(slopes) * np.vectorize(_SQUARED[measure])(high, low) ** 2


def _root(squares: Floats) -> Floats:
    return np.sqrt(np.maximum(squares, 0))


def values(measure: str, estimates: Floats) -> Floats:
    """The measure in each cell, from the intercepts and then the slopes along the last axis."""
    working = _working(measure, *np.split(estimates, 2, axis=-1))
    return working if measure in LINEAR else _root(working)


class Scale:
    """One measure in every cell of a fit. Tests of equivalence are made on the linear d′ alone."""

    def __init__(self, fit: GlmmFit, measure: str, most_df: float, margin: float = np.nan) -> None:
        self.fit, self.squared, self.most_df = fit, measure in _SQUARED, most_df
        self.margin = np.nan if self.squared or measure == "c" else margin
        intercepts, slopes = np.split(fit.estimates, 2)
        self.working, *nudged = (
            _working(measure, intercepts + a, slopes + b) for a, b in ((0, 0), (_STEP, 0), (0, _STEP))
        )
        self.gradients = np.hstack([np.diag((other - self.working) / _STEP) for other in nudged])

    def _tests(self, estimates: Floats, gradients: Floats) -> dict[str, Any]:
        return t_tests(self.fit, gradients, self.most_df, estimates, self.margin)

    def cells(self) -> dict[str, Any]:
        tests = self._tests(self.working, self.gradients)
        return tests | {name: _root(tests[name]) for name in ("estimate", "lower", "upper") if self.squared}

    def contrasts(self, weights: Floats) -> dict[str, Any]:
        """A difference of two cells is tested on the squares; any other contrast by the delta method on d′."""
        if not self.squared:
            return self._tests(weights @ self.working, weights @ self.gradients)
        roots, sizes = _root(self.working), np.abs(weights)
        paired = (np.count_nonzero(weights, axis=1) == 2) & (sizes.sum(axis=1) == 2)
        estimates = weights @ roots
        stretch = np.where(paired[:, None], 1, 0.5 / np.maximum(roots, _SMALLEST_ROOT))
        tests = self._tests(
            np.where(paired, weights @ self.working, estimates), (weights * stretch) @ self.gradients
        )
        # A d′ below chance is reported as 0, and the interval must move with the estimate.
        middle, shift = sizes @ roots**2 / 2, weights @ (roots**2 - self.working)
        for name, widest in (("lower", np.minimum), ("upper", np.maximum)):
            # A difference of squares as a difference of d′, holding the mean of the two squares fixed.
            gap = np.abs(end := tests[name] + shift)
            low = np.maximum(middle - gap / 2, 0)
            rooted = np.sign(end) * (np.sqrt(low + gap) - np.sqrt(low))
            tests[name] = np.where(paired, widest(rooted, estimates), tests[name])
        return tests | {"estimate": estimates}


def claimed(scales: list[dict[str, Any]], p: str = "p_holm") -> np.ndarray:
    """A change is claimed only if every scale shows it, in one direction: yes/no d′ moves with bias."""
    directions = [np.sign(tests["estimate"]) * (tests[p] < ALPHA) for tests in scales]
    return np.abs(np.sum(directions, axis=0)) == len(scales)


def against_first(count: int) -> Floats:
    return np.eye(count)[1:] - np.eye(count)[0]


def planned_contrasts(names: list[str], contrasts: Contrasts | None) -> tuple[dict[str, Any], Floats]:
    if not contrasts:
        return {"condition": names[1:], "reference": names[0]}, against_first(len(names))
    for title, weights in contrasts.items():
        for name in set(weights) - set(names):
            raise DeadpanError(f"The contrast '{title}' names no condition '{name}'. {suggest(name, names)}")
        if not any(weights.values()) or not abs(sum(weights.values())) < 1e-9:
            raise DeadpanError(
                f"The weights of the contrast '{title}' must sum to zero, such as 2, -1 and -1."
            )
    rows = [[weights.get(name, 0) for name in names] for weights in contrasts.values()]
    return {"condition": list(contrasts), "reference": ""}, np.array(rows, dtype=float)


def _frame(fit: GlmmFit, labels: dict[str, Any], tests: dict[str, dict[str, Any]]) -> pd.DataFrame:
    rows = pd.concat(pd.DataFrame({**labels, "measure": name, **found}) for name, found in tests.items())
    return rows.assign(equivalent=(rows["p_equivalence"] < ALPHA) & fit.converged).reset_index(drop=True)


class Tables:
    """The tests of one fit, whose coefficients are an intercept for each cell and then a slope for each."""

    def __init__(
        self, fit: GlmmFit, task: Task, most_df: float, margin: float, draws: Floats | None = None
    ) -> None:
        self.fit, self.task = fit, task
        self.scales = {name: Scale(fit, name, most_df, margin) for name in MEASURES[task]}
        self.draws = {}
        if draws is not None:
            failed = np.isnan(draws).any(axis=1, keepdims=True)
            self.draws = {
                name: np.where(failed, np.nan, values(name, np.nan_to_num(draws))) for name in self.scales
            }

    def cells(self, labels: dict[str, Any]) -> pd.DataFrame:
        tests = {name: scale.cells() for name, scale in self.scales.items()}
        for name, draws in self.draws.items():
            tests[name] |= percentile_intervals(draws)
        return _frame(self.fit, labels, tests)

    def contrasts(self, labels: dict[str, Any], weights: Floats) -> pd.DataFrame:
        tests = {name: self.scales[name].contrasts(weights) for name in contrasted(self.task)}
        *dprimes, bias = tests.values()
        for name, found in tests.items():
            found["claimed"] = claimed([bias] if name == "c" else dprimes) & self.fit.converged
            found |= percentile_intervals(self.draws[name] @ weights.T) if self.draws else {}
        return _frame(self.fit, labels, tests)
