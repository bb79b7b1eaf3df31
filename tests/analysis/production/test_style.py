from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deadpan
from deadpan.analysis.production.style import features, hmm
from deadpan.analysis.production.style.design import Design
from deadpan.analysis.production.style.search import classify_styles
from deadpan.analysis.production.style.separation import p_values, separation
from deadpan.core.errors import DeadpanError
from deadpan.music.corpora.mazurkabl import MazurkaBL
from deadpan.music.curves import Curves
from deadpan.report.style import summary

pytest.importorskip("hmmlearn", reason="needs the style extra")


def simulated(performer, piece, rng, rubato=0.1, beats=60):
    periods = np.exp(rng.normal(np.log(0.5), rubato, beats))
    table = pd.DataFrame({"time_s": np.cumsum(periods), "loudness": rng.normal(size=beats)})
    return Curves.from_table(table, name=f"{performer}-{piece}", performer=str(performer), piece=str(piece))


def pianists(rubatos, pieces=3, seed=0):
    rng = np.random.default_rng(seed)
    return [simulated(n, piece, rng, rubato) for n, rubato in enumerate(rubatos) for piece in range(pieces)]


def schools(recordings):
    return ["ab"[int(curves.performer) % 2] for curves in recordings]


def classify(recordings, labels, **options):
    defaults = {"combinations": ["timing", "loudness"], "states": [2, 3], "permutations": 199}
    return classify_styles(recordings, labels, **defaults | options)


def test_features_ignore_tempo_and_gain_and_bridge_doubtful_beats():
    periods = 0.5 * np.exp(0.001 * np.arange(30) ** 2)
    one = Curves.from_table(
        pd.DataFrame({"time_s": np.cumsum(periods), "loudness": np.arange(30.0)}), name="a"
    )
    other = replace(one, time_s=one.time_s * 2, loudness=3 * one.loudness + 5)
    first, second = features.sequences([one, other])
    assert first == pytest.approx(second)
    assert first[:, 2] == pytest.approx(0.002 / 0.01) and first[:, 5] == pytest.approx(0, abs=1e-9)
    glitch = replace(one, time_s=one.time_s + 9 * (np.arange(30) > 10), doubtful=np.arange(30) == 10)
    assert features.sequences([one, glitch])[1][:, 0] == pytest.approx(first[:, 0], abs=0.01)
    assert len(features.combinations([], [one])) == 9 and len(features.combinations(["all"], [one])) == 63


def test_a_planted_style_is_found_in_its_own_cue():
    recordings = pianists([0.1, 0.2] * 6)
    styles = classify(recordings, schools(recordings))
    assert styles.held_out == "performer" and styles.accuracy > 0.95
    assert ((styles.models["p"] <= 0.05) == (styles.models["features"] == "timing")).all()
    assert (styles.fits["closest"] == styles.fits["label"]).mean() > 0.95
    backwards = classify(recordings[::-1], schools(recordings)[::-1])
    pd.testing.assert_frame_equal(backwards.likelihoods, styles.likelihoods)


def test_a_performers_label_has_no_say_in_their_own_likelihoods():
    recordings = pianists(np.linspace(0.05, 0.3, 6))
    labels = schools(recordings)
    before, after = (classify(recordings, given).likelihoods for given in (labels, ["b"] * 3 + labels[3:]))
    same = np.isclose(before["loglik_a"], after["loglik_a"]) & np.isclose(
        before["loglik_b"], after["loglik_b"]
    )
    assert (same == (before["performer"] == "0")).all()


def test_separation_is_what_refitting_each_split_gives():
    recordings = pianists([0.1, 0.2, 0.15, 0.1, 0.3, 0.2], pieces=2)
    design = Design.of(recordings, list("aabbccabaacb"))
    sequences = [sequence[:, [0, 3]] for sequence in features.sequences(recordings)]
    statistics, prior = hmm.shared_statistics(sequences, 3, np.random.default_rng(0))
    shares = statistics / np.array([2, 2, 2, 2, 2, 2, 1, 1, 2, 2, 1, 1])[:, None, None]
    labellings = np.vstack([design.shuffles(3, np.random.default_rng(0)), design.without_each_group()[:2]])
    for labelling, found in zip(labellings, separation(statistics, prior, design, labellings), strict=True):
        label, group, margins = labelling[design.cell], design.group[design.cell], []
        for n in np.flatnonzero(label >= 0):
            moves, beats, sums, squares = np.split(statistics[n], [3, 4, 6], axis=1)
            scores = []
            for style in range(3):
                fitted = hmm.model(prior + shares[(label == style) & (group != group[n])].sum(axis=0))
                mean, variance = fitted.means_, fitted.covars_.diagonal(axis1=1, axis2=2)
                misfit = beats * np.log(variance) + (squares - 2 * sums * mean + beats * mean**2) / variance
                scores.append(
                    ((moves * np.log(fitted.transmat_)).sum() - misfit.sum() / 2) / len(sequences[n])
                )
            margins.append((label[n], group[n], scores.pop(label[n]) - np.mean(scores)))
        cells = pd.DataFrame(margins).groupby([0, 1])[2].mean()
        mean, square = (values.groupby(level=0).mean().mean() for values in (cells, cells**2))
        assert found == pytest.approx(mean / np.sqrt(square))


def test_arbitrary_labels_on_distinctive_performers_are_rejected_at_the_nominal_rate():
    rng = np.random.default_rng(1)
    recordings = pianists(rng.uniform(0.05, 0.3, 14))
    sequences = features.sequences(recordings)
    shared = [hmm.shared_statistics([s[:, [column]] for s in sequences], 2, rng) for column in range(6)]
    p = []
    for _ in range(400):
        design = Design.of(recordings, np.repeat(rng.permutation(list("ab") * 7), 3))
        labellings = np.vstack([design.label, design.shuffles(19, rng)])
        found = np.array([separation(*model, design, labellings) for model in shared])
        p.append(p_values(found[:, 0], found[:, 1:]).min())
    # Three binomial standard errors.
    assert np.mean(np.array(p) <= 0.05) == pytest.approx(0.05, abs=0.033)
    assert np.mean(np.array(p) <= 0.5) == pytest.approx(0.5, abs=0.075)


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc")), max_size=12), st.integers(0, 9))
def test_shuffles_keep_the_design(extra, seed):
    rows = [*enumerate("abcabc"), *extra]
    one = pianists([0.1], 1)[0]
    design = Design.of([replace(one, performer=str(n)) for n, _ in rows], [label for _, label in rows])
    assert len({(n, group) for (n, _), group in zip(rows, design.group[design.cell], strict=True)}) == 6
    for labelling in design.shuffles(5, np.random.default_rng(seed)):
        assert sorted(labelling) == sorted(design.label)
        assert len(set(zip(design.group, labelling, strict=True))) == len(labelling)


def test_what_is_held_out_when_the_label_is_the_performer():
    recordings = pianists([0.1, 0.2])
    assert Design.of(recordings, schools(recordings)).held_out == "piece"
    assert Design.of([replace(c, piece="") for c in recordings], schools(recordings)).held_out == "recording"
    with pytest.raises(DeadpanError, match="'b' has only one performer"):
        Design.of(three := pianists([0.1] * 3), schools(three))


def test_a_copy_under_another_name_is_left_out():
    rng = np.random.default_rng(0)
    recordings = [simulated(n, "one", rng, beats=120) for n in range(10)]
    recordings.insert(0, replace(recordings[0], name="a reissue", performer="11", year=2006))
    styles = classify(recordings, schools(recordings))
    assert len(styles.fits) == 10 and "a reissue (11) of 0-one (0)" in styles.remarks[0]


def test_few_performers_and_unshared_pieces_are_remarked_on():
    recordings = [replace(c, piece=c.piece + c.performer) for c in pianists([0.1, 0.2] * 2)]
    styles = classify(recordings, schools(recordings))
    assert styles.p > 0.2
    assert "repertoire" in styles.remarks[0] and "so few performers" in styles.remarks[1]


def test_metronomic_playing_has_no_style():
    recordings = [replace(c, loudness=np.full(len(c), np.nan)) for c in pianists([0] * 8)]
    styles = classify(recordings, schools(recordings), combinations=[], states=[2])
    assert styles.p == 1 and len(styles.models) == 3 and "Only timing" in styles.remarks[0]


def test_two_pianists_are_told_apart_on_held_out_mazurkas(corpus):
    subset = MazurkaBL(corpus("mazurkabl")).thesis_subset()
    recordings = [curves for curves in subset if curves.performer in ("Rubinstein", "Shebanova")]
    everything = "+".join(features.FEATURES)
    styles = classify(
        recordings, [c.performer for c in recordings], combinations=[everything], states=[6, 12]
    )
    assert styles.held_out == "piece" and styles.accuracy > 0.7 and styles.p <= 0.01


def test_more_takes_by_one_performer_do_not_make_a_style():
    rng = np.random.default_rng(0)
    pool = [simulated("", piece, rng, 0.08 + 0.01 * piece) for piece in range(10) for _ in range(40)]
    sequences = features.sequences(pool)
    shared = [hmm.shared_statistics([s[:, chosen] for s in sequences], 4, rng) for chosen in ([0, 1], [0, 3])]
    labels, rejected = list("aaaab") * 10, []
    design = Design.of([replace(c, performer=who) for c, who in zip(pool[::8], labels, strict=True)], labels)
    for _ in range(1000):
        drawn = rng.permuted(np.arange(400).reshape(10, 40), axis=1)[:, :5].ravel()
        labellings = np.vstack([design.label, design.shuffles(19, rng)])
        found = np.array([separation(each[drawn], prior, design, labellings) for each, prior in shared])
        rejected.append(p_values(found[:, 0], found[:, 1:]).min() <= 0.05)
    assert np.mean(rejected) == pytest.approx(0.05, abs=0.021)


def without_style(plays, seed=0):
    """Twelve simulated performers in two schools. Only the pieces differ, and `plays` deals them."""
    rng = np.random.default_rng(seed)
    pieces = [rng.normal(0, sd, 60) for sd in (0.1, 0.1, 0.03, 0.3)]
    times = {
        (n, k): np.exp(pieces[k] + rng.normal(0, 0.04, 60)).cumsum() for n in range(12) for k in plays(n)
    }
    recordings = [
        Curves.from_table(pd.DataFrame({"time_s": t}), name=f"{n}-{k}", performer=str(n), piece=str(k))
        for (n, k), t in times.items()
    ]
    return deadpan.classify_styles(recordings, [str(n % 2) for n, _ in times], states=[2], permutations=199)


def test_a_piece_that_one_school_has_to_itself_is_no_style():
    found = [without_style(lambda n: (0, 1, 2 + n % 2), seed) for seed in range(10)]
    assert sum(styles.p <= 0.05 for styles in found) <= 2
    assert found[0].remarks[0] == "Left out, as only one label plays them: 2, 3."
    with pytest.raises(DeadpanError, match="cannot be told from its repertoire"):
        without_style(lambda n: [n % 2])


def test_no_style_is_claimed_where_the_schools_favour_different_pieces():
    styles = without_style(lambda n: (0, 2, 3) if n < 2 else (0, 2 + n % 2))
    assert styles.p <= 0.05 and "choice of pieces" in summary(styles)[0]


@pytest.mark.parametrize("performer", ["0", "someone else"])
def test_an_exact_copy_is_left_out_however_short_and_few_the_recordings(performer):
    recordings = [simulated(str(n), "", np.random.default_rng(n)) for n in range(4)]
    recordings.append(replace(recordings[0], name="again", performer=performer))
    styles = classify(recordings, ["a", "a", "b", "b", "a"])
    assert len(styles.fits) == 4 and "no piece is named" in styles.remarks[0]
