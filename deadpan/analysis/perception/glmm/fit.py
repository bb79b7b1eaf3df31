"""Fitting a binomial mixed model from an lme4 formula."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import gammaln

from deadpan.analysis.perception.glmm.design import Design, build_design
from deadpan.analysis.perception.glmm.laplace import Factor, Laplace
from deadpan.analysis.perception.glmm.layout import arrange
from deadpan.analysis.perception.glmm.links import LINKS, Link
from deadpan.analysis.perception.glmm.optimise import maximise
from deadpan.analysis.perception.glmm.result import GlmmFit, RandomEffects
from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats

_SINGULAR = 1e-4
_START_SD = 0.4


def _estimable(x: Floats) -> list[int]:
    """The columns that are not combinations of earlier ones."""
    kept: list[int] = []
    small = np.asarray(np.linalg.qr(x, mode="r"))
    for column in range(x.shape[1]):
        left = np.diagonal(np.linalg.qr(small[:, [*kept, column]], mode="r"))
        if len(left) > len(kept) and abs(left[-1]) > 1e-9 * np.linalg.norm(small[:, column]):
            kept.append(column)
    return kept


def _separated(design: Design) -> list[str]:
    """Terms along which the likelihood rises for ever, because they predict some responses perfectly."""
    x = design.x / np.abs(design.x).max(axis=0)
    signed = np.unique(np.vstack([x[design.successes > 0], -x[design.successes < design.trials]]), axis=0)
    best = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(signed)), bounds=(-1, 1))
    if not best.success or best.fun > -1e-6:
        return []
    return [name for name, weight in zip(design.names, best.x, strict=True) if abs(weight) > 1e-6]


class Separation(DeadpanError):
    """Some terms predict responses perfectly, so their estimates are infinite."""


def fit_design(design: Design, link: Link, formula: str = "", prior_sd: float | None = None) -> GlmmFit:
    kept = _estimable(design.x)
    aliased = [name for column, name in enumerate(design.names) if column not in kept]
    messages = [f"Dropped, as other terms already determine them: {', '.join(aliased)}."] if aliased else []
    design = replace(design, x=design.x[:, kept], names=[design.names[column] for column in kept])
    if not kept:
        raise DeadpanError("The model needs at least one fixed effect, such as the intercept.")
    fixed, terms = len(kept), design.terms
    spreads = [np.sqrt(np.mean(term.z**2, axis=0)).clip(1e-300) for term in terms]
    layout = arrange([replace(t, z=t.z / s) for t, s in zip(terms, spreads, strict=True)], len(design.x))
    # Orthogonal columns make the fit independent of the predictors' units.
    basis, triangle = np.linalg.qr(design.x)
    back = np.linalg.inv(triangle)
    laplace = Laplace(layout, basis, design.successes, design.trials, link)
    lowers = [np.tril_indices(len(term.names)) for term in terms]
    diagonal = np.concatenate([np.zeros(0, dtype=bool), *(row == column for row, column in lowers)])
    levels = np.repeat([len(term.levels) for term in terms], [len(row) for row, _ in lowers])
    precision = back.T @ back / prior_sd**2 if prior_sd else np.zeros((fixed, fixed))

    def objective(parameters: Floats) -> tuple[float, Floats]:
        value, gradient = laplace(parameters)
        gradient[:fixed] -= precision @ parameters[:fixed]
        return value - float(parameters[:fixed] @ precision @ parameters[:fixed]) / 2, gradient

    scale = np.diag(np.append(np.ones(fixed), 0.7 / np.sqrt(levels)))
    scale[:fixed, :fixed] = np.linalg.cholesky(np.linalg.inv(laplace.information(_START_SD * diagonal)))
    best = maximise(objective, np.append(np.zeros(fixed), _START_SD * diagonal), scale)
    gamma, theta = np.split(best.point, [fixed])
    extreme = np.abs(basis @ gamma).max() > (3.5 if link == "probit" else 8)
    if not prior_sd and extreme and (separated := _separated(design)):
        raise Separation(
            f"Some responses are predicted perfectly by {', '.join(separated)}, so the estimates are "
            "infinite (separation). Drop or merge those terms, or collect more data."
        )

    def vcov_at(point: Floats) -> Floats:
        return back @ np.linalg.inv(laplace.information(point) + precision) @ back.T

    slopes = [(vcov_at(theta + axis) - vcov_at(theta - axis)) / 2e-4 for axis in 1e-4 * np.eye(len(theta))]
    effects, random_effects, first = Factor(layout, theta).times(laplace.modes), [], 0
    for term, spread, lower, places in zip(terms, spreads, lowers, layout.positions, strict=True):
        factor = np.zeros((len(spread), len(spread)))
        factor[lower] = theta[first : (first := first + len(lower[0]))] / spread[lower[0]]
        covariance = pd.DataFrame(factor @ factor.T, term.names, term.names)
        modes = pd.DataFrame(effects[places] / spread, term.levels, term.names)
        random_effects.append(RandomEffects(term.group, covariance, modes))
    singular = bool((np.abs(theta[diagonal]) < _SINGULAR).any())
    if singular:
        messages.append("Singular fit: a variance is estimated at zero, or a correlation at ±1.")
    if not best.converged:
        messages.append("The fit did not converge, so its numbers cannot be trusted. Simplify the model.")
    yes, total = design.successes, design.trials
    ways = (gammaln(total + 1) - gammaln(yes + 1) - gammaln(total - yes + 1)).sum()
    return GlmmFit(
        formula=formula,
        link=link,
        loglik=float(best.value + gamma @ precision @ gamma / 2 + ways),
        df=len(best.point),
        n_obs=len(design.x),
        dropped_rows=design.dropped_rows,
        coefficients=pd.Series(back @ gamma, design.names),
        vcov=pd.DataFrame(back @ best.covariance[:fixed, :fixed] @ back.T, design.names, design.names),
        random_effects=random_effects,
        singular=singular,
        converged=best.converged,
        messages=messages,
        theta_vcov=best.covariance[fixed:, fixed:],
        vcov_slopes=np.reshape(slopes, (len(theta), fixed, fixed)),
    )


def fit_glmm(
    formula: str, data: pd.DataFrame, link: Link = "logit", *, prior_sd: float | None = None
) -> GlmmFit:
    """Fit a binomial mixed model, as lme4's `glmer` does.

    `prior_sd` puts a normal prior on each fixed effect, which keeps separated estimates finite.
    """
    if link not in LINKS:
        raise DeadpanError(f"There is no link '{link}'. {suggest(link, LINKS)}")
    return fit_design(build_design(formula, data), link, formula, prior_sd)
