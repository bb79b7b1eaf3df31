"""One contract for every manipulation, and what each must achieve."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan import DeadpanError, Performance
from deadpan.music.cues import FIELDS, Cues, changed_cues, cue_names
from deadpan.music.loudness.r128 import integrated_lufs
from deadpan.music.performance import Pedal
from deadpan.music.reshaping import with_cues
from deadpan.music.score import Bars, Score
from deadpan.stimuli.excerpts import with_lead_in
from deadpan.stimuli.instruments.piano import BuiltinPiano
from deadpan.stimuli.manipulations import BUILT_IN
from deadpan.stimuli.manipulations.base import Context, manipulation
from deadpan.stimuli.manipulations.chain import apply_chain, read_chain
from deadpan.stimuli.manipulations.controls import sounding_s
from deadpan.workflows.transform import load_take, manipulate

cues = st.lists(
    st.sampled_from([*FIELDS, "timing", "velocity", "pedal", "expression"]), min_size=1, max_size=3
)
movable = st.sampled_from(
    ["expression", "tempo-curve", "note-timing", "asynchrony", "articulation", "velocity"]
)
amounts = st.sampled_from([0, 1]) | st.floats(-2, 3)
seeds = st.integers(0, 10**6)
# The options to try with each manipulation.
EXAMPLES = {
    "deadpan-timing": {
        "pedal": st.sampled_from(["common", "none", "own"]),
        "articulation": st.sampled_from(["score", "own"]),
    },
    "deadpan-loudness": {},
    "scale": {"cues": cues, "amount": amounts},
    "flatten": {"cues": cues},
    "centre-velocity": {"mean": st.integers(1, 127)},
    "tempo": {"factor": st.floats(0.1, 10)},
    "equal-duration": {},
    "equal-loudness": {},
    "transpose": {"semitones": st.integers(-12, 12)},
    "melody-only": {},
    "borrow": {"cues": cues},
    "morph": {"amount": amounts, "cues": cues},
    "average": {"cues": cues},
    "reverse": {"cues": movable},
    "shuffle": {"cues": movable, "seed": seeds},
    "generated-timing": {"pedal": st.sampled_from(["common", "none", "own"])},
}
PIANO = BuiltinPiano(44100)


def random_score(rng):
    """Chords of one to three notes on a mixed rhythm, with a pick-up, triplets and a grace note."""
    steps = np.concatenate([[0.5], *rng.permutation([[1, 0.25, 0.75], [1 / 3] * 3, [0.5, 0.5, 2]] * 2)])
    onsets = np.round(np.cumsum(steps) - steps - 0.5, 6)
    notes = [
        (low + rng.integers(12), onset, round(step, 6), 0)
        for onset, step in zip(onsets, steps, strict=True)
        for low in (72, 55, 40)[: rng.integers(1, 4)]
    ] + [(86, onsets[5], 0, 1)]
    bars = Bars(range(5), np.arange(-3, 12, 3), np.arange(0, 15, 3), np.ones(5))
    return Score([f"n{n}" for n in range(len(notes))], *zip(*notes, strict=True), bars).in_order()


def random_take(score, rng, *, slips=False):
    grid = np.arange(-1, 14)
    beats = np.cumsum(rng.uniform(0.25, 0.4) * rng.uniform(0.7, 1.4, len(grid)))
    onset = (
        np.interp(score.onset_quarters, grid, beats)
        + rng.normal(0, 0.02, len(score))
        - 0.05 * score.grace_rank
    )
    length = np.maximum(score.duration_quarters, 0.1) * 0.3 * rng.uniform(0.3, 1.5, len(score))
    sustain, soft = (
        Pedal(np.sort(rng.uniform(onset.min(), onset.max(), n)), np.resize([100, 30, 0], n)) for n in (9, 3)
    )
    velocity, index = rng.integers(20, 110, len(score)), np.arange(len(score))
    if slips:
        index[rng.choice(len(score), 3, replace=False)] = -1
    take = Performance(onset, onset + length, score.pitch, velocity, sustain, Pedal(), soft, score, index)
    return take.select(rng.permutation(len(score)))


def case(seed, *, slips=False):
    rng = np.random.default_rng(seed)
    score = random_score(rng)
    takes = {(who, "1"): random_take(score, rng, slips=slips) for who in ("ann", "bob", "cy")}
    return takes["ann", "1"], Context(150, 64, takes, instrument=PIANO, performer="ann", take="1")


def run(take, context, *chain):
    return apply_chain(read_chain(list(chain), BUILT_IN), take, context)


def each(context, *chain):
    return [run(take, replace(context, performer=who), *chain) for (who, _), take in context.takes.items()]


def assert_same_notes(one, other, atol=1e-6):
    one, other = (with_lead_in(p.select(np.argsort(p.score_index)), 0) for p in (one, other))
    for name in ("onset_s", "offset_s", "velocity", "pitch"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), rtol=0, atol=atol + 1 / 9600)


@pytest.mark.parametrize("name", BUILT_IN)
def test_contract(name):
    @settings(max_examples=3 if name == "equal-loudness" else 30)
    @given(seeds, st.booleans(), st.fixed_dictionaries(EXAMPLES[name]))
    def holds(seed, slips, options):
        take, context = case(seed, slips=slips)
        before, [link] = take.to_json(), read_chain([{name: True, **options}], BUILT_IN)
        result = apply_chain([link], take, context)  # raises if it is malformed or changes an undeclared cue
        assert take.to_json() == before
        assert apply_chain([link], *case(seed, slips=slips)).to_json() == result.to_json()
        assert with_lead_in(result, 0.25).onset_s.min() == 0.25
        # The same again on the raw notes, without the measurement that verification rests on.
        kept = (
            take.select(np.isin(take.score_index, result.score_index)) if "notes" in link.declared else take
        )
        untouched = {
            "onset_s": cue_names("timing") - {"articulation", "sustain"},
            "offset_s": cue_names("timing") - {"sustain"},
            "velocity": cue_names("velocity"),
            "pitch": {"pitch"},
        }
        for field, owners in untouched.items():
            assert owners & link.declared or np.array_equal(getattr(kept, field), getattr(result, field))

    holds()


@pytest.mark.parametrize("cue", FIELDS)
@settings(max_examples=8)
@given(seeds)
def test_each_cue_moves_alone_and_one_is_as_played(cue, seed):
    take, context = case(seed)
    assert changed_cues(take, run(take, replace(context, bpm=77, velocity=11), {"flatten": cue})) == {cue}
    assert_same_notes(run(take, context, {"scale": cue, "amount": 1}), take)


@settings(max_examples=15)
@given(seeds, st.floats(0, 1))
def test_scaling_is_proportional_and_zero_is_deadpan(seed, amount):
    take, context = case(seed)
    played, scaled = Cues.of(take), Cues.of(run(take, context, {"scale": "expression", "amount": amount}))
    np.testing.assert_allclose(np.diff(scaled.tempo_curve), amount * np.diff(played.tempo_curve), atol=1e-5)
    np.testing.assert_allclose(scaled.note_timing, amount * played.note_timing, atol=1e-5)
    np.testing.assert_allclose(scaled.asynchrony, amount * played.asynchrony, atol=1e-5)
    np.testing.assert_allclose(scaled.velocity_curve, amount * played.velocity_curve, atol=1)
    assert scaled.bpm == pytest.approx(played.bpm**amount * 150 ** (1 - amount))
    flat, deadpan = (
        run(take, context, {"flatten": "expression"}),
        run(take, context, "deadpan-timing", "deadpan-loudness"),
    )
    assert_same_notes(flat, deadpan)
    assert not changed_cues(flat, deadpan)


@pytest.mark.parametrize("piece", ["Chopin_op10_no3", "Schubert_D783_no15"])
def test_real_takes_pass_verification_in_every_manipulation(corpus, piece):
    vienna = corpus("vienna4x22")
    take, other = (
        load_take(
            vienna / "midi" / f"{piece}_{who}.mid",
            vienna / "musicxml" / f"{piece}.musicxml",
            match=vienna / "match" / f"{piece}_{who}.match",
        )
        for who in ("p03", "p17")
    )
    steps = [{"scale": cue, "amount": amount} for cue in FIELDS for amount in (0, 2.5)]
    steps += [
        "deadpan-timing",
        "equal-duration",
        "melody-only",
        {"morph": 0.5},
        "average",
        "reverse",
        "shuffle",
    ]
    for step in steps:
        result = manipulate(take, step, others={"p17": other})
        assert 0.5 < sounding_s(result) / sounding_s(take) < 2
        assert len(result) == len(take) or step == "melody-only"


def test_cues_of_a_worked_example():
    bars = Bars([1], [0], [3], [1])
    score = Score(list("abcde"), [48, 60, 62, 64, 65], [0, 0, 0.5, 1, 2], [1, 0.5, 0.5, 1, 1], [0] * 5, bars)
    onset, offset = [0.01, -0.01, 0.6, 1, 3], [1, 0.3, 1, 2, 4]
    take = Performance(
        onset, offset, score.pitch, [40, 60, 50, 50, 50], Pedal([2], [127]), score=score, score_index=range(5)
    )
    cues = Cues.of(take)
    assert cues.bpm == 40 and cues.mean_velocity == 50 and cues.sustain.time_s == [1.5]
    np.testing.assert_allclose(np.exp(cues.tempo_curve) * 40, [60, 30])
    np.testing.assert_allclose(cues.note_timing, [0, 0.1, 0, 0], atol=1e-9)
    np.testing.assert_allclose(cues.asynchrony * 60 / 40, [0.01, -0.01, 0, 0, 0], atol=1e-9)
    np.testing.assert_allclose(cues.articulation[2:4], [1, 0.5])


def test_pedal_changes_slide_between_performers():
    take, context = case(0)
    flat = run(take, replace(context, bpm=60), "deadpan-timing")
    ann, bob = (replace(flat, sustain=Pedal(times, [127, 0])) for times in ([1, 4], [1.4, 4.8]))
    between = run(ann, replace(context, takes={("bob", "1"): bob}), {"morph": 0.25, "cues": "sustain"})
    np.testing.assert_allclose(between.sustain.time_s, [1.1, 4.2])


def test_deadpan_timing_can_keep_articulation_and_velocities_can_be_centred():
    take, context = case(1)
    kept = run(take, context, {"deadpan-timing": True, "articulation": "own"})
    np.testing.assert_array_equal(kept.onset_s, run(take, context, "deadpan-timing").onset_s)
    np.testing.assert_allclose(Cues.of(kept).articulation, Cues.of(take).articulation)
    centred = run(take, replace(context, velocity=55), "centre-velocity")
    assert abs(centred.velocity.mean() - 55) <= 0.5 and np.ptp(centred.velocity - take.velocity) == 0


def test_durations_and_loudness_come_out_equal():
    context = case(2)[1]
    lengths = [sounding_s(take) for take in each(context, "equal-duration")]
    np.testing.assert_allclose(lengths, np.median([sounding_s(take) for take in context.takes.values()]))
    levelled = each(context, {"tempo": 2}, "equal-loudness")
    lufs = [integrated_lufs(PIANO.render(with_lead_in(p, 0.25)), 44100) + p.gain_db for p in levelled]
    assert np.ptp(lufs) < 0.01 < np.ptp([p.gain_db for p in levelled])


def test_borrowing_morphing_and_averaging():
    ann, context = case(3)
    bob = context.takes["bob", "1"]
    hybrid = run(ann, context, {"borrow": "loudness"})
    assert not changed_cues(hybrid, ann) & cue_names("timing")
    assert not changed_cues(hybrid, bob) & cue_names("loudness")
    assert_same_notes(run(ann, context, {"morph": 1, "performer": "bob"}), bob)
    assert_same_notes(
        run(ann, context, {"morph": 0.3}), run(bob, context, {"morph": 0.7, "performer": "ann"}), 1
    )
    first, *others = each(context, "average")
    assert not any(changed_cues(first, other) for other in others)
    mean = np.mean([take.velocity[np.argsort(take.score_index)] for take in context.takes.values()], axis=0)
    np.testing.assert_allclose(first.velocity[np.argsort(first.score_index)], mean, atol=0.5)


def test_reversing_and_shuffling_move_the_same_values():
    take, context = case(4)
    backwards = Cues.of(run(take, context, {"reverse": "tempo-curve"})).tempo_curve
    np.testing.assert_allclose(np.diff(backwards), np.diff(Cues.of(take).tempo_curve[::-1]))
    variants = [
        context,
        replace(context, seed=1),
        replace(context, take="2"),
        replace(context, purpose=("x",)),
    ]
    shuffled = [run(take, variant, {"shuffle": "velocity"}).velocity for variant in variants]
    assert len({tuple(velocity) for velocity in shuffled}) == 4
    assert all(sorted(velocity) == sorted(take.velocity) for velocity in shuffled)


def test_the_melody_is_the_top_line():
    take, context = case(5)
    assert sorted(run(take, context, "melody-only").pitch) == sorted(take.pitch[take.pitch >= 72])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: replace(p, velocity=p.velocity + 1), "changed mean-velocity"),
        (lambda p: replace(p, velocity=p.velocity + (np.arange(len(p)) == 3)), "changed velocity-curve"),
        (lambda p: replace(p, offset_s=p.offset_s + 0.002), "changed articulation"),
        (lambda p: replace(p, onset_s=p.onset_s + 0.01, offset_s=p.offset_s + 0.01), "changed soft, sustain"),
        (lambda p: p.warp(lambda seconds: seconds * 1.001), "changed tempo,"),
        (lambda p: p.select(np.arange(1, len(p))), "changed notes"),
        (lambda p: replace(p, gain_db=1), "changed gain"),
        (lambda p: replace(p, velocity=p.velocity * 9), "velocity outside"),
        (lambda p: replace(p, onset_s=p.onset_s * np.nan), "finite"),
        (lambda p: Performance.from_pretty_midi(p.to_pretty_midi()), "without its score"),
        (lambda p: None, "NoneType, not a Performance"),
        (lambda p: 1 / 0, r"test_manipulations.py, line \d+: ZeroDivisionError"),
    ],
)
def test_an_own_function_gets_the_same_checks(spoil, message):
    @manipulation(changes=["pitch"])
    def own(performance, context):
        return spoil(performance)

    with pytest.raises(DeadpanError, match=message):
        manipulate(case(6)[0], own)


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("deadpan-timeing", "Did you mean 'deadpan-timing'"),
        ('{ scale = "tempocurve", amount = 0 }', "Did you mean 'tempo-curve'"),
        ('{ scale = "tempo" }', "needs the option 'amount'"),
        ('{ scale = "tempo", amount = nan }', "scale, amount"),
        ('["equal-loudness", "reverse"]', "last"),
        ('{ reverse = "pedal" }', "can be reversed"),
        ("{ morph = 0.5 }", "another performer"),
        ("{ transpose = 60 }", "piano's keys"),
        ("[{ tempo: 2 }]", "as in a study file"),
        ("{ melody-only = false }", "Leave the step out"),
        ('{ scale = "tempo", cues = "velocity", amount = 0 }', "'cues' twice"),
        ("[3]", "no manipulation"),
    ],
)
def test_mistakes_are_named(chain, message):
    with pytest.raises(DeadpanError, match=message):
        manipulate(case(7)[0], chain)


@settings(max_examples=10)
@given(seeds)
def test_pretty_midi_and_json_lose_nothing(seed):
    take = replace(case(seed, slips=True)[0], gain_db=-1.5)
    midi = take.to_pretty_midi()
    assert [note.start for note in midi.instruments[0].notes] == take.onset_s.tolist()
    assert Performance.from_pretty_midi(midi, like=take).to_json() == take.to_json()
    assert Performance.from_json(take.to_json()).to_json() == take.to_json()


def test_an_own_function_can_change_one_cue_by_name():
    @manipulation(changes=["articulation"])
    def linger(performance, context, factor: float = 1.2):
        return with_cues(performance, articulation=factor * Cues.of(performance).articulation)

    take = case(8)[0]
    shorter = manipulate(take, [{linger: 0.5}])
    np.testing.assert_allclose(Cues.of(shorter).articulation, Cues.of(take).articulation / 2, atol=0.01)
