"""Fitting a binomial mixed model from an lme4 formula."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dgeqrf, dtrtri
from scipy.special import gammaln
from threadpoolctl import ThreadpoolController

from deadpan.analysis.perception.glmm.design import Design, RandomTerm, build_design
from deadpan.analysis.perception.glmm.laplace import Laplace
from deadpan.analysis.perception.glmm.links import LINKS, Link
from deadpan.analysis.perception.glmm.optimise import Optimum, maximise
from deadpan.analysis.perception.glmm.prior import Prior
from deadpan.analysis.perception.glmm.result import GlmmFit, RandomEffects
from deadpan.analysis.perception.glmm.separation import Separation, separated_cells
from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats

__all__ = ["Model", "Separation", "fit_glmm"]

_SINGULAR = 1e-4
_HUGE_SD = {"logit": 10, "probit": 5}
# NumPy and SciPy each bring a BLAS. Used by turns, their threads starve each other.
_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def _whiten(x: Floats) -> tuple[list[int], Floats]:
    """The columns that are not combinations of earlier ones, and the matrix that makes those orthonormal.

    On such columns the fit does not depend on the predictors' units or origins.
    """
    kept, small = list(range(x.shape[1])), x
    while kept:
        small = dgeqrf(small)[0][: len(kept)]
        for row in range(1, len(small)):
            small[row, :row] = 0
        sizes = np.vecdot(small.T, small.T).tolist()
        firm = [
            *(new * new > 1e-20 * size for new, size in zip(small.diagonal().tolist(), sizes, strict=False)),
            False,
        ]
        if (first := firm.index(False)) == len(kept):
            return kept, dtrtri(small)[0] * len(x) ** 0.5
        small = np.delete(small, first, axis=1)
        del kept[first]
    return kept, np.zeros((0, 0))


class Model:
    """A design made ready for fitting, to its own responses or to many simulated ones."""

    def __init__(self, design: Design, link: Link) -> None:
        if link not in LINKS:
            raise DeadpanError(f"There is no link '{link}'. {suggest(link, LINKS)}")
        self.design, self.link, self.notes = design, link, list(design.notes)
        trials = np.bincount(design.cells, design.trials).astype(float)
        self.kept, self.back = _whiten(design.x if trials.all() else design.x[trials > 0])
        if not self.kept:
            raise DeadpanError("The model needs at least one fixed effect, such as the intercept.")
        self.names = [design.names[column] for column in self.kept]
        aliased = [name for column, name in enumerate(design.names) if column not in self.kept]
        self.terms: list[tuple[RandomTerm, Floats]] = []
        for term in design.terms:
            kept, back = _whiten(term.z)
            aliased += [f"{name} over {term.group}" for n, name in enumerate(term.names) if n not in kept]
            if kept:
                white = RandomTerm(
                    term.group,
                    term.levels,
                    term.codes,
                    [term.names[n] for n in kept],
                    term.z.take(kept, 1).dot(back),
                )
                self.terms.append((white, back))
        if aliased:
            self.notes.append(f"Dropped, as other terms already determine them: {', '.join(aliased)}.")
        x = design.x.take(self.kept, 1).dot(self.back)
        self.laplace = Laplace([term for term, _ in self.terms], x, design.offset, trials, link)

    @_one_thread
    def fit(self, successes: Floats | None = None, *, prior: Prior | None = None) -> GlmmFit:
        """`successes` has one count for each row that the design kept. Raises `Separation`."""
        design, laplace, back, fixed = self.design, self.laplace, self.back, len(self.back)
        yes, total = design.successes if successes is None else successes, design.trials
        laplace.successes = np.bincount(design.cells, yes).astype(float)
        laplace.precision = prior and prior.precision(back, len(laplace.diagonal))
        best = maximise(laplace)
        gamma, theta = best.point.parameters[:fixed], best.point.parameters[fixed:]
        covariance = best.covariance[:fixed, :fixed]
        vague = bool(best.flat.size) and np.abs(best.flat[:fixed]).max() > 0.01
        if vague:
            covariance = covariance + 1e6 * best.flat[:fixed] @ best.flat[:fixed].T
        if not prior and (covariance.trace() > 300 or not best.converged):
            self._refuse_separation()
        estimates = back.dot(gamma)
        loglik = best.point.value
        if laplace.precision is not None:
            loglik += float(best.point.parameters @ laplace.precision @ best.point.parameters) / 2
        if total.max() > 1:
            loglik += (gammaln(total + 1) - gammaln(yes + 1) - gammaln(total - yes + 1)).sum()
        random_effects, messages = self._random_effects(best)
        converged = bool(best.converged and not vague)
        if not converged:
            messages.append("The fit did not converge, so its numbers cannot be trusted. Simplify the model.")
        elif (best.flat.size or best.covariance[fixed:, fixed:].trace() > 100) and not any(
            term.singular for term in random_effects
        ):
            messages.append("The data cannot tell some of the variances apart. Drop a random term.")
        lever = back.dot(covariance)
        return GlmmFit(
            formula=design.formula,
            link=self.link,
            loglik=float(loglik),
            df=fixed + len(theta),
            n_obs=len(yes),
            dropped_rows=design.dropped_rows,
            names=self.names,
            estimates=estimates,
            covariance=lever.dot(back.T),
            random_effects=random_effects,
            prior_sd=prior and prior.sd,
            converged=converged,
            messages=self.notes + messages,
            theta_covariance=best.covariance[fixed:, fixed:],
            covariance_slopes=-lever @ laplace.information_slopes(best.point, best.moves) @ lever.T,
        )

    def _random_effects(self, best: Optimum) -> tuple[list[RandomEffects], list[str]]:
        effects, messages, theta = [], [], iter(best.point.parameters[len(self.back) :].tolist())
        for (term, back), places in zip(self.terms, self.laplace.layout.positions, strict=True):
            k = len(back)
            white = [[*islice(theta, row), *[0.0] * (k - row)] for row in range(1, k + 1)]
            singular = any(abs(row[n]) < _SINGULAR for n, row in enumerate(white))
            modes = best.point.modes.take(places).dot(back.T)
            effects.append(
                RandomEffects(term.group, term.names, term.levels, back.dot(white), modes, singular)
            )
            if any(abs(entry) > _HUGE_SD[self.link] for row in white for entry in row):
                messages.append(
                    f"The SD over {term.group} is huge, as its levels mostly give one answer each. The Laplace "
                    "approximation is poor there, so the estimates cannot be trusted."
                )
        if bounded := [f"{' and '.join(term.names)} over {term.group}" for term in effects if term.singular]:
            messages.append(
                f"Singular fit: a variance is estimated at zero, or a correlation at ±1 ({'; '.join(bounded)}). "
                "This is common with few levels, and the fixed effects still stand."
            )
        return effects, messages

    def _refuse_separation(self) -> None:
        x, successes, trials = self.laplace.x, self.laplace.successes, self.laplace.trials
        if not (cells := separated_cells(self.design.x[:, self.kept], successes, trials)).any():
            return
        rest = x[~cells & (trials > 0)]
        values, axes = np.linalg.eigh(rest.T @ rest)
        undetermined = self.back @ axes[:, values < 1e-12 * len(x)]
        lost = np.linalg.norm(undetermined, axis=1) > 1e-6 * np.linalg.norm(self.back, axis=1)
        error = Separation(
            f"Some responses are predicted perfectly, so there is no finite estimate of "
            f"{', '.join(np.array(self.names)[lost])} (separation). Drop or merge terms, or collect more data."
        )
        error.cells, error.lost = cells, lost
        raise error

    def fit_what_is_finite(self, successes: Floats | None = None) -> GlmmFit:
        """Under separation, the fit in the limit: responses predicted perfectly there add nothing to it."""
        try:
            return self.fit(successes)
        except Separation as error:
            design, lost, rest = self.design, error.lost, ~error.cells[self.design.cells]
            if lost.all():
                raise
            yes = design.successes if successes is None else successes
            fit = Model(replace(design, trials=design.trials * rest), self.link).fit(yes * rest)
            spread = np.array([[name == kept for kept in fit.names] for name in self.names], dtype=float)
            spread[lost] = np.nan
            note = f"{error} The other estimates are right, and come from the other {rest.sum()} rows."
            return replace(
                fit,
                df=fit.df + len(self.names) - len(fit.names),
                names=self.names,
                estimates=spread @ fit.estimates,
                covariance=spread @ fit.covariance @ spread.T,
                covariance_slopes=spread @ fit.covariance_slopes @ spread.T,
                messages=[
                    *self.notes,
                    note,
                    *(
                        text
                        for text in fit.messages
                        if not text.startswith("Dropped") and text not in self.notes
                    ),
                ],
            )


def fit_glmm(
    formula: str, data: pd.DataFrame, link: Link = "logit", *, prior_sd: float | None = None
) -> GlmmFit:
    """Fit a binomial mixed model, as lme4's `glmer` does. Raises `Separation` if an estimate is infinite.

    `prior_sd` puts a normal prior on each fixed effect, which keeps separated estimates finite. One a
    fifth as wide on the random terms' SDs keeps the effects from moving into those.
    """
    if not isinstance(data, pd.DataFrame):
        raise DeadpanError(
            "fit_glmm takes a formula and then a data frame. To fit a file, use deadpan.fit(file, formula)."
        )
    return Model(build_design(formula, data), link).fit(
        prior=Prior(prior_sd, prior_sd / 5) if prior_sd else None
    )
