"""The search over features and states, and its permutation test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from deadpan.analysis.production.style import features
from deadpan.analysis.production.style.design import Design, copies
from deadpan.analysis.production.style.hmm import model, shared_statistics
from deadpan.analysis.production.style.repertoire import repertoire_p, telltale_pieces, with_pieces
from deadpan.analysis.production.style.separation import p_values, separation
from deadpan.core.errors import DeadpanError
from deadpan.core.parallel import parallel_map
from deadpan.core.seeds import stream
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.curves import Curves

STATES = range(2, 16)
PERMUTATIONS = 1000
_MOST_STATES, _MOST_PERMUTATIONS = 30, 100_000


@dataclass(frozen=True, eq=False)
class Styles:
    """`models` has a row for each features and states, best first. `fits` is `likelihoods` under the best.

    `accuracy` is the mean over labels of the share of recordings classified rightly, where the features and
    states too are chosen without the recording's group. `null` is the search's best in each shuffle.
    `repertoire_p` is the same test of which pieces the labels play.
    """

    held_out: str
    labels: list[str]
    accuracy: float
    models: pd.DataFrame
    fits: pd.DataFrame
    likelihoods: pd.DataFrame
    null: Floats
    remarks: list[str]
    repertoire_p: float

    @property
    def p(self) -> float:
        return float(self.models["p"].iloc[0])

    @property
    def chance(self) -> float:
        return 1 / len(self.labels)


def _held_out_likelihoods(
    sequences: Sequence[Floats], statistics: Floats, prior: Floats, design: Design
) -> Floats:
    """(recordings, labels) log-likelihoods a beat, by the forward algorithm."""
    group, label = design.group[design.cell], design.label[design.cell]
    scores, training = np.empty((len(sequences), len(design.labels))), design.weighted(statistics)
    for held, style in np.ndindex(design.groups, len(design.labels)):
        hmm = model(prior + training[(label == style) & (group != held)].sum(axis=0))
        for index in np.flatnonzero(group == held):
            scores[index, style] = hmm.score(sequences[index]) / len(sequences[index])
    return scores


def _try(
    sequences: Sequence[Floats],
    design: Design,
    labellings: Ints,
    seed: int,
    candidate: tuple[features.Combination, int],
) -> tuple[Floats, Floats]:
    combination, states = candidate
    chosen = [sequence[:, combination] for sequence in sequences]
    statistics, prior = shared_statistics(chosen, states, stream(seed, "style", states, *combination))
    return separation(statistics, prior, design, labellings), _held_out_likelihoods(
        chosen, statistics, prior, design
    )


def _balanced_accuracy(predicted: Array, label: Ints) -> float:
    return float(np.mean(np.bincount(label, predicted == label) / np.bincount(label)))


def _remarks(table: pd.DataFrame, design: Design, shuffles: Ints) -> list[str]:
    remarks = []
    if design.held_out != "performer" and (table["label"] != table["performer"]).any():
        remarks.append("Each label has one performer, so the result is about these performers alone.")
    weights = 1 / np.bincount(design.cell)[design.cell]
    shares = pd.crosstab(table["piece"], table["label"], weights, aggfunc="sum", normalize="columns")
    if (overlap := shares.min(axis=1).sum()) < 0.75:
        remarks.append(
            f"The labels' repertoires overlap by only {overlap:.0%}, so the models may be telling pieces apart. "
            "Keep to pieces that all the labels share."
        )
    # A shuffle that only renames the labels changes nothing.
    is_same = [len(set(zip(design.label, run, strict=True))) == len(design.labels) for run in shuffles]
    if (least := (1 + sum(is_same)) / (1 + len(shuffles))) > 0.05:
        remarks.append(
            f"With so few {design.held_out}s or shuffles, p could not have been below {least:.2f}."
        )
    return remarks


def _usable(recordings: Sequence[Curves], labels: Sequence[str]) -> tuple[list[Curves], list[str], list[str]]:
    """Without what would be on both sides of a split. Also sorts, so that order does not matter."""
    recordings, remarks = with_pieces(recordings)
    found = copies(recordings)
    pairs = [(recordings[copy], recordings[original]) for copy, original in found.items()]
    listing = "; ".join(f"{a.name} ({a.performer}) of {b.name} ({b.performer})" for a, b in pairs)
    kept = sorted(
        set(range(len(labels))) - set(found), key=lambda n: (recordings[n].piece, recordings[n].name)
    )
    remarks += [f"Left out as copies of other recordings: {listing}."] * bool(found)
    if telltale := telltale_pieces([recordings[n] for n in kept], [labels[n] for n in kept]):
        kept = [n for n in kept if recordings[n].piece not in telltale]
        remarks.append(f"Left out, as only one label plays them: {', '.join(telltale)}.")
    return [recordings[n] for n in kept], [str(labels[n]) for n in kept], remarks


def classify_styles(
    recordings: Sequence[Curves],
    labels: Sequence[str],
    *,
    combinations: Sequence[str] = (),
    states: Iterable[int] = STATES,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Styles:
    """One model for each label, for each combination of features and each number of states."""
    sizes = sorted(set(islice(states, _MOST_STATES + 1)))
    if len(recordings) != len(labels):
        raise DeadpanError(f"There are {len(recordings)} recordings but {len(labels)} labels. Give one each.")
    if (
        not sizes
        or not 2 <= sizes[0] <= sizes[-1] <= _MOST_STATES
        or not 1 <= permutations <= _MOST_PERMUTATIONS
    ):
        raise DeadpanError(
            f"States must be from 2 to {_MOST_STATES}, and permutations from 1 to {_MOST_PERMUTATIONS:,}."
        )
    if len(units := {curves.loudness_unit for curves in recordings if features.has_loudness(curves)}) > 1:
        raise DeadpanError(
            f"Loudness comes from different sources ({', '.join(sorted(units))}), "
            "which the models would tell apart. Measure all the recordings in one way."
        )
    recordings, labels, remarks = _usable(recordings, labels)
    design, sequences = Design.of(recordings, labels), features.sequences(recordings)
    if (beats := sum(map(len, sequences))) < 2 * sizes[-1]:
        raise DeadpanError(f"{beats} beats are too few for {sizes[-1]} states. Ask for fewer states.")
    if not combinations:
        silent = [curves.name for curves in recordings if not features.has_loudness(curves)]
        remarks += [f"Only timing is used, as {silent[0]} has no loudness."] if silent else []
    candidates = [
        (chosen, size) for chosen in features.combinations(combinations, recordings) for size in sizes
    ]
    shuffles = design.shuffles(permutations, stream(seed, "shuffles"))
    labellings = np.vstack([design.label, shuffles, design.without_each_group()])
    results = parallel_map(
        partial(_try, sequences, design, labellings, seed), candidates, "Styles", serial=len(candidates) < 10
    )
    separations, scores = (np.array(part) for part in zip(*results, strict=True))
    observed, shuffled, inner = separations[:, 0], *np.split(separations[:, 1:], [permutations], axis=1)

    label, predicted = design.label[design.cell], scores.argmax(axis=2)
    models = pd.DataFrame(
        [(features.combination_name(chosen), size) for chosen, size in candidates],
        columns=["features", "states"],
    )
    table = (
        pd.DataFrame(
            [(curves.name, curves.piece, curves.performer, curves.year) for curves in recordings],
            columns=["recording", "piece", "performer", "year"],
        )
        .assign(label=labels)
        .astype({"year": "Int64"})
    )
    likelihoods = models.merge(table, how="cross")
    likelihoods["closest"] = np.array(design.labels)[predicted.ravel()]
    likelihoods[[f"loglik_{name}" for name in design.labels]] = scores.reshape(len(likelihoods), -1)
    models["separation"], models["p"] = observed, p_values(observed, shuffled)
    models["accuracy"] = [_balanced_accuracy(row, label) for row in predicted]
    nested = predicted[inner.argmax(axis=0)[design.group[design.cell]], np.arange(len(label))]
    return Styles(
        design.held_out,
        design.labels,
        _balanced_accuracy(nested, label),
        models.sort_values("separation", ascending=False, kind="stable", ignore_index=True),
        likelihoods[likelihoods.index // len(table) == observed.argmax()].reset_index(drop=True),
        likelihoods,
        shuffled.max(axis=0),
        remarks + _remarks(table, design, shuffles),
        repertoire_p(table["piece"], design, shuffles),
    )
