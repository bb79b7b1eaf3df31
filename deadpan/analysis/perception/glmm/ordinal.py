"""The cumulative probit mixed model: a rating is the stretch of a scale in which a noisy impression falls.

The lowest rating ends at 0, and each rating between the extremes has a width. Their logarithms are the
first coefficients, which keeps the ratings in order.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import log_ndtr, ndtri

from deadpan.analysis.perception.glmm.design import RandomTerm, build_design
from deadpan.analysis.perception.glmm.fit import Model
from deadpan.analysis.perception.glmm.laplace import Laplace, Point
from deadpan.analysis.perception.glmm.links import Derivatives
from deadpan.analysis.perception.glmm.prior import Prior
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats

CUMULATIVE = "cumulative probit"
_FAR = 1e3  # stands for infinity, which would make 0 * inf of the outer edges


class _Ratings:
    """The log-likelihood of `counts` (cell, rating), with its derivatives by the predictor and by the widths."""

    def __init__(self, counts: Floats, widths: Floats, eta: Floats) -> None:
        edges = np.concatenate([[-_FAR, 0], np.cumsum(widths), [_FAR]]) - eta[:, None]
        a, b = edges[:, :-1], edges[:, 1:]
        near, far = log_ndtr(np.minimum(b, -a)), log_ndtr(np.minimum(a, -b))  # in the precise tail
        log_chance = near + np.log1p(-np.exp(far - near))
        low, high = (np.exp(-0.5 * edge**2 - log_chance) / (2 * np.pi) ** 0.5 for edge in (a, b))
        score = low - high
        score_a, score_b = low * (score - a), high * (b - score)
        weight_a = 2 * score * score_a + low * (b * high - 1 - a * (low - a))
        weight_b = 2 * score * score_b + high * (a * low + 1 - b * (b + high))
        total, weights, slope = (
            np.vecdot(counts, each) for each in (score, score_a + score_b, -weight_a - weight_b)
        )
        self.by_eta = Derivatives(np.vdot(counts, log_chance), total, weights, weights, slope)
        # How each rating's lower and upper edge move with each width's logarithm.
        lower, upper = (np.tri(len(widths) + 2, len(widths), k) * widths for k in (-2, -1))
        self.loglik, self.score, self.weights = (
            ((counts * by_a) @ lower + (counts * by_b) @ upper).T
            for by_a, by_b in ((-low, high), (score_a, score_b), (weight_a, weight_b))
        )
        both = (counts * low * high).sum(axis=0)[:, None] * (upper - lower)
        self.information = (upper - lower).T @ both + sum(
            edge.T @ ((counts * by_edge).sum(axis=0)[:, None] * edge)
            for edge, by_edge in ((lower, score_a), (upper, score_b))
        )


class _Cumulative(Laplace):
    """The widths are fixed effects whose columns are zero, as they act on the link and not on the predictor."""

    batches = False

    def __init__(self, terms: list[RandomTerm], plain: Laplace, counts: Floats) -> None:
        self.counts, self.inner = counts, counts.shape[1] - 2
        self.usual = np.diff(ndtri(np.cumsum(counts.sum(axis=0))[:-1] / counts.sum()))
        super().__init__(
            terms, np.pad(plain.x, [(0, 0), (self.inner, 0)]), plain.offset, plain.trials, "probit"
        )

    def _ratings(self, parameters: Floats, guess: Floats) -> _Ratings:
        return _Ratings(self.counts, self.usual * np.exp(parameters[: self.inner].clip(-15, 5)), guess)

    def expand(self, parameters: Floats, guess: Floats) -> Point:
        ratings, layout = self._ratings(parameters, guess), self.layout
        self.link = lambda *_: ratings.by_eta
        point = super().expand(parameters, guess)
        leverage = point.curvature.determinant()[2]
        # The determinant moves with the weights, directly and through the modes.
        through_modes = layout.z(point.curvature.times(layout.z_t(ratings.by_eta.slope * leverage)))
        point.gradient[: self.inner] += (
            ratings.loglik.sum(axis=1)
            + ratings.score @ (point.eta - guess - through_modes / 2)
            - ratings.weights @ leverage / 2
        )
        return point

    def linearise(self, point: Point) -> tuple[Floats, Floats]:
        ratings, layout, inner = self._ratings(point.parameters, point.guess), self.layout, self.inner
        moves, information = super().linearise(point)
        moves[:inner] = layout.z(point.curvature.times(layout.z_t(ratings.score)))
        information[:inner] -= ratings.score @ moves.T
        information[inner:, :inner] = information[:inner, inner:].T
        information[:inner, :inner] += ratings.information
        return moves, information

    def information_slopes(self, point: Point, moves: Floats) -> Floats:
        direct = self._ratings(point.parameters, point.guess).score / np.maximum(point.weights, 1e-300)
        return super().information_slopes(
            point, np.vstack([moves[: self.inner] - direct, moves[self.inner :]])
        )


class OrdinalModel(Model):
    """The formula's response is a column of whole numbers. Ratings that nobody gave are left out of the scale."""

    def __init__(self, formula: str, data: pd.DataFrame) -> None:
        response = formula.partition("~")[0].strip()
        points, rank = np.unique(data[response], return_inverse=True)
        if len(points) < 2:
            raise DeadpanError(f"Every rating is {points[0]}, so there is nothing to model yet.")
        design = build_design(formula, data.assign(**{response: np.sign(rank)}))
        # As a share of the scale, ratings give the fit its start and show where they all lie at one end.
        super().__init__(replace(design, successes=rank / rank.max()), "probit")
        counts = np.zeros((len(design.x), len(points)))
        np.add.at(counts, (design.cells, rank), 1)
        self.laplace: _Cumulative = _Cumulative([term for term, _ in self.terms], self.laplace, counts)
        self.names = [*(f"log width of {point}" for point in points[1:-1]), *self.names]
        self.back = block_diag(np.eye(len(points) - 2), self.back)

    def fit(self, successes: Floats | None = None, *, prior: Prior | None = None) -> GlmmFit:
        assert successes is None
        fit = super().fit(prior=prior)
        usual = np.pad(np.log(self.laplace.usual), (0, len(self.kept)))
        return replace(fit, link=CUMULATIVE, estimates=fit.estimates + usual)
