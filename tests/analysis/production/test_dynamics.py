from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from deadpan.analysis.production.dynamics import corpora
from deadpan.analysis.production.dynamics.causes import sparse_slopes
from deadpan.analysis.production.dynamics.context import context
from deadpan.analysis.production.dynamics.data import Piece, Played
from deadpan.analysis.production.dynamics.evaluation import accuracy, by_model, leave_one_out
from deadpan.analysis.production.dynamics.explanation import Explanation, explain, gradients
from deadpan.analysis.production.dynamics.networks import fit_network, untrained
from deadpan.analysis.production.dynamics.rendition import rendition, sensitivity_distance
from deadpan.analysis.production.dynamics.texture import texture
from deadpan.analysis.production.dynamics.timeline import Timeline
from deadpan.core.errors import DeadpanError
from deadpan.music.curves import score_events
from deadpan.music.orchestra import instrument_class, instrument_classes
from deadpan.music.signs import read_marked
from deadpan.report.dynamics import sentence, summary
from tests.support.ensembles import dynamic, ensemble, tune, wedge, words
from tests.support.scores import BACK, FORWARD, note


def piece_of(path, per="note"):
    marked = read_marked(path)
    return Piece.of(path.stem, marked, instrument_classes(marked.parts, {}), score_events(marked.score, per))


def simulated(piece, name, rng, **weights):
    effects = {"piano: f": 1.0, "piano: p": -1.0} | {f"all: {key}": value for key, value in weights.items()}
    loudness = piece.basis[list(effects)] @ pd.Series(effects) + rng.normal(0, 0.1, len(piece.events))
    return Played(name, piece.events["quarters"].to_numpy(), loudness.to_numpy(), loudness.to_numpy())


@pytest.mark.parametrize(
    ("expected", "names"),
    {
        "clarinet": ["Bb Clarinet 2", "Klarinette", "Clarinetti in A", "Bass Clarinet", "Corno di bassetto"],
        "violin": ["Violini I", "VIOLIN 2", "Violons", "1. Geige", "Vln. II", "Violino piccolo"],
        "viola": ["Viole", "Bratschen", "Altos", "Viola 3"],
        "cello": ["Violoncello solo", "Violoncelles", "Celli", "Vc."],
        "double bass": ["Contrabass", "Violone", "Kontrabässe", "Contrebasses", "Bassi"],
        "horn": ["Eb Horn 2 ", "Bb basso Horn 1", "Hörner in F", "Corni", "Cors"],
        "english horn": ["Cor anglais", "Englischhorn", "Corno inglese", "English Horn"],
        "trombone": ["Bass Trombone", "Tenorposaune", "Tromboni"],
        "trumpet": ["Trombe in C", "Trompettes"],
        "timpani": ["C, G Timpani", "Pauken", "Timbales"],
        "flute": ["Flûtes", "Große Flöte", "Piccolo", "Tenor Recorder"],
        "bassoon": ["Kontrafagott", "Contrabassoon", "Fagotti"],
        "percussion": ["Celesta"],
        "voice": ["Soprano", "Tenor II"],
        "other": ["Serpent", "Tenor Viol", ""],
    }.items(),
)
def test_parts_are_classed_in_any_spelling(expected, names):
    assert {name: instrument_class(name) for name in names} == dict.fromkeys(names, expected)


def test_an_unknown_instrument_can_be_mapped():
    assert instrument_classes(["Serpent 2", "Oboe"], {"serpent": "Tuba"}) == ["tuba", "oboe"]
    with pytest.raises(DeadpanError, match="tuba"):
        instrument_classes(["Serpent"], {"serpent": "tuber"})


def test_two_oboes_are_merged_and_fused_and_keep_their_own_markings(tmp_path):
    parts = {
        "Oboe 1": [dynamic("f") + note("E", quarters=1) + note("G", quarters=1) + note("E", quarters=2)],
        "Hautbois II": [dynamic("p") + note("C", quarters=2) + note("C", quarters=1)],
        "Violini": [dynamic("pp") + note("A")],
    }
    basis = piece_of(ensemble(tmp_path / "oboes.xml", parts)).basis
    np.testing.assert_allclose(basis["oboe: pitch"] * 127, [62, 67, 62], rtol=1e-6)
    assert (basis["oboe: notes"] * 4).tolist() == [2, 1, 2]
    assert (basis["oboe: held"] * 4).tolist() == [0, 1, 0]
    assert basis["oboe: f"].tolist() == basis["oboe: p"].tolist() == [0.5] * 3
    assert basis["violin: pp"].tolist() == [1, 1, 1]
    assert not {"oboe: pp", "violin: f", "violin: p"} & set(basis)


def test_signs_become_steps_ramps_and_impulses_in_every_playing(tmp_path):
    plain, slur = note("C", quarters=1), '<notations><slur type="{}"/></notations>'
    marks = "<notations><articulations><accent/><staccato/></articulations><fermata/></notations>"
    slurred = [note("C", mark, 1) for mark in (slur.format("start"), "", slur.format("stop"), marks)]
    bars = [
        FORWARD + dynamic("p") + wedge("crescendo") + 4 * plain + wedge("stop"),
        dynamic("ff") + "".join(slurred) + BACK,
        dynamic("fp") + 2 * plain + words("(dim.)") + 2 * plain,
        2 * plain + dynamic("pp") + 2 * plain,
    ]
    basis = piece_of(ensemble(tmp_path / "signs.xml", {"Piano": bars})).basis
    ramp, on, off = [0, 0.25, 0.5, 0.75], [1] * 4, [0] * 4
    expected = {
        "piano: p": 2 * (on + off) + on + [1, 1, 0, 0],
        "piano: ff": 2 * (off + on) + 2 * off,
        "piano: crescendo": 2 * (ramp + off) + 2 * off,
        "piano: diminuendo": 4 * off + [0, 0, *ramp, 0, 0],
        "piano: sf": 4 * off + [1, 0, 0, 0] + off,
        "piano: slur end": 2 * [*off, 0, 0.5, 1, 0] + 2 * off,
        **{f"piano: {name}": 2 * [*off, 0, 0, 0, 1] + 2 * off for name in ("accent", "staccato", "fermata")},
        "all: downbeat": 6 * [1, 0, 0, 0],
        "all: repeat": 2 * off + 2 * on + 2 * off,
        "all: repeat sign": 2 * off + 2 * [1, 0, 0, 0, *off],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(basis[name], values, atol=1e-3, err_msg=name)


@pytest.mark.parametrize("kind", ["linear", "ffnn", "birnn"])
def test_gradients_match_finite_differences(tmp_path, kind):
    rng, piece = np.random.default_rng(1), piece_of(tune(tmp_path / "a.xml", 0, bars=8))
    model = untrained(kind, [piece], rng)
    weights = {
        name: w + rng.normal(0, 0.1, w.shape).astype(np.float32) for name, w in model.trained.weights.items()
    }
    model = replace(model, trained=replace(model.trained, weights=weights))
    x = model.inputs(piece).astype(float)
    slopes = gradients(model, x)
    for event in (0, 13, len(x) - 1):
        step = np.zeros_like(x)
        step[event] = rng.normal(0, 1, x.shape[1])
        change = (
            model.trained.predict(x + 1e-4 * step) - model.trained.predict(x - 1e-4 * step)
        ).sum() / 2e-4
        assert change == pytest.approx((slopes * step).sum(), rel=0.01, abs=0.02)


def test_accuracy_is_of_the_measured_events_and_averages_by_piece():
    assert accuracy(np.array([-1, np.nan, 1]), np.array([-0.5, 9, 0.5])) == pytest.approx((0.75, 1))
    table = pd.DataFrame({"model": "m", "piece": ["a", "a", "b"], "r2": [0, 0.4, 0.6], "r": 1})
    assert by_model(table)["r2"].item() == pytest.approx(0.4)


def test_models_learn_what_pieces_share_and_never_see_the_piece_left_out(tmp_path):
    rng, pieces = np.random.default_rng(2), [piece_of(tune(tmp_path / f"{n}.xml", n)) for n in range(4)]
    pieces = [replace(piece, played=[simulated(piece, "a", rng)]) for piece in pieces]
    assert (by_model(leave_one_out(pieces, ["linear", "birnn", "best"], "loudness", 0))["r2"] > 0.9).all()
    (played,) = pieces[0].played
    pieces[0] = replace(pieces[0], played=[replace(played, loudness=-played.loudness)])
    assert (leave_one_out(pieces, ["linear", "best"], "loudness", 0).query("piece == '0'")["r"] < -0.9).all()


def test_a_networks_prediction_is_centred_as_its_target_is(tmp_path):
    rng, piece = np.random.default_rng(5), piece_of(tune(tmp_path / "a.xml", 0))
    model = fit_network("linear", [replace(piece, played=[simulated(piece, "a", rng)])], "loudness", rng)
    quiet = ensemble(tmp_path / "p.xml", {"Piano": [dynamic("p") + 4 * note("C", quarters=1)] * 4})
    assert model(piece_of(quiet)).mean() == pytest.approx(0, abs=1e-9)


def test_the_timeline_counts_beats_and_not_events():
    time, marks = Timeline(np.array([0, 0.5, 1, 3, 4]), 4), np.array([False, True, False, True, False])
    assert time.earlier(np.arange(5), 1).tolist() == [0, 0, 0, 2, 3]
    assert time.earlier(np.arange(5), -1).tolist() == [2, 2, 2, 4, 4]
    assert time.since(marks).tolist() == [np.inf, 0, 0.5, 0, 1]
    assert time.until(marks).tolist() == [0.5, 0, 2, 0, np.inf]


def test_a_rising_sequence_is_told_from_a_falling_one(tmp_path):
    for steps, sign in (("CDE", 1), ("EDC", -1)):
        bars = [4 * note(step, quarters=1) for step in steps]
        piece = piece_of(ensemble(tmp_path / f"{steps}.xml", {"Piano": bars}))
        last = texture(piece, Timeline.of(piece.events)).iloc[-1]
        assert last["top rise 2"] == 2 * sign
        assert last[f"sequence {sign}"] > 0.9 > last[f"sequence {-sign}"] + 0.8


@pytest.mark.parametrize("per", ["note", "beat"])
def test_any_score_has_the_same_finite_context(tmp_path, per):
    rng = np.random.default_rng(6)
    signs = ["", "", dynamic("pp"), dynamic("sf"), words("sotto voce"), words("cresc."), words("rit.")]
    scores = [[note("C")]] + [
        [
            rng.choice(signs) + note(rng.choice(list("CEG")), quarters=length) * (4 // length)
            for length in bars
        ]
        for bars in (rng.choice([1, 2, 4], count) for count in (2, 5, 12))
    ]
    tables = [context(piece_of(ensemble(tmp_path / "a.xml", {"Piano": bars}), per), 0.004) for bars in scores]
    assert np.isfinite(np.vstack(tables)).all()


def test_lyrics_are_signs_only_on_request(tmp_path):
    sung = [note("C", f"<lyric><text>{text}</text></lyric>", 2) for text in ("f", "&gt;")]
    path = ensemble(tmp_path / "a.xml", {"Piano": ["".join(sung)]})
    assert read_marked(path).signs.empty
    signs = read_marked(path, lyrics=True).signs
    assert signs[["text", "start"]].to_numpy().tolist() == [["f", 0], ["diminuendo", 2]]


def test_a_piece_is_never_learnt_from_another_version_of_itself(tmp_path):
    whole, twin, other = (piece_of(tune(tmp_path / f"{n}.xml", seed)) for n, seed in enumerate([0, 0, 1]))
    assert whole.others([whole, twin, other]) == [other]
    with pytest.raises(DeadpanError, match="other pieces"):
        whole.others([whole, twin])
    excerpt = replace(whole, marked=replace(whole.marked, score=whole.marked.score.select(slice(40, 72))))
    assert excerpt.others([whole, other]) == [other] == whole.others([excerpt, other])


@pytest.mark.parametrize(("staves", "level"), [(1, 1), (2, 0.5)])
def test_two_hands_share_their_dynamics_and_two_pianos_do_not(tmp_path, staves, level):
    bar = f"<attributes><staves>{staves}</staves></attributes>" + note("C", quarters=1) * 4
    piece = piece_of(ensemble(tmp_path / "a.xml", {"Piano 1": [dynamic("ff") + bar], "Piano 2": [bar]}))
    assert piece.basis["piano: ff"].iloc[1] == level


def test_a_planted_downbeat_is_found_with_its_sign_and_equal_takes_do_not_differ(tmp_path):
    rng, piece = np.random.default_rng(3), piece_of(tune(tmp_path / "a.xml", 0))
    plain, stressed = simulated(piece, "plain", rng), simulated(piece, "stressed", rng, downbeat=0.8)
    found = explain(piece, (plain, stressed), [], "birnn", "loudness")
    assert found.causes()["basis"][0] == "all: downbeat"
    assert found.causes()["mean"][0] < 0
    assert found.explained() > 0.6
    assert "attributes this to downbeat (louder in stressed)" in summary(found)
    against = pd.DataFrame(0.0, piece.events.index, piece.basis.columns).assign(
        wrong=5 * piece.basis["all: downbeat"]
    )
    misled = replace(
        found,
        sensitivities=[
            found.sensitivities[0].assign(wrong=0) + against,
            found.sensitivities[1].assign(wrong=0),
        ],
    )
    assert misled.causes()["basis"][0] == "wrong"
    assert "attributes this to downbeat (louder in stressed)" in sentence(misled, slice(0, 16))
    same = explain(piece, (plain, plain), [], "birnn", "loudness")
    assert same.passages() == []
    assert summary(same) == "The two do not differ."
    assert not same.difference.any(axis=None)


@pytest.mark.parametrize("seed", range(5))
def test_a_few_wild_events_do_not_become_a_cause(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random((200, 10)) < 0.3, np.arange(200) % 70 == 69]).astype(float)
    slopes = sparse_slopes(x, 0.3 * x[:, 0] + 5 * x[:, -1] + rng.normal(0, 0.1, 200), np.zeros(200), 0)
    assert slopes[0] > 0.2
    assert abs(slopes[1:]).max() < 0.05


def test_a_wider_range_throughout_is_no_difference(tmp_path):
    piece = piece_of(tune(tmp_path / "a.xml", 0))
    plain = simulated(piece, "plain", np.random.default_rng(7))
    found = explain(piece, (plain, replace(plain, loudness=2 * plain.loudness)), [], "birnn", "loudness")
    assert found.causes()["size"].max() < 0.005


def test_an_earlier_diminuendo_is_put_down_to_the_diminuendo(tmp_path):
    plain = 4 * note("C", quarters=1)
    phrase = [dynamic("f") + plain, wedge("diminuendo") + plain, plain, wedge("stop") + dynamic("p") + plain]
    piece = piece_of(ensemble(tmp_path / "a.xml", {"Piano": 6 * phrase}))
    rng, ramp = np.random.default_rng(8), piece.basis["piano: diminuendo"].to_numpy()
    early, even = (
        replace(played := simulated(piece, "a", rng), loudness=played.loudness - 2 * shape)
        for shape in (np.minimum(3 * ramp, 1), ramp)
    )
    found = explain(piece, (early, even), [], "birnn", "loudness")
    assert found.difference.columns.equals(piece.basis.columns)
    assert found.causes()["basis"][0] == "piano: diminuendo"
    assert found.explained() > 0.7


def test_the_passage_that_differs_most_comes_first(tmp_path):
    piece = piece_of(tune(tmp_path / "a.xml", 0))
    plain = simulated(piece, "plain", np.random.default_rng(4))
    swelling = replace(plain, loudness=plain.loudness + 2 * piece.events["bar"].between(9, 12).to_numpy())
    assert explain(piece, (swelling, plain), [], "birnn", "loudness").passages()[0] == slice(32, 48)


def test_the_best_explained_passage_follows_those_that_differ_most(tmp_path):
    piece = piece_of(tune(tmp_path / "a.xml", 0))
    gap, flat = np.repeat([1, 4, 0, 3, 2, 0.5], 16), np.zeros(96)
    found = Explanation(piece, "loudness", (), [gap, flat], [gap * (gap == 0.5), flat], [], 0)
    assert [run.start for run in found.passages()] == [16, 48, 64, 80]


def test_sensitivities_are_apart_by_style_and_not_by_level(tmp_path):
    piece = piece_of(tune(tmp_path / "a.xml", 0))
    downbeat, count = piece.basis["all: downbeat"].to_numpy(), len(piece.events)

    def take(loudness):
        played = rendition(piece, loudness, np.full(count, np.log(120)))
        return replace(played, score=piece.marked.score, score_index=np.arange(count))

    flat, stressed = take(0 * downbeat), take(downbeat)
    np.testing.assert_allclose(flat.onset_s, np.arange(count) / 2)
    assert sensitivity_distance(stressed, take(downbeat + 1)) == pytest.approx(0, abs=1e-9)
    assert sensitivity_distance(flat, stressed) == sensitivity_distance(stressed, flat) > 0.5
    assert sensitivity_distance(flat, take(2 * downbeat)) == pytest.approx(
        2 * sensitivity_distance(flat, stressed)
    )


def test_a_mazurka_takes_its_markings_from_the_tables(corpus):
    assert len(corpora.mazurka_names(corpus("mazurkabl"))) == 37
    basis = corpora.mazurka(corpus("mazurkabl"), "M06-1").basis
    assert np.flatnonzero(basis["piano: pp"])[:2].tolist() == [46, 47]
    assert basis["piano: ff"].idxmax() == 97


def test_a_mazurka_takes_its_hairpins_from_the_scores_lyrics(corpus):
    assert corpora.mazurka(corpus("mazurkabl"), "M30-2").basis["piano: crescendo"].any()


def test_an_asap_take_has_its_velocities_at_the_scores_beats(corpus):
    piece = corpora.asap_piece(corpus("asap"), "Bach/Fugue/bwv_848")
    first = next(played for played in piece.played if played.name == "Denisova06M")
    assert np.isfinite(first.loudness).mean() > 0.9
    assert np.nanmedian(np.exp(first.log_bpm)) == pytest.approx(
        60 / np.median(np.diff(first.time_s)), rel=0.05
    )
