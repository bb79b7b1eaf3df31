"""How well held-out recordings are told apart, under many labellings at once."""

import numpy as np

from deadpan.analysis.production.style.design import Design
from deadpan.analysis.production.style.hmm import coefficients
from deadpan.music.arrays import Floats, Ints

# Small enough to stay in the cache, which is three times faster.
_BATCH_NUMBERS = 30_000
_TIE = 1e-9


def _separation(training: Floats, tested: Floats, prior: Floats, cells: Ints) -> Floats:
    """`cells` is (labellings, groups, labels): the cell that has each label in each group, or -1."""
    own, labels = training[cells], cells.shape[-1]
    models = coefficients(own.sum(axis=1, keepdims=True) + prior - own).reshape(*cells.shape, -1)
    scores = tested[cells] @ models.swapaxes(2, 3)
    margin = (scores.diagonal(axis1=2, axis2=3) - scores.mean(axis=3)) * labels / (labels - 1)
    # Labels count equally, however many cells they have.
    weight = 1 / (labels * np.maximum((cells >= 0).sum(axis=1, keepdims=True), 1))
    return (weight * margin).sum(axis=(1, 2)) / np.sqrt((weight * margin**2).sum(axis=(1, 2)) + _TIE**2)


def separation(statistics: Floats, prior: Floats, design: Design, labellings: Ints) -> Floats:
    """For each labelling of the cells, their mean margin over its root mean square: from -1 to 1.

    A cell's margin is its expected log-likelihood a beat under its own label's model, less the mean under
    the others'. Every model is estimated anew for each labelling, without the cell's group.
    """
    beats = statistics[:, :, statistics.shape[1]].sum(axis=1)
    # The spare last row is the empty cell, -1.
    training, tested = np.zeros((2, len(design.label) + 1, *prior.shape))
    np.add.at(training, design.cell, design.weighted(statistics))
    np.add.at(tested, design.cell, design.weighted(statistics / beats[:, None, None]))
    cells = np.full((len(labellings), design.groups, len(design.labels)), -1)
    run, cell = np.nonzero(labellings >= 0)
    cells[run, design.group[cell], labellings[run, cell]] = cell
    batches = np.array_split(cells, min(len(cells), 1 + cells.size * prior.size // _BATCH_NUMBERS))
    return np.concatenate([_separation(training, tested.reshape(len(tested), -1), prior, b) for b in batches])


def p_values(observed: Floats, shuffled: Floats) -> Floats:
    """Each model's separation, against the best of the whole search in each of the (models, runs) shuffles."""
    best = shuffled.max(axis=0)
    return (1 + (best >= observed[:, None] - _TIE).sum(axis=1)) / (1 + len(best))
